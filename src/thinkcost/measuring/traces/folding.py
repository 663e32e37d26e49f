"""Prepares one trace for a person to read: folds its repeats, and shows where its text is stale."""

from dataclasses import dataclass

import numpy as np

from thinkcost.measuring.traces.kernel_buffers import MARGIN, MIN_HIDDEN, LoopState, padded
from thinkcost.measuring.traces.kernel_loader import call_kernel
from thinkcost.measuring.traces.loop_text import natural_start

_MAX_BINS = 100
_BIN_CHARACTERS = 100  # A short trace gets one bin for every this many characters.


@dataclass(frozen=True)
class Folded:
    segments: list[tuple[int, str, int]]
    """Each segment's start in characters, its text, and how many times it occurs in a row. They make up the trace."""
    stale: list[float]
    """The trace is cut into up to 100 equal bins. For each, the share of its text that occurred twice before."""


def fold(trace: str) -> Folded:
    return Folded(_segments(trace), _stale_shares(trace)) if trace else Folded([], [])


def _segments(trace: str) -> list[tuple[int, str, int]]:
    codes, slots = bytearray(trace, "utf-32-le", "surrogatepass"), np.zeros(1 << 16, np.int64)
    repeats = np.empty((len(trace) // MIN_HIDDEN + 1, 3), np.int64)
    found = call_kernel("find_repeats", codes, len(trace), slots, len(slots), repeats)
    segments, done = [], 0
    for start, end, period in repeats[:found].tolist():
        offset = natural_start(trace[start : start + period])
        if end - start - offset >= 2 * period:
            start += offset
        times = (end - start) // period
        segments += [(done, trace[done:start], 1), (start, trace[start : start + period], times)]
        done = start + times * period
    return [segment for segment in [*segments, (done, trace[done:], 1)] if segment[1]]


def _stale_shares(trace: str) -> list[float]:
    text, state, shares = padded(trace.encode(errors="surrogatepass")), LoopState(), []
    bins = min(-(-len(trace) // _BIN_CHARACTERS), _MAX_BINS)
    end, checked_to, stale_bytes = MARGIN, MARGIN, 0
    for index in range(bins):
        end += len(trace[len(trace) * index // bins : len(trace) * (index + 1) // bins].encode(errors="surrogatepass"))
        call_kernel("scan_for_loops", text, 0, MARGIN, end, state)
        shares.append((state.stale_bytes - stale_bytes) / max(state.last_landmark - checked_to, 1))
        checked_to, stale_bytes = state.last_landmark, state.stale_bytes
    return shares
