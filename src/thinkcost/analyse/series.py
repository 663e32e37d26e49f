"""Responses as series: which of them belong together, and at which point of a step, a time or a column each stands."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read.names import plain
from thinkcost.read.times import time
from thinkcost.schema import RENAMED, TABLE
from thinkcost.wording import listing, nearest

STEP_IN_NAME = r"(?i)[-_/ .@:]*(?:global[-_]?)?(?:steps?|checkpoint|ckpt|iter|epoch)[-_= ]?(\d{1,9}(?:\.\d+)?)(k\b)?"
ALL = "all"
_EFFORTS = ["none", "off", "minimal", "low", "medium", "high", "xhigh", "max"]
_SIZES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_MOST_BINS, _FULL_BIN = 100, 10  # and the responses that one should have on average
_MOST_VALUES = 5000  # of a column; more are binned
_BINS = {
    "1s": ("second", timedelta(seconds=1)),
    "1m": ("minute", timedelta(minutes=1)),
    "10m": ("10 minutes", timedelta(minutes=10)),
    "1h": ("hour", timedelta(hours=1)),
    "1d": ("day", timedelta(days=1)),
    "1w": ("week", timedelta(weeks=1)),
    "1mo": ("month", timedelta(days=30)),
    "1y": ("year", timedelta(days=365)),
}
_HIDES_DAILY_CYCLE = timedelta(days=4)


class Series(NamedTuple):
    name: str
    over: str  # step, time or a column
    bin: str | None  # for times, such as "week"
    rows: pl.DataFrame  # sorted by `point`, which numbers `ats`
    ats: list[Any]
    unplaced: pl.DataFrame  # the input's responses that have no step, time or value

    def follows_a_gap(self, point: int) -> bool:
        length = next((length for unit, length in _BINS.values() if unit == self.bin), None)
        return length is not None and self.ats[point] - self.ats[point - 1] > 2.5 * length

    def label(self, point: int) -> str:
        at = self.ats[point]
        if isinstance(at, datetime):
            forms = {"second": "%F %T UTC", "day": "%F", "week": "the week of %F", "month": "%B %Y", "year": "%Y"}
            return at.strftime(forms.get(self.bin or "", "%F %H:%M UTC"))
        return f"{self.over} {at:.10g}" if isinstance(at, float) else f"{self.over} {at}"


def with_steps_from_names(table: pl.DataFrame) -> pl.DataFrame:
    """Checkpoints may have their step only in their name."""
    names = table["run"].unique()
    if table["step"].count() or names.str.extract(STEP_IN_NAME).drop_nulls().n_unique() < 2:
        return table
    rest = pl.col("run").str.replace(STEP_IN_NAME, "").str.strip_chars("-_/ .").replace("", "checkpoints")
    number, thousands = (table["run"].str.extract(STEP_IN_NAME, group) for group in (1, 2))
    steps = number.cast(pl.Float64) * (1 + 999 * thousands.is_not_null().cast(pl.Int64))
    return table.with_columns(step=steps.cast(pl.Int64) if (steps % 1 == 0).all() else steps, run=rest, model=None)


def series_in(table: pl.DataFrame, over: str | None, notes: list[str]) -> list[Series]:
    """The largest comes first. One with a single point is no series."""
    if over in (None, "step"):  # a trainer may name each file by its step alone
        table = with_steps_from_names(table.with_columns(pl.col("run").str.replace(r"^\d+$", "step ${0}")))
    over = over or _usual_axis(table)
    table = table.with_columns(at=_axis(table, over))
    placed, unplaced = table.drop_nulls("at"), table.filter(pl.col("at").is_null())
    if unplaced.height:
        runs = listing(unplaced["file"].unique(maintain_order=True), 3)
        notes.append(f"Left out {unplaced.height:,} of the responses, with no {over} that we can read, in {runs}.")
    found = [_series(name, over, rows, unplaced) for name, rows in _named(placed, over)]
    if lone := [each.name for each in found if len(each.ats) < 2]:
        if len(lone) == len(found):
            raise InputError(
                f"no run has more than one {over}. If the runs are steps of one, give --map step=COLUMN, or --over "
                "and a column."
            )
        notes.append(f"No trend for those with a single {'bin of time' if over == 'time' else over}: {listing(lone)}.")
    return sorted((each for each in found if len(each.ats) > 1), key=lambda each: (-each.rows.height, each.name))


def _usual_axis(table: pl.DataFrame) -> str:
    for name in "step", "time":
        if table[name].drop_nulls().n_unique() > 1:
            return name
    raise InputError(
        "found neither steps nor times that differ. Name their column with --map step=COLUMN or --map time=COLUMN, or "
        f"give --over COLUMN. {_TIME_FORMS}"
    )


_TIME_FORMS = "A date such as 3/4/2025 is not read if day and month could change places; write it as 2025-03-04."


def _axis(table: pl.DataFrame, over: str) -> pl.Series:
    # Where the log had a column with the name of one of ours, the user means the log's.
    columns = {plain(name): name for name in table.columns if table[name].count()}
    columns |= {plain(name.removeprefix(RENAMED)): name for name in table.columns if name.startswith(RENAMED)}
    name = over if over in ("step", "time") and table[over].count() else columns.get(plain(over))
    if not name:
        own = [name for name in table.columns if name not in TABLE]
        hint = f" Name it with --map {over}=COLUMN." if over in ("step", "time") else nearest(over, own)
        hint = hint or " If it names the model or the run, give --over model or --over run."
        raise InputError(
            f"--over: no column {over!r} was read.{hint} {_TIME_FORMS if over == 'time' else ''}".strip()
            + (f" The log's other columns are: {listing(own, 40)}." if own else "")
        )
    times = time(table[name]) if name != "step" else table[name].clear()
    if times.count() > 0.9 * table[name].count():
        return times.set((times.dt.year() < 2001).fill_null(False), None)  # 1970 is how some logs say unknown
    numbers = table[name].cast(pl.Float64, strict=False) if table[name].dtype == pl.String else table[name]
    return numbers if numbers.count() == table[name].count() else table[name]


def _named(table: pl.DataFrame, over: str) -> Iterator[tuple[str, pl.DataFrame]]:
    """Along steps, each run is a series. Otherwise a group is one, whatever its models; or else all, and each model."""
    if over == "step":
        name = pl.coalesce(pl.format("{} ({})", "run", "group"), "run")
    elif table["group"].count():
        name = pl.col("group").str.replace("^[^=]*=", "")
    else:
        name = pl.col("run")
        if table["run"].n_unique() > 1:
            yield ALL, table
            if table.select("run", "at").n_unique() == table["run"].n_unique():  # the column is what tells runs apart
                return
    for (key,), rows in table.with_columns(series=name).partition_by("series", as_dict=True, include_key=False).items():
        yield str(key), rows


def _series(name: str, over: str, rows: pl.DataFrame, unplaced: pl.DataFrame) -> Series:
    at, unit = rows["at"], None
    if at.dtype == pl.Datetime:
        at, unit = _binned_times(at)
    elif at.dtype.is_numeric() and at.n_unique() > max(min(_MOST_VALUES, len(at) / 2), _MOST_BINS * (over == "step")):
        bins = pl.col("at").rank("min") * min(_MOST_BINS * 10, max(2, len(at) // _FULL_BIN)) // (len(at) + 1)
        at = rows.select(pl.col("at").min().over(bins)).to_series()
    ats = pl.Series(sorted(at.unique(), key=_natural)) if at.dtype == pl.String else at.unique().sort()
    rows = rows.with_columns(point=at.replace_strict(ats, range(len(ats)), return_dtype=pl.Int64))
    return Series(name, over, unit, rows.sort("point", maintain_order=True), ats.to_list(), unplaced)


def _natural(value: str) -> tuple[float, str]:
    """Low comes before medium, 500M before 7B, and v9 before v10."""
    text = value.lower()
    size = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmbt]?)", text)
    rank = float(size[1]) * _SIZES[size[2]] if size else _EFFORTS.index(text) if text in _EFFORTS else math.inf
    return rank, re.sub(r"\d+", lambda digits: digits[0].zfill(20), text) + value


def _binned_times(times: pl.Series) -> tuple[pl.Series, str]:
    """The shortest bins that are not too many and not too empty. Stray times at either end do not count."""
    ordered = times.sort()
    span = ordered[-1 - len(times) // 100] - ordered[len(times) // 100]
    chosen = None
    for every, (unit, length) in _BINS.items():
        if span > _HIDES_DAILY_CYCLE and length < timedelta(days=1):
            continue
        binned = times.dt.truncate(every)
        if chosen and binned.n_unique() < 2:
            break
        chosen = binned, unit
        if span / length <= _MOST_BINS and binned.n_unique() <= len(times) / _FULL_BIN:
            break
    return chosen or (times, "second")
