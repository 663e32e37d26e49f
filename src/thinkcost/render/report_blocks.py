"""A report as blocks: the answer first, then what to change, then the figures."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from thinkcost.analyse.benchmarks import FEW_BENCHMARKS
from thinkcost.diagnose.bottlenecks import BALANCED, CORRECTNESS
from thinkcost.diagnose.finding import Finding
from thinkcost.diagnose.profiles import NOTHING_TO_CHANGE
from thinkcost.diagnose.report_data import Diagnosed, ReportData, RunReport
from thinkcost.numerals import money
from thinkcost.render.benchmark_tables import benchmark_tables
from thinkcost.render.bill_tables import bill_tables
from thinkcost.render.blocks import MOST_SHOWN, Block, Heading, Notes, Paragraph, tilde
from thinkcost.render.overview import overview
from thinkcost.render.report_tables import all_tables, short_table
from thinkcost.render.short_names import with_short_names
from thinkcost.wording import count, listing


def report_blocks(report: ReportData, details: bool) -> list[Block]:
    runs = ordered(report)
    shown = runs if details else _that_matter_most(runs, report)
    blocks: list[Block] = [Heading(title(report), 1), *benchmark_tables(shown, None if details else FEW_BENCHMARKS)]
    blocks += [Paragraph(text, style="strong") for text in report.headlines]
    blocks += [*bill_tables(shown, details), *overview(shown, runs)]
    if details:
        return [
            *blocks,
            *_each_runs_findings(diagnosed(runs)),
            *all_tables(runs, report.rank_correlation),
            Notes(report.notes),
        ]
    if len(shown) < len(runs):
        blocks.append(_about_hidden(runs, shown))
    blocks += _shared_findings(told := _with_most_to_save(shown))
    if untold := sum(each.profile not in (None, BALANCED) for each in diagnosed(shown) if each not in told):
        blocks.append(
            Paragraph(f"For the findings on {count(untold, 'other benchmark')}, add --details.", style="faint")
        )
    blocks += [*short_table(shown), Notes(report.short_notes)]
    return with_short_names(blocks, [run.name for run in runs])


def title(report: ReportData) -> str:
    tokens = [run.total_tokens for run in report.runs if run.total_tokens is not None]
    are_agents = all(run.is_agent for run in report.runs)
    noun = "estimated token" if any(run.tokens_estimated for run in report.runs) else "token"
    sizes = [
        count(len(report.runs), "run"),
        count(sum(run.responses for run in report.runs), "episode" if are_agents else "response"),
    ]
    if are_agents and all(run.calls for run in report.runs):
        sizes.append(count(sum(run.calls or 0 for run in report.runs), "call"))
    if tokens and not are_agents:
        sizes.append(count(sum(tokens), noun))
    if cost := sum(run.total_cost or 0 for run in report.runs):
        lacking = "" if all(run.total_cost for run in report.runs) else " for those with costs"
        sizes.append(
            ("at most " if any(run.cost_is_upper_bound for run in report.runs) else "")
            + tilde(any(run.cost_estimated for run in report.runs))
            + money(cost)
            + lacking
        )
    return ", ".join(sizes)


def ordered(report: ReportData) -> list[RunReport]:
    """If there is one ranking: the best run first, then the others by accuracy. Else, or for steps, the log's order."""
    if len(report.rankings) != 1 or report.is_series:
        return report.runs
    best = report.rankings[0].best
    return sorted(report.runs, key=lambda run: (run.name != best, run.rank.accuracy if run.rank else len(report.runs)))


def _that_matter_most(runs: list[RunReport], report: ReportData) -> list[RunReport]:
    """The runs that the headline names, the three most accurate, and those with most tokens to save."""
    first = {run.name for run in runs[:3]} if len(report.rankings) == 1 else set()
    if first and (doubt := report.rankings[0].doubt):
        first.add(doubt.rival)

    ranked = sorted(runs, key=lambda run: (run.name in first, _at_stake(run)), reverse=True)
    chosen = {run.name for run in ranked[:MOST_SHOWN]}
    return [run for run in runs if run.name in chosen]


def _at_stake(run: Diagnosed) -> tuple[float, int]:
    split, total = run.token_split, run.total_tokens or 0
    failures = total - split.correct - split.ungraded if split else 0
    return max([failures, *(finding.saving.value * total for finding in run.findings if finding.saving)]), total


