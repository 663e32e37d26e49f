"""The sentence around a place, and the next one with some words. The text has no margins here, so no read leaves it.

In a list of words, a byte before each gives its size, and a zero ends the list. A sentence is returned as one integer,
with its start in the high half and its end in the low half.
"""

from typing import Any

from thinkcost.measuring.traces.kernel.byte_masks import equal, inline, lowest

LONGEST = 400  # bytes on each side of a place
NEAR = 100  # bytes within which the words must stand
_STOPS = tuple(int.from_bytes(stop.encode(), "big") for stop in "。？！।")


@inline
def _is_stop(byte: int) -> bool:
    return byte == ord(".") or byte == ord("?") or byte == ord("!")


@inline
def _is_wide_stop(text: Any, at: int) -> bool:
    return text[at] >= 0xE0 and (text[at] << 16 | text[at + 1] << 8 | text[at + 2]) in _STOPS


@inline
def _start(text: Any, place: int) -> int:
    earliest = max(place - LONGEST, 0)
    for at in range(place, earliest, -1):
        if text[at - 1] == ord("\n") or text[at - 1] == ord(" ") and at - 2 >= earliest and _is_stop(text[at - 2]):
            return at
        if at - 3 >= earliest and _is_wide_stop(text, at - 3):
            return at
    return earliest


@inline
def _end(text: Any, size: int, place: int) -> int:
    """The place after its full stop."""
    latest = min(place + LONGEST, size)
    for at in range(place, latest):
        if text[at] == ord("\n"):
            return at
        if _is_stop(text[at]) and (at + 1 == latest or text[at + 1] == ord(" ") or 9 <= text[at + 1] <= 13):
            return at + 1
        if at + 3 <= latest and _is_wide_stop(text, at):
            return at + 3
    return latest


@inline
def _find(text: Any, at: int, end: int, words: Any, begin: int, size: int) -> int:
    """The first place of words[begin:begin + size] in text[at:end], or -1."""
    while at + size <= end:
        if at + size + 63 <= end:
            ends = equal(text, at, words[begin]) & equal(text, at + size - 1, words[begin + size - 1])
            skip = lowest(ends & equal(text, at + size // 2, words[begin + size // 2]))
            at += skip
            if skip == 64:
                continue
        same = 0
        while same < size and text[at + same] == words[begin + same]:
            same += 1
        if same == size:
            return at
        at += 1
    return -1


@inline
def _find_together(text: Any, place: int, end: int, words: Any) -> int:
    """The next place of the first word where the others follow closely, or -1.

    The search jumps to where a missing word is next.
    """
    begin = 0
    while words[begin]:
        found = _find(text, place, end, words, begin + 1, words[begin])
        if found < 0:
            return -1
        if begin == 0:
            place = found
        if found > place + NEAR:
            place, begin = found - NEAR, 0
        else:
            begin += words[begin] + 1
    return place


@inline
def _is_letter(byte: int) -> bool:
    return ord("a") <= byte | 32 <= ord("z")


@inline
def _may_have(text: Any, begin: int, end: int, cues: Any) -> bool:
    """Whether it has one of the words, in either case, or has anything outside ASCII. The shortest come first."""
    word = begin
    for at in range(begin, end + 1):
        if at < end and text[at] > 0x7F:
            return True
        if at < end and _is_letter(text[at]):
            continue
        cue = 0
        while 0 < cues[cue] <= at - word:
            same = 0
            while cues[cue] == at - word > same and text[word + same] | 32 == cues[cue + 1 + same]:
                same += 1
            if same == cues[cue]:
                return True
            cue += cues[cue] + 1
        word = at + 1
    return False


@inline
def around(text: Any, size: int, place: int) -> int:
    return _start(text, place) << 32 | _end(text, size, place)


@inline
def next_with(text: Any, size: int, place: int, end: int, words: Any, cues: Any) -> int:
    """The next sentence that has the words together, and may have one of the cues; or -1."""
    while True:
        place = _find_together(text, place, end, words)
        if place < 0:
            return -1
        sentence = around(text, size, place)
        if _may_have(text, sentence >> 32, sentence & 0xFFFFFFFF, cues):
            return sentence
        place = max(sentence & 0xFFFFFFFF, place + 1)
