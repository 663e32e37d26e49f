"""What a trace shows: grounding, repetition, prompt copying and loops.

Import only from this package, not from the files in it:

    trace_table.py      measure_traces: every measure, for a batch of traces
    loop_guard.py       LoopGuard: the loop rule, for a response that is still streaming
    folding.py          fold: one trace with its repeats folded, for a person to read
    sentence_search.py  sentence_around and sentences_with, for finding claims
    room.py             how much repetition a prompt asks for
    loop_text.py        picks the text that is shown for a loop
    kernel/             the fast code that reads the bytes; its docstring explains the tricks
    kernel_buffers.py   the memory that Python and the kernel share
    kernel_loader.py    keeps the kernel's machine code on disk, loads it and calls it
"""

from typing import TYPE_CHECKING, Any

from thinkcost.measuring.traces.folding import fold
from thinkcost.measuring.traces.loop_guard import LoopGuard
from thinkcost.measuring.traces.room import Part
from thinkcost.measuring.traces.sentence_search import sentence_around, sentences_with

if TYPE_CHECKING:
    from thinkcost.measuring.traces.trace_table import measure_trace, measure_traces

__all__ = ["LoopGuard", "Part", "fold", "measure_trace", "measure_traces", "sentence_around", "sentences_with"]


def __getattr__(name: str) -> Any:
    """Import those two on first use. They need polars, and LoopGuard should not wait for that."""
    if name not in ("measure_trace", "measure_traces"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from thinkcost.measuring.traces import trace_table

    return getattr(trace_table, name)
