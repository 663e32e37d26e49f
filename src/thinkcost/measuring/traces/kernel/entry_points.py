"""The functions that Python calls. They take only pointers and integers, and make arrays from them."""

from typing import Any

import numpy as np
from numba import carray, from_dtype, int64, types, uint8, uint32

from thinkcost.measuring.traces.kernel.byte_masks import count_characters, highest, inline
from thinkcost.measuring.traces.kernel.four_grams import is_spaceless, mark_grams
from thinkcost.measuring.traces.kernel.grounding import count_elements
from thinkcost.measuring.traces.kernel.loop_rule import scan
from thinkcost.measuring.traces.kernel.repeats import list_repeats
from thinkcost.measuring.traces.kernel.sentences import around, next_with
from thinkcost.measuring.traces.kernel.spare_rounds import spare_bytes
from thinkcost.measuring.traces.kernel_buffers import ROW, SEPARATOR, WORKSPACE, LoopState

_SEPARATOR_SIZE = len(SEPARATOR)


def scan_for_loops(text: Any, shift: int, begin: int, end: int, state: Any) -> int:
    return scan(text, shift, begin, end, state)


def find_repeats(codes: Any, code_count: int, slots: Any, slot_count: int, repeats: Any) -> int:
    return list_repeats(carray(codes, code_count), carray(slots, slot_count), repeats)


def sentence_at(text: Any, size: int, place: int) -> int:
    return around(text, size, place)


def find_sentence(text: Any, size: int, place: int, end: int, words: Any, cues: Any) -> int:
    return next_with(text, size, place, end, words, cues)


def measure_rows(
    text: Any,
    edges: Any,
    rows: Any,
    first: int,
    row_count: int,
    gram_slots: Any,
    gram_slot_count: int,
    kinds: Any,
    workspace: Any,
    state: Any,
) -> int:
    """Fill the rows from `first` on. Returns `row_count`, or the index of a row that needs more `gram_slots`.

    `edges` has the begin and end of each trace in `text`, and then those of each prompt. `text` is overwritten.
    """
    places, lists = carray(edges, (2 * row_count, 2)), workspace.gram_lists
    for index in range(first, row_count):
        row, begin, end = carray(rows, row_count)[index], places[index, 0], places[index, 1]
        prompt, prompt_end = places[row_count + index, 0], places[row_count + index, 1]
        if begin == end:
            continue
        spaceless = is_spaceless(text, begin, end, kinds)
        read_to = end - spare_bytes(text, begin, end, row.room)
        state.exact_room, state.room = row.exact_room, row.room
        slots = _empty_table(carray(gram_slots, gram_slot_count), read_to - begin + 1)
        row.grams, row.repeated = mark_grams(text, begin, read_to, True, spaceless, slots, kinds, lists)
        if 2 * row.grams > len(slots):
            return index
        row.copied = mark_grams(text, prompt, prompt_end, False, spaceless, slots, kinds, lists)[1]
        if scan(text, 0, begin, read_to, state):
            _fill_loop_columns(text, begin, read_to, count_characters(text, read_to, end), state, row)
        # End the text at `read_to`, because grounding looks at the next bytes to see whether a word continues.
        for after in range(_SEPARATOR_SIZE):
            text[read_to + after] = text[end + after]
        element_slots = _empty_table(workspace.element_slots, prompt_end - prompt)
        row.elements, row.mentioned = count_elements(
            text, prompt, prompt_end, begin, read_to, element_slots, workspace.element_places
        )
    return row_count


@inline
def _empty_table(slots: Any, wanted: int) -> Any:
    """Use only as many slots as a text needs, so that the table of a short text stays in the processor's cache."""
    size = min(2 << highest(wanted | 63), len(slots))
    for slot in range(size):
        slots[np.uint64(slot)] = 0
    return slots[:size]


@inline
def _fill_loop_columns(text: Any, begin: int, end: int, skipped: int, state: Any, row: Any) -> None:
    """Turn places in bytes into places in characters. `skipped` characters of spare rounds follow `end`."""
    still_looping = state.loop_end == state.last_landmark or end - state.loop_end <= state.next_number_within
    loop_end = end if still_looping else state.loop_end
    row.stop_byte, row.period = state.loop_stop, state.period
    row.loop_start = count_characters(text, begin, state.loop_start)
    row.loop_stop = row.loop_start + count_characters(text, state.loop_start, state.loop_stop)
    row.characters = row.loop_stop + count_characters(text, state.loop_stop, end) + skipped
    row.loop_end = row.characters - count_characters(text, loop_end, end)
    row.loop_chars = state.loop_chars + count_characters(text, state.loop_end, loop_end) + skipped


# numba passes a record as a pointer to it.
_STATE, _WORKSPACE, _ROWS = from_dtype(np.dtype(LoopState)), from_dtype(WORKSPACE), types.CPointer(from_dtype(ROW))
_BYTES, _UINT32S, _INT64S = types.CPointer(uint8), types.CPointer(uint32), types.CPointer(int64)
SIGNATURES: dict[Any, Any] = {
    scan_for_loops: int64(_BYTES, int64, int64, int64, _STATE),
    find_repeats: int64(_UINT32S, int64, _INT64S, int64, _INT64S),
    sentence_at: int64(_BYTES, int64, int64),
    find_sentence: int64(_BYTES, int64, int64, int64, _BYTES, _BYTES),
    measure_rows: int64(_BYTES, _INT64S, _ROWS, int64, int64, _UINT32S, int64, _BYTES, _WORKSPACE, _STATE),
}
