"""The result of `report`: each run's figures, profile and findings."""

from typing import Any

import msgspec

from thinkcost.analyse.ranking import Ranking
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.detail_notes import about_missing_figures
from thinkcost.diagnose.finding import Finding
from thinkcost.diagnose.fixed_rules import diagnose_by_fixed_rules
from thinkcost.diagnose.headlines import headlines
from thinkcost.diagnose.merged_notes import condensed, merged
from thinkcost.diagnose.profiles import diagnose
from thinkcost.diagnose.run_notes import data_notes
from thinkcost.diagnose.thresholds import Thresholds


class Diagnosed(Figures):
    profile: str | None
    findings: list[Finding]


class RunReport(Diagnosed):
    benchmarks: list[Diagnosed]  # each has the benchmark's name


class ReportData(msgspec.Struct):
    schema: int
    headlines: list[str]
    notes: list[str]
    short_notes: list[str]  # for the output without --details
    rank_correlation: float | None
    rankings: list[Ranking]
    runs: list[RunReport]
    is_series: bool  # the runs are the steps of one


def make_report(study: Study, limits: Thresholds, fixed_rules: bool, notes: list[str]) -> ReportData:
    runs, main_notes, all_notes = [], data_notes(study), {}

    def diagnosed(run: Run, study: Study, name: str) -> tuple[dict[str, Any], list[str]]:
        figures = study.figures[run.name]
        diagnosis = diagnose_by_fixed_rules(run, figures, limits) if fixed_rules else diagnose(run, study, limits)
        own = {"name": name, "profile": diagnosis.profile, "findings": diagnosis.findings}
        return msgspec.structs.asdict(figures) | own, diagnosis.notes

    for run in study.runs:
        figures, parts = study.figures[run.name], study.parts.get(run.name, {})
        fields, own_notes = diagnosed(run, study, run.name)
        benchmarks = [Diagnosed(**diagnosed(part, study.of_parts, name)[0]) for name, part in parts.items()]
        runs.append(RunReport(**fields, benchmarks=benchmarks))
        main_notes[run.name] += own_notes
        all_notes[run.name] = [*main_notes[run.name], *about_missing_figures(run, figures, study.peer_workload)]
    last_notes, rankings = [], study.rankings
    if study.items_differ and rankings:
        last_notes.append("These runs do not all answer the same items. Only those that do are ranked together.")
    if any(run.responses >= 2 * run.items > 0 and run.accuracy for run in runs):
        last_notes.append("Items have several samples. `thinkcost samples` shows pass@k, and what a vote would give.")
    if len(runs) == 1 and runs[0].responses >= 2 * runs[0].items > 0:
        last_notes.append("If an item's responses come from different runs, give --map run=COLUMN.")
    return ReportData(
        schema=1,
        headlines=headlines(study, limits.peer_accuracy),
        notes=[*notes, *merged(all_notes), *last_notes],
        short_notes=[*notes, *condensed(main_notes), *last_notes],
        rank_correlation=rankings[0].rank_correlation if len(rankings) == 1 else None,
        rankings=rankings,
        runs=runs,
        is_series=len(runs) > 1 and all(run.rows["step"].count() for run in study.runs),
    )
