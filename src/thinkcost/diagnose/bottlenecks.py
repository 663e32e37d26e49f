"""Which of loops, cuts and wrong answers hold a run back, and how much."""

from typing import NamedTuple

import polars as pl

from thinkcost.analyse.intervals import Estimate, proportion
from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.thresholds import Thresholds

DEGENERATE, TRUNCATION, CORRECTNESS = "degenerate", "truncation-bound", "correctness-bound"
VERBOSITY, BALANCED = "verbosity-bound", "balanced"


class Check(NamedTuple):
    """One measure against its threshold."""

    kind: str
    measure: str
    estimate: Estimate
    threshold: float
    applies: bool

    @property
    def close(self) -> bool:
        return self.estimate.allows(self.threshold)


class Bottlenecks(NamedTuple):
    checks: list[Check]
    gains: dict[
        str, float
    ]  # for each kind that applies, largest first: the factor by which a fix would raise efficiency

    @property
    def needs_higher_cap(self) -> bool:
        """Cuts matter more than loops do, so a higher cap may help."""
        return self.gains.get(TRUNCATION, 0) > self.gains.get(DEGENERATE, 0)

    def applies(self, measure: str) -> bool:
        return any(check.applies and check.measure == measure for check in self.checks)

    def threshold(self, measure: str) -> float:
        return next(check.threshold for check in self.checks if check.measure == measure)


def bottlenecks(run: Run, figures: Figures, limits: Thresholds) -> Bottlenecks:
    traces = figures.traces
    loops, copying = (traces.loop_share, traces.prompt_copying) if traces else (None, None)
    completed = ~run.cut
    completion = proportion(run.items.rate(completed | run.looping))  # a cut that loops is counted under loops
    near = run.where(pl.col("near_miss")) & completed
    misses = proportion(run.items.rate(near, run.judged)) if near.sum() >= 3 else None
    checks = [
        Check(kind, measure, estimate, limit, applies(estimate.value, limit))
        for kind, measure, estimate, limit, applies in (
            (DEGENERATE, "loop share", loops, limits.loop_share, float.__ge__),
            (DEGENERATE, "prompt copying", copying, limits.prompt_copying, float.__gt__),
            (TRUNCATION, "completion", completion, limits.completion, float.__lt__),
            (CORRECTNESS, "conditional correctness", figures.conditional_correctness, limits.correctness, float.__lt__),
            (CORRECTNESS, "near misses", misses, limits.near_misses, float.__ge__),
        )
        if estimate
    ]
    # A count of 0 is replaced by 0.5, so that the gains stay finite and can be ordered.
    finished = max(int(completed.sum()), 0.5)
    wasted = max((check.estimate.value for check in checks if check.kind == DEGENERATE and check.applies), default=0)
    gains = {
        DEGENERATE: (finished + (run.cut & run.looping).sum()) / finished / max(1 - wasted, 0.01),
        TRUNCATION: (finished + (run.cut & ~run.looping).sum()) / finished,
        CORRECTNESS: run.judged.sum() / max(int(run.correct.sum()), 0.5),
    }
    kinds = sorted({check.kind for check in checks if check.applies}, key=lambda kind: (-gains[kind], kind))
    return Bottlenecks(checks, {kind: float(gains[kind]) for kind in kinds})
