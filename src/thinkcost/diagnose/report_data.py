"""The result of `report`: each run's figures, profile and findings."""

import msgspec

from thinkcost.analyse.ranking import Ranking
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.diagnose.detail_notes import about_missing_figures
from thinkcost.diagnose.finding import Finding
from thinkcost.diagnose.fixed_rules import diagnose_by_fixed_rules
from thinkcost.diagnose.headlines import headlines
from thinkcost.diagnose.merged_notes import condensed, merged
from thinkcost.diagnose.profiles import diagnose
from thinkcost.diagnose.run_notes import data_notes
from thinkcost.diagnose.thresholds import Thresholds


class RunReport(Figures):
    profile: str | None
    findings: list[Finding]


class ReportData(msgspec.Struct):
    schema: int
    headlines: list[str]
    notes: list[str]
    short_notes: list[str]  # for the output without --details
    rank_correlation: float | None
    rankings: list[Ranking]
    runs: list[RunReport]


def make_report(study: Study, limits: Thresholds, fixed_rules: bool, notes: list[str]) -> ReportData:
    runs, main_notes, all_notes = [], data_notes(study), {}
    for run in study.runs:
        figures = study.figures[run.name]
        diagnosis = diagnose_by_fixed_rules(run, figures, limits) if fixed_rules else diagnose(run, study, limits)
        runs.append(
            RunReport(**msgspec.structs.asdict(figures), profile=diagnosis.profile, findings=diagnosis.findings)
        )
        main_notes[run.name] += diagnosis.notes
        all_notes[run.name] = [*main_notes[run.name], *about_missing_figures(run, figures, study.peer_workload)]
    last_notes, rankings = [], study.rankings
    if study.items_differ and rankings:
        last_notes.append("These runs do not all answer the same items. Only those that do are ranked together.")
    if len(runs) == 1 and runs[0].responses >= 2 * runs[0].items > 0:
        last_notes.append(
            "Items have several responses, which are treated as samples of one run. "
            "If they come from different runs, give --map run=COLUMN."
        )
    return ReportData(
        schema=1,
        headlines=headlines(study, limits.peer_accuracy),
        notes=[*notes, *merged(all_notes), *last_notes],
        short_notes=[*notes, *condensed(main_notes), *last_notes],
        rank_correlation=rankings[0].rank_correlation if len(rankings) == 1 else None,
        rankings=rankings,
        runs=runs,
    )
