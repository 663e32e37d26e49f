"""Grounding: the share of a prompt's elements that its trace mentions.

An *element* is a number, a name, a *bound* (an inequality, such as `n ≤ 20`) or a term in quotes. The prompt's elements
go into a hash table, flagged as not yet mentioned. The first mention in the trace clears the flag.
"""

from typing import Any

import numpy as np
from numpy import uint64

from thinkcost.measuring.traces.kernel.byte_masks import (
    between,
    block_mask,
    decode_character,
    digits,
    equal,
    hash_text,
    highest,
    inline,
    load,
    lowest,
    mix,
)
from thinkcost.measuring.traces.kernel_buffers import BLOCK, MAX_ELEMENTS, MAX_QUOTED

_FEW = 16  # When only this many elements are left, a search for each is faster than a look-up of every word.
_MAX_QUOTED_BYTES = 60
_CAPITALS = np.array([chr(code).isupper() for code in range(0x800)])
_AT_MOST, _AT_LEAST = (int.from_bytes(sign.encode(), "little") for sign in "≤≥")
_OPENING, _CLOSING = (int.from_bytes(mark.encode(), "little") for mark in "“”")
_UNMENTIONED, _IN_USE = 1, 2  # The low bits of a slot. The rest is the fingerprint. A free slot is 0.


@inline
def _letters(text: Any, at: int) -> int:
    """The mask of the ASCII letters and the two-byte letters: accented Latin, Greek, Cyrillic and others."""
    plain = between(text, at, ord("a"), ord("z")) | between(text, at, ord("A"), ord("Z"))
    return plain | between(text, at, 0xC3, 0xDF) | between(text, at - 1, 0xC3, 0xDF)


@inline
def _numerals(text: Any, at: int) -> int:
    """The mask of the digits, and of each point between two digits."""
    point = equal(text, at, ord(".")) & digits(text, at - 1)
    return digits(text, at) | point & digits(text, at + 1)


@inline
def _word_bytes(text: Any, at: int, is_number: bool) -> int:
    return _numerals(text, at) if is_number else _letters(text, at)


@inline
def _is_name(text: Any, begin: int, end: int) -> bool:
    """A name starts with a capital, has more than one letter, and is not the first word of a sentence."""
    code, size = decode_character(text, begin) if text[begin] > 0x7F else (np.int64(text[begin]), 1)
    before = text[begin - 1 - (text[begin - 1] == ord(" "))]
    opens_sentence = before < ord(" ")
    for stop in b' .!?:*#-)>\\"':
        opens_sentence |= before == stop
    return _CAPITALS[code] and end - begin > size and not opens_sentence


@inline
def _signs(text: Any, at: int) -> int:
    """The mask of possible inequality signs: < and > but not ->, the first bytes of ≤ and ≥, and \\l or \\g."""
    plain = (equal(text, at, ord("<")) | equal(text, at, ord(">"))) & ~equal(text, at - 1, ord("-"))
    latex = equal(text, at, ord("\\")) & (equal(text, at + 1, ord("l")) | equal(text, at + 1, ord("g")))
    return plain | latex | equal(text, at, 0xE2) & equal(text, at + 1, 0x89)


@inline
def _hash_bound(text: Any, at: int) -> int:
    """The hash of the bound whose sign is at `at`, or 0. It is equal for `n ≤ 20`, `n<=20` and `n \\leq 20`."""
    first, three_bytes = text[at], load(text, at) & 0xFFFFFF
    if first == ord("\\"):
        less, strict, size = text[at + 1] == ord("l"), False, 3 + (text[at + 3] == ord("q"))
        if text[at + 2] != ord("e") or _letters(text, at + size) & 1:
            return 0
    elif first > 0x7F:
        less, strict, size = three_bytes == _AT_MOST, False, 3
        if not less and three_bytes != _AT_LEAST:
            return 0
    else:
        less, strict = first == ord("<"), text[at + 1] != ord("=")
        size = 2 - strict
    # Each side is the letters and digits next to the sign, after at most one space. It has at most 32 bytes.
    left_end, right = at - (text[at - 1] == ord(" ")), at + size + (text[at + size] == ord(" "))
    before = _letters(text, left_end - 32) | _numerals(text, left_end - 32)
    left = left_end - 31 + highest(~before & 0xFFFFFFFF)
    right_end = right + min(lowest(~(_letters(text, right) | _numerals(text, right))), 32)
    for begin, end in (left, left_end), (right, right_end):
        if end == begin or end - begin > 2 and text[begin] > ord("9"):  # Nothing, or a word as in <tag>.
            return 0
    return mix(hash_text(text, left, left_end) ^ less ^ 2 * strict) ^ hash_text(text, right, right_end)


@inline
def _mark(key: int, of_prompt: bool, slots: Any) -> int:
    """Add a prompt's element, or look up a trace's. Returns 1 if it is new, or is mentioned for the first time."""
    fingerprint, slot = key & ~3 | _IN_USE, key >> 8 & len(slots) - 1
    held = slots[uint64(slot)]
    while min(uint64(held), uint64(held ^ fingerprint) >> uint64(1)):  # While another element has the slot.
        slot = slot + 1 & len(slots) - 1
        held = slots[uint64(slot)]
    if of_prompt:
        slots[uint64(slot)] = held or fingerprint | _UNMENTIONED
        return held == 0
    slots[uint64(slot)] = held & ~_UNMENTIONED
    return held & _UNMENTIONED


