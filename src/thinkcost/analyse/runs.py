"""The table of responses, split into runs and seen as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Array, Items, Mask


@dataclass(frozen=True)
class Run:
    base: str  # its name in the log
    group: str | None
    rows: pl.DataFrame  # without errors, which are left out of every rate
    errors: pl.DataFrame
    items: Items

    @property
    def name(self) -> str:
        return f"{self.base} ({self.group})" if self.group else self.base

    def numbers(self, column: str) -> Array:
        """NaN where unknown."""
        return self.rows[column].cast(pl.Float64).to_numpy()

    def where(self, condition: pl.Expr) -> Mask:
        return self.rows.select(condition.fill_null(False)).to_series().to_numpy()

    @cached_property
    def tokens(self) -> Array:
        return self.numbers("tokens")

    @cached_property
    def cut(self) -> Mask:
        return self.where(pl.col("outcome") == "cut")

    @cached_property
    def correct(self) -> Mask:
        return self.where(pl.col("outcome") == "correct")

    @cached_property
    def graded(self) -> Mask:
        return self.where(pl.col("correct").is_not_null())

    @cached_property
    def looping(self) -> Mask:
        return self.where(pl.col("looping"))

    def only(self, where: Mask, items: Items | None = None) -> "Run":
        rows = self.rows.filter(where)
        return Run(self.base, self.group, rows, self.errors, items or numbered(rows["item_key"].to_numpy()))


def numbered(keys: np.ndarray) -> Items:
    distinct, index = np.unique(keys, return_inverse=True)
    return Items(index, len(distinct))


def split_runs(table: pl.DataFrame) -> list[Run]:
    """In the log's order, and each run's groups in their own."""
    position = pl.int_range(pl.len(), dtype=pl.UInt64)
    table = table.with_columns(
        position=position,
        # A response with no item is an item of its own.
        item_key=pl.when(pl.col("item").is_null()).then(position).otherwise(pl.col("item").hash()),
    )
    runs = []
    for (base, group), rows in table.partition_by("run", "group", as_dict=True).items():
        failed = rows["outcome"] == "error"
        kept = rows.filter(~failed)
        runs.append(Run(str(base), group, kept, rows.filter(failed), numbered(kept["item_key"].to_numpy())))
    first = {base: place for place, base in enumerate(dict.fromkeys(run.base for run in runs))}
    return sorted(runs, key=lambda run: (first[run.base], _natural(run.group or "")))


def _natural(group: str) -> tuple[float, str]:
    try:
        return float(group.rpartition("=")[2]), group
    except ValueError:
        return np.inf, group


def label_of(row: dict) -> str:
    """How a reader finds a response in the log: by its item, or else by its row."""
    return f"row {row['row']}" if row["item"] in (None, row["prompt_id"]) else row["item"]
