"""The loop rule of docs/loops.md, as a scan that can pause after any byte and resume later.

A *passage* is the 64 bytes before a landmark. It is *stale* if it occurred twice before. A *round* is one
repetition of a loop, and the *period* is its size in bytes. The *proof* is the score that confirms a loop.

A stream may be longer than its buffer: place p of the stream is text[p - shift].
"""

from typing import Any

from numba.extending import register_jitable
from numpy import uint64

from thinkcost.measuring.traces.kernel.byte_masks import (
    block_mask,
    count_bits,
    count_characters,
    digits,
    hash_text,
    inline,
    landmarks,
    lowest,
    mix,
    unmixed_hash,
)
from thinkcost.measuring.traces.kernel.worn_text import WORN_PROOF, worn_since
from thinkcost.measuring.traces.kernel_buffers import BLOCK, LOOK_BACK, MAX_PASSAGES, MAX_ROUND_NUMBERS, STRETCH

PASSAGE = 64  # About twelve words.
MIN_PROOF, MAX_PROOF = 256, 5000
MAX_ROUNDS = 500  # This many rounds confirm a loop with a very short period, however late it starts.
FRESH_COST = 19  # A byte that is not stale takes this off the score, which then grows only in text that is 95% stale.
MIN_COUNTER_PROOF = 1024  # Higher, because honest work also counts through cases.
SENTENCE = 20  # A counter with fewer bytes for each unit counted may be a plain list, so it needs MAX_PROOF.
_SAMPLE = 200  # Worn text has no rounds, so this many bytes of it are shown.
_MAX_DIGITS = 18  # The most that fit in an integer.
_RING = MAX_ROUND_NUMBERS - 1  # `n & _RING` is n % MAX_ROUND_NUMBERS.
_LONG_RING = 2 * MAX_ROUND_NUMBERS - 1
# From high bits to low, a slot holds a passage's last place (35 bits), fingerprint (26) and times seen (2).
_PLACE_SHIFT, _FINGERPRINT, _TIMES_SEEN = 28, 0xFFFFFFC, 3
_LAST_SLOT = 2 * MAX_PASSAGES - 1


@register_jitable(error_model="numpy")
def scan(text: Any, shift: int, begin: int, end: int, state: Any) -> bool:
    """Read the stream that starts at `begin` up to `end`, and return whether it has looped.

    One state can serve many streams, if each begins after the end of the one before.
    """
    if state.read_to <= begin:  # A new stream
        state.read_to = state.last_landmark = state.last_new = begin + PASSAGE
        state.score = state.passage_count = state.stale_bytes = 0
        state.loop_stop = state.loop_end = state.loop_chars = 0
        state.begin = state.forgotten_to = state.last_visible = begin
        state.worn_score = state.counters_alive = 0
        for index in range(MAX_ROUND_NUMBERS):
            state.gap_hashes[index], state.value_ends[index] = 0, begin
    for at in range(state.read_to, end, STRETCH):
        _scan_stretch(text, shift, at, min(at + STRETCH, end), state)
    state.read_to = max(state.read_to, end)
    return state.loop_stop > 0


@inline
def _scan_stretch(text: Any, shift: int, begin: int, end: int, state: Any) -> None:
    passages, hashes, numbers = state.passage_ends, state.passage_hashes, state.number_ends
    passage_count = number_count = 0
    for at in range(begin, end, BLOCK):
        inside, here = block_mask(at, end), at - shift
        passage_count = _append_places(passages, passage_count, landmarks(text, here) & inside, at + 1, 5)
        number_ends = digits(text, here - 2) & digits(text, here - 1) & ~digits(text, here)
        number_count = _append_places(numbers, number_count, number_ends & inside, at, 2)
    previous = state.last_landmark - shift
    for passage in range(passage_count):
        at = passages[uint64(passage)] - shift
        # Where two landmarks are far apart, the passage reaches back to the first, so that no byte is left out.
        extension = unmixed_hash(text, min(previous, at - PASSAGE), at - PASSAGE)
        hashes[uint64(passage)] = mix(unmixed_hash(text, at - PASSAGE, at) + 3 * extension)
        previous = at
    # Check passages and numbers in the order of the text. One extra place at the end of each list stops the loops.
    passages[passage_count], numbers[number_count], passage = end + 1, end, 0
    for number in range(number_count + 1):
        while passages[uint64(passage)] <= numbers[uint64(number)]:
            _check_passage(text, shift, passages[uint64(passage)], hashes[uint64(passage)], state)
            passage += 1
        if number < number_count:
            _check_number(text, shift, numbers[uint64(number)], state)


@inline
def _append_places(places: Any, size: int, mask: int, at: int, usual_count: int) -> int:
    """Append the places of a mask's set bits to a list of `size` places, and return the new size.

    It always writes `usual_count` places at a time, so that the branch is predictable. The extra ones are ignored.
    """
    new_size = size + count_bits(mask)
    while True:
        for index in range(usual_count):
            places[uint64(size + index)] = at + lowest(mask)
            mask &= mask - 1
        size += usual_count
        if size >= new_size:
            return new_size