def diagnosed(runs: list[RunReport]) -> list[Diagnosed]:
    """Each benchmark, and the run for what only all its items show. With many: the run, and those that differ."""
    subjects: list[Diagnosed] = []
    for run in runs:
        parts = [replace(part, name=f"{run.name} on {part.name}") for part in run.benchmarks]
        if 0 < len(parts) <= FEW_BENCHMARKS:
            subjects += [*parts, *_with_other_findings([run], parts)]
        else:
            subjects += [run, *_with_other_findings(parts, [run], CORRECTNESS)]
    return subjects


def _with_other_findings(subjects: Sequence[Diagnosed], told: Sequence[Diagnosed], *kinds: str) -> list[Diagnosed]:
    known = {BALANCED, *kinds, *(finding.kind for each in told for finding in each.findings)}
    rest = [(each, [finding for finding in each.findings if finding.kind not in known]) for each in subjects]
    return [replace(each, findings=findings) for each, findings in rest if findings]


def _with_most_to_save(runs: list[RunReport]) -> list[Diagnosed]:
    subjects = diagnosed(runs)
    chosen = {each.name for each in sorted(subjects, key=_at_stake, reverse=True)[: MOST_SHOWN + len(runs)]}
    return [each for each in subjects if each.name in chosen]


def _about_hidden(runs: list[RunReport], shown: list[RunReport]) -> Paragraph:
    names = {run.name for run in shown}
    profiles = Counter(run.profile or "with no profile" for run in runs if run.name not in names)
    counts = listing(f"{times:,} {profile}" for profile, times in profiles.most_common())
    return Paragraph(f"Not shown: {counts}. Add --details for every run.", style="faint")


def _finding(finding: Finding, label: str) -> list[Block]:
    blocks: list[Block] = [Paragraph(finding.evidence, label, finding.kind), Paragraph(finding.remedy, "→")]
    if finding.examples:
        blocks.append(Paragraph(", ".join(example.item for example in finding.examples), "look at", "faint"))
    if finding.run_options:
        blocks.append(Paragraph(f"thinkcost run … {finding.run_options}", "test it", "faint"))
    return blocks


def _each_runs_findings(runs: list[Diagnosed]) -> list[Block]:
    blocks: list[Block] = [Heading("What to change")] if any(run.findings for run in runs) else []
    for run in runs:
        blocks += [Heading(run.name, 3)] if run.findings else []
        blocks += [block for finding in run.findings for block in _finding(finding, finding.kind)]
    return blocks


def _shared_findings(runs: list[Diagnosed]) -> list[Block]:
    """Runs with the same finding and the same action share a paragraph. The most valuable paragraph comes first."""
    groups: dict[tuple[str, str], list[tuple[Diagnosed, Finding]]] = defaultdict(list)
    for run in runs:
        for finding in run.findings:
            if finding.remedy != NOTHING_TO_CHANGE:
                groups[finding.kind, finding.action].append((run, finding))
    if not groups:
        return (
            [Paragraph("The log shows no change that is sure to pay.")] if len(runs) == 1 and runs[0].findings else []
        )

    def worth(group: list[tuple[Diagnosed, Finding]]) -> tuple[float, bool, float, int]:
        at_stake = sum(finding.cost or finding.cost_share or 0 for _, finding in group)
        is_a_profile = any(finding is run.findings[0] for run, finding in group)
        saved = sum((finding.worth or 0) * (run.total_tokens or 0) for run, finding in group)
        return at_stake, is_a_profile, saved, sum(run.total_tokens or 0 for run, _ in group)

    by_kind: dict[str, list[Block]] = defaultdict(list)
    for group in sorted(groups.values(), key=worth, reverse=True):
        by_kind[group[0][1].kind] += _paragraph(group)
    return [Heading("What to change"), *(block for kind in by_kind for block in [Heading(kind, 3), *by_kind[kind]])]


def _paragraph(group: list[tuple[Diagnosed, Finding]]) -> list[Block]:
    run, first = group[0]
    if len(group) == 1:
        return _finding(first, run.name)
    lines = [Paragraph(finding.summary, run.name, finding.kind) for run, finding in group]
    return [*lines, Paragraph(first.action, "→")]
