"""Grounding: the share of a prompt's numbers, names, bounds and quoted terms that its trace mentions."""

from typing import Any

import numpy as np
from numpy import uint64

from thinkcost.measure.traces.bits import (
    BLOCK,
    between,
    block_mask,
    character,
    digest,
    digits,
    equal,
    highest,
    load,
    lowest,
    mix,
)
from thinkcost.measure.traces.compiling import inner

_MOST_ELEMENTS = 1 << 14
_FEW = 16  # Searching a trace for each of this many is faster than looking up all of its names and numbers.
_MOST_QUOTED, _LONGEST_QUOTED = 32, 60
_CAPITALS = np.array([chr(code).isupper() for code in range(0x800)])
_AT_MOST, _AT_LEAST = (int.from_bytes(sign.encode(), "little") for sign in "≤≥")
_OPENING, _CLOSING = (int.from_bytes(mark.encode(), "little") for mark in "“”")
_WANTED = 1  # The low bit of a slot: an element that the trace has not mentioned yet.


@inner
def _letters(text: Any, at: int) -> int:
    """ASCII letters and the two-byte alphabets: accented Latin, Greek, Cyrillic and others."""
    plain = between(text, at, ord("a"), ord("z")) | between(text, at, ord("A"), ord("Z"))
    return plain | between(text, at, 0xC3, 0xDF) | between(text, at - 1, 0xC3, 0xDF)


@inner
def _numerals(text: Any, at: int) -> int:
    """Digits, and points between digits."""
    point = equal(text, at, ord(".")) & digits(text, at - 1)
    return digits(text, at) | point & digits(text, at + 1)


@inner
def _alike(text: Any, at: int, is_number: bool) -> int:
    return _numerals(text, at) if is_number else _letters(text, at)


@inner
def _is_name(text: Any, begin: int, end: int) -> bool:
    """Capitalised, in mid-sentence, and more than a letter."""
    code, size = character(text, begin) if text[begin] > 0x7F else (np.int64(text[begin]), 1)
    before = text[begin - 1 - (text[begin - 1] == ord(" "))]
    opens_sentence = before < ord(" ")
    for stop in b' .!?:*#-)>\\"':
        opens_sentence |= before == stop
    return _CAPITALS[code] and end - begin > size and not opens_sentence


@inner
def _signs(text: Any, at: int) -> int:
    """Where an inequality sign may start: < and > but not ->, the block of ≤ and ≥, and \\l or \\g."""
    plain = (equal(text, at, ord("<")) | equal(text, at, ord(">"))) & ~equal(text, at - 1, ord("-"))
    latex = equal(text, at, ord("\\")) & (equal(text, at + 1, ord("l")) | equal(text, at + 1, ord("g")))
    return plain | latex | equal(text, at, 0xE2) & equal(text, at + 1, 0x89)


@inner
def _bound(text: Any, at: int) -> int:
    """A hash of the inequality whose sign is at `at`, alike for `n ≤ 20`, `n<=20` and `n \\leq 20`; or 0."""
    first, three = text[at], load(text, at) & 0xFFFFFF
    if first == ord("\\"):
        less, strict, size = text[at + 1] == ord("l"), False, 3 + (text[at + 3] == ord("q"))
        if text[at + 2] != ord("e") or _letters(text, at + size) & 1:
            return 0
    elif first > 0x7F:
        less, strict, size = three == _AT_MOST, False, 3
        if not less and three != _AT_LEAST:
            return 0
    else:
        less, strict = first == ord("<"), text[at + 1] != ord("=")
        size = 2 - strict
    left_end, right = at - (text[at - 1] == ord(" ")), at + size + (text[at + size] == ord(" "))
    before = _letters(text, left_end - 32) | _numerals(text, left_end - 32)
    left = left_end - 31 + highest(~before & 0xFFFFFFFF)
    right_end = right + min(lowest(~(_letters(text, right) | _numerals(text, right))), 32)
    for begin, end in (left, left_end), (right, right_end):
        if end == begin or end - begin > 2 and text[begin] > ord("9"):  # A word, as in a <tag>.
            return 0
    return mix(digest(text, left, left_end) ^ less ^ 2 * strict) ^ digest(text, right, right_end)


@inner
def _note(key: int, of_prompt: bool, slots: Any) -> int:
    """1 for an element that is new in the prompt, or for the trace's first mention of one."""
    mark, slot = key & ~3 | 2, key >> 8 & len(slots) - 1
    held = slots[uint64(slot)]
    while min(uint64(held), uint64(held ^ mark) >> uint64(1)):
        slot = slot + 1 & len(slots) - 1
        held = slots[uint64(slot)]
    if of_prompt:
        slots[uint64(slot)] = held or mark | _WANTED
        return held == 0
    slots[uint64(slot)] = held & ~_WANTED
    return held & _WANTED