@inline
def _mark_bounds(text: Any, begin: int, end: int, of_prompt: bool, limit: int, slots: Any) -> int:
    """Count a prompt's bounds, or their first mentions in a trace. Stops after the block that reaches `limit`."""
    total, at = 0, begin
    while at < end and total < limit:
        signs = _signs(text, at) & block_mask(at, end)
        while signs:
            key = _hash_bound(text, at + lowest(signs))
            signs &= signs - 1
            if key:
                total += _mark(key, of_prompt, slots)
        at += BLOCK
    return total


@inline
def _mark_words(
    text: Any, begin: int, end: int, of_prompt: bool, limit: int, slots: Any, places: Any
) -> tuple[int, int]:
    """Like _mark_bounds, for numbers and names. Also returns where it stopped. Lists a prompt's in `places`."""
    total, at = 0, begin
    while at < end and total < limit:
        numerals, letters = _numerals(text, at), _letters(text, at)
        numbers = numerals & ~_numerals(text, at - 1)
        words = letters & ~_letters(text, at - 1) & ~between(text, at, ord("a"), ord("z"))
        found = (numbers | words) & block_mask(at, end)
        while found:
            place = lowest(found)
            found &= found - 1
            start, is_number = at + place, numbers >> place & 1
            stop, mask_end = start + lowest(~(numerals if is_number else letters) >> place), at + 64
            while stop >= mask_end:  # The word continues past the 64 bytes of the mask.
                stop, mask_end = mask_end + lowest(~_word_bytes(text, mask_end, is_number)), mask_end + 64
            if not of_prompt:
                total += _mark(hash_text(text, start, stop), False, slots)
            elif is_number or _is_name(text, start, stop):
                places[uint64(total), 0], places[uint64(total), 1] = start, stop
                total += _mark(hash_text(text, start, stop), True, slots)
        at += BLOCK
    return total, at


@inline
def _next_quoted(text: Any, at: int, end: int) -> tuple[int, int]:
    """The begin and end of the next term in "straight", “curly” or `back` quotes. Both are `end` if none is left."""
    begin = closing = 0
    while at < end:
        quotes = equal(text, at, ord('"')) | equal(text, at, ord("`"))
        skip = lowest(quotes | equal(text, at, 0xE2) | equal(text, at, ord("\n")) & -(begin > 0))
        at += skip
        if skip == 64 or at >= end:
            continue
        symbol = load(text, at) & (0xFFFFFF if text[at] > 0x7F else 0xFF)
        if begin and symbol == closing:
            return begin, at
        if symbol == ord("\n"):
            begin = 0
        elif not begin and (symbol == _OPENING or symbol < 0x7F):
            begin, closing = (at + 3, _CLOSING) if symbol == _OPENING else (at + 1, symbol)
        at += 1
    return end, end


@inline
def _contains(text: Any, begin: int, end: int, term: int, size: int, whole: bool) -> bool:
    """Whether text[begin:end] contains the `size` bytes at `term`; if `whole`, not inside a longer word or number.

    Masks find the places where the first and last bytes match, and only those places are hashed.
    """
    first, last, key = text[term], text[term + size - 1], hash_text(text, term, term + size)
    for at in range(begin, end - size + 1, BLOCK):
        found = equal(text, at, first) & equal(text, at + size - 1, last)
        if not found:
            continue
        found &= block_mask(at, end - size + 1)
        if whole:
            found &= ~(_word_bytes(text, at - 1, first <= ord("9")) | _word_bytes(text, at + size, first <= ord("9")))
        while found:
            start = at + lowest(found)
            found &= found - 1
            if hash_text(text, start, start + size) == key:
                return True
    return False


@inline
def count_elements(
    text: Any, prompt: int, prompt_end: int, trace: int, trace_end: int, slots: Any, places: Any
) -> tuple[int, int]:
    """How many distinct elements the prompt has, and how many of them the trace mentions."""
    words = bounds = mentioned = reached = 0
    for of_prompt in True, False:  # A loop, so that the two functions below are inlined only once.
        begin, end = (prompt, prompt_end) if of_prompt else (trace, trace_end)
        word_limit, bound_limit = (MAX_ELEMENTS, MAX_ELEMENTS) if of_prompt else (words - _FEW, bounds)
        met_words, reached = _mark_words(text, begin, end, of_prompt, word_limit, slots, places)
        met_bounds = _mark_bounds(text, begin, end, of_prompt, bound_limit, slots)
        words, bounds, mentioned = max(words, met_words), max(bounds, met_bounds), met_words + met_bounds
    at, listed = prompt, words
    while at < prompt_end and listed < words + MAX_QUOTED:
        begin, end = _next_quoted(text, at, prompt_end)
        at = end + 1
        if 0 < end - begin <= _MAX_QUOTED_BYTES:
            places[listed, 0], places[listed, 1] = begin, end
            listed += _mark(hash_text(text, begin, end), True, slots)
    for index in range(listed):  # Search the trace for each element that is still unmentioned.
        begin, end, is_word = places[index, 0], places[index, 1], index < words
        if _mark(hash_text(text, begin, end), False, slots):
            mentioned += _contains(text, reached if is_word else trace, trace_end, begin, end - begin, is_word)
    return listed + bounds, mentioned
