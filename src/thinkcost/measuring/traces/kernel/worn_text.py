"""Worn text, in which nothing is new: the same phrases in any order, or no words at all. See docs/loops.md.

A *phrase* is the 12 bytes before a landmark. Phrases are quick to look up but miss bytes, so they only nominate a loop.
"""

from typing import Any

from numba.extending import register_jitable
from numpy import uint64

from thinkcost.measuring.traces.kernel.byte_masks import between, digits, equal, inline, load, mix
from thinkcost.measuring.traces.kernel_buffers import PHRASE_SLOTS

WORN_PROOF, BLANK_PROOF = 8000, 2000
MEMORY = 30_000  # Text is new again after this many bytes.
NEW_COST = 60  # Each byte before a new phrase takes this off the score. Honest work can be very repetitive.
CHECKED, MOST_NEW = 2000, 20  # Of this many bytes at the end, so many may end 6 bytes that are new.


@inline
def worn_since(text: Any, shift: int, at: int, size: int, state: Any) -> int:
    """Take the `size` bytes before the landmark `at`. If they are in a loop, return where it starts, or else 0."""
    here = at - shift
    last = load(text, here - 8)
    slot = uint64(mix(last + 3 * load(text, here - 12)) & PHRASE_SLOTS - 1)
    held = state.phrases[slot]  # The phrase's last place, and a bit that is set if that was not its first.
    is_known = at - (held >> 1) & 0x7FFFFFFF < min(at - state.begin, MEMORY)
    state.phrases[slot] = at << 1 | is_known
    gain = (held & 1) * 2 - 1 & -is_known | -NEW_COST & is_known - 1  # A first repeat loses, so one copy is no loop.
    if state.worn_score and not is_known and _full_stops(text, here - 12) & 0x7FF:
        gain = 0  # Known sentences in a new order.
    is_blank = False
    if not last & 0x4040404040404040 & ~(last >> 1):  # None of these bytes is an ASCII letter.
        is_blank = between(text, here - 64, 9, 32) == -1
        gain = gain if _word_starts(text, here - 64) else 1
    state.last_visible = state.last_visible if is_blank else at
    is_first, proof = state.worn_score == 0, max(WORN_PROOF, state.room)
    state.worn_start = at - size if is_first else state.worn_start
    state.worn_confirmed &= is_first - 1
    state.worn_score = min(max(state.worn_score + gain * size, 0), proof)
    if state.worn_score == proof and not state.worn_confirmed:
        state.worn_confirmed = _has_little_new(text, max(at - MEMORY, state.begin) - shift, here, state.seen)
        state.worn_score *= state.worn_confirmed
    if at - state.last_visible >= BLANK_PROOF:
        return state.last_visible
    return state.worn_start & -(state.worn_confirmed & (gain > 0))


@inline
def _word_starts(text: Any, at: int) -> int:
    """The mask of the bytes that begin a letter or a digit in any script. Symbols and emoji begin with others."""
    plain = digits(text, at) | between(text, at, ord("A"), ord("Z")) | between(text, at, ord("a"), ord("z"))
    return plain | between(text, at, 0xC3, 0xE1) | between(text, at, 0xE3, 0xED)


@inline
def _full_stops(text: Any, at: int) -> int:
    """The mask of the bytes that end a sentence and come before a space, and of the last byte of 。"""
    plain = equal(text, at, ord(".")) | equal(text, at, ord("?")) | equal(text, at, ord("!"))
    return plain & between(text, at + 1, 9, 32) | equal(text, at, 0x82) & equal(text, at - 2, 0xE3)


@register_jitable(error_model="numpy")
def _has_little_new(text: Any, begin: int, end: int, seen: Any) -> bool:
    """This reads every byte, so the rows of a table count as new even if only a number differs."""
    for index in range(len(seen)):
        seen[index] = 0
    new = 0
    for at in range(begin + 6, end + 1):
        key = mix(load(text, at - 8) >> 16)
        word, bit = uint64(key & len(seen) - 1), 1 << (key >> 32 & 63)
        if at > end - CHECKED and not seen[word] & bit:
            new += _word_starts(text, at - 6) & 63 != 0 and not _full_stops(text, at - 6) & 31
        seen[word] |= bit
    return new <= MOST_NEW
