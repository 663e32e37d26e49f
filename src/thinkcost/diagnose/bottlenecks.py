"""Which of wasted text, cuts and wrong answers hold a run back, and how much."""

from typing import NamedTuple

import polars as pl

from thinkcost.analyse.intervals import Array, Estimate, proportion
from thinkcost.analyse.runs import Run
from thinkcost.analyse.waste import copied_tokens, loop_tokens
from thinkcost.diagnose.thresholds import Thresholds

DEGENERATE, TRUNCATION, CORRECTNESS = "degenerate", "truncation-bound", "correctness-bound"
VERBOSITY, RUNAWAY, BALANCED = "verbosity-bound", "runaway", "balanced"
LOOPS, GIBBERISH, COPYING, NEAR_MISSES = "loop share", "gibberish", "prompt copying", "near misses"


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
    gains: dict[str, float]  # by kind, largest first: the factor by which a fix would raise efficiency

    @property
    def needs_higher_cap(self) -> bool:
        """Cuts matter more than wasted text does, so a higher cap may help."""
        return self.gains.get(TRUNCATION, 0) > self.gains.get(DEGENERATE, 0)

    def applying(self, measure: str) -> Check | None:
        return next((check for check in self.checks if check.applies and check.measure == measure), None)


def bottlenecks(run: Run, limits: Thresholds) -> Bottlenecks:
    def share_of_tokens(tokens: Array) -> Estimate | None:
        return proportion(run.items.ratio(tokens, run.tokens)) if run.traced else None

    completed = ~run.cut
    completion = proportion(run.items.rate(completed | run.stuck))  # a cut that is stuck counts as wasted text
    correctness = proportion(run.items.rate(run.correct, run.judged))
    near = run.where(pl.col("near_miss")) & completed
    misses = proportion(run.items.rate(near, run.judged)) if near.sum() >= 3 else None
    checks = [
        Check(kind, measure, estimate, limit, applies(estimate.value, limit))
        for kind, measure, estimate, limit, applies in (
            (DEGENERATE, LOOPS, share_of_tokens(loop_tokens(run)), limits.loop_share, float.__ge__),
            (DEGENERATE, GIBBERISH, share_of_tokens(run.tokens * run.gibberish), limits.loop_share, float.__ge__),
            (DEGENERATE, COPYING, share_of_tokens(copied_tokens(run)), limits.prompt_copying, float.__gt__),
            (TRUNCATION, "completion", completion, limits.completion, float.__lt__),
            (CORRECTNESS, "conditional correctness", correctness, limits.correctness, float.__lt__),
            (CORRECTNESS, NEAR_MISSES, misses, limits.near_misses, float.__ge__),
        )
        if estimate and (estimate.value or kind != DEGENERATE)
    ]
    # A count of 0 is replaced by 0.5, so that the gains stay finite and can be ordered.
    finished = max(int(completed.sum()), 0.5)
    wasted = max((check.estimate.value for check in checks if check.kind == DEGENERATE and check.applies), default=0)
    gains = {
        DEGENERATE: (finished + (run.cut & run.stuck).sum()) / finished / max(1 - wasted, 0.01),
        TRUNCATION: (finished + (run.cut & ~run.stuck).sum()) / finished,
        CORRECTNESS: run.judged.sum() / max(int(run.correct.sum()), 0.5),
    }
    kinds = sorted({check.kind for check in checks if check.applies}, key=lambda kind: (-gains[kind], kind))
    return Bottlenecks(checks, {kind: float(gains[kind]) for kind in kinds})
