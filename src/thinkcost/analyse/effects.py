"""What a remedy would save and lose, and whether that is worth it."""

from typing import NamedTuple

import numpy as np

from thinkcost.analyse.intervals import Array, Estimate, Mask, proportion
from thinkcost.analyse.runs import Run

POINT_IN_TOKENS = 10  # one point of accuracy is taken to be worth 10% of the tokens


class Effect(NamedTuple):
    """A remedy that costs tokens has a negative saving, and one that gains accuracy has a negative loss."""

    saving: Estimate | None = None  # as a share of the tokens
    loss: Estimate | None = None  # of accuracy, or of completion where there are no grades

    @property
    def worth(self) -> float | None:
        if not (self.saving or self.loss):
            return None
        return (self.saving.value if self.saving else 0) - POINT_IN_TOKENS * (self.loss.value if self.loss else 0)

    def lowers_price(self, run: Run) -> bool:
        """Whether a good response takes fewer tokens after a remedy that loses some."""
        saving, loss = (each.value if each else 0.0 for each in self)
        return loss <= 0 or saving * float(run.good.mean()) > loss

    def pays(self, run: Run) -> bool:
        """In a run that is seldom correct, a few points are many of its answers. So the price is checked too."""
        return (self.worth or 0) > 0 and self.lowers_price(run)


def stopping(run: Run, where: Mask, after: Array | int) -> Effect:
    """Replay: these responses are stopped after that many tokens, and then have no answer."""
    saved = np.nan_to_num(run.tokens - after).clip(0) * where
    return Effect(proportion(run.items.ratio(saved, run.tokens)), proportion(run.items.rate(where & run.good)))
