"""Where the level of one figure changes along a series, by more than noise and the search would explain."""

import math
from functools import lru_cache
from itertools import groupby, pairwise
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thinkcost.analyse.intervals import Array, student

_AS_LIKELY = 7.35  # a place whose score is within this of the best is in the 95% set (Siegmund, 1988)
_RAMP_MARGIN, _STEP_PRICE = 7, 10  # of score: by which a ramp must beat one step; and that each further step must add
_FEWEST_FOR_SPREAD = {False: 6, True: 20}  # points. On the same items, what a few checkpoints differ by is real


class Units(NamedTuple):
    """One value for each item at each point, since the responses to an item are alike."""

    point: NDArray[np.intp]
    item: NDArray[np.intp]
    value: Array


class Shift(NamedTuple):
    """In points. The level is steady from `start` up to `at`, and again from `reached` up to `stop`."""

    start: int
    at: int
    reached: int
    stop: int
    earliest: int  # these two bound `at`, for a sudden shift
    latest: int
    is_rise: bool
    score: float  # about the square of a z value


class _Levels:
    """Each point's mean and weight. A score is twice the gain in log likelihood."""

    def __init__(self, means: Array, variances: Array, is_rate: bool) -> None:
        self.means, self.weights, self._is_rate = means, 1 / variances, is_rate
        overall = np.average(means, weights=self.weights)
        sizes = self.weights * (overall * (1 - overall) if is_rate else 1)  # for a rate, the effective sample sizes
        self._sums, self._sizes = (np.append(0, each.cumsum()) for each in (sizes * means, sizes))

    def mean(self, start: Any, stop: Any) -> Any:
        return (self._sums[stop] - self._sums[start]) / (self._sizes[stop] - self._sizes[start])

    def score(self, start: Any, at: Any, stop: Any) -> Any:
        return self._fit(start, at) + self._fit(at, stop) - self._fit(start, stop)

    def _fit(self, start: Any, stop: Any) -> Any:
        mean, size = self.mean(start, stop), self._sizes[stop] - self._sizes[start]
        if not self._is_rate:
            return size * mean**2
        rate = np.clip(mean, 1e-12, 1 - 1e-12)
        return 2 * size * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate))


def shifts(units: Units, is_rate: bool, is_paired: bool, alpha: float) -> list[Shift]:
    """`alpha` is the chance of any, in a series with none. With `is_paired`, the points share their items."""
    points, place = np.unique(units.point, return_inverse=True)
    if len(points) < 2 or not np.ptp(units.value):
        return []
    means, variances, degrees = _means(place, units, is_rate, is_paired)
    if degrees < 3 or not np.ptp(means):
        return []
    searched = min(len(_windows(len(points))[0]), 4 * len(points))  # most tests are nearly the same as another
    levels, least = _Levels(means, variances, is_rate), student(degrees, alpha / searched) ** 2
    edges = _settled(levels, [0, *_splits(levels, 0, len(points), least), len(points)], least)
    found = []
    rises = [levels.mean(a, b) < levels.mean(b, c) for a, b, c in zip(edges, edges[1:], edges[2:], strict=False)]
    for _, together in groupby(range(len(rises)), rises.__getitem__):
        steps = list(together)
        found += _described(levels, edges[steps[0] : steps[-1] + 3])
    at = [*points.tolist(), int(points[-1]) + 1]
    return [Shift._make([*(at[place] for place in each[:6]), *each[6:]]) for each in found]


