"""Completion, accuracy and tokens at any cap: replayed where the log shows them, forecast where it does not.

The forecast assumes that cut responses keep finishing at the rate seen just below the cap, and are correct as often
as long completed responses. One that loops or is gibberish is taken never to finish; the others are recoverable.
"""

import math
from typing import Literal

import msgspec
import numpy as np

from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.intervals import Array, Estimate, Mask, interval, proportion
from thinkcost.analyse.replay import replay
from thinkcost.analyse.runs import Run

WINDOW = 2 / 3  # the finishing rate is measured from this share of the cap upward
_FURTHEST = 4  # no forecast beyond this many times the longest response
_FEWEST_COMPLETED, _MOST_CUT = 10, 0.8
SMALL_CAP = 1000
_DRAWS = 4000
# Beyond the cap, the rate and the correctness may change. These are standard deviations, in logs and in log-odds.
_RATE_DRIFT, _CORRECTNESS_DRIFT = 0.5, 0.4


class AtCap(msgspec.Struct):
    cap: int
    kind: Literal["replay", "forecast"]
    completion: Estimate | None
    accuracy: Estimate | None
    mean_tokens: Estimate | None
    bounds: dict[str, tuple[float, float] | None] | None = None  # the least and the most that are possible
    declined: str | None = None  # why there is no forecast
    stuck: int = 0  # cut responses that loop or are gibberish; the bounds assume that they never end


def at_cap(run: Run, cap: int, window: float = WINDOW) -> AtCap:
    if run.no_replay:
        return AtCap(cap, "replay", None, None, None, declined=run.no_replay)
    # At the cap in use nothing changes, even where an estimated count is a little above it.
    replayed = factors(run if run.cap and cap >= run.cap else replay(run, cap))
    gets_room = run.cut_by_cap & (run.tokens < 0.99 * cap)
    if not gets_room.any():
        mean = interval(replayed.mean_tokens, 0, cap)
        return AtCap(cap, "replay", proportion(replayed.completion), proportion(replayed.accuracy), mean)

    recoverable, stuck = gets_room & ~run.stuck, int((gets_room & run.stuck).sum())
    responses, counted = len(run.tokens), int((~np.isnan(run.tokens)).sum())
    room = cap - run.tokens
    lower_bound = {
        "completion": replayed.completion.value,
        "accuracy": replayed.accuracy.value,
        "mean_tokens": replayed.mean_tokens.value + room[gets_room & run.stuck].sum() / counted,
    }
    most_gain = dict.fromkeys(["completion", "accuracy"], recoverable.sum() / responses)
    most_gain["mean_tokens"] = room[recoverable].sum() / counted
    bounds = {
        name: None if math.isnan(low) else (float(low), float(low + most_gain[name]))
        for name, low in lower_bound.items()
    }
    if reason := _why_no_forecast(run, cap, recoverable):
        return AtCap(cap, "forecast", None, None, None, bounds, reason, stuck)
    shares = (
        _forecast_shares(run, cap, recoverable, window)
        if recoverable.any()
        else dict.fromkeys(lower_bound, (0.0, 0.0, 0.0))
    )
    completion, accuracy, mean = (
        Estimate(*(float(lower_bound[name] + most_gain[name] * share) for share in shares[name]))
        if bounds[name]
        else None
        for name in lower_bound
    )
    return AtCap(cap, "forecast", completion, accuracy, mean, bounds, None, stuck)


def _why_no_forecast(run: Run, cap: int, recoverable: Mask) -> str | None:
    if not recoverable.any():
        return None
    if not run.caps.cut_length:
        return "the log does not show which cap made the cuts"
    completed = int((~run.cut).sum())
    if completed < _FEWEST_COMPLETED or recoverable.sum() > _MOST_CUT * (completed + recoverable.sum()):
        return f"only {completed:,} of {len(run.cut):,} responses finished"
    cut_length = run.caps.cut_length
    # If none finish near a large cap, the cut responses are stuck. Under a small cap, they may have barely begun.
    if cut_length < SMALL_CAP and _finishing(run, WINDOW * cut_length, cap)[0] < 3:
        return "the cap is small, and hardly any response finished near it"
    if cap > 1.01 * _FURTHEST * np.nanmax(run.tokens):
        return f"it is over {_FURTHEST} times the longest response"
    return None


def _forecast_shares(run: Run, cap: int, recoverable: Mask, window: float) -> dict[str, tuple[float, ...]]:
    """Each figure's forecast, low end and high end, from 0 (its lower bound) to 1 (its upper bound)."""
    cut_length, cut_count = float(np.median(run.tokens[recoverable])), int(recoverable.sum())
    finishes, exposure = _finishing(run, window * cut_length, cap)
    slowing = _slowing(_finishing(run, window * cut_length / 2, window * cut_length), (finishes, exposure))
    long = run.judged & (run.tokens > cut_length / 2)
    usual = run.correct[run.judged].mean() if run.judged.any() else 0.5
    right, wrong = run.correct[long].sum() + usual, (~run.correct[long]).sum() + 1 - usual

    # In `rates` and what follows from it, entry 0 is the forecast. The others are random draws for its interval.
    random = np.random.default_rng(0)
    drift = np.exp(random.normal(0, _RATE_DRIFT * math.sqrt(max(math.log2(cap / cut_length), 0.5)), _DRAWS))
    drift *= slowing ** random.uniform(0, 1.25, _DRAWS)
    rates = np.append(finishes * slowing, random.gamma(finishes + 0.5, size=_DRAWS) * drift) / exposure
    rooms = np.quantile(cap - run.tokens[recoverable], np.linspace(0.025, 0.975, 20))
    hazards = np.maximum(np.outer(rates, rooms), 1e-9)
    chances = 1 - np.exp(-hazards)
    finishing = chances.mean(axis=1)
    used = (chances / hazards) @ rooms / rooms.sum()
    odds = random.gamma(right + 0.5, size=_DRAWS) / random.gamma(wrong + 0.5, size=_DRAWS)
    odds *= np.exp(random.normal(0, _CORRECTNESS_DRIFT, _DRAWS))
    finished = random.binomial(cut_count, finishing[1:])
    # Each response uses a share of its extra room. The variance is largest if that share is always 0 or 1.
    scatter = random.normal(0, np.sqrt(used[1:] * (1 - used[1:]).clip(0) / (2 * cut_count)))
    return {
        "completion": _with_ends(finishing[0], finished / cut_count),
        "accuracy": _with_ends(
            finishing[0] * right / (right + wrong), random.binomial(finished, odds / (1 + odds)) / cut_count
        ),
        "mean_tokens": _with_ends(used[0], used[1:] + scatter),
    }


def _finishing(run: Run, start: float, stop: float) -> tuple[int, float]:
    """How many responses finished between two lengths, and how many tokens were written there."""
    finishes = ~run.cut & (run.tokens > start) & (run.tokens <= stop)
    written = (np.minimum(run.tokens, stop) - start).clip(0)[~run.cut | ~run.stuck]
    return int(finishes.sum()), float(np.nansum(written))


def _slowing(earlier: tuple[int, float], later: tuple[int, float]) -> float:
    """The factor by which the finishing rate falls near the cap. Stuck responses cause that, so it keeps falling."""
    pooled = max(earlier[0] + later[0], 1) / (earlier[1] + later[1])
    before, after = ((finishes + 2) / (written + 2 / pooled) for finishes, written in (earlier, later))
    return min(1.0, after / before)


def _with_ends(value: float, draws: Array) -> tuple[float, ...]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return tuple(np.clip([round(value, 8), min(low, value), max(high, value)], 0, 1).round(8))
