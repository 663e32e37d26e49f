"""The result of `budget`: each run at other caps, and the cap to set."""

from collections.abc import Sequence

import msgspec

from thinkcost.analyse.cap_search import BandCaps, HigherCap, LowerCap, band_caps, default_caps
from thinkcost.analyse.forecast import AtCap, at_cap
from thinkcost.analyse.replay import GuardReplay, guard_replay
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import GIBBERISH, LOOPS, bottlenecks
from thinkcost.diagnose.cap_advice import search_caps
from thinkcost.diagnose.merged_notes import merged
from thinkcost.diagnose.run_notes import data_notes, why_no_tokens
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.waste_findings import guard_effect

_REPLAY_NOTE = "Replay is exact, unless the model is told its cap or a thinking budget forces it to answer."
_SEVERAL_CALLS = "A few responses have several calls. These caps apply to their total, not to each call."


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


class BudgetData(msgspec.Struct):
    schema: int
    notes: list[str]
    runs: list[RunBudget]


def make_budget(study: Study, caps: Sequence[int], limits: Thresholds, notes: list[str]) -> BudgetData:
    run_notes = data_notes(study)
    for run in study.runs:
        if run.rows["last_call_tokens"].count() and not run.no_replay:
            run_notes[run.name].append(_SEVERAL_CALLS)
    runs = [run_budget(run, study.figures[run.name], caps, limits) for run in study.runs]
    return BudgetData(1, [*notes, *merged(run_notes), _REPLAY_NOTE], runs)


def run_budget(run: Run, figures: Figures, caps: Sequence[int], limits: Thresholds) -> RunBudget:
    found = bottlenecks(run, limits)
    (advice, recommended, *_), lower, higher = search_caps(run, found, limits.max_loss)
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
    )
