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

MOST_ELEMENTS = 1 << 14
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
        slots[uint64(slot)] = mark | _WANTED
        return held == 0
    slots[uint64(slot)] = held & ~_WANTED
    return held & _WANTED


@inner
def _note_elements(text: Any, begin: int, end: int, of_prompt: bool, most: int, slots: Any) -> int:
    """Count the numbers, names and bounds of a prompt, or their mentions in a trace, up to about `most`."""
    total = 0
    for at in range(begin, end, BLOCK):
        if total >= most:
            break
        inside = block_mask(at, end)
        numerals, letters = _numerals(text, at), _letters(text, at)
        numbers = numerals & ~_numerals(text, at - 1)
        words = letters & ~_letters(text, at - 1) & ~between(text, at, ord("a"), ord("z"))
        found = (numbers | words) & inside
        while found:
            place = lowest(found)
            found &= found - 1
            start, is_number = at + place, numbers >> place & 1
            stop = start + lowest(~(numerals if is_number else letters) >> place)
            if stop >= at + 64:  # It runs past these masks.
                stop = start + lowest(~(_numerals(text, start) if is_number else _letters(text, start)))
            if not of_prompt or is_number or _is_name(text, start, stop):
                total += _note(digest(text, start, stop), of_prompt, slots)
        signs = _signs(text, at) & inside
        while signs:
            key = _bound(text, at + lowest(signs))
            signs &= signs - 1
            if key:
                total += _note(key, of_prompt, slots)
    return total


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
def _contains(text: Any, begin: int, end: int, term: int, size: int) -> bool:
    first, last, key = text[term], text[term + size - 1], digest(text, term, term + size)
    for at in range(begin, end - size + 1, BLOCK):
        found = equal(text, at, first) & equal(text, at + size - 1, last)
        found &= block_mask(at, end - size + 1)
        while found:
            start = at + lowest(found)
            found &= found - 1
            if digest(text, start, start + size) == key:
                return True
    return False


@inner
def ground(text: Any, prompt: int, prompt_end: int, trace: int, trace_end: int, slots: Any) -> tuple[int, int]:
    """How many distinct elements the prompt has, and how many of them the trace mentions."""
    elements = mentioned = 0
    for of_prompt in True, False:  # A loop, so that the callee is compiled in once.
        begin, end, most = (prompt, prompt_end, MOST_ELEMENTS) if of_prompt else (trace, trace_end, elements)
        mentioned = _note_elements(text, begin, end, of_prompt, most, slots)
        elements = max(elements, mentioned)
    at, quoted = prompt, 0
    while at < prompt_end and quoted < _MOST_QUOTED:
        begin, end = _next_quoted(text, at, prompt_end)
        at = end + 1
        if 0 < end - begin <= _LONGEST_QUOTED and _note(digest(text, begin, end), True, slots):
            quoted += 1
            mentioned += _contains(text, trace, trace_end, begin, end - begin)
    return elements + quoted, mentioned
