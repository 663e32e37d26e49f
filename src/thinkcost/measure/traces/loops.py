"""The loop rule, as a scan of UTF-8 that can pause after any byte. docs/loops.md explains it."""

from typing import Any

import numpy as np
from numpy import uint64

from thinkcost.measure.traces.bits import (
    BLOCK,
    STRETCH,
    block_mask,
    characters,
    count,
    digest,
    digits,
    landmarks,
    lowest,
    mix,
    new_scratch,
    rough_digest,
)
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
    "numbers",  # How many were read,
    "going",  # and a bit for each length of round, in numbers, that the last one kept up.
]
# A ring of the last numbers, with the text before each; and the state of each length of round.
_COUNTERS = ["gaps", "values", "ends", "steps", "same", "since"]
WATCH = np.dtype([(field, np.int64) for field in _FIELDS] + [(field, np.int64, LAGS) for field in _COUNTERS])


def new_watch() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A scan's state, the passages seen, and room to work."""
    return np.zeros(1, WATCH), np.zeros(2 * REMEMBERED, np.int64), new_scratch()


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
def _check_passage(text: Any, shift: int, at: int, key: int, watch: Any, slots: Any) -> None:
    """Score the bytes since the last check by how often the passage that ends at `at` was seen before."""
    span = at - watch.checked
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
def _check_number(text: Any, shift: int, end: int, watch: Any) -> None:
    """Follow rounds of text that differ only in numbers which all move by one step."""
    begin, value, unit = end, 0, 1
    while begin > end - 18 and ord("0") <= text[uint64(begin - 1 - shift)] <= ord("9"):
        begin -= 1
        value += (text[uint64(begin - shift)] - ord("0")) * unit
        unit *= 10
    previous = watch.ends[watch.numbers - 1 & LAGS - 1]
    size = min(begin - previous, MOST_PROOF)
    gap, went_on, watch.going = digest(text, begin - size - shift, begin - shift), watch.going, 0
    for lag in range(LAGS):
        back = watch.numbers - 1 - lag & LAGS - 1
        if gap != watch.gaps[back]:
            continue
        if not went_on >> lag & 1:
            watch.steps[lag], watch.same[lag], watch.since[lag] = 0, 0, previous
        step = value - watch.values[back]
        if step and watch.steps[lag] and step != watch.steps[lag]:
            continue
        watch.going |= 1 << lag
        watch.same[lag] += size
        if step:
            watch.steps[lag] = step
            period = end - watch.ends[back]
            least = LEAST_COUNTER_PROOF if period >= SENTENCE * abs(step) else MOST_PROOF
            if watch.same[lag] >= _proof(least, watch.since[lag] - watch.begin, period):
                _confirm(text, shift, watch, watch.since[lag], end + 1, period, period)
    newest = watch.numbers & LAGS - 1
    watch.gaps[newest], watch.values[newest], watch.ends[newest] = gap, value, end
    watch.numbers += 1


@inner
def _append_places(places: Any, size: int, mask: int, at: int, usual: int) -> int:
    """List a mask's places after the first `size`. `usual` are written at a time, so that the branch is predictable."""
    total = size + count(mask)
    while True:
        for slot in range(usual):
            places[uint64(size + slot)] = at + lowest(mask)
            mask &= mask - 1
        size += usual
        if size >= total:
            return total


@inner
def _scan_stretch(text: Any, shift: int, begin: int, end: int, watch: Any, slots: Any, scratch: Any) -> None:
    passages, keys, numbers = scratch[0], scratch[1], scratch[2]
    passage_count = number_count = 0
    for at in range(begin, end, BLOCK):
        inside, here = block_mask(at, end), at - shift
        passage_count = _append_places(passages, passage_count, landmarks(text, here) & inside, at + 1, 5)
        number_ends = digits(text, here - 2) & digits(text, here - 1) & ~digits(text, here)
        number_count = _append_places(numbers, number_count, number_ends & inside, at, 2)
    checked = watch.checked - shift
    for passage in range(passage_count):
        at = passages[uint64(passage)] - shift
        # No byte goes unread where landmarks are far apart.
        between = rough_digest(text, min(checked, at - PASSAGE), at - PASSAGE)
        keys[uint64(passage)] = mix(rough_digest(text, at - PASSAGE, at) + 3 * between)
        checked = at
    passages[passage_count], numbers[number_count], passage = end + 1, end, 0
    for number in range(number_count + 1):  # Both kinds in the order of the text.
        while passages[uint64(passage)] <= numbers[uint64(number)]:
            _check_passage(text, shift, passages[uint64(passage)], keys[uint64(passage)], watch, slots)
            passage += 1
        if number < number_count:
            _check_number(text, shift, numbers[uint64(number)], watch)


@kernel
def scan(text: Any, shift: int, begin: int, end: int, watches: Any, slots: Any, scratch: Any) -> bool:
    """Read on to `end` in the stream that starts at `begin`, and say whether it has looped.

    Place p of the stream is text[p - shift]. One watch can serve many streams, if each begins after the last.
    """
    watch = watches[0]
    if watch.read <= begin:
        watch.read = watch.checked = watch.novel = begin + PASSAGE
        watch.score = watch.remembered = watch.stale = watch.stop = watch.end = watch.length = 0
        watch.begin = watch.forgotten = begin
        for lag in range(LAGS):
            watch.gaps[lag], watch.ends[lag] = 0, begin
    for at in range(watch.read, end, STRETCH):
        _scan_stretch(text, shift, at, min(at + STRETCH, end), watch, slots, scratch)
    watch.read = max(watch.read, end)
    return watch.stop > 0
