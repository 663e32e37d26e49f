"""A run's completion, correctness and length, and where its tokens went."""

import math
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Estimate, Quantity, interval, proportion, ratio_interval
from thinkcost.analyse.runs import Run

_COSTED = 0.9  # share of responses that need a cost before the run has one


class Factors(NamedTuple):
    completion: Quantity
    conditional_correctness: Quantity
    accuracy: Quantity
    mean_tokens: Quantity


def factors(run: Run) -> Factors:
    completion = run.items.rate(~run.cut)
    correctness = run.items.rate(run.correct, run.graded & ~run.cut)
    whole = run.graded.any() and (run.graded | run.cut).all()
    accuracy = run.items.rate(run.correct) if whole else completion * correctness
    return Factors(completion, correctness, accuracy, run.items.mean(run.tokens))


def correct_per_1k_tokens(parts: Factors) -> Estimate | None:
    rate = ratio_interval((parts.accuracy / parts.mean_tokens).times(1000))
    accuracy = proportion(parts.accuracy)
    if rate and rate.value == 0 and accuracy and accuracy.high:
        return Estimate(0.0, 0.0, 1000 * accuracy.high / parts.mean_tokens.value)
    return rate


def mean_cost(run: Run) -> Quantity:
    costs = run.numbers("cost")
    known = ~np.isnan(costs)
    return run.items.mean(costs, known & (known.sum() >= _COSTED * len(known)))


class Split(msgspec.Struct):
    """Tokens, or money, by what became of them. A loop counts as looping, whatever its response's outcome."""

    correct: float
    wrong: float  # with no_answer and refused
    ungraded: float
    cut: float
    looping: float
    error: float


def split(run: Run, column: str) -> Split:
    amount = pl.col(column)
    looping = (amount * pl.col("loop_tokens") / pl.col("tokens")).fill_nan(0).fill_null(0)
    looping = looping.round().cast(pl.Int64) if column == "tokens" else looping
    kinds = {
        "correct": ["correct"],
        "wrong": ["wrong", "no_answer", "refused"],
        "ungraded": ["ungraded"],
        "cut": ["cut"],
    }
    sums = {kind: (amount - looping).filter(pl.col("outcome").is_in(names)).sum() for kind, names in kinds.items()}
    return Split(
        **run.rows.select(**sums, looping=looping.sum()).row(0, named=True),
        error=run.errors.select(amount.sum()).item(),
    )


def length_spread(run: Run) -> dict[str, int | None] | None:
    """Null for a quantile that the cap hides: a cut response would have been longer."""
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
    measured = run.rows["looping"].count()
    if not measured:
        return None
    means = {name: interval(mean, 0, 1) for name, mean in trace_means(run).items()}
    looping, cut = int(run.looping.sum()), int((run.looping & run.cut).sum())
    return Traces(**means, loop_share=proportion(loop_share(run)), looping=looping, looping_cut=cut, measured=measured)
