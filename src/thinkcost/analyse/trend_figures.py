"""The figures along one series: an estimate at each point, the changes, and what else changed with them."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from thinkcost.analyse.change_points import Shift, Units, shifts
from thinkcost.analyse.decomposition import rates
from thinkcost.analyse.intervals import Array, Estimate, interval, proportion
from thinkcost.analyse.runs import numbered
from thinkcost.analyse.series import Series
from thinkcost.schema import DEAREST_TOKEN, ITEM_LABEL, LAST_CALL, TABLE

_FALSE_ALARMS = 0.04  # of the series with no change; below the 5% that is promised, as the tests are approximate
_LEAST_RATIO, _LEAST_GAP = 1.1, 0.01  # a smaller change in a size or a rate is not worth a word
_MOST_BOOTSTRAPPED = 30  # points
_FEWEST_IN_BIN = 20
_CYCLES: dict[str | None, tuple[int, str]] = {"day": (7, "%u"), "hour": (24, "%H")}
_NEAR = 4  # points on each side of a change, in which other columns are compared
_SETTINGS = ("model", "run", "benchmark", "max_tokens", "thinking_budget")


class Figure(NamedTuple):
    title: str
    unit: str  # "%" for a rate, "tokens" or "$"
    value: pl.Expr  # null where it does not apply or is unknown
    weight: pl.Expr | None = None


_cut, _correct, _tokens = pl.col("outcome") == "cut", pl.col("outcome") == "correct", pl.col("tokens")
_is_judged = (pl.col("correct").is_not_null() | _cut) & pl.col("correct").is_not_null().any()
_shows_cuts = (_cut | pl.col("finish_reason").is_not_null() | pl.col("max_tokens").is_not_null()).any()
_malformed = (pl.col("outcome") == "no_answer") | pl.col("gibberish").fill_null(False) & ~_correct
_trace = LAST_CALL - pl.col("loop_tokens").fill_null(0) - pl.col("reply_tokens").fill_null(0)
IS_ODD_COST = (pl.col("cost") > DEAREST_TOKEN * (_tokens + pl.col("input_tokens"))).fill_null(False)
_is_priced = ~IS_ODD_COST & (pl.col("unpriced_calls").fill_null(0) == 0)
FIGURES = {
    "accuracy": Figure("accuracy", "%", pl.when(_is_judged).then(_correct)),
    "mean_tokens": Figure("output tokens", "tokens", _tokens),
    "mean_tokens_correct": Figure("tokens when right", "tokens", pl.when(_correct).then(_tokens)),
    "mean_tokens_wrong": Figure("tokens when wrong", "tokens", pl.when(_is_judged & ~_correct).then(_tokens)),
    "mean_input_tokens": Figure("input tokens", "tokens", pl.col("input_tokens")),
    "mean_cost": Figure(
        "cost", "$", pl.when(_is_priced).then("cost").otherwise(pl.when(~IS_ODD_COST).then("likely_cost"))
    ),
    "cut_rate": Figure("cuts", "%", pl.when(_shows_cuts).then(_cut)),
    "loop_rate": Figure("loops", "%", pl.col("looping")),
    "format_failure_rate": Figure(
        "format failures", "%", pl.when(pl.col("trace_kind").is_not_null().any() | _malformed.any()).then(_malformed)
    ),
    "after_answer": Figure("share after the answer", "%", pl.col("tokens_after_answer") / _trace.clip(1), _trace),
    "error_rate": Figure("failed requests", "%", pl.col("outcome") == "error"),
}
_ALONG_TRAINING = ("mean_tokens_correct", "mean_tokens_wrong")


class Change(NamedTuple):
    of: str
    shift: Shift
    before: float
    after: float


class Moved(NamedTuple):
    """A column's usual value before a change, and the one that gained most; each with its share of the responses."""

    column: str
    before: str
    after: str
    shares: tuple[float, float]  # of the new value


