"""What a trace shows: grounding, repetition, prompt copying and loops."""

from thinkcost.measure.traces.folding import fold
from thinkcost.measure.traces.guard import LoopGuard
from thinkcost.measure.traces.measures import measure_traces

__all__ = ["LoopGuard", "fold", "measure_traces"]
