"""Repetition and prompt copying. A 4-gram is four words in a row.

The trace's 4-grams go into a hash table. One that is met again in the trace is *repeated*, and one that is also in the
prompt is *copied*.
"""

from typing import Any

from numpy import uint64

from thinkcost.measuring.traces.kernel.byte_masks import (
    between,
    block_mask,
    count_bits,
    count_characters,
    decode_character,
    inline,
    lowest,
    unmixed_hash,
)
from thinkcost.measuring.traces.kernel_buffers import BLOCK, SPACE, STRETCH, WHOLE_WORD

_SCRAMBLE = 0x2545F4914F6CDD1D
_REPEATED, _COPIED, _IN_USE = 1, 2, 4  # The low bits of a slot. The other 29 are the fingerprint. A free slot is 0.


@inline
def is_spaceless(text: Any, begin: int, end: int, kinds: Any) -> bool:
    """Whether at least 5% of a text is in scripts without spaces. Each such character then counts as a word."""
    total = 0
    for at in range(begin, end, BLOCK):
        multibyte = between(text, at, 0xE0, 0xF4) & block_mask(at, end)
        while multibyte:
            total += kinds[decode_character(text, at + lowest(multibyte))[0]] == WHOLE_WORD
            multibyte &= multibyte - 1
    return total > 0 and 20 * total >= count_characters(text, begin, end)


@inline
def _word_edges(text: Any, at: int, end: int, kinds: Any, spaceless: bool, carried: Any) -> tuple[int, int, Any]:
    """The masks of the word starts and the word ends in one block, and what to carry to the next block.

    `cuts` marks both edges of each character that is a whole word. A space or such a character can cross into the
    next block, and so can a word.
    """
    spaces, cuts, in_word = carried
    inside = block_mask(at, end)
    spaces |= (between(text, at, 9, 13) | between(text, at, 28, 32)) & inside  # ASCII whitespace
    multibyte = between(text, at, 0xC2, 0xF4) & inside
    while multibyte:
        place = lowest(multibyte)
        multibyte &= multibyte - 1
        code, size = decode_character(text, at + place)
        if kinds[code] == SPACE:
            spaces |= (1 << size) - 1 << place
        elif spaceless and kinds[code] == WHOLE_WORD:
            cuts |= (1 << size | 1) << place
    word_bytes = ~spaces & inside
    after_word_byte = (word_bytes << 1 | in_word) & (1 << BLOCK) - 1
    carried = spaces >> BLOCK & 15, cuts >> BLOCK & 15, word_bytes >> BLOCK - 1
    return word_bytes & (~after_word_byte | cuts), after_word_byte & (~word_bytes | cuts), carried


@inline
def _hash_words(
    text: Any, at: int, start_mask: int, end_mask: int, start: int, words: Any, size: int
) -> tuple[int, int]:
    """Append to `words` the hash of each word that ends in one block.

    `start` is where an unfinished word began, or 0. Returns the same for the next block, and the new size of `words`.
    """
    unfinished = (start > 0) + count_bits(start_mask) - count_bits(end_mask)
    # An unfinished word keeps its start. Otherwise take the first start out of the mask.
    start, start_mask = start or at + lowest(start_mask), start_mask & start_mask - (start == 0)
    while end_mask:
        words[uint64(size)] = unmixed_hash(text, start, at + lowest(end_mask))
        start, size = at + lowest(start_mask), size + 1
        start_mask, end_mask = start_mask & start_mask - 1, end_mask & end_mask - 1
    return start & -unfinished, size


@inline
def _look_up(grams: Any, held_before: Any, first: int, last: int, of_trace: bool, slots: Any) -> tuple[int, int]:
    """Look up grams[first:last]. Returns how many were not in the table, and how many got their flag just now."""
    flag, last_slot = _REPEATED if of_trace else _COPIED, len(slots) - 1
    for index in range(uint64(first), uint64(last)):
        fingerprint, slot = grams[index] >> 32 & 0xFFFFFFFC | _IN_USE, grams[index] & last_slot
        held = slots[uint64(slot)]
        # While another 4-gram has the slot. This one test is rarely true, so it is predictable; two would not be.
        while min(uint64(held), uint64(held ^ fingerprint) >> uint64(2)):
            slot = slot + 1 & last_slot
            held = slots[uint64(slot)]
        held_before[index] = held
        slots[uint64(slot)] = held | flag if held else fingerprint & -of_trace  # A prompt adds nothing.
    new = again = 0
    for index in range(uint64(first), uint64(last)):
        new += held_before[index] == 0
        again += held_before[index] & (_IN_USE | flag) == _IN_USE
    return new, again


@inline
def mark_grams(
    text: Any, begin: int, end: int, of_trace: bool, spaceless: bool, slots: Any, kinds: Any, lists: Any
) -> Any:
    """Add a trace's 4-grams to the table, or look up a prompt's.

    Returns how many were new, and how many were repeated (or copied). Stops early if the table gets over half full.
    """
    words, grams, held = lists[0], lists[1], lists[2]
    start_masks, end_masks = grams, held  # Both lists are unused until the words are hashed.
    added = again = words_before = start = 0
    carried = 0, 0, 0
    for stretch in range(begin, end + 1, STRETCH):
        blocks = range(stretch, min(stretch + STRETCH, end + 1), BLOCK)
        size = 3  # `words` begins with the last three words of the stretch before.
        for block, at in enumerate(blocks):
            start_masks[block], end_masks[block], carried = _word_edges(text, at, end, kinds, spaceless, carried)
        for block, at in enumerate(blocks):
            start, size = _hash_words(text, at, start_masks[block], end_masks[block], start, words, size)
        word_count = size - 3
        for word in range(word_count):
            gram = 0
            for index in range(word, word + 4):
                gram = (gram ^ words[uint64(index)]) * _SCRAMBLE
                gram ^= gram >> 32 & 0xFFFFFFFF
            grams[uint64(word)] = gram
        new, met = _look_up(grams, held, max(3 - words_before, 0), word_count, of_trace, slots)
        added, again = added + new, again + met
        if of_trace and 2 * added > len(slots):
            break
        for index in range(3):
            words[index] = words[word_count + index]
        words_before += word_count
    return added, again
