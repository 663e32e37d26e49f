"""The result of `compare`: each run against the baseline, with a verdict and a gate."""

from collections.abc import Iterator
from typing import Any

import msgspec

from thinkcost.analyse.benchmarks import MOST_BENCHMARKS, macro_average
from thinkcost.analyse.contest import Contest
from thinkcost.analyse.decomposition import accuracy
from thinkcost.analyse.differences import Difference, difference
from thinkcost.analyse.intervals import Estimate, gap_interval
from thinkcost.analyse.run_figures import Study, check_run, make_study
from thinkcost.diagnose.gate import Gate, GateStatus, check_gate, is_surely_past, worst_of
from thinkcost.diagnose.merged_notes import condensed, merged
from thinkcost.diagnose.profiles import diagnose
from thinkcost.diagnose.run_notes import data_notes
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.verdict import verdict
from thinkcost.errors import InputError
from thinkcost.numerals import with_interval
from thinkcost.wording import count, listing


class RunComparison(Difference):
    profiles: tuple[str | None, str | None]  # the baseline's and the run's, on the items compared
    verdict: str
    gate: GateStatus
    gate_reason: str
    macro_difference: Estimate | None = None  # in accuracy, with the same weight for each benchmark that both have
    benchmarks: list[RunComparison] = []  # each has the benchmark's name


class ComparisonData(msgspec.Struct):
    schema: int
    baseline: str
    gate: GateStatus  # the worst of `overall`, or with no groups of `comparisons`; it sets the exit code
    notes: list[str]
    short_notes: list[str]  # for the output without --details
    comparisons: list[RunComparison]
    overall: list[RunComparison]  # with --by: each whole run, as without it


def make_comparison(
    study: Study, whole: Study | None, baseline: str, gate: Gate, limits: Thresholds, notes: list[str]
) -> ComparisonData:
    """If the study's runs are split into groups, `whole` has them unsplit."""
    check_run(baseline, (run.log_name for run in study.runs), "--baseline")
    comparisons = _compared(study, baseline, gate, limits)
    _add_benchmarks(comparisons, study, baseline, gate, limits)
    overall = _compared(whole, baseline, gate, limits) if whole else []
    if whole:
        _add_benchmarks(overall, whole, baseline, gate, limits)
    if not comparisons and not overall:
        raise InputError(
            f"there is no run to compare with {baseline!r}. Give another log, or name the column that tells the "
            "runs apart with --map run=COLUMN."
        )
    log_names = {run.name: run.log_name for run in study.runs}
    for whole_run in overall:
        failing = [each.name for each in comparisons if each.gate == "fail" and log_names[each.name] == whole_run.name]
        if failing and whole_run.gate != "fail":
            whole_run.verdict += f" But the gate fails for {listing(failing, 3)}."
    run_notes, changes = data_notes(study), {change.name: change for change in comparisons}
    for run in study.runs:
        if run.name in changes:
            run_notes[run.name] += _about_pairing(changes[run.name])
        elif run.log_name != baseline:
            run_notes[run.name].append("Not compared: the baseline has no responses in this group.")
    last_notes = []
    if len(comparisons) > 1:
        last_notes.append(
            f"With {len(comparisons)} comparisons, each interval is widened to {comparisons[0].confidence:.1%} "
            "(Bonferroni), so that 95% of the time all of them are right."
        )
    return ComparisonData(
        schema=1,
        baseline=baseline,
        gate=worst_of(change.gate for change in overall or comparisons),
        notes=[*notes, *merged(run_notes), *last_notes],
        short_notes=[*notes, *condensed(run_notes), *last_notes],
        comparisons=comparisons,
        overall=overall,
    )


def _compared(study: Study, baseline: str, gate: Gate, limits: Thresholds) -> list[RunComparison]:
    bases = {run.group: run for run in study.runs if run.log_name == baseline}
    contests = [Contest(bases[run.group], run) for run in study.runs if run.log_name != baseline and run.group in bases]
    profiles = {run.name: diagnose(run, study, limits).profile for run in study.runs}
    comparisons = []
    for contest in contests:
        change = difference(contest, alpha=0.05 / len(contests))
        both = profiles[contest.base.name], profiles[contest.other.name]
        if change.paired_items and any(change.unpaired_items):
            both = _profiles_on_shared_items(contest, limits)
        status, reason = check_gate(change, gate)
        text = verdict(change, both, limits.peer_accuracy)
        own: dict[str, Any] = {"profiles": both, "verdict": text, "gate": status, "gate_reason": reason}
        comparisons.append(RunComparison(**msgspec.structs.asdict(change) | own))
        if contest.answered.key and 1 < len(contest.answered.base.benchmarks) <= MOST_BENCHMARKS:
            before, after = (macro_average(run, accuracy) for run in contest.answered.runs)
            comparisons[-1].macro_difference = gap_interval(after - before, alpha=0.05 / len(contests))
    return comparisons


def _add_benchmarks(changes: list[RunComparison], study: Study, baseline: str, gate: Gate, limits: Thresholds) -> None:
    if not study.parts:
        return
    of_parts = {each.name: each for each in _compared(study.of_parts, baseline, gate, limits)}
    for change in changes:
        change.benchmarks = [
            msgspec.structs.replace(of_parts[part.name], name=name, baseline=change.baseline)
            for name, part in study.parts[change.name].items()
            if part.name in of_parts
        ]
        # A large benchmark must not hide the collapse of a small one.
        if fallen := [each for each in change.benchmarks if each.gate == "fail" and is_surely_past(each, gate)]:
            falls = (f"{each.name} by {with_interval(each.accuracy_difference, 'points', '+')}" for each in fallen)
            change.gate = "fail"
            change.gate_reason = (
                f"Accuracy changed on {listing(falls, 3)}, which is past the limit. Over all items: "
                + (change.gate_reason)
            )
        elif change.gate != "fail" and (failing := [each.name for each in change.benchmarks if each.gate == "fail"]):
            change.verdict += f" Taken alone, {listing(failing, 3)} would fail the gate."


def _profiles_on_shared_items(contest: Contest, limits: Thresholds) -> tuple[str | None, str | None]:
    shared = make_study(list(contest.answered.runs))
    before, after = (diagnose(run, shared, limits).profile for run in shared.runs)
    return before, after


def _about_pairing(change: Difference) -> Iterator[str]:
    only_base, only_run = change.unpaired_items
    if change.prompts_differ:
        yield (
            f"Did not pair {count(change.prompts_differ, 'id')} that the baseline has too, as the prompts differ. "
            "If they are the same items in other words, add --map prompt=none."
        )
    if change.paired_by is None:
        hint = "" if change.names_items else " Name the column of item ids with --map item=COLUMN."
        yield f"No item or prompt is shared with the baseline, so the comparison is unpaired.{hint}"
    elif only_base or only_run:
        unpaired = count(only_base + only_run, "item")
        yield f"Left out {unpaired} that did not pair: {only_base:,} only in the baseline, {only_run:,} only here."
    if change.at_lower_cap:
        before, after = (f"{side.cap:,}" if side.cap else "higher" for side in (change.before, change.after))
        yield (
            f"The caps differ: the baseline's is {before}, and this run's is {after}. "
            "Both runs are also shown at the lower cap."
        )
