"""The table that `responses` and `load` give, read back."""

from collections.abc import Iterator

import polars as pl

from thinkcost.errors import InputError, NotALog
from thinkcost.read import values
from thinkcost.read.batches import Parser, group_label, typed
from thinkcost.read.cells import column, names_of
from thinkcost.read.log import Log
from thinkcost.read.names import plain
from thinkcost.read.options import NO_COLUMN, ReadOptions
from thinkcost.read.records import Record
from thinkcost.read.response_cells import RawCells
from thinkcost.read.times import time
from thinkcost.schema import (
    CALLS_MARK,
    EXTRA,
    LOG_MARK,
    LOG_VERSION,
    OF_CLAIMS,
    OF_COST,
    OUTCOMES,
    RENAMED,
    SOURCE,
    TABLE,
    TABLE_MARK,
    TABLE_VERSION,
    conform,
)
from thinkcost.spreadsheet import from_cells

_CAN_BE_REMAPPED = ("run", "model", "benchmark", "item", "sample", "step", "workload", "cost")
_IN_RESULTS = {"graded_correct", "recommended_cap", "gate_reason", "mean_tokens_low", "format_failure_rate"}
_NEEDED = ("run", "outcome", "tokens")
# In a table of an earlier version, a column with one of these names is the log's own.
_SINCE_VERSION_2 = {"benchmark", "sample", "step", "time", "calls", "tool_calls", "final_answer", "thinking_budget"}
_SINCE_VERSION_2 |= {"cached_tokens", "cache_write_tokens", "cap_name", "gibberish", "compression", *OF_CLAIMS}
_SINCE_VERSION_3 = {"episode", "usage_shared", "unpriced_calls", "likely_cost", *OF_COST}
_ADDED_LATER = {1: _SINCE_VERSION_2 | _SINCE_VERSION_3, 2: _SINCE_VERSION_3, 3: set()}


def is_result(record: Record) -> bool:
    keys = record.keys()
    is_json = {"schema", "notes"} <= keys and keys & {"runs", "comparisons", "series"}
    return bool(is_json or keys & _IN_RESULTS and "name" in keys or CALLS_MARK in keys)


def check_own_formats(log: Log) -> None:
    """Our results are no logs, and our logs and tables must be of a version that we know."""
    if is_result(log.first):
        raise NotALog(f"{log.name}: a result of thinkcost, not a log. Give the log that it was made from.")
    for mark, latest in ((TABLE_MARK, TABLE_VERSION), (LOG_MARK, LOG_VERSION)):
        if mark in log.first and _version(log.first[mark]) not in range(1, latest + 1):
            raise InputError(
                f"{log.name}: has format version {log.first[mark]!r}, and this thinkcost reads up to {latest}. "
                "Upgrade thinkcost."
            )


def _version(cell: object) -> int:
    return int(text) if (text := str(cell).removesuffix(".0")).isdecimal() else 0


def stored_batches(log: Log, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if (
        options.tasks
        or options.needs_text
        or options.pass_mark is not None
        or set(options.asked) - {*_CAN_BE_REMAPPED, "group"}
    ):
        raise InputError(
            f"{log.name}: a table of measured responses has no texts or marks, and --map can change only its "
            f"{', '.join(_CAN_BE_REMAPPED)}. Use the log that it was made from."
        )
    version = _version(log.first[TABLE_MARK])
    ours = TABLE.keys() - _ADDED_LATER[version]
    for block in log.blocks():
        names = names_of(block.rows)
        if lost := [name for name in _NEEDED if name not in names]:
            raise InputError(f"{log.name}: the table has lost its column {lost[0]!r}. Write it again.")
        cells = {name if name in ours else EXTRA + name: column(block.rows, (name,)) for name in names}
        # Errors name this file, while the table keeps the places in the original logs.
        origin = {
            name: values.as_series(cells.pop(name)).cast(TABLE[name], strict=False)
            for name in ("file", "row")
            if name in cells
        }
        here: RawCells = {"file": [log.name] * len(block.rows), "row": list(block.numbers)}
        frame = typed(cells | here, _PARSERS, {}).with_columns(**origin)
        frame = conform(from_cells(frame) if isinstance(log.first[TABLE_MARK], str) else frame, TABLE)
        frame = _remapped(_from_version_1(frame) if version == 1 else frame, here, log.name, options)
        frame = frame if options.extras else frame.select(*TABLE)
        yield frame.with_columns(
            pl.col("run").fill_null("none"),
            pl.lit(log.name).alias(SOURCE),
            pl.lit(TABLE_VERSION, pl.Int64).alias(TABLE_MARK),
        )


def _from_version_1(table: pl.DataFrame) -> pl.DataFrame:
    """That version had a harness's task in front of the item, and a trainer's step after the run's name."""

    def own(name: str) -> pl.Expr:
        return pl.col(EXTRA + name) if EXTRA + name in table.columns else pl.lit(None, pl.String)

    task, stepped = own("task"), pl.col("run").str.extract_groups(r"^(.+) step (\d{1,9})$")
    bare = pl.col("item").str.strip_prefix(task)
    promoted = {
        name: own(name).cast(pl.Int64, strict=False) for name in ("sample", "cached_tokens", "cache_write_tokens")
    }
    table = table.with_columns(
        **promoted,
        run=pl.coalesce(stepped.struct[0], "run"),
        step=stepped.struct[1].cast(pl.Int64),
        benchmark=pl.coalesce(task, own("benchmark")),
        item=pl.when(bare != pl.col("item")).then(bare.str.slice(1)).otherwise("item"),
        calls=pl.when(pl.col("last_call_tokens").is_null()).then(pl.lit(1, pl.Int64)),
    )
    return table.drop(
        EXTRA + name
        for name in _SINCE_VERSION_2
        if table.select(own(name).eq_missing(pl.col(name).cast(pl.String)).all()).item()
        and EXTRA + name in table.columns
    )


def _remapped(table: pl.DataFrame, here: RawCells, place: str, options: ReadOptions) -> pl.DataFrame:
    # Where the log had a column with the name of one of ours, the user means the log's.
    columns = {plain(name.removeprefix(EXTRA).removeprefix(RENAMED)): name for name in table.columns}
    columns |= {plain(name.removeprefix(EXTRA)): name for name in table.columns if name.startswith(EXTRA + RENAMED)}
    for field, asked in options.asked.items():
        if plain(asked) not in columns:
            raise options.no_such_column(field, place, [name.removeprefix(EXTRA) for name in table.columns])
    cells = {field: table[columns[plain(asked)]] for field, asked in options.asked.items()}
    table = table.with_columns(typed(cells | here, _PARSERS, {}).drop("file", "row"))
    if options.mapping.get("prompt") == NO_COLUMN:
        table = table.with_columns(prompt_id=pl.lit(None, pl.String))
    return table.with_columns(group=group_label(options.by)) if options.by else table


def _outcome(cells: pl.Series) -> pl.Series:
    cells = values.text(cells)
    values.refuse(~cells.is_in(OUTCOMES).fill_null(False), f"is not one of {', '.join(OUTCOMES)}")
    return cells


_BY_TYPE = {
    pl.String: values.text,
    pl.Int64: values.ordinal,
    pl.Float64: values.amount,
    pl.Boolean: values.flag,
    pl.Datetime: time,
}
_PARSERS: dict[str, Parser] = {name: _BY_TYPE[kind.base_type()] for name, kind in TABLE.items()}
_PARSERS |= {"outcome": _outcome, "tokens": values.count}
