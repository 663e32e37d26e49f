"""The loop rule, as a scan of UTF-8 that can pause after any byte. docs/loops.md explains it."""

from typing import Any

import numpy as np
from numpy import uint64

from thinkcost.measure.traces.bits import BLOCK, block_mask, characters, digest, digits, landmarks, load, lowest, mix
from thinkcost.measure.traces.compiling import inner, kernel

PASSAGE = 64  # Bytes that must recur: about twelve words.
LEAST_PROOF, MOST_PROOF = 256, 5000  # Bounds on the score that confirms a loop.
MOST_ROUNDS = 500  # A very short cycle proves itself sooner.
FRESH_COST = 19  # What a fresh byte takes off the score, so that it grows only in text that is 95% stale.
LEAST_COUNTER_PROOF = 1024  # More, as honest work also counts through cases.
SENTENCE = 20  # With fewer bytes for each unit counted, a counter makes a list, which gets the most time.
LAGS = 8  # The most numbers in one round of a counter loop.
REMEMBERED = 1 << 14  # Distinct passages, after which all are forgotten.
LOOK_BACK = 1 << 17  # No byte further back than this is read or named as a loop's start.

_FIELDS = [
    "begin",
    "read",  # The next byte to read. Like all places, counted from the start of the stream.
    "checked",  # The end of the last passage looked up.
    "novel",  # The end of the last passage never seen before.
    "score",
    "origin",  # Where the repeats began that last lifted the score from zero,
    "confirmed",  # and whether they have proved to be a loop.
    "remembered",
    "forgotten",  # Slots written up to this place are free.
    "stale",  # Stale bytes so far.
    "start",  # The first loop: where it began,
    "stop",  # where it was confirmed (0 until then),
    "period",  # and the size of one round.
    "end",  # The last place known to be in a loop,
    "reach",  # and, for a counter, how far on its next number is due.
    "length",  # Characters in loops.
]
WATCH = np.dtype([(field, np.int64) for field in _FIELDS])
# Rows of the counter table. Column k is about the number k + 1 back, and the rounds of that many numbers.
_GAP, _VALUE, _END, _STEP, _SAME, _SINCE = range(6)


def new_watch() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A scan's state: its places and score, the passages seen, and the counter table."""
    return np.zeros(1, WATCH), np.zeros(2 * REMEMBERED, np.int64), np.zeros((6, LAGS), np.int64)


@inner
def _proof(least: int, before: int, period: int) -> int:
    """The more work that stopping would throw away, the longer the model gets to escape."""
    return min(least + min(before // 4 + 2 * period, MOST_ROUNDS * period), MOST_PROOF)


@inner
def _confirm(text: Any, shift: int, watch: Any, start: int, at: int, period: int, reach: int) -> None:
    start = max(start, watch.end, at - LOOK_BACK)
    if not watch.stop:
        watch.start, watch.stop, watch.period = start, at, period
    watch.length += characters(text, start - shift, at - shift)
    watch.end, watch.reach = at, reach


@inner
def _check_passage(text: Any, shift: int, at: int, watch: Any, slots: Any) -> None:
    """Score the bytes since the last check by how often the passage that ends at `at` was seen before."""
    span, key = at - watch.checked, 0
    if span > PASSAGE:  # No byte goes unread where landmarks are far apart.
        key = digest(text, watch.checked - shift, at - PASSAGE - shift)
    for back in range(8, PASSAGE + 1, 8):
        key ^= mix(load(text, at - shift - back) ^ back * 0x0123456789ABCDEF)
    # A slot holds 35 bits of place, 26 of fingerprint and 2 of count.
    mark, slot, free = key >> 32 & 0xFFFFFFC, key & 2 * REMEMBERED - 1, watch.forgotten + 1 << 28
    held = slots[uint64(slot)]
    while (held >= free) & (held & 0xFFFFFFC != mark):
        slot = slot + 1 & 2 * REMEMBERED - 1
        held = slots[uint64(slot)]
    seen, previous = held & 3 & -(held >= free), held >> 28
    watch.checked = at
    if seen >= 2:
        if not watch.score:
            watch.origin, watch.confirmed = watch.novel - PASSAGE, 0
        watch.stale += span
        watch.score = min(watch.score + span, MOST_PROOF)
        if watch.confirmed or watch.score >= _proof(LEAST_PROOF, watch.origin - watch.begin, at - previous):
            watch.confirmed = 1
            _confirm(text, shift, watch, watch.origin, at, at - previous, 0)
    else:
        watch.score = max(watch.score - span * FRESH_COST, 0)
        watch.novel = watch.novel if seen else at
        watch.remembered += seen == 0
    slots[uint64(slot)] = at << 28 | mark | min(seen + 1, 2)
    if watch.remembered == REMEMBERED:
        watch.remembered, watch.forgotten = 0, at


@inner
def _check_number(text: Any, shift: int, end: int, watch: Any, table: Any) -> None:
    """Follow rounds of text that differ only in numbers which all move by one step."""
    begin, value, unit = end, 0, 1
    while begin > end - 18 and ord("0") <= text[uint64(begin - 1 - shift)] <= ord("9"):
        begin -= 1
        value += (text[uint64(begin - shift)] - ord("0")) * unit
        unit *= 10
    size = min(begin - table[_END, 0], MOST_PROOF)
    gap = digest(text, begin - size - shift, begin - shift)
    for lag in range(LAGS):
        step = value - table[_VALUE, lag]
        if gap != table[_GAP, lag] or step and table[_STEP, lag] and step != table[_STEP, lag]:
            table[_STEP, lag], table[_SAME, lag], table[_SINCE, lag] = 0, 0, end
            continue
        table[_SAME, lag] += size
        if step:
            table[_STEP, lag] = step
            period = end - table[_END, lag]
            least = LEAST_COUNTER_PROOF if period >= SENTENCE * abs(step) else MOST_PROOF
            if table[_SAME, lag] >= _proof(least, table[_SINCE, lag] - watch.begin, period):
                _confirm(text, shift, watch, table[_SINCE, lag], end + 1, period, period)
    for lag in range(LAGS - 1, 0, -1):
        for row in range(_END + 1):
            table[row, lag] = table[row, lag - 1]
    table[_GAP, 0], table[_VALUE, 0], table[_END, 0] = gap, value, end


@kernel
def scan(text: Any, shift: int, begin: int, end: int, watches: Any, slots: Any, table: Any) -> bool:
    """Read on to `end` in the stream that starts at `begin`, and say whether it has looped.

    Place p of the stream is text[p - shift]. One watch can serve many streams, if each begins after the last.
    """
    watch = watches[0]
    if watch.read <= begin:
        watch.read = watch.checked = watch.novel = begin + PASSAGE
        watch.score = watch.remembered = watch.stale = watch.stop = watch.end = watch.length = 0
        watch.begin = watch.forgotten = begin
        for lag in range(LAGS):
            table[_GAP, lag], table[_END, lag] = 0, begin
    for at in range(watch.read, end, BLOCK):
        inside, here = block_mask(at, end), at - shift
        passages = landmarks(text, here) & inside
        numbers = digits(text, here - 2) & digits(text, here - 1)
        numbers &= ~digits(text, here) & inside
        events = passages | numbers
        while events:
            place = lowest(events)
            events &= events - 1
            if numbers >> place & 1:
                _check_number(text, shift, at + place, watch, table)
            if passages >> place & 1:
                _check_passage(text, shift, at + place + 1, watch, slots)
    watch.read = max(watch.read, end)
    return watch.stop > 0