def _means(point: NDArray[np.intp], units: Units, is_rate: bool, is_paired: bool) -> tuple[Array, Array, float]:
    """Each point's mean and its variance, and the degrees of freedom of those variances."""
    values, counts = units.value, np.bincount(point)
    degrees = len(values) - len(counts)
    means = np.bincount(point, values) / counts
    if is_paired:  # take out how hard each item is
        seen = np.bincount(units.item)
        for _ in range(5):  # where items are missing at some points, each round fits both kinds of means better
            of_item = np.bincount(units.item, units.value - means[point]) / np.maximum(seen, 1)
            values = units.value - of_item[units.item]
            means = np.bincount(point, values) / counts
        degrees -= int(np.count_nonzero(seen)) - 1
    squares = float(((values - means[point]) ** 2).sum())
    within = squares / degrees if degrees > 0 else 0.0
    if is_rate:  # how much less than coin tosses the units vary; one imagined unit keeps that above zero
        means, rate = means.clip(0, 1), float(units.value.mean())
        within = (
            rate * (1 - rate) * (squares + 1) / (max(degrees, 0) * np.average(means * (1 - means), weights=counts) + 1)
        )
    alike = _alike_in_a_row(values - means[point])
    sampling, degrees = np.maximum(within * alike / counts, 1e-10), int(degrees / alike)
    if len(means) < _FEWEST_FOR_SPREAD[is_paired] or degrees >= 3 and _fit_two_levels(means, sampling):
        return means, sampling, degrees
    spread = _spread(means, sampling)
    share = spread / (spread + float(np.median(sampling)))
    if share < 0.6 and len(means) < _FEWEST_FOR_SPREAD[True]:  # so few points give that much by chance
        return means, sampling + spread, max(degrees, 3)
    total = 1 / (share**2 / (0.35 * (len(means) - 1)) + (1 - share) ** 2 / max(degrees, 1))  # Satterthwaite's rule
    return means, sampling + spread, max(total, 3)


def _alike_in_a_row(residuals: Array) -> float:
    """How many units count as one. With no ids, the samples of one prompt still show as neighbours that are alike."""
    total, times = float(residuals @ residuals) or 1.0, 1.0
    for lag in range(1, min(64, len(residuals))):
        correlation = float(residuals[lag:] @ residuals[:-lag]) / total
        if correlation < (3 / math.sqrt(len(residuals)) if lag == 1 else 0):
            break
        times += 2 * correlation
    return times**1.25  # taking out each point's mean hides some of it


def _fit_two_levels(means: Array, sampling: Array) -> bool:
    """Whether sampling and one step explain how the points vary. The limit is about chi-square's 95% quantile."""
    size, centred = len(means), means - np.average(means, weights=1 / sampling)
    step = _Levels(centred, sampling, is_rate=False).score(0, np.arange(1, size), size).max()
    return bool((centred**2 / sampling).sum() - step < size - 2 + 2.5 * math.sqrt(size - 2))


def _spread(means: Array, sampling: Array) -> float:
    """The variance between points beyond that of sampling, as from a day's mix of users.

    It is measured by how far each point is from the line between its neighbours, so that a slope is no noise. The
    largest quarter of those distances is left out, as they may be the changes.
    """
    squares, noise = np.diff(means, 2) ** 2, np.convolve(sampling, [1, 4, 1], "valid")
    kept = 3 * len(squares) // 4
    expected = sum(NormalDist().inv_cdf(0.5 + (rank + 0.5) / (2 * len(squares))) ** 2 for rank in range(kept))
    low, high = 0.0, float(squares.max()) / expected * kept
    for _ in range(40):
        middle = (low + high) / 2
        is_too_low = np.sort(squares / (noise + 6 * middle))[:kept].sum() > expected
        low, high = (middle, high) if is_too_low else (low, middle)
    return low


@lru_cache(64)
def _windows(size: int) -> NDArray[np.intp]:
    """The start, split and stop of each test: in the whole, and in ever shorter windows, which find brief changes."""
    tests = [np.empty((3, 0), np.intp)]
    for halvings in range(max(1, size.bit_length() - 2)):
        length = size >> halvings
        starts = np.unique(np.linspace(0, size - length, 2 ** (halvings + 1) - 1).astype(np.intp))[:, None]
        tests.append(np.reshape(np.broadcast_arrays(starts, starts + np.arange(1, length), starts + length), (3, -1)))
    return np.hstack(tests)


