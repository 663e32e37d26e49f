"""Two runs on the same items, with the best and the worst that their failed and ungraded responses could mean."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from thinkcost.analyse.decomposition import mean_cost
from thinkcost.analyse.intervals import Mask, Quantity, gap_interval
from thinkcost.analyse.pairing import Match, Pair, match_items, pair
from thinkcost.analyse.runs import Run

FEWEST_ITEMS = 10  # for any verdict
FAILED, UNGRADED = pl.col("outcome") == "error", pl.col("outcome") == "ungraded"
_CORRECT = pl.col("outcome") == "correct"


def charged(run: Run) -> Run:
    """The run with each failed request as a wrong answer, as long and as costly as its worst response."""
    if run.errors.is_empty():
        return run
    whole = run.with_failures
    rows = whole.rows.with_columns(
        *(pl.when(FAILED).then(pl.max(name)).otherwise(name).alias(name) for name in ("tokens", "cost")),
        correct=pl.when(FAILED).then(pl.lit(False if run.graded.any() else None)).otherwise("correct"),
        outcome=pl.when(FAILED).then(pl.lit("wrong")).otherwise("outcome"),
    )
    return replace(whole, rows=rows)


def price(run: Run, in_money: bool) -> Quantity:
    """Of a response."""
    return mean_cost(run) if in_money else run.items.mean(run.tokens)


@dataclass(frozen=True, eq=False)
class Contest:
    """Every gap is `other` less `base`."""

    base: Run
    other: Run

    @cached_property
    def match(self) -> Match:
        return match_items(self.base, self.other)

    @cached_property
    def answered(self) -> Pair:
        """The items that both runs have a response to."""
        return pair(self.base, self.other, self.match)

    @cached_property
    def requested(self) -> Pair:
        """The items that both runs were given, with the failed requests among the rows."""
        if self.base.errors.is_empty() and self.other.errors.is_empty():
            return self.answered
        return pair(self.base.with_failures, self.other.with_failures, self.match)

    @cached_property
    def at_worst(self) -> Pair:
        """For the prices: `other` is charged for its failed requests."""
        return self.answered if self.other.errors.is_empty() else pair(self.base, charged(self.other), self.match)

    def counts(self, which: pl.Expr) -> tuple[int, int]:
        first, second = (int(run.where(which).sum()) for run in self.requested.runs)
        return first, second

    @property
    def failure_gap(self) -> Quantity:
        old, new = (run.items.rate(run.where(FAILED)) for run in self.requested.runs)
        return new - old

    @cached_property
    def worst_gap(self) -> Quantity:
        """In accuracy, if all that is missing in `base` is correct and nothing that is missing in `other`."""
        return self._gap(_CORRECT | FAILED | UNGRADED, _CORRECT)

    @cached_property
    def best_gap(self) -> Quantity:
        return self._gap(_CORRECT, _CORRECT | FAILED | UNGRADED)

    @property
    def charged_gap(self) -> Quantity:
        """Failed requests count as wrong answers. Ungraded responses, which are no fault of a run, favour `other`."""
        return self._gap(_CORRECT, _CORRECT | UNGRADED)

    @property
    def is_more_accurate(self) -> bool:
        """Whether `other` is, by more than noise and in the worst case."""
        gap = gap_interval(self.worst_gap)
        return bool(self.answered.shared >= FEWEST_ITEMS and gap and gap.is_above(0))

    def keeps_accuracy(self, margin: float) -> bool:
        """Whether `other` is at most `margin` less accurate, with one-sided 95% confidence and in the worst case."""
        gap = gap_interval(self.worst_gap, alpha=0.1)
        return bool(self.requested.key and gap and gap.is_above(-margin))

    def _gap(self, right_in_base: pl.Expr, right_in_other: pl.Expr) -> Quantity:
        base, other = self.requested.runs
        old = base.items.rate(base.where(right_in_base), self._gradable[base.items.index])
        return other.items.rate(other.where(right_in_other), self._gradable[other.items.index]) - old

    @cached_property
    def _gradable(self) -> Mask:
        """By item. One that neither run has a grade for, such as one with no gold answer, has no accuracy."""
        runs = self.requested.runs
        count = runs[0].items.count
        if not any(run.graded.any() for run in runs):
            return np.zeros(count, bool)
        first, second = (np.bincount(run.items.index, ~run.where(UNGRADED), count) for run in runs)
        return first + second > 0
