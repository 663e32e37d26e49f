"""From the measured batches of a source to its one table."""

from dataclasses import dataclass, field

import polars as pl

from thinkcost.errors import InputError
from thinkcost.measure.settle import settle
from thinkcost.schema import EXTRA, EXTRA_CHARACTERS, TABLE, TABLE_MARK
from thinkcost.wording import count


@dataclass
class Measured:
    table: pl.DataFrame
    notes: list[str]  # on how the source was read
    texts: pl.DataFrame = field(default_factory=pl.DataFrame)  # of some responses, by `position` in the table


def assemble(batches: list[pl.DataFrame], notes: list[str]) -> Measured:
    if not batches:
        raise InputError(
            " ".join(["found no responses.", *notes[:3], "Point thinkcost at a log that has some."])
        )
    position = 0
    fresh: list[pl.DataFrame] = []
    tables: list[pl.DataFrame] = []
    for batch in batches:
        placed = batch.with_columns(pl.int_range(position, position + batch.height).alias(EXTRA))
        (tables if TABLE_MARK in batch.columns else fresh).append(placed)
        position += batch.height
    if fresh:
        settled, naming = settle(pl.concat(fresh, how="diagonal_relaxed", rechunk=True))
        unseen = [_without_copies(table, settled) for table in tables]
        if copies := sum(map(len, tables)) - sum(map(len, unseen)):
            naming.append(
                f"Left out {count(copies, 'row')} of a saved table whose own log is in the input too."
            )
        tables, notes = [*unseen, settled], notes + naming
    table = pl.concat(tables, how="diagonal_relaxed", rechunk=True).sort(EXTRA).drop(EXTRA)
    extras = [
        _typed(column).rename(column.name.removeprefix(EXTRA))
        for column in table.drop(*TABLE)
        if _is_short(column)
    ]
    return Measured(table.select(*TABLE).hstack(extras), list(dict.fromkeys(notes)))


def _without_copies(stored: pl.DataFrame, fresh: pl.DataFrame) -> pl.DataFrame:
    same = [pl.col("file").str.extract(r"([^/\\]*)$"), *map(pl.col, ["row", "run", "item", "tokens"])]
    return stored.join(fresh, on=same, how="anti", nulls_equal=True)


def _typed(column: pl.Series) -> pl.Series:
    """Numbers that a CSV gave as text, where nothing is lost by it."""
    for kind in (pl.Int64, pl.Float64) if column.dtype == pl.String else ():
        if (numbers := column.cast(kind, strict=False)).cast(pl.String).equals(column):
            return numbers
    return column


def _is_short(column: pl.Series) -> bool:
    too_long = column.dtype == pl.String and (column.str.len_chars() > EXTRA_CHARACTERS).any()
    return not too_long and column.null_count() < len(column)
