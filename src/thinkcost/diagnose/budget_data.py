"""The result of `budget`: each run at other caps, and the cap to set."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from thinkcost.analyse.call_list import call_list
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
from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.limits import AtLimit, Kind, Limit, at_limit, best_limit, cap_on_calls, default_limits
from thinkcost.analyse.replay import GuardReplay, guard_replay
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import GIBBERISH, LOOPS, bottlenecks
from thinkcost.diagnose.cap_advice import search_caps
from thinkcost.diagnose.limit_advice import about_limit, effect_of, ended_by_limits, limit_text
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
_LIMIT_NOTE = (
    "Replay of a limit is exact, unless the agent is told its limit. An episode that is stopped counts as lost."
)
_CALL_CAP_NOTE = "A cap counts an episode as lost if it cuts any of its calls, and saves only the tokens past it."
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
    group: str | None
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
    saving: Estimate | None  # of what is recommended, as a share of the tokens or of an agent's bill
    loss: Estimate | None
    recommended_limit: AtLimit | None
    limits: list[AtLimit]
    call_caps: list[AtLimit]
    benchmarks: list[RunBudget] = []  # each has the benchmark's name


class Asked(NamedTuple):
    """What the user wants tried. With nothing, each run gets round numbers."""

    caps: Sequence[int] = ()
    thinking: Sequence[int] = ()
    limits: Sequence[Limit] = ()


class BudgetData(msgspec.Struct):
    schema: int
    notes: list[str]
    runs: list[RunBudget]


def make_budget(study: Study, asked: Asked, limits: Thresholds, notes: list[str]) -> BudgetData:
    budgets = asked.thinking
    run_notes = data_notes(study)
    for run in study.runs:
        if run.rows["last_call_tokens"].count() and not run.no_replay:
            run_notes[run.name].append(_SEVERAL_CALLS)
        if budgets and run.service.lacks_budget:
            run_notes[run.name].append("This model's service has no thinking budget in tokens.")
        if budgets and not has_claims(run):
            run_notes[run.name].append(_NO_CLAIMS)
    runs = [run_budget(run, study.figures[run.name], asked, limits) for run in study.runs]
    for whole in runs:
        for name, part in study.parts.get(whole.name, {}).items():
            of_part = run_budget(part, study.of_parts.figures[part.name], asked, limits)
            whole.benchmarks.append(replace(of_part, name=name, group=whole.group))
        if whole.recommended_cap and len({part.recommended_cap for part in whole.benchmarks}) > 1:
            whole.advice += " That is for this mix of benchmarks. Where one is run alone, use its own cap."
    used = {
        _REPLAY_NOTE: not all(run.is_agent for run in study.runs),
        _LIMIT_NOTE: any(run.limits for run in runs),
        _CALL_CAP_NOTE: any(run.call_caps for run in runs),
        _CLOSING_NOTE: any(run.repeats for run in runs),
    }
    methods = list(filter(used.get, used))
    return BudgetData(1, [*notes, *merged(run_notes), *methods], runs)


def run_budget(run: Run, figures: Figures, asked: Asked, limits: Thresholds) -> RunBudget:
    found, (caps, budgets, _) = bottlenecks(run, limits), asked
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
    effect = better.closed.effect if better else cap.effect
    counted = bool(figures.mean_tokens)
    shown = caps or sorted({*default_caps(run), *([recommended] if recommended else [])})
    result = RunBudget(
        name=run.name,
        group=run.group,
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
        saving=effect.saving,
        loss=effect.loss,
        recommended_limit=None,
        limits=[at_limit(run, None, limit) for limit in asked.limits],
        call_caps=[],
    )
    return _for_episodes(result, run, asked, limits.max_loss) if run.has_episodes and run.rows.height else result


def _for_episodes(result: RunBudget, run: Run, asked: Asked, max_loss: float) -> RunBudget:
    calls = call_list(run)
    best = best_limit(run, calls, max_loss) if run.is_agent else None
    cap = best_limit(run, calls, max_loss, ("cap",))

    def tried(given: Sequence[Limit], kinds: Sequence[Kind], chosen: AtLimit | None) -> list[AtLimit]:
        usual = {
            *(limit for kind in kinds for limit in default_limits(run, calls, kind)),
            *([chosen.limit] if chosen else []),
        }
        shown = given if any(asked) else sorted(usual, key=lambda limit: (limit.kind != "steps", limit.value))
        return [at_limit(run, calls, limit) for limit in shown]

    result.limits = tried(asked.limits, ("steps", "dollars") if run.is_agent else (), best)
    result.call_caps = tried([Limit("cap", each) for each in asked.caps], ("cap",), cap)
    if calls:
        result.caps = [cap_on_calls(calls, each.limit) for each in result.call_caps]
    about_cap = f"Set {limit_text(cap.limit)}: it {effect_of(cap, run)}." if cap else ""
    if run.is_agent:
        result.advice = f"{about_limit(run, calls, best, max_loss)} {about_cap}".strip()
        if (ended := ended_by_limits(run)) and not best:
            result.advice = f"{ended.evidence} {ended.remedy} {result.advice}"
    elif calls:
        result.advice = about_cap or "This log shows no cap on a call that is safe and saves tokens."
    result.recommended_limit, result.recommended_cap = best, cap.cap if cap else None
    if first := best or cap:
        result.saving, result.loss = first.effect
    return result
