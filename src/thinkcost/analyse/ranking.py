"""Rank runs on the same items, and choose the best."""

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.decomposition import Factors, factors, mean_cost
from thinkcost.analyse.intervals import interval
from thinkcost.analyse.pairing import pair
from thinkcost.analyse.runs import Run


class Rank(msgspec.Struct):
    accuracy: float  # ties share the mean of their places
    correct_per_1k_tokens: float
    frontier: bool  # no other run is as accurate for fewer tokens, or more accurate for as many


class Ranking(msgspec.Struct):
    """The result for one set of runs on the same items."""

    runs: list[str]
    best: str
    most_accurate: str
    within_noise: list[str]
    cheapest_by: str  # tokens or cost
    rank_correlation: float | None


def rank_runs(peers: list[Run], by_run: dict[str, Factors]) -> tuple[Ranking | None, dict[str, Rank]]:
    runs = [run for run in peers if (by_run[run.name].accuracy / by_run[run.name].mean_tokens).known is not None]
    if len(runs) < 2:
        return None, {}
    accuracy = np.array([by_run[run.name].accuracy.value for run in runs])
    tokens = np.array([by_run[run.name].mean_tokens.value for run in runs])
    by_accuracy, by_rate = (
        pl.Series(values).round_sig_figs(12).rank(descending=True).to_numpy()
        for values in (accuracy, accuracy / tokens)
    )
    ranks = {}
    for place, run in enumerate(runs):
        as_good = (accuracy >= accuracy[place]) & (tokens <= tokens[place])
        beaten = as_good & ((accuracy > accuracy[place]) | (tokens < tokens[place]))
        ranks[run.name] = Rank(float(by_accuracy[place]), float(by_rate[place]), not beaten.any())
    varied = len(runs) > 2 and np.ptp(by_accuracy) > 0 and np.ptp(by_rate) > 0
    costs = np.array([mean_cost(run).value for run in runs])
    priced = not np.isnan(costs).any()
    top = runs[int(np.lexsort((tokens, -accuracy))[0])]
    close = [place for place, run in enumerate(runs) if run is top or _within_noise(top, run)]
    ranking = Ranking(
        runs=[run.name for run in runs],
        best=runs[min(close, key=lambda place: ((costs if priced else tokens)[place], -accuracy[place]))].name,
        most_accurate=top.name,
        within_noise=[runs[place].name for place in close],
        cheapest_by="cost" if priced else "tokens",
        rank_correlation=float(np.corrcoef(by_accuracy, by_rate)[0, 1]) if varied else None,
    )
    return ranking, ranks


def _within_noise(top: Run, run: Run) -> bool:
    paired = pair(top, run)
    gap = interval(factors(paired.other).accuracy - factors(paired.base).accuracy, skewed=False)
    # A run with no correct response never ties with a run that has one, however small the sample.
    return bool(run.correct.any() or not top.correct.any()) and (gap is None or gap.allows(0))
