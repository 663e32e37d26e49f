"""Rank runs on the same items, and name the best if the data shows one."""

from dataclasses import replace
from functools import cache
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.contest import FEWEST_ITEMS, UNGRADED, Contest, charged, price
from thinkcost.analyse.decomposition import factors, mean_cost
from thinkcost.analyse.intervals import Array, Estimate, gap_interval, ratio_interval
from thinkcost.analyse.runs import Run


class Rank(msgspec.Struct):
    accuracy: float  # ties share the mean of their places
    correct_per_1k_tokens: float
    frontier: bool  # no other run is as accurate for fewer tokens, or more accurate for as many


class Doubt(msgspec.Struct):
    """Why there is no best run: the most accurate one does not clearly beat this rival."""

    rival: str
    cause: Literal["few_items", "missing", "noise"]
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


def rank_runs(peers: list[Run], margin: float) -> tuple[Ranking | None, dict[str, Rank]]:
    """`margin` is how much less accurate than another run the best one may be."""
    graded = [run for run in peers if factors(run).accuracy.known is not None]
    runs = [run for run in graded if np.nansum(run.tokens) > 0]
    if len(runs) < 2:
        return None, {}
    in_money = all(mean_cost(run).known is not None for run in runs)
    fair = [_as_ranked(run) for run in runs]
    accuracy, tokens = _accuracies(fair), _prices(fair, in_money=False)
    by_accuracy, by_rate = (
        pl.Series(values).round_sig_figs(12).rank(descending=True).to_numpy()
        for values in (accuracy, accuracy / tokens)
    )
    ranks = {
        run.name: Rank(float(first), float(second), not beaten)
        for run, first, second, beaten in zip(runs, by_accuracy, by_rate, _beaten(accuracy, tokens), strict=True)
    }
    top = runs[int(np.lexsort((tokens, by_accuracy))[0])]
    contest = cache(Contest)
    rivals = sorted(graded, key=lambda run: ranks[run.name].accuracy if run.name in ranks else 0)

    def wins(run: Run) -> bool:
        return all(_beats(contest(rival, run), margin, in_money) for rival in rivals if rival is not run)

    best = next(filter(wins, _candidates(runs, fair, margin, in_money)), None)
    others = [contest(rival, top) for rival in rivals if rival is not top]
    close = [each.base for each in others if not each.is_more_accurate]
    # With no best run, the cheapest of the close rivals is the one that the user must weigh.
    rival = min(close or [others[0].base], key=lambda run: (run.name not in ranks, _price_of_correct(run, in_money)))
    varied = len(runs) > 2 and np.ptp(by_accuracy) > 0 and np.ptp(by_rate) > 0
    ranking = Ranking(
        runs=[run.name for run in runs],
        best=best.name if best else None,
        most_accurate=top.name,
        within_noise=[run.name for run in runs if run is top or run in close],
        cheapest_by="cost" if in_money else "tokens",
        rank_correlation=float(np.corrcoef(by_accuracy, by_rate)[0, 1]) if varied else None,
        items_left_out=max(each.requested.only_base + each.requested.only_other for each in others),
        doubt=None if best else _doubt(Contest(top, rival), in_money),
    )
    return ranking, ranks


def _as_ranked(run: Run) -> Run:
    """Failed requests count as wrong. So do ungraded responses, if they are most of the run."""
    run = charged(run)
    if run.where(UNGRADED).mean() > 0.5:
        run = replace(run, rows=run.rows.with_columns(pl.col("correct").fill_null(False)))
    return run.evened()


def _accuracies(runs: list[Run]) -> Array:
    return np.array([factors(run).accuracy.value for run in runs])


def _prices(runs: list[Run], in_money: bool) -> Array:
    return np.array([price(run, in_money).value for run in runs])


def _price_of_correct(run: Run, in_money: bool) -> float:
    return (price(run, in_money) / factors(run).accuracy).known or np.inf


def _beaten(accuracy: Array, prices: Array) -> list[bool]:
    """For each run, whether another is at least as good in both figures, and better in one."""
    points = np.column_stack([-accuracy, prices]).round(12)
    return [bool(((points <= point).all(axis=1) & (points < point).any(axis=1)).any()) for point in points]


def _candidates(runs: list[Run], fair: list[Run], margin: float, in_money: bool) -> list[Run]:
    """Cheapest first. None of them is beaten on both counts, in the figures shown or in those that are ranked."""
    accuracy = _accuracies(fair)
    shown_prices, prices = (np.array([_price_of_correct(run, in_money) for run in each]) for each in (runs, fair))
    beaten = np.array(_beaten(accuracy, prices)) | _beaten(_accuracies(runs), shown_prices)
    eligible = ~beaten & (accuracy > max(accuracy.max() - margin, 0))
    return [runs[place] for place in np.argsort(prices, kind="stable") if eligible[place]]


def _price_ratio(contest: Contest, in_money: bool) -> Estimate | None:
    old, new = (price(run, in_money) / factors(run).accuracy for run in contest.at_worst.runs)
    return ratio_interval(new / old)


def _beats(contest: Contest, margin: float, in_money: bool) -> bool:
    """`other` is clearly more accurate; or it is not materially less accurate, and clearly cheaper.

    A rival with no token figures is not ranked, so only its accuracy counts.
    """
    if contest.is_more_accurate:
        return True
    ratio = _price_ratio(contest, in_money)
    has_price = price(contest.base, in_money).known is not None
    return contest.keeps_accuracy(margin) and (not has_price or ratio is not None and ratio.is_below(1))


def _doubt(contest: Contest, in_money: bool) -> Doubt:
    old, new = (factors(run).accuracy for run in contest.answered.runs)
    gap = gap_interval(new - old)
    could_move = contest.best_gap.value - contest.worst_gap.value
    is_clear = gap is not None and not gap.allows(0)
    cause: Literal["few_items", "missing", "noise"] = "noise"
    if contest.requested.shared < FEWEST_ITEMS:
        cause = "few_items"
    elif could_move >= 0.05 or could_move > 0 and is_clear:
        cause = "missing"
    return Doubt(contest.other.name, cause, gap, _price_ratio(contest, in_money))
