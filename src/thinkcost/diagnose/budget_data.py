"""The result of `budget`: each run at other caps, and the cap to set."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict

from thinkcost.analyse.cap_search import BandCaps, HigherCap, LowerCap, band_caps, default_caps
from thinkcost.analyse.closing import (
    Closed,
    can_be_closed,
    close_at,
    close_at_loop,
    close_at_repeat,
    default_budgets,
    has_claims,
)
from thinkcost.analyse.forecast import AtCap, at_cap
from thinkcost.analyse.replay import GuardReplay, guard_replay
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import GIBBERISH, LOOPS, bottlenecks
from thinkcost.diagnose.cap_advice import search_caps
from thinkcost.diagnose.merged_notes import merged
from thinkcost.diagnose.run_notes import data_notes, why_no_tokens
from thinkcost.diagnose.thinking_advice import budget_advice
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.waste_findings import guard_effect

_REPLAY_NOTE = "Replay of a cap is exact, unless the model is told its cap or a thinking budget forces it to answer."
_CLOSING_NOTE = (
    "Figures for closed reasoning are estimates: a model that is made to answer is taken to give its last claim. "
    "The intervals allow for traces with no claim yet."
)
_NO_CLAIMS = (
    "Accuracy under a thinking budget is unknown: that needs whole traces with short answers, and one call each."
)
_SEVERAL_CALLS = "A few responses have several calls. These caps apply to their total, not to each call."


class AtBudget(Closed):
    budget: int


class AtRepeat(Closed):
    times: int


class RunBudget(msgspec.Struct):
    name: str
    cap: int | None  # in use
    cap_asked: int | None
    total_tokens: int | None
    tokens_estimated: bool
    recommended_cap: int | None
    advice: str
    lower: LowerCap | None
    higher: HigherCap | None
    bands: BandCaps | None
    caps: list[AtCap]
    guard: GuardReplay
    recommended_thinking_budget: int | None
    thinking: list[AtBudget]
    repeats: list[AtRepeat]
    close_loops: Closed | None


class BudgetData(msgspec.Struct):
    schema: int
    notes: list[str]
    runs: list[RunBudget]


def make_budget(
    study: Study, caps: Sequence[int], budgets: Sequence[int], limits: Thresholds, notes: list[str]
) -> BudgetData:
    run_notes = data_notes(study)
    for run in study.runs:
        if run.rows["last_call_tokens"].count() and not run.no_replay:
            run_notes[run.name].append(_SEVERAL_CALLS)
        if budgets and run.service.lacks_budget:
            run_notes[run.name].append("This model's service has no thinking budget in tokens.")
        if budgets and not has_claims(run):
            run_notes[run.name].append(_NO_CLAIMS)
    runs = [run_budget(run, study.figures[run.name], caps, budgets, limits) for run in study.runs]
    methods = [_REPLAY_NOTE, *([_CLOSING_NOTE] if any(run.repeats for run in runs) else [])]
    return BudgetData(1, [*notes, *merged(run_notes), *methods], runs)


def run_budget(
    run: Run, figures: Figures, caps: Sequence[int], budgets: Sequence[int], limits: Thresholds
) -> RunBudget:
    found = bottlenecks(run, limits)
    cap, lower, higher = search_caps(run, found, limits.max_loss)
    advice, recommended = cap.text, cap.cap
    if better := budget_advice(run, cap, limits.max_loss):
        advice = f"{better.text} That beats any cap. With a cap alone: {advice}"
    can_close = bool(run.rows["reasoning_tokens"].sum() or has_claims(run)) and not run.has_episodes
    has_rules = can_be_closed(run) or bool(budgets) and has_claims(run)
    budgets = budgets or ([] if caps else sorted({*default_budgets(run), *([better.budget] if better else [])}))
    if found.applying(LOOPS) and guard_effect(run).pays(run):
        advice += " Loops fill any cap, so stop them with LoopGuard."
    if found.applying(GIBBERISH):
        advice += " Some responses end in gibberish, and more room will not help them."
    counted = bool(figures.mean_tokens)
    shown = caps or sorted({*default_caps(run), *([recommended] if recommended else [])})
    return RunBudget(
        name=run.name,
        cap=figures.cap,
        cap_asked=figures.cap_asked,
        total_tokens=figures.total_tokens,
        tokens_estimated=figures.tokens_estimated,
        recommended_cap=recommended,
        advice=advice if counted else f"No cap can be tried. {why_no_tokens(run) or 'No token counts were read.'}",
        lower=lower,
        higher=higher,
        bands=band_caps(run, limits.max_loss) if lower and figures.workload else None,
        caps=[at_cap(run, cap) for cap in shown] if counted else [],
        guard=guard_replay(run),
        recommended_thinking_budget=better.budget if better else None,
        thinking=[AtBudget(**asdict(close_at(run, budget)), budget=budget) for budget in budgets if can_close],
        repeats=[AtRepeat(**asdict(close_at_repeat(run, times)), times=times) for times in (2, 3) if has_rules],
        close_loops=close_at_loop(run) if has_rules and run.looping.any() else None,
    )
