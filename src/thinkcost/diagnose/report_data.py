"""The result of `report`: each run's figures, profile and findings."""

import msgspec

from thinkcost.analyse.ranking import Ranking
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.diagnose.finding import Finding
from thinkcost.diagnose.profiles import diagnose, diagnose_by_fixed_rules
from thinkcost.diagnose.run_notes import about_missing_figures, data_notes, merged, unread_answers
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.numerals import value_text
from thinkcost.wording import listing


class RunReport(Figures):
    profile: str | None
    findings: list[Finding]


class ReportData(msgspec.Struct):
    schema: int
    headlines: list[str]
    notes: list[str]
    rank_correlation: float | None
    rankings: list[Ranking]
    runs: list[RunReport]


def make_report(study: Study, limits: Thresholds, fixed_rules: bool, notes: list[str]) -> ReportData:
    runs, run_notes = [], data_notes(study)
    for run in study.runs:
        figures = study.figures[run.name]
        diagnosis = diagnose_by_fixed_rules(run, figures, limits) if fixed_rules else diagnose(run, study, limits)
        runs.append(
            RunReport(**msgspec.structs.asdict(figures), profile=diagnosis.profile, findings=diagnosis.findings)
        )
        run_notes[run.name] += [*about_missing_figures(run, figures, study.peer_workload), *diagnosis.notes]
    notes = [*notes, *merged(run_notes)]
    if study.items_differ and any(run.accuracy for run in runs):
        notes.append("These runs do not all answer the same items. Only runs that do are ranked against each other.")
    if len(runs) == 1 and runs[0].responses >= 2 * runs[0].items > 0:
        notes.append(
            "Items have several responses, which are treated as samples of one run. "
            "If they come from different runs, give --map run=COLUMN."
        )
    rankings = study.rankings
    headlines = [_headline(ranking, study, len(ranking.runs) < len(runs)) for ranking in rankings]
    if rankings and (unranked := _about_unranked(runs)):
        headlines.append(unranked)
    if warning := unread_answers(study):
        headlines.insert(0, warning)
    return ReportData(1, headlines, notes, rankings[0].rank_correlation if len(rankings) == 1 else None, rankings, runs)


def _about_unranked(runs: list[RunReport]) -> str | None:
    """One of these may be more accurate than the best of the ranked runs, so they are named beside it."""
    accuracies = [(run.name, run.accuracy) for run in runs if run.accuracy and not run.mean_tokens]
    accuracies.sort(key=lambda each: -each[1].value)
    names = listing((f"{name} ({value_text(accuracy, '%')} accurate)" for name, accuracy in accuracies), 3)
    return f"Not ranked, as there are no token figures: {names}." if names else None


def _headline(ranking: Ranking, study: Study, one_of_several: bool) -> str:
    best = study.figures[ranking.best]
    among = f" of {listing(ranking.runs, 3)}" if one_of_several else ""
    if not best.tokens_per_correct:
        return f"No best run{among}: none has a correct response."
    estimated = "an estimated " if best.tokens_estimated else ""
    price = f"{estimated}{value_text(best.tokens_per_correct, 'tokens')} tokens"
    price += f" ({value_text(best.cost_per_correct, '$')})" if best.cost_per_correct else ""
    highest = value_text(study.figures[ranking.most_accurate].accuracy, "%")
    if len(ranking.within_noise) == 1:
        reason = "No other run is within noise of its accuracy."
    else:
        reason = (
            f"It is the cheapest, in {ranking.cheapest_by}, of the {len(ranking.within_noise)} "
            f"within noise of the highest accuracy ({highest})."
        )
    return (
        f"Best{among}: {best.name}, {value_text(best.accuracy, '%')} accurate at {price} per correct answer. {reason}"
    )
