"""One trace for a person to read: its repeats folded, and how stale it is along its length."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thinkcost.measure.traces.bits import MARGIN, mix, padded
from thinkcost.measure.traces.compiling import kernel
from thinkcost.measure.traces.excerpt import natural_start
from thinkcost.measure.traces.loops import new_watch, scan

_STRETCHES = 100
_SHORTEST_STRETCH = 100
_SEED = 32  # Characters that must recur before a repeat is followed.
_LEAST_HIDDEN = 80  # A fold that would hide fewer characters is harder to read than the text.


@dataclass(frozen=True)
class Folded:
    segments: list[tuple[int, str, int]]
    """Start in characters, text and times repeated. Written out in full, they are the trace."""
    stale: list[float]
    """For each of up to 100 equal stretches, the share of its text that was seen twice before."""


def fold(trace: str) -> Folded:
    return Folded(_segments(trace), _stale_shares(trace))


def _segments(trace: str) -> list[tuple[int, str, int]]:
    codes = np.frombuffer(trace.encode("utf-32-le", "surrogatepass"), np.uint32)
    runs = np.empty((len(trace) // _LEAST_HIDDEN + 1, 3), np.int64)
    found = _find_runs(codes, np.zeros(1 << 16, np.int64), runs)
    segments, done = [], 0
    for start, end, period in runs[:found].tolist():
        turn = natural_start(trace[start : start + period])
        start += turn if end - start - turn >= 2 * period else 0
        times = (end - start) // period
        segments += [(done, trace[done:start], 1), (start, trace[start : start + period], times)]
        done = start + times * period
    return [segment for segment in [*segments, (done, trace[done:], 1)] if segment[1]]


def _stale_shares(trace: str) -> list[float]:
    text = padded(trace.encode(errors="surrogatepass"))
    stretches = min(-(-len(trace) // _SHORTEST_STRETCH), _STRETCHES)
    watch, shares = new_watch(), []
    end = MARGIN
    checked, stale = MARGIN, 0
    for index in range(stretches):
        stretch = trace[len(trace) * index // stretches : len(trace) * (index + 1) // stretches]
        end += len(stretch.encode(errors="surrogatepass"))
        scan(text, 0, MARGIN, end, *watch)
        now_checked, now_stale = int(watch[0]["checked"][0]), int(watch[0]["stale"][0])
        shares.append((now_stale - stale) / max(now_checked - checked, 1))
        checked, stale = now_checked, now_stale
    return shares


@kernel
def _find_runs(codes: Any, latest: Any, runs: Any) -> int:
    """Fill `runs` with the start, end and period of each stretch of back-to-back repeats, and count them."""
    found = folded = compared = recent = 0
    for at in range(len(codes)):
        recent = recent << 64 // _SEED ^ mix(codes[at])
        slot = mix(recent) & len(latest) - 1
        period, latest[slot] = at - latest[slot], at
        if at < compared or period == at:
            continue
        end = start = at
        while end < len(codes) and codes[end] == codes[end - period]:
            end += 1
        # Looking back only as far as a few seeds, or as the match ahead reaches, keeps the work linear.
        floor = max(folded + period, at - max(4 * _SEED, end - at))
        while end > at and start > floor and codes[start - 1] == codes[start - 1 - period]:
            start -= 1
        start, compared = max(start - period, folded), end
        if (end - start) // period * period - period >= _LEAST_HIDDEN:
            runs[found, 0], runs[found, 1], runs[found, 2] = start, end, period
            found, folded = found + 1, end
    return found