@inline
def _check_passage(text: Any, shift: int, at: int, key: int, state: Any) -> None:
    """Look up the passage that ends at `at`. All bytes since the last landmark count as stale if it is stale."""
    slots, size = state.slots, at - state.last_landmark
    fingerprint, slot = key >> 32 & _FINGERPRINT, key & _LAST_SLOT
    in_use = state.forgotten_to + 1 << _PLACE_SHIFT  # Lower values are free, so the table never needs clearing.
    held = slots[uint64(slot)]
    while (held >= in_use) & (held & _FINGERPRINT != fingerprint):
        slot = slot + 1 & _LAST_SLOT
        held = slots[uint64(slot)]
    times_seen, period = held & _TIMES_SEEN & -(held >= in_use), at - (held >> _PLACE_SHIFT)
    state.last_landmark = at
    worn_start = worn_since(text, shift, at, size, state)
    if worn_start:
        _record_loop(text, shift, state, worn_start, at, _SAMPLE, 0)
    if times_seen >= 2:
        if not state.score:
            state.repeats_start, state.repeats_confirmed = state.last_new - PASSAGE, 0
        state.stale_bytes += size
        state.score = min(state.score + size, max(MAX_PROOF, state.exact_room))
        proof = max(_proof(MIN_PROOF, state.repeats_start - state.begin, period), state.exact_room)
        if state.repeats_confirmed or state.score >= proof:
            state.repeats_confirmed = 1
            _record_loop(text, shift, state, state.repeats_start, at, period, 0)
    else:
        state.score = max(state.score - size * FRESH_COST, 0)
        state.last_new = state.last_new if times_seen else at
        state.passage_count += times_seen == 0
    slots[uint64(slot)] = at << _PLACE_SHIFT | fingerprint | min(times_seen + 1, 2)
    if state.passage_count == MAX_PASSAGES:
        state.passage_count, state.forgotten_to = 0, at


@inline
def _check_number(text: Any, shift: int, end: int, state: Any) -> None:
    """Look for a counter loop: compare the number that ends at `end` with each of the latest numbers."""
    begin, value, unit = end, 0, 1
    while begin > end - _MAX_DIGITS and ord("0") <= text[begin - 1 - shift] <= ord("9"):
        begin -= 1
        value += (text[begin - shift] - ord("0")) * unit
        unit *= 10
    previous_end = state.value_ends[state.number_count - 1 & _RING]
    gap_size = min(begin - previous_end, MAX_PROOF)
    gap_hash = hash_text(text, begin - gap_size - shift, begin - shift)
    was_alive, state.counters_alive = state.counters_alive, 0
    for counter in range(MAX_ROUND_NUMBERS):
        earlier = state.number_count - 1 - counter & _RING  # The same number, one round ago.
        if gap_hash != state.gap_hashes[earlier]:
            continue
        if not was_alive >> counter & 1:
            state.counter_steps[counter] = state.counter_scores[counter] = 0
            state.counter_starts[counter] = previous_end
            state.counters_mixed &= ~(1 << counter)
        last_value = state.values[state.number_count - 1 - counter & _LONG_RING]
        step = value - last_value
        if step and state.counter_steps[counter] and step != state.counter_steps[counter]:
            if step != last_value - state.values[state.number_count - 2 - 2 * counter & _LONG_RING]:
                continue
            state.counters_mixed |= 1 << counter
        state.counters_alive |= 1 << counter
        state.counter_scores[counter] += gap_size
        if step:
            state.counter_steps[counter] = state.counter_steps[counter] or step
            start, period = state.counter_starts[counter], end - state.value_ends[earlier]
            base = MIN_COUNTER_PROOF if period >= SENTENCE * abs(step) else MAX_PROOF
            room = max(state.room, WORN_PROOF & -(state.counters_mixed >> counter & 1))
            if state.counter_scores[counter] >= max(_proof(base, start - state.begin, period), room):
                _record_loop(text, shift, state, start, end + 1, period, period)
    newest = state.number_count & _RING
    state.gap_hashes[newest], state.value_ends[newest] = gap_hash, end
    state.values[state.number_count & _LONG_RING] = value
    state.number_count += 1


@inline
def _proof(base: int, bytes_before: int, period: int) -> int:
    """The score that confirms a loop. The more work a stop would throw away, the longer the model gets to escape."""
    return min(base + min(bytes_before // 4 + 2 * period, MAX_ROUNDS * period), MAX_PROOF)


@inline
def _record_loop(text: Any, shift: int, state: Any, start: int, at: int, period: int, next_number_within: int) -> None:
    """Record that the text from `start` to `at` is in a loop. Text that is already recorded is not counted again."""
    start = max(start, state.loop_end, at - LOOK_BACK)
    if not state.loop_stop:
        state.loop_start, state.loop_stop, state.period = start, at, period
    state.loop_chars += count_characters(text, start - shift, at - shift)
    state.loop_end, state.next_number_within = at, next_number_within
