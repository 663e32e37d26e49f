"""Split the table of responses into runs, which give their columns as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from thinkcost.analyse.cap_in_use import CUT_BY_CAP, CapInUse, cap_in_use
from thinkcost.analyse.intervals import Array, Items, Mask
from thinkcost.measuring.text_ids import prompt_id
from thinkcost.schema import ITEM_LABEL, RUN_LABEL
from thinkcost.services import Service, service_of

# Token sums and charts sort responses into fewer kinds than there are outcomes.
KINDS = ("correct", "ungraded", "wrong", "cut", "looping", "error")
OUTCOME_KIND = pl.col("outcome").replace({"no_answer": "wrong", "refused": "wrong"})
KIND = pl.when(pl.col("looping")).then(pl.lit("looping")).otherwise(OUTCOME_KIND)
_MOST_WORDS = 4  # of an id


@dataclass(frozen=True, eq=False)
class Run:
    """The responses of one run. Each array has one entry for each of `rows`."""

    log_name: str
    group: str | None  # from --by, or the benchmark that this part of a run is
    rows: pl.DataFrame  # without errors, which are left out of every rate
    errors: pl.DataFrame
    items: Items
    all_calls: pl.DataFrame | None = None  # of every run, if any has episodes. `response` is a row's `position`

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
    def good(self) -> Mask:
        """What a remedy must not lose: correct responses, and completed ones that have no grade."""
        return self.correct | ~self.graded & ~self.cut

    @property
    def measure(self) -> str:
        """The figure that falls when good responses are lost."""
        return "accuracy" if self.judged.any() else "completion"

    @cached_property
    def gibberish(self) -> Mask:
        return self.where(pl.col("gibberish")) & ~self.correct

    @cached_property
    def stuck(self) -> Mask:
        """Responses that more room would not help."""
        return self.looping | self.gibberish

    @cached_property
    def cut_by_cap(self) -> Mask:
        return self.where(CUT_BY_CAP)

    @property
    def traced(self) -> int:
        """How many responses have a trace that was measured."""
        return self.rows["looping"].count()

    @cached_property
    def caps(self) -> CapInUse:
        return cap_in_use(self.rows)

    @property
    def cap(self) -> int | None:
        return self.caps.cap

    @cached_property
    def benchmarks(self) -> list[np.ndarray]:
        """For each benchmark, the places of its responses."""
        if self.rows["benchmark"].n_unique() < 2:
            return [np.arange(self.rows.height)]
        places = self.rows.select("benchmark").with_row_index().group_by("benchmark").agg("index").sort("benchmark")
        return [each.to_numpy() for each in places["index"]]

    @cached_property
    def is_agent(self) -> bool:
        return (
            self.rows["episode"].count() + self.errors["episode"].count() > (self.rows.height + self.errors.height) / 2
        )

    @property
    def noun(self) -> str:
        return "episode" if self.is_agent else "response"

    @property
    def has_episodes(self) -> bool:
        """Whether more than a few responses have several calls."""
        return self.is_agent or self.rows["last_call_tokens"].count() > 0.02 * self.rows.height

    @cached_property
    def service(self) -> Service:
        """Unknown if the run's models are of different services."""
        services = {service_of(model) for model in self.rows["model"].unique().head(100)}
        return services.pop() if len(services) == 1 else Service()

    @property
    def no_replay(self) -> str | None:
        """Why a cap cannot be replayed on this run's token counts."""
        if self.has_episodes:
            return "a cap applies to each call, and these responses have several calls"
        if not self.service.cap_limits_reasoning and self.rows["reasoning_tokens"].sum() and not self.cut_by_cap.any():
            return "xAI's cap applies only to the reply, and does not limit the reasoning"
        return None

    @cached_property
    def failures(self) -> pl.DataFrame:
        """The failed requests that no retry has made good. After one, an item has as many responses as the others."""
        if self.errors.is_empty():
            return self.errors
        responses = self.rows.group_by("item_key").len()
        usual = responses.join(self.errors, on="item_key", how="anti")["len"].median()
        retried = responses.filter(pl.col("len") >= (usual or np.inf))
        return self.errors.join(retried, on="item_key", how="anti", maintain_order="left")

    @cached_property
    def with_failures(self) -> Run:
        """The same run, with its failures among the rows."""
        return self._with(self.failures)

    @property
    def with_errors(self) -> Run:
        """With every failed request among the rows, retried or not."""
        return self._with(self.errors)

    def _with(self, failed: pl.DataFrame) -> Run:
        if failed.is_empty():
            return self
        rows = pl.concat([self.rows, failed])
        return replace(self, rows=rows, errors=self.errors.clear(), items=numbered(rows["item_key"].to_numpy()))

    @cached_property
    def item_table(self) -> pl.DataFrame:
        """A row for each id, in order. An item with several prompts gives the first, and a null only if it has none."""
        rows = self.with_failures.rows.select("item", "prompt_id", "gold", "benchmark").drop_nulls("item")
        return rows.sort("item", "prompt_id", "gold", nulls_last=True).filter(pl.col("item").is_first_distinct())

    def item_means(self, values: Array | Mask) -> Array:
        return np.bincount(self.items.index, values, self.items.count) / np.bincount(self.items.index)

    @cached_property
    def evened(self) -> Run:
        """With the same weight for each item."""
        items = self.items.evened()
        return self if items.weights is None and self.items.weights is None else replace(self, items=items)

    @cached_property
    def all_named(self) -> bool:
        """Whether the ids of its responses are all of its items."""
        return not self.rows["item"].has_nulls() and self.rows["item"].n_unique() == self.item_table.height

    def only(self, where: Mask, items: Items | None = None) -> Run:
        rows = self.rows if where.all() else self.rows.filter(where)
        return replace(self, rows=rows, items=items or numbered(rows["item_key"].to_numpy()))


def numbered(keys: np.ndarray) -> Items:
    distinct, index = np.unique(keys, return_inverse=True)
    return Items(index, len(distinct))


def split_runs(table: pl.DataFrame, calls: pl.DataFrame | None = None) -> list[Run]:
    """Runs keep the log's order. The steps and the groups of a run are sorted, as numbers where possible."""
    if table["benchmark"].drop_nulls().n_unique() > 1:  # their ids may be alike
        table = table.with_columns(
            item=pl.when(pl.col("item") == pl.col("prompt_id")).then("item").otherwise(ITEM_LABEL)
        )
    position = pl.int_range(pl.len(), dtype=pl.UInt64)
    table = table.with_columns(
        position=position,
        logged_cost="cost",
        # A part of an episode's cost must not pass for all of it.
        cost=pl.when(pl.col("unpriced_calls") > 0, pl.col("last_call_tokens").is_not_null() | (pl.col("calls") > 1))
        .then("likely_cost")
        .otherwise("cost"),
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
        runs[order] = Run(str(label), group, kept, rows.filter(failed), numbered(kept["item_key"].to_numpy()), calls)
    return [runs[order] for order in sorted(runs)]


def _group_order(group: str) -> tuple[float, str]:
    try:
        return float(group.rpartition("=")[2]), group
    except ValueError:
        return np.inf, group


def label_of(row: dict) -> str:
    """The name by which a user can find a response: its item, or its row number if the item is only the prompt."""
    item = row["item"] or ""
    reads_as_prompt = len(item.split()) > _MOST_WORDS or item.endswith(("?", "？", "。"))
    is_prompt = reads_as_prompt or row["prompt_id"] in (item, prompt_id(item), prompt_id(item.partition("/")[2]))
    return f"row {row['row']}" if is_prompt or not item else item
