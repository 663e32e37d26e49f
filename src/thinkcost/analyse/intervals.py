"""Estimates with 95% intervals, with items as the unit.

A `Quantity` holds a value and each item's influence on it: how far that item pulls the value up or down. Arithmetic
on quantities carries the influences along (the delta method). So the same code gives the interval of a mean, a ratio,
a slope or a paired difference.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import msgspec
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

_RESAMPLES = 2000
_BOOTSTRAP_ITEMS = range(15, 2049)  # with fewer, resamples are too alike; with more, Student's t is enough


class Estimate(msgspec.Struct, frozen=True):
    value: float
    low: float | None
    high: float | None

    def is_above(self, threshold: float) -> bool:
        return self.low is not None and round(self.low - threshold, 12) > 0

    def is_below(self, threshold: float) -> bool:
        return self.high is not None and round(self.high - threshold, 12) < 0

    def mapped(self, function: Callable[[float], float]) -> Estimate:
        """The estimate of a function of this figure. The function must only rise, or only fall."""
        if self.low is None or self.high is None:
            return Estimate(function(self.value), None, None)
        return Estimate(function(self.value), *sorted([function(self.low), function(self.high)]))

    def allows(self, threshold: float) -> bool:
        """Whether the true value could be the threshold. With no interval, it could be anything."""
        return self.low is None or self.high is None or self.low <= threshold <= self.high


@dataclass(frozen=True)
class Quantity:
    """A figure before it gets its interval. The value is NaN if it cannot be known."""

    value: float
    influence: Array  # by item; sums to zero
    items: int  # how many it is computed from
    responses: int
    step: float = 0.0  # for a rate: how far one response would move it

    @property
    def known(self) -> float | None:
        return value_or_none(self.value)

    def _combine(self, other: Quantity, value: float, mine: float, theirs: float) -> Quantity:
        """`mine` and `theirs` are the derivatives of the new value with respect to the two old ones."""
        return Quantity(
            value,
            mine * self.influence + theirs * other.influence,
            min(self.items, other.items),
            min(self.responses, other.responses),
            max(abs(mine) * self.step, abs(theirs) * other.step),
        )

    def __add__(self, other: Quantity) -> Quantity:
        return self._combine(other, self.value + other.value, 1, 1)

    def __sub__(self, other: Quantity) -> Quantity:
        return self._combine(other, self.value - other.value, 1, -1)

    def __mul__(self, other: Quantity) -> Quantity:
        return self._combine(other, self.value * other.value, other.value, self.value)

    def __truediv__(self, other: Quantity) -> Quantity:
        below = other.value or math.nan
        return self._combine(other, self.value / below, 1 / below, -self.value / below**2)

    def times(self, factor: float) -> Quantity:
        return self._combine(self, self.value * factor, factor, 0)

    def log(self) -> Quantity:
        value = self.value if self.value > 0 else math.nan
        return self._combine(self, math.log(value), 1 / value, 0)

    @property
    def error(self) -> float:
        """The standard error. A rate gets two imagined items, one up and one down, so that its error is never 0."""
        variance = float(self.influence @ self.influence) * self.items / max(self.items - 1, 1)
        return math.sqrt(variance + 2 * self.step**2)


def value_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Items:
    """Which item each response answers. Runs that are compared share one numbering."""

    index: NDArray[np.intp]
    count: int
    weights: Array | None = None  # of the responses, where they differ

    def evened(self) -> Items:
        """Give each item the same weight, however many responses it has."""
        responses = np.bincount(self.index)[self.index]
        return replace(self, weights=1 / responses if len(responses) and np.ptp(responses) else None)

    def quantity(self, value: float, influences: Array, where: Mask) -> Quantity:
        """Add up the influences by item. There is one for each response in `where`."""
        index = self.index[where]
        items = int(np.count_nonzero(np.bincount(index)))
        return Quantity(float(value), np.bincount(index, influences, self.count).astype(float), items, len(index))

    def ratio(self, above: Array | Mask, below: Array | Mask) -> Quantity:
        """sum(above) / sum(below), over the responses where `above` is known and `below` is positive."""
        where = (below > 0) & ~np.isnan(above)
        above, below = above[where].astype(float), below[where].astype(float)
        if self.weights is not None:
            above, below = above * self.weights[where], below * self.weights[where]
        total = float(below.sum()) or math.nan
        value = float(above.sum()) / total
        return self.quantity(value, (above - value * below) / total, where)

    def mean(self, values: Array, where: Mask | None = None) -> Quantity:
        return self.ratio(values, np.ones(len(values), bool) if where is None else where)

    def rate(self, hits: Mask | Array, where: Mask | None = None) -> Quantity:
        mean = self.mean(hits.astype(float), where)
        responses: float = mean.responses
        if self.weights is not None and responses:
            weights = self.weights if where is None else self.weights[where]
            responses = float(weights.sum() / weights.max())
        return replace(mean, step=1 / (responses + 2))


def proportion(share: Quantity) -> Estimate | None:
    """Wilson's interval. Responses to one item are alike, so it uses their effective sample size."""
    if math.isnan(share.value):
        return None
    value, variance = share.value, float(share.influence @ share.influence)
    size = float(share.items)
    if variance > 1e-20 and share.items > 2:
        discount = (share.items - 1) / share.items * (_normal(0.05) / student(share.items - 1, 0.05)) ** 2
        effective = discount * value * (1 - value) / variance
        # A rate is at least as sure as its items make it. A share of tokens may rest on a few long responses.
        size = max(size, min(share.responses, effective)) if share.step else max(1, effective)
    low, high = wilson(value, size, _normal(0.05))
    return Estimate(value, min(low, value), max(high, value))


