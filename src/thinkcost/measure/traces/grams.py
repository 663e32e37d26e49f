"""Repetition and prompt copying: a set of the trace's word 4-grams, held as hashes."""

from typing import Any

import numpy as np
from numpy import uint64

from thinkcost.measure.traces.bits import (
    BLOCK,
    STRETCH,
    between,
    block_mask,
    character,
    characters,
    count,
    lowest,
    rough_digest,
)
from thinkcost.measure.traces.compiling import inner

# What str.split() takes for whitespace, beyond ASCII.
SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
SPACELESS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3001, 0x30FF),  # CJK punctuation, hiragana, katakana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),  # Han, compatibility forms
    (0xFF61, 0xFF9F),  # Half-width katakana
    (0x20000, 0x3FFFF),  # Han, rare
)
_SPACE, _WORD = 1, 2
_SCRAMBLE = 0x2545F4914F6CDD1D
_REPEATED, _COPIED = 1, 2  # The low bits of a slot. The rest is a fingerprint, or 0 when it is free.


def _character_kinds() -> np.ndarray:
    kinds = np.zeros(0x110000, np.uint8)
    for first, last in SPACELESS:
        kinds[first : last + 1] = _WORD
    kinds[[ord(space) for space in SPACES]] = _SPACE
    return kinds


KINDS = _character_kinds()


@inner
def is_spaceless(text: Any, begin: int, end: int, kinds: Any) -> bool:
    """Whether a twentieth of a text is in scripts without spaces. Less is an aside in another language."""
    total = 0
    for at in range(begin, end, BLOCK):
        wide = between(text, at, 0xE0, 0xF4) & block_mask(at, end)
        while wide:
            total += kinds[character(text, at + lowest(wide))[0]] == _WORD
            wide &= wide - 1
    return total > 0 and 20 * total >= characters(text, begin, end)


@inner
def _edges(text: Any, at: int, end: int, kinds: Any, spaceless: bool, carried: Any) -> tuple[int, int, Any]:
    """Masks of where words start and end in one block, and what to carry to the next."""
    spaces, cuts, in_word = carried
    inside = block_mask(at, end)
    spaces |= (between(text, at, 9, 13) | between(text, at, 28, 32)) & inside
    wide = between(text, at, 0xC2, 0xF4) & inside
    while wide:
        place = lowest(wide)
        wide &= wide - 1
        code, size = character(text, at + place)
        if kinds[code] == _SPACE:
            spaces |= (1 << size) - 1 << place
        elif spaceless and kinds[code] == _WORD:
            cuts |= (1 << size | 1) << place
    filled = ~spaces & inside
    follows = (filled << 1 | in_word) & (1 << BLOCK) - 1
    carried = spaces >> BLOCK & 15, cuts >> BLOCK & 15, filled >> BLOCK - 1
    return filled & (~follows | cuts), follows & (~filled | cuts), carried


@inner
def _hash_words(text: Any, at: int, opening: int, closing: int, start: int, words: Any, size: int) -> tuple[int, int]:
    """Append the words that end in one block. `start` is that of a word under way, or 0; so is the one given back."""
    unfinished = (start > 0) + count(opening) - count(closing)
    start, opening = start or at + lowest(opening), opening & opening - (start == 0)
    while closing:
        words[uint64(size)] = rough_digest(text, start, at + lowest(closing))
        start, size = at + lowest(opening), size + 1
        opening, closing = opening & opening - 1, closing & closing - 1
    return start & -unfinished, size


@inner
def _look_up(grams: Any, held_before: Any, first: int, last: int, of_trace: bool, slots: Any) -> tuple[int, int]:
    """How many of these 4-grams were not in the set, and how many in it were met again for the first time."""
    flag, wrap = _REPEATED if of_trace else _COPIED, len(slots) - 1
    for place in range(uint64(first), uint64(last)):
        mark, slot = grams[place] >> 32 & 0xFFFFFFFC | 4, grams[place] & wrap
        held = slots[uint64(slot)]
        # Taken by another 4-gram? One rare branch, where "free, or the same" would be two erratic ones.
        while min(uint64(held), uint64(held ^ mark) >> uint64(2)):
            slot = slot + 1 & wrap
            held = slots[uint64(slot)]
        held_before[place] = held
        slots[uint64(slot)] = held | flag if held else mark & -of_trace
    new = again = 0
    for place in range(uint64(first), uint64(last)):
        new += held_before[place] == 0
        again += held_before[place] & (4 | flag) == 4
    return new, again


@inner
def mark_grams(
    text: Any, begin: int, end: int, of_trace: bool, spaceless: bool, slots: Any, kinds: Any, scratch: Any
) -> Any:
    """Add a trace's 4-grams to `slots`, or look up a prompt's.

    Gives how many were added, and how many of those in the set were met again. Gives up once half full.
    """
    words, grams, held = scratch[0], scratch[1], scratch[2]
    openings, closings = grams, held  # Those two are free until the words are hashed.
    added = again = before = start = 0
    carried = 0, 0, 0
    for stretch in range(begin, end + 1, STRETCH):
        blocks, size = range(stretch, min(stretch + STRETCH, end + 1), BLOCK), 3  # After the last three words.
        for block, at in enumerate(blocks):
            openings[block], closings[block], carried = _edges(text, at, end, kinds, spaceless, carried)
        for block, at in enumerate(blocks):
            start, size = _hash_words(text, at, openings[block], closings[block], start, words, size)
        ended = size - 3
        for word in range(ended):
            gram = 0
            for place in range(word, word + 4):
                gram = (gram ^ words[uint64(place)]) * _SCRAMBLE
                gram ^= gram >> 32 & 0xFFFFFFFF
            grams[uint64(word)] = gram
        new, met = _look_up(grams, held, max(3 - before, 0), ended, of_trace, slots)
        added, again = added + new, again + met
        if of_trace and 2 * added > len(slots):
            break
        for place in range(3):
            words[place] = words[ended + place]
        before += ended
    return added, again
