"""Numbers for people: no more digits than the interval supports."""

import math
from typing import Protocol

UNKNOWN = "–"


class Ranged(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


def _digits(value: float, decimals: int, sign: str = "") -> str:
    return f"{round(value, decimals) + 0.0:{sign},.{max(decimals, 0)}f}"


def rounded(value: float, figures: int = 2) -> str:
    return _digits(value, min(figures - 1 - math.floor(math.log10(abs(value) or 1)), 8) if value else 0)


def _decimals(estimate: Ranged, scale: float) -> int:
    """Down to the leading digit of the interval's half-width, with two to four figures."""
    size = math.floor(math.log10(abs(estimate.value * scale) or 1))
    if estimate.low is None or estimate.high is None or estimate.high - estimate.low < 1e-12:
        return min(2 - size, 8) if estimate.value else 0
    leading = -math.floor(math.log10((estimate.high - estimate.low) * scale / 2))
    around_zero = estimate.low <= 0 <= estimate.high
    return min(max(leading, 1 - size), leading + 1 if around_zero else 3 - size)


def parts(estimate: Ranged | None, unit: str = "", sign: str = "") -> tuple[str, str]:
    """The value, and its interval. Units: "%", "points", "tokens", "×", "$", "log", or none."""
    if estimate is None:
        return UNKNOWN, ""
    scale = 100 if unit in ("%", "points") else 1
    decimals = _decimals(estimate, scale)
    if scale == 100:
        narrow = estimate.low is not None and estimate.high is not None and 0 < estimate.high - estimate.low < 0.02
        decimals = min(max(decimals, 0), 2) if narrow else 0
    elif unit == "log":  # the terms of one sum, which must have the same digits
        decimals = 2
    elif unit == "tokens":
        decimals = min(decimals, 0 if abs(estimate.value) >= 10 else 1)
    ends = [end * scale for end in (estimate.low, estimate.high) if end is not None]
    if sign and ends and min(ends) * max(ends) > 0 and 0 in (round(end, decimals) for end in ends):
        decimals += 1  # so that an interval clear of zero does not seem to touch it
    value = _digits(estimate.value * scale, decimals, sign)
    shown = {"%": f"{value}%", "×": f"{value}×", "$": f"${value}"}.get(unit, value)
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return shown, ""
    low, high = (_digits(end * scale, decimals, sign) for end in (estimate.low, estimate.high))
    return shown, f"{low} to {high}" if sign or estimate.low < 0 else f"{low}–{high}"


def value(estimate: Ranged | None, unit: str = "", sign: str = "") -> str:
    return parts(estimate, unit, sign)[0]


def ranged(estimate: Ranged | None, unit: str = "", sign: str = "") -> str:
    shown, span = parts(estimate, unit, sign)
    noun = " point" if shown.lstrip("+-") == "1" else " points"
    return shown + noun * (unit == "points" and estimate is not None) + f" ({span})" * bool(span)


def percent(share: float | None) -> str:
    """Never 0% for some, nor 100% for not all."""
    if share is None:
        return UNKNOWN
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def points(share: float) -> str:
    number = f"{100 * share:.1f}".removesuffix(".0")
    return f"{number} point" + "s" * (number != "1")
