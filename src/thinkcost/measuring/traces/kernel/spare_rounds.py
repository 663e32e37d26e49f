"""Skips most of a loop that runs to the end of a trace.

After enough rounds, more rounds change only the loop's length. Such traces are the longest, so this saves much time.
"""

from typing import Any

from thinkcost.measuring.traces.kernel.byte_masks import inline, load
from thinkcost.measuring.traces.kernel.worn_text import WORN_PROOF

_MAX_PERIOD = 8192
# Enough for each 4-gram to occur twice, even if a round is one word, and for the loop rule to confirm the loop.
_KEPT_ROUNDS, _KEPT_BYTES = 6, WORN_PROOF + 1024


@inline
def spare_bytes(text: Any, begin: int, end: int, room: int) -> int:
    """How many bytes at the end need not be read. They are whole rounds, so the text ends the same without them."""
    period, max_period = 1, min(_MAX_PERIOD, (end - begin - _KEPT_BYTES - room) // (2 * _KEPT_ROUNDS))
    while period <= max_period:
        if load(text, end - 8) != load(text, end - 8 - period):
            period += 1
            continue
        at = end - 8
        while at - 8 - period >= begin and load(text, at - 8) == load(text, at - 8 - period):
            at -= 8
        spare = end - at - _KEPT_BYTES - room - _KEPT_ROUNDS * period
        if spare >= period:
            return spare - spare % period
        period = max(period + 1, end - at)  # A period shorter than this match is unlikely to reach further back.
    return 0
