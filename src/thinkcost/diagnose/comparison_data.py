"""The result of `compare`: each run against the baseline, with a verdict and a gate."""

from collections.abc import Iterator

import msgspec

from thinkcost.analyse.differences import Difference, difference
from thinkcost.analyse.run_figures import Study, check_run
from thinkcost.diagnose.gate import Gate, GateStatus, check_gate
from thinkcost.diagnose.profiles import diagnose
from thinkcost.diagnose.run_notes import data_notes, merged
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.verdict import verdict
from thinkcost.errors import InputError
from thinkcost.wording import count


class RunComparison(Difference):
    profiles: tuple[str | None, str | None]  # the baseline's, and the run's
    verdict: str
    gate: GateStatus
    gate_reason: str


class ComparisonData(msgspec.Struct):
    schema: int
    baseline: str
    notes: list[str]
    comparisons: list[RunComparison]


def make_comparison(study: Study, baseline: str, gate: Gate, limits: Thresholds, notes: list[str]) -> ComparisonData:
    check_run(baseline, (run.log_name for run in study.runs), "--baseline")
    bases = {run.group: run for run in study.runs if run.log_name == baseline}
    others = [run for run in study.runs if run.log_name != baseline and run.group in bases]
    if not others:
        raise InputError(
            f"there is no run to compare with {baseline!r}. Give another log, or name the column that tells the "
            "runs apart with --map run=COLUMN."
        )
    profiles = {run.name: diagnose(run, study, limits).profile for run in study.runs}
    run_notes = data_notes(study)
    comparisons = []
    for run in others:
        base = bases[run.group]
        change = difference(base, run, alpha=0.05 / len(others))
        status, reason = check_gate(change, gate)
        both_profiles = profiles[base.name], profiles[run.name]
        comparisons.append(
            RunComparison(
                **msgspec.structs.asdict(change),
                profiles=both_profiles,
                verdict=verdict(change, both_profiles),
                gate=status,
                gate_reason=reason,
            )
        )
        run_notes[run.name] += _about_pairing(change)
    for run in study.runs:
        if run.group not in bases:
            run_notes[run.name].append("Not compared: the baseline has no responses in this group.")
    notes = [*notes, *merged(run_notes)]
    if len(others) > 1:
        notes.append(
            f"With {len(others)} comparisons, each interval is widened to {1 - 0.05 / len(others):.1%} "
            "(Bonferroni), so that 95% of the time all of them are right."
        )
    return ComparisonData(1, baseline, notes, comparisons)


def _about_pairing(change: Difference) -> Iterator[str]:
    only_base, only_run = change.unpaired_items
    if change.paired_by is None:
        yield "No item or prompt is shared with the baseline, so the comparison is unpaired: the items may differ."
    elif only_base or only_run:
        unpaired = count(only_base + only_run, "item")
        yield f"Left out {unpaired} that did not pair: {only_base:,} only in the baseline, {only_run:,} only here."
    if change.at_lower_cap:
        before, after = (f"{side.cap:,}" if side.cap else "higher" for side in (change.before, change.after))
        yield (
            f"The caps differ: the baseline's is {before}, and this run's is {after}. "
            "Both runs are also shown at the lower cap."
        )
