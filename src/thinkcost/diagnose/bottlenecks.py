"""Which of loops, cuts and wrong answers hold a run back, and how much."""

from typing import NamedTuple

import polars as pl

from thinkcost.analyse.intervals import Estimate, proportion
from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.thresholds import Thresholds

DEGENERATE, TRUNCATION, CORRECTNESS = "degenerate", "truncation-bound", "correctness-bound"
VERBOSITY, BALANCED = "verbosity-bound", "balanced"


class Test(NamedTuple):
    kind: str
    measure: str
    estimate: Estimate
    threshold: float
    applies: bool

    @property
    def close(self) -> bool:
        return self.estimate.straddles(self.threshold)


class Bottlenecks(NamedTuple):
    tests: list[Test]
    gains: dict[str, float]  # of those that apply, largest first: by what factor removal would raise efficiency

    @property
    def wants_room(self) -> bool:
        """Cuts matter more than loops do, so a higher cap is worth weighing."""
        return self.gains.get(TRUNCATION, 0) > self.gains.get(DEGENERATE, 0)

    def applies(self, measure: str) -> bool:
        return any(test.applies and test.measure == measure for test in self.tests)

    def threshold(self, measure: str) -> float:
        return next(test.threshold for test in self.tests if test.measure == measure)


def bottlenecks(run: Run, figures: Figures, limits: Thresholds) -> Bottlenecks:
    traces = figures.traces
    loops, copying = (traces.loop_share, traces.prompt_copying) if traces else (None, None)
    completed = ~run.cut
    unlooped = proportion(run.items.rate(completed | run.looping))
    near = run.where(pl.col("near_miss")) & completed
    misses = proportion(run.items.rate(near, run.graded & completed)) if near.sum() >= 3 else None
    tests = [
        Test(kind, measure, estimate, limit, applies(estimate.value, limit))
        for kind, measure, estimate, limit, applies in (
            (DEGENERATE, "loop share", loops, limits.loop_share, float.__ge__),
            (DEGENERATE, "prompt copying", copying, limits.prompt_copying, float.__gt__),
            (TRUNCATION, "completion", unlooped, limits.completion, float.__lt__),
            (CORRECTNESS, "conditional correctness", figures.conditional_correctness, limits.correctness, float.__lt__),
            (CORRECTNESS, "near misses", misses, limits.near_misses, float.__ge__),
        )
        if estimate
    ]
    # Half a response stands in for none, so that two hopeless factors can still be told apart.
    finished = max(int(completed.sum()), 0.5)
    wasted = max((test.estimate.value for test in tests if test.kind == DEGENERATE and test.applies), default=0)
    gains = {
        DEGENERATE: (finished + (run.cut & run.looping).sum()) / finished / max(1 - wasted, 0.01),
        TRUNCATION: (finished + (run.cut & ~run.looping).sum()) / finished,
        CORRECTNESS: (run.graded & completed).sum() / max(int(run.correct.sum()), 0.5),
    }
    kinds = sorted({test.kind for test in tests if test.applies}, key=lambda kind: (-gains[kind], kind))
    return Bottlenecks(tests, {kind: float(gains[kind]) for kind in kinds})
