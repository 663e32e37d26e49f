"""Rank runs on the same items, and name the best if the data shows one."""

from dataclasses import replace
from functools import cache
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.benchmarks import names_in
from thinkcost.analyse.contest import FEWEST_ITEMS, UNGRADED, Contest, Unit, amounts, charged, has_costs, price_ratio
from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.intervals import Array, Estimate, gap_interval, ratio_interval
from thinkcost.analyse.pairing import Pair
from thinkcost.analyse.runs import Run

Cause = Literal["few_items", "missing", "unranked", "input", "noise"]


class Rank(msgspec.Struct):
    accuracy: float  # ties share the mean of their places
    correct_per_1k_tokens: float
    frontier: bool  # no other run is as accurate for fewer tokens, or more accurate for as many


class Doubt(msgspec.Struct):
    """Why there is no best run: the most accurate one does not clearly beat this rival."""

    rival: str
    cause: Cause
    accuracy_difference: Estimate | None  # the rival less the most accurate run
    price_ratio: Estimate | None  # of a correct answer: the rival's over the most accurate run's


class Ranking(msgspec.Struct):
    """The result for one set of runs on the same items."""

    runs: list[str]
    best: str | None
    most_accurate: str
    within_noise: list[str]
    cheapest_by: str  # tokens or cost
    rank_correlation: float | None
    items_left_out: int  # the most that one run lacks, or has in addition, beside the most accurate one
    doubt: Doubt | None
    benchmarks: list[str]  # that the runs are ranked on


def rank_runs(alike: list[Run], peers: list[Run], margin: float) -> tuple[Ranking | None, dict[str, Rank]]:
    """Rank the runs in `alike`. The best one may be `margin` less accurate than any of them, or of their `peers`."""
    by_cost_alone = all(has_costs(run) and not run.rows["tokens"].count() for run in alike)
    runs = [
        run for run in alike if factors(run).accuracy.known is not None and (np.nansum(run.tokens) > 0 or by_cost_alone)
    ]
    if len(runs) < 2:
        return None, {}
    unit: Unit = "cost" if all(map(has_costs, runs)) else "tokens"
    fair = [_as_ranked(run) for run in runs]
    accuracy, tokens = (
        _accuracies(fair),
        np.array([run.items.mean(amounts(run, "cost" if by_cost_alone else "tokens")).value for run in fair]),
    )
    by_accuracy, by_rate = (
        pl.Series(values).round_sig_figs(12).rank(descending=True).to_numpy()
        for values in (accuracy, accuracy / tokens)
    )
    ranks = {
        run.name: Rank(float(first), float(second), not beaten)
        for run, first, second, beaten in zip(runs, by_accuracy, by_rate, _beaten(accuracy, tokens), strict=True)
    }
    top, *rivals = (runs[place] for place in np.lexsort((tokens, by_accuracy)))
    unranked = [run for run in peers if run.name not in ranks and run.graded.any()]
    contest = cache(Contest)

    def ahead_of(run: Run) -> Run | None:
        return next((peer for peer in unranked if not contest(peer, run, True).keeps_accuracy(margin)), None)

    def wins(run: Run) -> bool:
        others = (rival for rival in (top, *rivals) if rival is not run)
        return all(_beats(contest(rival, run), margin, unit) for rival in others) and not ahead_of(run)

    best = next(filter(wins, _candidates(runs, fair, accuracy, margin, unit)), None)
    close = [rival for rival in rivals if not contest(rival, top).is_more_accurate]
    doubt = None
    if not best and not close and (peer := ahead_of(top)):
        doubt = _doubt(Contest(top, peer, True), unit, "unranked")
    elif not best:  # the cheapest of the close rivals is the one that the user must weigh
        doubt = _doubt(Contest(top, min(close or rivals[:1], key=lambda run: _price_of_correct(run, unit))), unit)
    varied = len(runs) > 2 and np.ptp(by_accuracy) > 0 and np.ptp(by_rate) > 0
    pairs = (contest(rival, top).requested for rival in rivals)
    ranking = Ranking(
        runs=[run.name for run in runs],
        best=best.name if best else None,
        most_accurate=top.name,
        within_noise=[run.name for run in runs if run is top or run in close],
        cheapest_by=unit,
        rank_correlation=float(np.corrcoef(by_accuracy, by_rate)[0, 1]) if varied else None,
        items_left_out=max(paired.only_base + paired.only_other for paired in pairs),
        doubt=doubt,
        benchmarks=names_in(top),
    )
    return ranking, ranks


