"""Split the table of responses into runs, which give their columns as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Array, Items, Mask
from thinkcost.schema import ITEM_LABEL, LAST_CALL, RUN_LABEL

# Token sums and charts sort responses into fewer kinds than there are outcomes.
KINDS = ("correct", "ungraded", "wrong", "cut", "looping", "error")
OUTCOME_KIND = pl.col("outcome").replace({"no_answer": "wrong", "refused": "wrong"})
KIND = pl.when(pl.col("looping")).then(pl.lit("looping")).otherwise(OUTCOME_KIND)


@dataclass(frozen=True, eq=False)
class Run:
    """The responses of one run. Each array has one entry for each of `rows`."""

    log_name: str
    group: str | None  # from --by
    rows: pl.DataFrame  # without errors, which are left out of every rate
    errors: pl.DataFrame
    items: Items

    @property
    def name(self) -> str:
        return f"{self.log_name} ({self.group})" if self.group else self.log_name

    def numbers(self, column: str) -> Array:
        """The column as floats, with NaN for a missing value."""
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

    @cached_property
    def judged(self) -> Mask:
        """Completed and graded. Conditional correctness is measured on these."""
        return self.graded & ~self.cut

    @cached_property
    def cut_by_cap(self) -> Mask:
        return self.cut & self.where(pl.col("cut_by") == "cap") & (self.tokens > 0)

    @property
    def traced(self) -> int:
        """How many responses have a trace that was measured."""
        return self.rows["looping"].count()

    @cached_property
    def cut_length(self) -> int | None:
        """The length at which responses were really cut. It can differ from the cap that was asked for."""
        cut = self.rows.filter(self.cut_by_cap)
        if cut.is_empty():
            return None
        asked = pl.col("max_tokens")
        as_asked = pl.col("tokens_estimated") | ((LAST_CALL - asked).abs() <= 0.01 * asked)
        return int(cut.select(pl.when(as_asked).then(asked).fill_null(LAST_CALL).quantile(0.5, "higher")).item())

    @cached_property
    def cap(self) -> int | None:
        """The cap in use. If responses had different caps, this is the highest."""
        longest = self.rows.select(LAST_CALL.filter(~pl.col("tokens_estimated")).max()).item() or 0
        asked = self.rows.select(pl.max("max_tokens")).item()
        if self.cut_length and longest <= 1.05 * self.cut_length:
            return self.cut_length
        if asked and longest <= 1.01 * asked:
            return asked
        return longest if self.cut_length else None

    def only(self, where: Mask, items: Items | None = None) -> "Run":
        rows = self.rows.filter(where)
        return Run(self.log_name, self.group, rows, self.errors, items or numbered(rows["item_key"].to_numpy()))


def numbered(keys: np.ndarray) -> Items:
    distinct, index = np.unique(keys, return_inverse=True)
    return Items(index, len(distinct))


def split_runs(table: pl.DataFrame) -> list[Run]:
    """Runs keep the log's order. The steps and the groups of a run are sorted, as numbers where possible."""
    if table["benchmark"].drop_nulls().n_unique() > 1:  # their ids may be alike
        table = table.with_columns(
            item=pl.when(pl.col("item") == pl.col("prompt_id")).then("item").otherwise(ITEM_LABEL)
        )
    position = pl.int_range(pl.len(), dtype=pl.UInt64)
    table = table.with_columns(
        position=position,
        # A response with no item is an item of its own.
        item_key=pl.when(pl.col("item").is_null()).then(position).otherwise(pl.col("item").hash()),
    )
    first = {run: place for place, run in enumerate(table["run"].unique(maintain_order=True))}
    runs = {}
    for (label, group), rows in (
        table.with_columns(label=RUN_LABEL).partition_by("label", "group", as_dict=True, include_key=False).items()
    ):
        failed = rows["outcome"] == "error"
        kept = rows.filter(~failed)
        order = first[rows["run"][0]], rows["step"][0] is not None, rows["step"][0], _group_order(group or "")
        runs[order] = Run(str(label), group, kept, rows.filter(failed), numbered(kept["item_key"].to_numpy()))
    return [runs[order] for order in sorted(runs)]


def _group_order(group: str) -> tuple[float, str]:
    try:
        return float(group.rpartition("=")[2]), group
    except ValueError:
        return np.inf, group


def label_of(row: dict) -> str:
    """The name by which a user can find a response in the log: its item, or else its row number."""
    return f"row {row['row']}" if row["item"] in (None, row["prompt_id"]) else row["item"]
