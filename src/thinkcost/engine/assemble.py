"""From the measured batches of a source to its one table."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from thinkcost.errors import InputError
from thinkcost.measure.identity import run_of_file, separate_tables
from thinkcost.measure.settle import settle
from thinkcost.schema import EXTRA, EXTRA_CHARACTERS, SOURCE, TABLE, TABLE_MARK, Texts


@dataclass
class Measured:
    table: pl.DataFrame
    notes: list[str]  # on how the source was read
    sources: pl.Series  # of each row
    texts: Texts

    def run_named(self, name: str) -> str:
        """A run may also be named by its file, which then is a run of its own."""
        table, run = run_of_file(self.table.with_columns(self.sources), name)
        self.table = table.drop(SOURCE)
        return run


def assemble(batches: list[pl.DataFrame], notes: list[str], named: Collection[Path], texts: Texts) -> Measured:
    """`named` are the paths that the user gave, and `texts` are placed by their row among the batches."""
    if not batches:
        raise InputError(" ".join(["found no responses.", *notes[:3], "Point thinkcost at a log that has some."]))
    position = 0
    fresh: list[pl.DataFrame] = []
    stored: list[pl.DataFrame] = []
    for batch in batches:
        placed = batch.with_columns(pl.int_range(position, position + batch.height).alias(EXTRA))
        (stored if TABLE_MARK in batch.columns else fresh).append(placed)
        position += batch.height
    tables = pl.concat(stored, how="diagonal_relaxed").partition_by(SOURCE) if stored else []
    saved = [table[SOURCE][0] for table in tables]
    if fresh:
        settled, naming = settle(pl.concat(fresh, how="diagonal_relaxed", rechunk=True))
        copies = [
            name
            for name, table in zip(saved, tables, strict=True)
            if Path(name) not in named and _is_copy(table, settled)
        ]
        notes = (
            notes
            + naming
            + [f"Passed over {name}, a saved table whose own log is in the input too." for name in copies]
        )
        tables = [table for table in tables if table[SOURCE][0] not in copies]
        tables.append(settled.with_columns(pl.col("file").alias(SOURCE)))
    table = pl.concat(tables, how="diagonal_relaxed", rechunk=True).sort(EXTRA)
    if saved and len(tables) > 1:
        table = separate_tables(table, pl.col(SOURCE).is_in(saved))
    with_text = table.select(EXTRA).with_row_index().filter(pl.col(EXTRA).is_in(list(texts)))
    texts = {position: texts[among_batches] for position, among_batches in with_text.iter_rows()}
    others = table.drop(*TABLE, EXTRA, SOURCE)
    extras = [_typed(column).rename(column.name.removeprefix(EXTRA)) for column in others if _is_short(column)]
    return Measured(table.select(*TABLE).hstack(extras), list(dict.fromkeys(notes)), table[SOURCE], texts)


def _is_copy(stored: pl.DataFrame, fresh: pl.DataFrame) -> bool:
    same = [pl.col("file").str.extract(r"([^/\\]*)$"), *map(pl.col, ["row", "item", "tokens"])]
    return stored.join(fresh, on=same, how="anti", nulls_equal=True).is_empty()


def _typed(column: pl.Series) -> pl.Series:
    """Numbers that a CSV gave as text, where nothing is lost by it."""
    for kind in (pl.Int64, pl.Float64) if column.dtype == pl.String else ():
        if (numbers := column.cast(kind, strict=False)).cast(pl.String).equals(column):
            return numbers
    return column


def _is_short(column: pl.Series) -> bool:
    too_long = column.dtype == pl.String and (column.str.len_chars() > EXTRA_CHARACTERS).any()
    return not too_long and column.null_count() < len(column)
