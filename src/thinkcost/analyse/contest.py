"""Two runs on the same items, with the best and the worst that their missing results could mean."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Array, Mask, Quantity, gap_interval
from thinkcost.analyse.pairing import Match, Pair, match_items, pair
from thinkcost.analyse.runs import Run

FEWEST_ITEMS = 10  # for any verdict
FAILED, UNGRADED = pl.col("outcome") == "error", pl.col("outcome") == "ungraded"
_CORRECT = pl.col("outcome") == "correct"
_MAY_BE_CORRECT = _CORRECT | FAILED | UNGRADED
_INPUT_PRICE = 0.25  # of an output token's; few providers ask more

Unit = Literal["tokens", "cost", "input_tokens", "all_tokens"]  # the last weighs input and output by their usual prices


def amounts(run: Run, unit: Unit) -> Array:
    return run.tokens + _INPUT_PRICE * run.numbers("input_tokens") if unit == "all_tokens" else run.numbers(unit)


def has_costs(run: Run) -> bool:
    return bool(run.rows["cost"].sum())


def price_ratio(paired: Pair, unit: Unit) -> Quantity:
    """Of the mean response, on the items for which both runs have the figure."""
    base, other = paired.runs
    known = [~np.isnan(amounts(run, unit)) for run in paired.runs]
    if paired.key and not all(each.all() for each in known):
        both = (base.item_means(known[0]) > 0) & (other.item_means(known[1]) > 0)
        known = [each & both[run.items.index] for each, run in zip(known, paired.runs, strict=True)]
    return other.items.mean(amounts(other, unit), known[1]) / base.items.mean(amounts(base, unit), known[0])


def charged(run: Run, beside: Run | None = None) -> Run:
    """The run at its worst: a failed request is a wrong answer, and a missing count or cost is the largest seen."""
    whole, highest = run.with_failures, {}
    for name in ("tokens", "cost"):
        if run.rows[name].count() and (whole is not run or run.rows[name].has_nulls()):
            highest[name] = pl.concat([run.rows[name], (beside or run).rows[name]]).max()
    if whole is run and not highest:
        return run
    rows = whole.rows.with_columns(
        *(pl.when(~FAILED).then(name).fill_null(most) for name, most in highest.items()),
        correct=pl.when(FAILED).then(pl.lit(False if run.graded.any() else None)).otherwise("correct"),
        outcome=pl.when(FAILED).then(pl.lit("wrong")).otherwise("outcome"),
    )
    return replace(whole, rows=rows)


@dataclass(frozen=True, eq=False)
class Contest:
    """Every gap is `other` less `base`."""

    base: Run
    other: Run
    on_shared_items: bool = False  # if not, the items of `base` that `other` lacks are missing results too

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
        base, other = self.base.with_failures, self.other.with_failures
        return self.answered if base is self.base and other is self.other else pair(base, other, self.match)

    @cached_property
    def at_worst(self) -> Pair:
        """For the prices: `other` is charged for what is missing in it."""
        other = charged(self.other, self.base)
        return self.answered if other is self.other else pair(self.base, other, self.match)

    @property
    def unit(self) -> Unit:
        return "cost" if has_costs(self.base) and has_costs(self.other) else "tokens"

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
        return self._with_absent(self._gap(_MAY_BE_CORRECT, _CORRECT), _MAY_BE_CORRECT, 0)

    @cached_property
    def best_gap(self) -> Quantity:
        return self._with_absent(self._gap(_CORRECT, _MAY_BE_CORRECT), _CORRECT, 1)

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
        """Whether `other` loses at most `margin`, and at most a tenth of the correct answers.

        This must hold with one-sided 95% confidence, and in the worst case.
        """
        gap = gap_interval(self.worst_gap, alpha=0.1)
        return bool(self.answered.shared and gap and gap.is_above(-min(margin, self.base.correct.mean() / 10)))

    def _gap(self, right_in_base: pl.Expr, right_in_other: pl.Expr) -> Quantity:
        base, other = self.requested.runs
        old = base.items.rate(base.where(right_in_base), self._gradable[base.items.index])
        return other.items.rate(other.where(right_in_other), self._gradable[other.items.index]) - old

    def _with_absent(self, gap: Quantity, right_in_base: pl.Expr, accuracy_of_other: int) -> Quantity:
        """Add the items that only `base` has."""
        paired = self.requested
        if self.on_shared_items or not (paired.key and paired.only_base):
            return gap
        right, shared = (
            float(run.item_means(run.where(right_in_base)).sum()) for run in (self.base.with_failures, paired.base)
        )
        items = gap.items + paired.only_base
        scaled = gap.times(gap.items / items)
        return replace(scaled, value=scaled.value + (accuracy_of_other * paired.only_base - (right - shared)) / items)

    @cached_property
    def _gradable(self) -> Mask:
        """By item. One that neither run has a grade for, such as one with no gold answer, has no accuracy."""
        runs = self.requested.runs
        count = runs[0].items.count
        if not any(run.graded.any() for run in runs):
            return np.zeros(count, bool)
        first, second = (np.bincount(run.items.index, ~run.where(UNGRADED), count) for run in runs)
        return first + second > 0
