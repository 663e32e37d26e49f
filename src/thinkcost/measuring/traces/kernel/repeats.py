"""Finds text that repeats back to back, so that it can be folded."""

from typing import Any

from thinkcost.measuring.traces.kernel.byte_masks import inline, mix
from thinkcost.measuring.traces.kernel_buffers import MIN_HIDDEN

_WINDOW = 32  # When this many characters have occurred before, the text around both places is compared.


@inline
def list_repeats(codes: Any, slots: Any, repeats: Any) -> int:
    """Write the start, end and period of each repeat to `repeats`, and return how many there are.

    `codes` are the text's code points. A slot holds the last place where a window with that hash ended.
    """
    found = folded_to = compared_to = window_hash = 0
    for at in range(len(codes)):
        window_hash = window_hash << 64 // _WINDOW ^ mix(codes[at])  # Older characters shift out at the top.
        slot = mix(window_hash) & len(slots) - 1
        period, slots[slot] = at - slots[slot], at
        if at < compared_to or period == at:
            continue
        end = start = at
        while end < len(codes) and codes[end] == codes[end - period]:
            end += 1
        # To keep the work linear, look back only a few windows, or as far as the match reaches ahead.
        earliest = max(folded_to + period, at - max(4 * _WINDOW, end - at))
        while end > at and start > earliest and codes[start - 1] == codes[start - 1 - period]:
            start -= 1
        start, compared_to = max(start - period, folded_to), end
        if (end - start) // period * period - period >= MIN_HIDDEN:
            repeats[3 * found], repeats[3 * found + 1], repeats[3 * found + 2] = start, end, period
            found, folded_to = found + 1, end
    return found