@inner
def _note_bounds(text: Any, begin: int, end: int, of_prompt: bool, most: int, slots: Any) -> int:
    """Count the bounds of a prompt, or their mentions in a trace, up to about `most`."""
    total, at = 0, begin
    while at < end and total < most:
        signs = _signs(text, at) & block_mask(at, end)
        while signs:
            key = _bound(text, at + lowest(signs))
            signs &= signs - 1
            if key:
                total += _note(key, of_prompt, slots)
        at += BLOCK
    return total


@inner
def _note_words(text: Any, begin: int, end: int, of_prompt: bool, most: int, slots: Any, spans: Any) -> tuple[int, int]:
    """The same for numbers and names, and where it stopped. A prompt's are listed in `spans`."""
    total, at = 0, begin
    while at < end and total < most:
        numerals, letters = _numerals(text, at), _letters(text, at)
        numbers = numerals & ~_numerals(text, at - 1)
        words = letters & ~_letters(text, at - 1) & ~between(text, at, ord("a"), ord("z"))
        found = (numbers | words) & block_mask(at, end)
        while found:
            place = lowest(found)
            found &= found - 1
            start, is_number = at + place, numbers >> place & 1
            stop, seen = start + lowest(~(numerals if is_number else letters) >> place), at + 64
            while stop >= seen:  # It runs past the masks.
                stop, seen = seen + lowest(~_alike(text, seen, is_number)), seen + 64
            if not of_prompt:
                total += _note(digest(text, start, stop), False, slots)
            elif is_number or _is_name(text, start, stop):
                spans[uint64(total), 0], spans[uint64(total), 1] = start, stop
                total += _note(digest(text, start, stop), True, slots)
        at += BLOCK
    return total, at


@inner
def _next_quoted(text: Any, at: int, end: int) -> tuple[int, int]:
    """The span of the next text in "straight", “curly” or `back` quotes. Past `end` if there is none."""
    begin = closing = 0
    while at < end:
        marks = equal(text, at, ord('"')) | equal(text, at, ord("`"))
        skip = lowest(marks | equal(text, at, 0xE2) | equal(text, at, ord("\n")) & -(begin > 0))
        at += skip
        if skip == 64 or at >= end:
            continue
        mark = load(text, at) & (0xFFFFFF if text[at] > 0x7F else 0xFF)
        if begin and mark == closing:
            return begin, at
        if mark == ord("\n"):
            begin = 0
        elif not begin and (mark == _OPENING or mark < 0x7F):
            begin, closing = (at + 3, _CLOSING) if mark == _OPENING else (at + 1, mark)
        at += 1
    return end, end


@inner
def _contains(text: Any, begin: int, end: int, term: int, size: int, whole: bool) -> bool:
    """`whole` asks for a number or a word that is no part of a longer one."""
    first, last, key = text[term], text[term + size - 1], digest(text, term, term + size)
    for at in range(begin, end - size + 1, BLOCK):
        found = equal(text, at, first) & equal(text, at + size - 1, last)
        if not found:
            continue
        found &= block_mask(at, end - size + 1)
        if whole:
            found &= ~(_alike(text, at - 1, first <= ord("9")) | _alike(text, at + size, first <= ord("9")))
        while found:
            start = at + lowest(found)
            found &= found - 1
            if digest(text, start, start + size) == key:
                return True
    return False


def new_elements() -> tuple[np.ndarray, np.ndarray]:
    """Room for a prompt's elements: as a set, and as a list of spans."""
    return np.empty(4 * _MOST_ELEMENTS, np.int64), np.empty((_MOST_ELEMENTS + BLOCK + _MOST_QUOTED, 2), np.int64)


@inner
def ground(
    text: Any, prompt: int, prompt_end: int, trace: int, trace_end: int, slots: Any, spans: Any
) -> tuple[int, int]:
    """How many distinct elements the prompt has, and how many of them the trace mentions."""
    words = bounds = mentioned = reached = 0
    for of_prompt in True, False:  # A loop, so that the callees are compiled in once.
        begin, end = (prompt, prompt_end) if of_prompt else (trace, trace_end)
        most_words, most_bounds = (_MOST_ELEMENTS, _MOST_ELEMENTS) if of_prompt else (words - _FEW, bounds)
        met_words, reached = _note_words(text, begin, end, of_prompt, most_words, slots, spans)
        met_bounds = _note_bounds(text, begin, end, of_prompt, most_bounds, slots)
        words, bounds, mentioned = max(words, met_words), max(bounds, met_bounds), met_words + met_bounds
    at, listed = prompt, words
    while at < prompt_end and listed < words + _MOST_QUOTED:
        begin, end = _next_quoted(text, at, prompt_end)
        at = end + 1
        if 0 < end - begin <= _LONGEST_QUOTED:
            spans[listed, 0], spans[listed, 1] = begin, end
            listed += _note(digest(text, begin, end), True, slots)
    for index in range(listed):
        begin, end, is_word = spans[index, 0], spans[index, 1], index < words
        if _note(digest(text, begin, end), False, slots):
            mentioned += _contains(text, reached if is_word else trace, trace_end, begin, end - begin, is_word)
    return listed + bounds, mentioned
