"""The comparison: each run against the baseline, with a verdict and a gate."""

from collections.abc import Iterator

import msgspec

from thinkcost.analyse.differences import Difference, difference
from thinkcost.analyse.run_figures import Study, check_run
from thinkcost.diagnose.gate import Gate, Result, judge
from thinkcost.diagnose.profiles import diagnose
from thinkcost.diagnose.run_notes import about_data, gathered
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.verdict import verdict
from thinkcost.errors import InputError
from thinkcost.wording import count


class RunComparison(Difference):
    profiles: tuple[str | None, str | None]  # the baseline's, and the run's
    verdict: str
    gate: Result
    gate_reason: str


class ComparisonData(msgspec.Struct):
    schema: int
    baseline: str
    notes: list[str]
    comparisons: list[RunComparison]


def make_comparison(study: Study, baseline: str, gate: Gate, limits: Thresholds, notes: list[str]) -> ComparisonData:
    check_run(baseline, (run.base for run in study.runs), "--baseline")
    bases = {run.group: run for run in study.runs if run.base == baseline}
    others = [run for run in study.runs if run.base != baseline and run.group in bases]
    if not others:
        raise InputError(
            f"there is no run to compare with {baseline!r}. Give another log, or name the column that tells the "
            "runs apart with --map run=COLUMN."
        )
    profiles = {run.name: diagnose(run, peers, study.figures, limits).profile for peers in study.sets for run in peers}
    run_notes = {run.name: list(about_data(run, study.figures[run.name])) for run in study.runs}
    comparisons = []
    for run in others:
        base = bases[run.group]
        change = difference(base, run, alpha=0.05 / len(others))
        result, reason = judge(change, gate)
        moved = profiles[base.name], profiles[run.name]
        comparisons.append(
            RunComparison(
                **msgspec.structs.asdict(change),
                profiles=moved,
                verdict=verdict(change, moved),
                gate=result,
                gate_reason=reason,
            )
        )
        run_notes[run.name] += _about_pairing(change)
    for run in study.runs:
        if run.group not in bases:
            run_notes[run.name].append("Not compared: the baseline has no responses in this group.")
    notes = [*notes, *gathered(run_notes)]
    if len(others) > 1:
        notes.append(
            f"With {len(others)} comparisons, each interval is widened to {1 - 0.05 / len(others):.1%} "
            "(Bonferroni), so that all hold together 95% of the time."
        )
    return ComparisonData(1, baseline, notes, comparisons)


def _about_pairing(change: Difference) -> Iterator[str]:
    only_base, only_run = change.unpaired_items
    if change.paired_by is None:
        yield "No item or prompt is shared with the baseline, so the comparison is unpaired: the problems may differ."
    elif only_base or only_run:
        unpaired = count(only_base + only_run, "item")
        yield f"Left out {unpaired} that did not pair: {only_base:,} only in the baseline, {only_run:,} only here."
    if change.at_lower_cap:
        before, after = (f"{side.cap:,}" if side.cap else "higher" for side in (change.before, change.after))
        yield f"The caps differ: the baseline's is {before}, and this run's {after}. Both are also shown at the lower."