def _as_ranked(run: Run) -> Run:
    """Failed requests count as wrong. So do ungraded responses, if they are most of the run."""
    run = charged(run)
    if run.where(UNGRADED).mean() > 0.5:
        run = replace(run, rows=run.rows.with_columns(pl.col("correct").fill_null(False)))
    return run.evened


def _accuracies(runs: list[Run]) -> Array:
    return np.array([factors(run).accuracy.value for run in runs])


def _price_of_correct(run: Run, unit: Unit) -> float:
    return (run.items.mean(amounts(run, unit)) / factors(run).accuracy).known or np.inf


def _beaten(accuracy: Array, prices: Array) -> list[bool]:
    """For each run, whether another is at least as good in both figures, and better in one."""
    points = np.column_stack([-accuracy, prices]).round(12)
    return [bool(((points <= point).all(axis=1) & (points < point).any(axis=1)).any()) for point in points]


def _candidates(runs: list[Run], fair: list[Run], accuracy: Array, margin: float, unit: Unit) -> list[Run]:
    """Cheapest first. None of them is beaten on both counts, in the figures shown or in those that are ranked."""
    shown_prices, prices = (np.array([_price_of_correct(run, unit) for run in each]) for each in (runs, fair))
    beaten = np.array(_beaten(accuracy, prices)) | _beaten(_accuracies(runs), shown_prices)
    eligible = ~beaten & (accuracy > max(accuracy.max() - margin, 0))
    return [runs[place] for place in np.argsort(prices, kind="stable") if eligible[place]]


def _price_ratio(paired: Pair, unit: Unit) -> Estimate | None:
    """Of a correct answer."""
    old, new = (factors(run).accuracy for run in paired.runs)
    return ratio_interval(price_ratio(paired, unit) / (new / old))


def _beats(contest: Contest, margin: float, unit: Unit) -> bool:
    """`other` is clearly more accurate; or it is not materially less accurate, and clearly cheaper."""
    if contest.is_more_accurate:
        return True
    ratio = _price_ratio(contest.at_worst, unit)
    # Without costs, fewer generated tokens are no saving if the input grows by more.
    with_input = _price_ratio(contest.answered, "all_tokens") if unit == "tokens" else None
    is_cheaper = ratio is not None and ratio.is_below(1) and not (with_input and with_input.value >= 1)
    return is_cheaper and contest.keeps_accuracy(margin)


def _doubt(contest: Contest, unit: Unit, cause: Cause = "noise") -> Doubt:
    old, new = (factors(run).accuracy for run in contest.answered.runs)
    gap, ratio = gap_interval(new - old), _price_ratio(contest.answered, unit)
    could_move = contest.best_gap.value - contest.worst_gap.value
    if contest.requested.shared < FEWEST_ITEMS:
        cause = "few_items"
    elif cause == "noise" and (could_move >= 0.03 or could_move > 1e-9 and gap and not gap.allows(0)):
        cause = "missing"
    elif cause == "noise" and unit == "tokens" and ratio:
        with_input = _price_ratio(contest.answered, "all_tokens")
        if with_input and not ratio.allows(1) and (ratio.value < 1) != (with_input.value < 1):
            cause = "input"
    return Doubt(contest.other.name, cause, gap, ratio)
