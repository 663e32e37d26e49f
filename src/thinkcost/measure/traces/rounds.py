"""A trace that loops until it is cut need not be read to its end: further rounds change no measure but its length."""

from typing import Any

from thinkcost.measure.traces.bits import load
from thinkcost.measure.traces.compiling import inner
from thinkcost.measure.traces.loops import MOST_PROOF

_LONGEST_ROUND = 8192
# Enough for each 4-gram to occur twice, though a round be one word, and for the loop rule to be sure.
_KEPT_ROUNDS, _KEPT_BYTES = 6, MOST_PROOF + 1024


@inner
def spare_rounds(text: Any, begin: int, end: int) -> int:
    """The bytes in those rounds. They are whole rounds, so the text ends alike without them."""
    period, longest = 1, min(_LONGEST_ROUND, (end - begin - _KEPT_BYTES) // (2 * _KEPT_ROUNDS))
    while period <= longest:
        if load(text, end - 8) != load(text, end - 8 - period):
            period += 1
            continue
        at = end - 8
        while at - 8 - period >= begin and load(text, at - 8) == load(text, at - 8 - period):
            at -= 8
        spare = end - at - _KEPT_BYTES - _KEPT_ROUNDS * period
        if spare >= period:
            return spare - spare % period
        period = max(period + 1, end - at)  # A shorter round would hardly repeat further back.
    return 0