def _splits(levels: _Levels, start: int, stop: int, least: float) -> list[int]:
    found, waiting = [], [(start, stop)]
    while waiting:
        start, stop = waiting.pop()
        tests = _windows(stop - start) + start
        if (scores := levels.score(*tests)).max(initial=0) > least:
            found.append(at := int(tests[1, scores.argmax()]))
            waiting += [(start, at), (at, stop)]
    return sorted(found)


def _settled(levels: _Levels, edges: list[int], least: float) -> list[int]:
    """Move each split to its best place between its neighbours, and drop those that then explain little."""
    while len(edges) > 2:
        scores = []
        for index in range(1, len(edges) - 1):
            start, stop = edges[index - 1], edges[index + 1]
            own = levels.score(start, np.arange(start + 1, stop), stop)
            edges[index] = start + 1 + int(own.argmax())
            scores.append(own.max())
        if min(scores) > 0.75 * least:
            break
        del edges[1 + int(np.argmin(scores))]
    return edges


def _described(levels: _Levels, edges: list[int]) -> list[Shift]:
    """Steps in one direction are one gradual shift if a ramp fits as well, or if there are many and none stands out."""
    if len(edges) < 3:
        return []
    start, stop, steps = edges[0], edges[-1], len(edges) - 2
    stairs = np.array([levels.mean(*each) for each in pairwise(edges)])
    is_rise, heights = bool(stairs[-1] > stairs[0]), np.abs(np.diff(stairs))
    means, weights = levels.means[start:stop], levels.weights[start:stop]
    of_stairs = float(_explained(np.repeat(stairs, np.diff(edges))[None], means, weights)[0])
    at, reached, of_ramp = _best_ramp(means, weights, np.array(edges[1:-1]) - start)
    is_ramp = of_ramp > of_stairs + (_RAMP_MARGIN if steps == 1 else -_STEP_PRICE * (steps - 1))
    are_in_a_row = 0 < edges[-2] - edges[1] < steps  # as when a change falls inside a bin
    if are_in_a_row and not is_ramp:
        return [Shift(start, edges[1], edges[-2], stop, edges[1], edges[-2], is_rise, of_stairs)]
    if is_ramp or steps > 2 and heights.max() < heights.sum() / 2:
        at, reached = min(start + at, edges[1]), max(start + reached, edges[-2])
        return [Shift(start, at, reached, stop, at, reached, is_rise, max(of_ramp, of_stairs))]
    index = 1 + int(heights.argmax())
    before, at, after = edges[index - 1 : index + 2]
    scores = levels.score(before, np.arange(before + 1, after), after)
    likely = before + 1 + np.flatnonzero(scores >= scores.max() - _AS_LIKELY)
    sudden = Shift(before, at, at, after, min(likely[0], at), max(likely[-1], at), is_rise, float(scores.max()))
    return [*_described(levels, edges[: index + 1]), sudden, *_described(levels, edges[index:])]


def _best_ramp(means: Array, weights: Array, splits: NDArray[np.intp]) -> tuple[int, int, float]:
    """The first point off the old level, the first on the new one, and the score."""
    knots = np.unique([*np.linspace(0, len(means) - 1, 60).round().astype(int), splits[0] - 1, splits[-1]])
    first, last = (knots[each] for each in np.triu_indices(len(knots), 1))
    scores = _explained(((np.arange(len(means)) - first[:, None]) / (last - first)[:, None]).clip(0, 1), means, weights)
    best = scores.argmax()
    return int(first[best]) + 1, int(last[best]), float(scores[best])


def _explained(shapes: Array, means: Array, weights: Array) -> Array:
    """The weighted sum of squares that each row explains."""
    centred = shapes - (shapes @ weights)[:, None] / weights.sum()
    return (centred @ (weights * means)) ** 2 / (centred**2 @ weights)