def wilson(share: float, size: float, z: float) -> tuple[float, float]:
    centre = share + z * z / (2 * size)
    spread = z * math.sqrt(max(share * (1 - share), 0) / size + (z / (2 * size)) ** 2)
    return max(0.0, (centre - spread) / (1 + z * z / size)), min(1.0, (centre + spread) / (1 + z * z / size))


def interval(
    quantity: Quantity, least: float = -math.inf, most: float = math.inf, alpha: float = 0.05, skewed: bool = True
) -> Estimate | None:
    """A studentised bootstrap interval. With `skewed=False`, as for a difference of rates, it uses Student's t."""
    value, error = quantity.value, quantity.error
    if not math.isfinite(value):
        return None
    if quantity.items < 3 or not math.isfinite(error):
        return Estimate(value, None, None)
    degrees = _degrees(quantity) if skewed else quantity.items - 1
    down = up = width = student(degrees, alpha)
    if skewed and quantity.items >= _BOOTSTRAP_ITEMS.start and len(quantity.influence) in _BOOTSTRAP_ITEMS:
        widening = student(quantity.items - 1, alpha) / student(quantity.items - 1, 0.05)
        # The bootstrap only widens: a sample with long tails can look skewed the wrong way.
        down, up = (min(max(side * widening, width), width * 3) for side in _bootstrap_widths(quantity))
    margin = 0 if skewed else quantity.step / 2  # continuity correction
    return Estimate(value, max(least, value - down * error - margin), min(most, value + up * error + margin))


def gap_interval(gap: Quantity, alpha: float = 0.05) -> Estimate | None:
    """The interval of a difference of rates."""
    return interval(gap, -1, 1, alpha, skewed=False)


def ratio_interval(quantity: Quantity, alpha: float = 0.05) -> Estimate | None:
    """The interval of a positive figure, computed on the log scale."""
    logged = interval(quantity.log(), alpha=alpha)
    if logged is None or logged.low is None or logged.high is None:
        return None if math.isnan(quantity.value) else Estimate(quantity.value, None, None)
    low, high = (quantity.value * math.exp(min(end - logged.value, 50)) for end in (logged.low, logged.high))
    return Estimate(quantity.value, low, high)


def _degrees(quantity: Quantity) -> float:
    """Satterthwaite's degrees of freedom. They are low when a few items cause most of the variance."""
    squares = (quantity.influence / (quantity.error or 1.0)) ** 2
    return min(quantity.items - 1, max(4, 2 / max(float(squares @ squares), 1e-12)))


def _bootstrap_widths(quantity: Quantity) -> tuple[float, float]:
    """How many standard errors the interval extends below the value, and how many above."""
    scale = quantity.error or 1.0
    influence = np.sort(quantity.influence) / scale  # sorted, so that the order of rows changes nothing
    size = len(influence)
    powers = np.stack([np.ones(size), influence, influence**2]).astype(np.float32)
    drawn, sums, squares = np.einsum("pi,ir->pr", powers, _weights(1 << size.bit_length())[:size])
    variance = (squares - sums**2 / np.maximum(drawn, 1)) * size / (size - 1) + 2 * (quantity.step / scale) ** 2
    low, high = np.quantile(sums / np.sqrt(np.maximum(variance, 1e-6)), [0.025, 0.975])
    return float(high), float(-low)


@cache
def _weights(items: int) -> NDArray[np.float32]:
    """How often each item is drawn in each resample: Poisson counts. A lookup table is ten times faster."""
    chances = np.cumsum([math.exp(-1) / math.factorial(times) for times in range(10)])
    counts = np.searchsorted(chances, (np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.float32)
    return counts[np.random.default_rng(0).integers(1 << 16, size=(items, _RESAMPLES), dtype=np.uint16)]


def _normal(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def student(degrees: float, alpha: float) -> float:
    """The two-sided quantile of Student's t, by Fisher's expansion."""
    z = _normal(alpha)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))
