"""Completion, accuracy and tokens at any cap: replayed where the log shows them, forecast where it does not.

Cut responses are taken to go on finishing at the rate seen just below the cap, and to be right as often as the
long completed ones. Those that loop never finish.
"""

import math
from typing import Literal

import msgspec
import numpy as np

from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.intervals import Array, Estimate, Mask, interval, proportion
from thinkcost.analyse.replay import cut_by_cap, replay
from thinkcost.analyse.runs import Run

WINDOW = 2 / 3  # of the cap: the finishing rate is taken from there up
FURTHEST = 4  # times the longest response
_FEWEST_COMPLETED, _MOST_CUT = 10, 0.8
_DRAWS = 4000
# The rate and the correctness drift beyond the cap: spreads on the log and the log-odds scale.
_RATE_DRIFT, _CORRECTNESS_DRIFT = 0.5, 0.4


class AtCap(msgspec.Struct):
    cap: int
    kind: Literal["replay", "forecast"]
    completion: Estimate | None
    accuracy: Estimate | None
    mean_tokens: Estimate | None
    bounds: dict[str, tuple[float, float] | None] | None = None  # that no outcome can pass
    declined: str | None = None


def at_cap(run: Run, cap: int, window: float = WINDOW) -> AtCap:
    replayed = factors(replay(run, cap))
    growing = cut_by_cap(run) & (run.tokens < 0.99 * cap)
    if not growing.any():
        mean = interval(replayed.mean_tokens, 0, cap)
        return AtCap(cap, "replay", proportion(replayed.completion), proportion(replayed.accuracy), mean)

    hopeful = growing & ~run.looping
    responses, counted = len(run.tokens), int((~np.isnan(run.tokens)).sum())
    room = cap - run.tokens
    floor = {
        "completion": replayed.completion.value,
        "accuracy": replayed.accuracy.value,
        "mean_tokens": replayed.mean_tokens.value + room[growing & run.looping].sum() / counted,
    }
    reach = dict.fromkeys(["completion", "accuracy"], hopeful.sum() / responses)
    reach["mean_tokens"] = room[hopeful].sum() / counted
    bounds = {name: None if math.isnan(low) else (float(low), float(low + reach[name])) for name, low in floor.items()}
    if reason := _cannot_forecast(run, cap, hopeful):
        return AtCap(cap, "forecast", None, None, None, bounds, reason)
    shares = _recovered(run, cap, hopeful, window) if hopeful.any() else dict.fromkeys(floor, (0.0, 0.0, 0.0))
    completion, accuracy, mean = (
        Estimate(*(float(floor[name] + reach[name] * share) for share in shares[name])) if bounds[name] else None
        for name in floor
    )
    return AtCap(cap, "forecast", completion, accuracy, mean, bounds)


def _cannot_forecast(run: Run, cap: int, hopeful: Mask) -> str | None:
    if not hopeful.any():
        return None
    completed = int((~run.cut).sum())
    if completed < _FEWEST_COMPLETED or hopeful.sum() > _MOST_CUT * (completed + hopeful.sum()):
        return f"only {completed:,} of {len(run.cut):,} responses finished"
    if cap > 1.01 * FURTHEST * np.nanmax(run.tokens):
        return f"it is over {FURTHEST} times the longest response"
    return None


def _recovered(run: Run, cap: int, hopeful: Mask, window: float) -> dict[str, tuple[float, ...]]:
    """For each figure, how far it moves between its bounds: the forecast, and its interval."""
    level, waiting = float(np.median(run.tokens[hopeful])), int(hopeful.sum())
    completed = ~run.cut
    finishes, exposure = _finishing(run, window * level, cap)
    slowing = _slowing(_finishing(run, window * level / 2, window * level), (finishes, exposure))
    graded = completed & run.graded
    long = graded & (run.tokens > level / 2)
    usual = run.correct[graded].mean() if graded.any() else 0.5
    right, wrong = run.correct[long].sum() + usual, (~run.correct[long]).sum() + 1 - usual

    random = np.random.default_rng(0)
    drift = np.exp(random.normal(0, _RATE_DRIFT * math.sqrt(max(math.log2(cap / level), 0.5)), _DRAWS))
    drift *= slowing ** random.uniform(0, 1.25, _DRAWS)
    rates = np.append(finishes * slowing, random.gamma(finishes + 0.5, size=_DRAWS) * drift) / exposure
    rooms = np.quantile(cap - run.tokens[hopeful], np.linspace(0.025, 0.975, 20))
    hazards = np.maximum(np.outer(rates, rooms), 1e-9)
    chances = 1 - np.exp(-hazards)
    finishing = chances.mean(axis=1)
    used = (chances / hazards) @ rooms / rooms.sum()
    odds = random.gamma(right + 0.5, size=_DRAWS) / random.gamma(wrong + 0.5, size=_DRAWS)
    odds *= np.exp(random.normal(0, _CORRECTNESS_DRIFT, _DRAWS))
    finished = random.binomial(waiting, finishing[1:])
    # Each response uses some share of its room: at worst all or none.
    scatter = random.normal(0, np.sqrt(used[1:] * (1 - used[1:]).clip(0) / (2 * waiting)))
    return {
        "completion": _around(finishing[0], finished / waiting),
        "accuracy": _around(
            finishing[0] * right / (right + wrong), random.binomial(finished, odds / (1 + odds)) / waiting
        ),
        "mean_tokens": _around(used[0], used[1:] + scatter),
    }


def _finishing(run: Run, start: float, stop: float) -> tuple[int, float]:
    """How many responses finished between two lengths, and how many tokens were written there."""
    finishes = ~run.cut & (run.tokens > start) & (run.tokens <= stop)
    written = (np.minimum(run.tokens, stop) - start).clip(0)[~run.cut | ~run.looping]
    return int(finishes.sum()), float(np.nansum(written))


def _slowing(earlier: tuple[int, float], later: tuple[int, float]) -> float:
    """A rate that falls towards the cap shows that stuck responses are piling up, so it goes on falling."""
    pooled = max(earlier[0] + later[0], 1) / (earlier[1] + later[1])
    before, after = ((finishes + 2) / (written + 2 / pooled) for finishes, written in (earlier, later))
    return min(1.0, after / before)


def _around(value: float, draws: Array) -> tuple[float, ...]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return tuple(np.clip([round(value, 8), min(low, value), max(high, value)], 0, 1).round(8))
