"""Fold a trace's repeats, for a person to read."""

from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Folded:
    segments: list[tuple[int, str, int]]
    stale: list[float]


def fold(trace: str) -> Folded:
    segments, start = [], 0
    for line, run in groupby(trace.splitlines(keepends=True)):
        times = len(list(run))
        segments.append((start, line, times))
        start += len(line) * times
    return Folded(segments, [])
