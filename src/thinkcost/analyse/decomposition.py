"""A run's completion, correctness and length, and where its tokens went."""

import math
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Estimate, Items, Mask, Quantity, interval, proportion, ratio_interval
from thinkcost.analyse.runs import KINDS, OUTCOME_KIND, Run

_MIN_WITH_COST = 0.9  # a run has a mean cost only if this share of its responses have a cost


class Factors(NamedTuple):
    completion: Quantity
    conditional_correctness: Quantity
    accuracy: Quantity
    mean_tokens: Quantity


def factors(run: Run) -> Factors:
    return Factors(*rates(run.items, run.cut, run.correct, run.graded), run.items.mean(run.tokens))


def rates(items: Items, cut: Mask, correct: Mask, graded: Mask) -> tuple[Quantity, Quantity, Quantity]:
    """Completion, conditional correctness and accuracy."""
    completion, correctness = items.rate(~cut), items.rate(correct, graded & ~cut)
    all_graded = graded.any() and (graded | cut).all()
    return completion, correctness, items.rate(correct) if all_graded else completion * correctness


def accuracy(run: Run) -> Quantity:
    return factors(run).accuracy


def correct_per_1k_tokens(run_factors: Factors) -> Estimate | None:
    rate = ratio_interval((run_factors.accuracy / run_factors.mean_tokens).times(1000))
    accuracy = proportion(run_factors.accuracy)
    if rate and rate.value == 0 and accuracy and accuracy.high:
        return Estimate(0.0, 0.0, 1000 * accuracy.high / run_factors.mean_tokens.value)
    return rate


def mean_cost(run: Run) -> Quantity:
    costs = run.numbers("cost")
    known = ~np.isnan(costs)
    return run.items.mean(costs, known & (known.sum() >= _MIN_WITH_COST * len(known)))


class Split(msgspec.Struct):
    """Tokens, or money, summed by kind of response. Tokens in a loop count as looping, whatever the outcome."""

    correct: float
    wrong: float  # includes no_answer and refused
    ungraded: float
    cut: float
    looping: float
    error: float


def split(run: Run, column: str) -> Split:
    amount = pl.col(column)
    looping = (amount * pl.col("loop_tokens") / pl.col("tokens")).fill_nan(0).fill_null(0)
    looping = looping.round().cast(pl.Int64) if column == "tokens" else looping
    sums = {kind: (amount - looping).filter(OUTCOME_KIND.eq(kind)).sum() for kind in KINDS} | {"looping": looping.sum()}
    totals = run.rows.select(**sums).row(0, named=True)
    totals["error"] = run.errors[column].sum()
    return Split(**totals)


def after_answer_split(run: Run) -> dict[str, int] | None:
    """The part of each of `split`'s sums that comes after the answer."""
    after = pl.col("tokens_after_answer")
    sums = run.rows.select(
        **{kind: after.filter(OUTCOME_KIND.eq(kind)).sum() for kind in ("correct", "ungraded", "wrong")}
    )
    return sums.row(0, named=True) if run.rows["tokens_after_answer"].count() else None


def ungraded_split(run: Run) -> dict[str, int] | None:
    """With no grades, the completed responses' tokens: in reasoning and reply, or else in the longest tenth."""
    rows = run.rows.filter(pl.col("outcome") == "ungraded").drop_nulls("tokens")
    if run.graded.any() or rows.is_empty():
        return None
    tokens, reasoning = pl.col("tokens") - pl.col("loop_tokens").fill_null(0), pl.col("reasoning_tokens")
    if rows["reasoning_tokens"].sum() and rows["reasoning_tokens"].count() >= 0.9 * rows.height:
        reply = (pl.col("tokens") - reasoning.fill_null(0)).clip(0, tokens).sum()
        return rows.select(reasoning=tokens.sum() - reply, reply=reply).row(0, named=True)
    if rows.height < 10:
        return None
    longest = tokens.top_k(rows.height // 10).sum()
    return rows.select(longest_tenth=longest, the_rest=tokens.sum() - longest).row(0, named=True)


def length_quantiles(run: Run) -> dict[str, int | None] | None:
    """A quantile that falls among cut responses is None, because their full length is unknown."""
    known = ~np.isnan(run.tokens)
    if not known.any():
        return None
    tokens = run.tokens[known]
    ordered = np.sort(np.where(run.cut[known], np.inf, tokens))
    shares = {"p10": 0.1, "median": 0.5, "p90": 0.9, "p99": 0.99}
    values = {name: ordered[math.ceil(share * len(ordered)) - 1] for name, share in shares.items()}
    return {name: int(value) if value < np.inf else None for name, value in values.items()} | {"max": int(tokens.max())}


class Traces(msgspec.Struct):
    grounding: Estimate | None
    repetition: Estimate | None
    prompt_copying: Estimate | None
    loop_share: Estimate | None
    looping: int
    looping_cut: int
    measured: int


def trace_means(run: Run) -> dict[str, Quantity]:
    return {name: run.items.mean(run.numbers(name), ~run.cut) for name in ("grounding", "repetition", "prompt_copying")}


def loop_share(run: Run) -> Quantity:
    return run.items.ratio(run.numbers("loop_tokens"), run.tokens)


def traces(run: Run) -> Traces | None:
    if not run.traced:
        return None
    means = {name: interval(mean, 0, 1) for name, mean in trace_means(run).items()}
    looping, cut = int(run.looping.sum()), int((run.looping & run.cut).sum())
    in_loops = proportion(loop_share(run))
    return Traces(**means, loop_share=in_loops, looping=looping, looping_cut=cut, measured=run.traced)
