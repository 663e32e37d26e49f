"""Advice on a thinking budget. `report` and `budget` both use it, so they agree."""

from typing import NamedTuple

from thinkcost.analyse.closing import Closed, can_be_closed, close_at, safe_budget
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.cap_advice import CapAdvice
from thinkcost.numerals import value_text, with_interval

_MARGIN = 0.05  # of worth, by which a budget must beat the best cap, since its figures are less sure


class BudgetAdvice(NamedTuple):
    budget: int
    closed: Closed
    text: str
    brief: str

    @property
    def options(self) -> str:
        return f"--thinking-budget {self.budget}"


def budget_advice(run: Run, cap: CapAdvice, max_loss: float) -> BudgetAdvice | None:
    """None unless the run's service may have a budget, and one is safe and worth more than the advice on the cap."""
    budget = safe_budget(run, max_loss) if can_be_closed(run) and not run.service.lacks_budget else None
    if budget is None:
        return None
    closed = close_at(run, budget)
    if closed.most_loss is None or closed.most_loss > max_loss or not closed.effect.pays(run):
        return None
    if (closed.effect.worth or 0) < max(cap.effect.worth or 0, 0) + _MARGIN:
        return None
    setting = f" ({run.service.budget_name})" if run.service.budget_name else ", if your server has one"
    text = (
        f"Set a thinking budget of {budget:,}{setting}. By our estimate, that {effect_text(closed, run)}, "
        "with this model and these kinds of items."
    )
    brief = f"a thinking budget of {budget:,} saves about {value_text(closed.saving, '%')}"
    return BudgetAdvice(budget, closed, text, brief)


def effect_text(closed: Closed, run: Run) -> str:
    """Completes "that …"."""
    saving, loss = closed.saving, closed.loss
    text = f"saves {value_text(saving, '%')} of the tokens" if saving and saving.value >= 0 else "saves no tokens"
    if loss is None:
        return text
    figure = "accuracy" if run.judged.any() else "the share of answers that stay the same"
    return f"{text}, and changes {figure} by {with_interval(loss.mapped(lambda lost: -lost), 'points', '+')}"
