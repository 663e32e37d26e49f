"""The table that `responses` and `load` give, read back."""

from collections.abc import Iterator

import polars as pl

from thinkcost.errors import InputError, NotALog
from thinkcost.read import values
from thinkcost.read.batches import PARSERS, Parser, Piece, group_label, parsed
from thinkcost.read.cells import Cells, column, names_of
from thinkcost.read.checks import check_asked
from thinkcost.read.log import Log
from thinkcost.read.options import ReadOptions
from thinkcost.schema import EXTRA, LOG_MARK, LOG_VERSION, OUTCOMES, SOURCE, TABLE, TABLE_MARK, TABLE_VERSION, conform
from thinkcost.spreadsheet import from_cells

_CAN_BE_REMAPPED = ("run", "model", "item", "workload", "cost")
_IN_RESULTS = {"graded_correct", "recommended_cap", "gate_reason"}
_NEEDED = ("run", "outcome", "tokens")


def is_result(log: Log) -> bool:
    keys = log.first.keys()
    return bool({"schema", "notes"} <= keys and keys & {"runs", "comparisons"} or keys & _IN_RESULTS and "name" in keys)


def check_own_formats(log: Log) -> None:
    """Our results are no logs, and our logs and tables must be of a version that we know."""
    if is_result(log):
        raise NotALog(f"{log.name}: a result of thinkcost, not a log. Give the log that it was made from.")
    for mark, latest in ((TABLE_MARK, TABLE_VERSION), (LOG_MARK, LOG_VERSION)):
        if mark in log.first and str(log.first[mark]).removesuffix(".0") != str(latest):
            raise InputError(
                f"{log.name}: has format version {log.first[mark]!r}, and this thinkcost reads {latest}. "
                "Upgrade thinkcost."
            )


def stored_batches(log: Log, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if options.tasks or options.needs_text or set(options.mapping) - set(_CAN_BE_REMAPPED):
        raise InputError(
            f"{log.name}: a table of measured responses has no texts, and --map can change only its "
            f"{', '.join(_CAN_BE_REMAPPED)}. Use the log that it was made from."
        )
    from_csv = isinstance(log.first[TABLE_MARK], str)
    for chunk in log.chunks:
        names = names_of(chunk.rows)
        if lost := [name for name in _NEEDED if name not in names]:
            raise InputError(f"{log.name}: the table has lost its column {lost[0]!r}. Write it again.")
        paths = {name if name in TABLE else EXTRA + name: name for name in names if options.extras or name in TABLE}
        found = {field: column(chunk.rows, names, path) for field, path in (paths | options.asked).items()}
        check_asked({field: options.asked[field] for field in found if found[field] is None}, names, log.name)
        cells: dict[str, Cells] = {field: cells for field, cells in found.items() if cells is not None}
        # Errors name this file, while the table keeps the places in the original logs.
        places = {name: cells.pop(name) for name in ("file", "row") if name in cells}
        cells |= {"file": [log.name] * len(chunk.lines), "row": list(chunk.lines)}
        frame = parsed(Piece(cells, {}), _PARSERS)
        for field, origin in places.items():
            frame = frame.with_columns(values.as_series(origin).cast(TABLE[field], strict=False).alias(field))
        if from_csv:
            frame = from_cells(frame)
        if options.by:
            frame = frame.with_columns(group=group_label(options.by))
        yield conform(frame.with_columns(pl.col("run").fill_null("none"), pl.lit(log.name).alias(SOURCE)), TABLE)


def _outcome(cells: pl.Series) -> pl.Series:
    cells = values.text(cells)
    values.refuse(~cells.is_in(OUTCOMES).fill_null(False), f"is not one of {', '.join(OUTCOMES)}")
    return cells


_BY_TYPE = {pl.String: values.text, pl.Int64: values.count, pl.Float64: values.amount, pl.Boolean: values.flag}
_PARSERS: dict[str, Parser] = {name: _BY_TYPE[kind.base_type()] for name, kind in TABLE.items()} | {
    "outcome": _outcome,
    "group": PARSERS["group"],
}