class Course:
    """A series, with each figure as an array over its responses."""

    def __init__(self, series: Series) -> None:
        self.series, rows = series, series.rows
        answered = pl.col("outcome") != "error"
        figures = {key: each for key, each in FIGURES.items() if key not in _ALONG_TRAINING or not series.bin}
        table = rows.select(
            pl.when(answered | (key == "error_rate") & (~answered).any()).then(figure.value).cast(pl.Float64).alias(key)
            for key, figure in figures.items()
        )
        self._values = {column.name: column.to_numpy() for column in table if column.count()}
        if not rows.select((~answered).any()).item():
            del self._values["error_rate"]
        self._weights = {
            key: rows.select(weight.cast(pl.Float64)).to_series().to_numpy()
            for key in self._values
            if (weight := FIGURES[key].weight) is not None
        }
        self._answered, self._cut, self._correct, self._graded = (
            rows.select(each).to_series().to_numpy()
            for each in (answered, _cut, _correct, pl.col("correct").is_not_null())
        )
        self.cyclic: list[str] = []  # the figures in which `changes` has found a cycle
        self._point = rows["point"].to_numpy()
        self._edges = np.searchsorted(self._point, np.arange(len(series.ats) + 1))
        key = (
            pl.when(pl.col("item").is_null()).then(pl.int_range(pl.len(), dtype=pl.UInt64)).otherwise(ITEM_LABEL.hash())
        )
        self._items = numbered(rows.select(key).to_series().to_numpy())
        self._units = numbered(self._point * self._items.count + self._items.index)

    @cached_property
    def is_paired(self) -> bool:
        """Whether most items are at most points, with the same prompt and gold: ids may be only places in a batch."""
        rows = self.series.rows
        if self._units.count < max(0.7 * len(self.series.ats), 1.5) * self._items.count:
            return False
        return (
            rows.select(pl.struct(ITEM_LABEL, "prompt_id", "gold").hash().n_unique()).item() < 1.5 * self._items.count
        )

    @property
    def has_same_items(self) -> bool:
        return self._units.count >= 0.95 * len(self.series.ats) * self._items.count

    def estimates(self) -> Iterator[tuple[int, dict[str, Estimate | None]]]:
        """For each point, its responses and its figures."""
        is_short = len(self.series.ats) <= _MOST_BOOTSTRAPPED
        for start, stop in pairwise(self._edges):
            items, here = numbered(self._items.index[start:stop]), slice(start, stop)
            own: dict[str, Estimate | None] = dict.fromkeys(FIGURES)
            for key, values in self._values.items():
                if key in self._weights:
                    weights = np.nan_to_num(self._weights[key][here])
                    own[key] = proportion(items.ratio(values[here] * weights, weights))
                elif FIGURES[key].unit == "%":
                    own[key] = proportion(items.rate(values[here]))
                else:
                    own[key] = interval(items.mean(values[here]), least=0, skewed=is_short)
            if own["accuracy"] and np.isnan(self._values["accuracy"][here]).any():  # cut ones must not weigh more
                kept = self._answered[here]
                masks = (each[here][kept] for each in (self._cut, self._correct, self._graded))
                own["accuracy"] = proportion(rates(numbered(items.index[kept]), *masks)[2])
            yield int(stop - start), own

    def mean(self, key: str, start: int, stop: int) -> float:
        """Over some points; NaN if it is unknown there."""
        here = slice(self._edges[start], self._edges[stop])
        if key not in self._values or not (known := ~np.isnan(self._values[key][here])).any():
            return np.nan
        weights = self._weights[key][here][known].clip(1) if key in self._weights else None
        return float(np.average(self._values[key][here][known], weights=weights))

    def changes(self) -> list[Change]:
        varying = [key for key, values in self._values.items() if np.nanmax(values) > np.nanmin(values)]
        found = []
        for key in varying:
            is_rate = FIGURES[key].unit == "%"
            values = self._values[key]
            if not is_rate:  # so that neither a few huge values nor a few tiny ones decide
                values = np.log(values + (np.nanmedian(values) or np.nanmean(values)) / 2)
            if (cycle := self._cycle(values)) is not None:
                values = values - cycle[self._point]
                self.cyclic.append(key)
            for shift in shifts(self._by_unit(values), is_rate, self.is_paired, _FALSE_ALARMS / len(varying)):
                before, after = self.mean(key, shift.start, shift.at), self.mean(key, shift.reached, shift.stop)
                low, high = (before, after) if shift.is_rise else (after, before)
                if high >= (low + _LEAST_GAP if is_rate else low * _LEAST_RATIO):
                    found.append(Change(key, shift, before, after))
        return sorted(found, key=lambda change: change.shift.at)

    def _cycle(self, values: Array) -> Array | None:
        """By point, what its weekday or its hour adds; if that explains most of the differences between neighbours."""
        period, unit = _CYCLES.get(self.series.bin, (0, ""))
        if not period or len(self.series.ats) < 3 * period:
            return None
        points = pl.DataFrame({"point": self._point, "value": values}, nan_to_null=True).group_by("point").mean()
        points = points.sort("point").with_columns(phase=pl.Series(self.series.ats).dt.strftime(unit))
        rest = pl.col("value") - pl.col("value").rolling_median(period, center=True).forward_fill().backward_fill()
        points = points.with_columns(rest=rest).with_columns(effect=pl.col("rest").median().over("phase").fill_null(0))
        left, whole = points.select(
            (pl.col("rest") - pl.col("effect")).abs().mean(), pl.col("rest").abs().mean().alias("whole")
        ).row(0)
        return points["effect"].to_numpy() if whole and left < 0.5 * whole else None

    def _by_unit(self, values: Array) -> Units:
        known, size = ~np.isnan(values), self._units.count
        index = self._units.index[known]
        counts, sums = np.bincount(index, minlength=size), np.bincount(index, values[known], size)
        point, item = np.empty(size, np.intp), np.empty(size, np.intp)
        point[self._units.index], item[self._units.index] = self._point, self._items.index
        return Units(self._pooled[point[counts > 0]], item[counts > 0], sums[counts > 0] / counts[counts > 0])

    @cached_property
    def _pooled(self) -> np.ndarray:
        """For each point, the first of those that it is tested with. A bin of a few calls may be a single session."""
        points = np.arange(len(self.series.ats))
        least = min(_FEWEST_IN_BIN, len(self._point) // len(points)) if self.series.bin else 0
        for point in points[1:].tolist():
            if self._edges[point] - self._edges[points[point - 1]] < least and np.diff(self._edges)[point] < least:
                points[point] = points[point - 1]
        return points

    def responses(self, start: int, stop: int) -> int:
        return int(self._edges[stop] - self._edges[start])

    def moved(self, shift: Shift) -> list[Moved]:
        """The settings and the log's own labels whose values changed there, the model first."""
        rows, edges = self.series.rows, self._edges
        before = rows[edges[max(shift.start, shift.at - _NEAR)] : edges[shift.at]]
        after = rows[edges[shift.reached] : edges[min(shift.stop, shift.reached + _NEAR)]]
        own = [name for name in rows.columns[: rows.columns.index("at")] if name not in TABLE]
        labels = [name for name in own if rows[name].dtype != pl.Float64 or rows[name].n_unique() <= 5]
        found = []
        for name in *_SETTINGS, *labels:
            if min(before[name].count() / before.height, after[name].count() / after.height) < 0.5 * (name in TABLE):
                continue
            old, new = (dict(_shares(side[name])) for side in (before, after))
            gained = max(new, key=lambda value: new[value] - old.get(value, 0))
            lost = max(old, key=lambda value: old[value] - new.get(value, 0))
            # A checkpoint's own name or time changes at every step, and says nothing.
            is_label = rows[name].n_unique() < len(self.series.ats) or name in _SETTINGS[self.series.over == "step" :]
            if is_label and new[gained] - old.get(gained, 0) >= 0.3 + 1 / min(before.height, after.height) ** 0.5:
                found.append(Moved(name, lost, gained, (old.get(gained, 0), new[gained])))
        has_model = any(each.column == "model" for each in found)
        return [each for each in found if each.column != "run" or not has_model][:3]


def _shares(column: pl.Series) -> list[tuple[str, float]]:
    return sorted(column.cast(pl.String).fill_null("none").rename("value").value_counts(normalize=True).rows())
