"""A report as blocks: the answer first, then what to change, then the detail."""

from typing import Any

import msgspec

from thinkcost.analyse.runs import KINDS
from thinkcost.diagnose.report_data import ReportData, RunReport
from thinkcost.numerals import rounded
from thinkcost.render.blocks import (
    BLANK,
    RUN,
    Bar,
    Block,
    Cell,
    Column,
    Heading,
    Notes,
    Paragraph,
    Table,
    estimate,
    number,
    table,
    tilde,
)
from thinkcost.schema import OUTCOMES
from thinkcost.wording import count

# A figure with one of these words in its key depends on token counts.
_IN_TOKENS = ("tokens", "overhead", "coupling", "verbosity", "efficiency", "loop_share")


def report_blocks(report: ReportData) -> list[Block]:
    blocks: list[Block] = [Heading(title(report), 1), *(Paragraph(text, style="strong") for text in report.headlines)]
    runs = ordered(report)
    blocks += overview(runs)
    if any(run.findings for run in runs):
        blocks.append(Heading("What to change"))
    for run in runs:
        if run.findings:
            blocks.append(Heading(run.name, 3))
        for finding in run.findings:
            blocks += [Paragraph(finding.evidence, finding.kind, finding.kind), Paragraph(finding.remedy, "→")]
            if finding.examples:
                blocks.append(Paragraph(", ".join(example.item for example in finding.examples), "look at", "faint"))
            if finding.run_options:
                blocks.append(Paragraph(f"thinkcost run … {finding.run_options}", "test it", "faint"))
    return [*blocks, *details(report), Notes(report.notes)]


def title(report: ReportData) -> str:
    tokens = [run.total_tokens for run in report.runs if run.total_tokens is not None]
    noun = "estimated token" if any(run.tokens_estimated for run in report.runs) else "token"
    sizes = [count(len(report.runs), "run"), count(sum(run.responses for run in report.runs), "response")]
    if tokens:
        sizes.append(count(sum(tokens), noun))
    return ", ".join(sizes)


def ordered(report: ReportData) -> list[RunReport]:
    """If there is one ranking: the best run first, then the others by accuracy. Otherwise, the log's order."""
    if len(report.rankings) != 1:
        return report.runs
    best = report.rankings[0].best
    return sorted(report.runs, key=lambda run: (run.name != best, run.rank.accuracy if run.rank else len(report.runs)))


def token_bar(run: RunReport) -> Bar | Cell:
    if not run.token_split or not run.total_tokens:
        return BLANK
    return Bar({kind: getattr(run.token_split, kind) / run.total_tokens for kind in KINDS})


def overview(runs: list[RunReport]) -> list[Table]:
    if any(run.accuracy for run in runs):
        first = _figure("accuracy", "accuracy", "%")
        second = _figure("tokens/\ncorrect", "tokens_per_correct", "tokens")
    else:
        first = _figure("completed", "completion", "%")
        second = _figure("mean\ntokens", "mean_tokens", "tokens")
    columns = [
        RUN,
        first.without_intervals(),
        second.without_intervals(),
        Column("where the tokens went", token_bar, is_text=True),
        Column("profile", lambda run: Cell(run.profile) if run.profile else BLANK, is_text=True),
    ]
    legend = [kind for kind in KINDS if any(run.token_split and getattr(run.token_split, kind) for run in runs)]
    return table("", columns, runs, legend=legend, may_transpose=False)


def _lookup(run: RunReport, path: str) -> Any:
    value: Any = run
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else getattr(value, step, None)
    return value


def _figure(title: str, path: str, unit: str = "", meaning: str = "") -> Column:
    counted = any(word in path for word in _IN_TOKENS)
    return Column(
        title, lambda run: estimate(_lookup(run, path), unit, estimated=counted and run.tokens_estimated), meaning
    )


def _number(title: str, path: str, form: str = ",.0f", meaning: str = "") -> Column:
    return Column(title, lambda run: number(_lookup(run, path), form), meaning)


def _quantile(name: str) -> Column:
    def cell(run: RunReport) -> Cell:
        if run.lengths and run.lengths[name] is None:
            return Cell("> cap", "", 1e18)
        return number(_lookup(run, f"lengths.{name}"), estimated=run.tokens_estimated)

    return Column(name, cell)


def _knee(run: RunReport) -> Cell:
    knee = _lookup(run, "workload.knee")
    if not knee:
        return BLANK
    return Cell(f"at {knee.workload:,g}", f"{rounded(knee.slope_before)} → {rounded(knee.slope_after)}", knee.workload)


def _r2(run: RunReport) -> Cell:
    fit = run.workload
    if not fit or fit.r2 is None:
        return BLANK
    return Cell(f"{fit.r2:.2f}", "" if fit.reliable else "unreliable", fit.r2)


def _money(title: str, kind: str | None) -> Column:
    def cell(run: RunReport) -> Cell:
        if not run.cost_split or kind == "looping" and not run.traces:
            return BLANK
        spent = getattr(run.cost_split, kind) if kind else sum(msgspec.structs.astuple(run.cost_split))
        return Cell(tilde(run.tokens_estimated) + "$" + rounded(spent, 3), "", spent)

    return Column(title, cell)


_TABLES = {
    "Decomposition": [
        _figure("completion", "completion", "%", "Share of responses that were not cut."),
        _figure(
            "correct when\ncompleted", "conditional_correctness", "%", "Share of completed responses that are correct."
        ),
        _figure("accuracy", "accuracy", "%", "Completion times correctness."),
        _figure("mean tokens", "mean_tokens", "tokens", "Over all responses, failures included."),
        _figure("correct per\n1k tokens", "correct_per_1k_tokens", "", "A run that gives up early also scores high."),
        _figure("mean tokens\nwhen correct", "mean_tokens_correct", "tokens", "Over correct responses only."),
        _figure(
            "verbosity\nscore",
            "verbosity_score",
            "",
            "Reference length divided by mean tokens when correct. Higher means shorter.",
        ),
        _figure("efficiency", "efficiency", "", "Accuracy times verbosity score."),
    ],
    "Outcomes": [_number(name.replace("_", " "), f"outcomes.{name}") for name in OUTCOMES],
    "Lengths": [
        *map(_quantile, ("p10", "median", "p90", "p99", "max")),
        _number("cap", "cap", meaning="Where responses were cut, or else the cap asked for."),
    ],
    "Ranks": [
        _number("by accuracy", "rank.accuracy", "g"),
        _number("by correct per\n1k tokens", "rank.correct_per_1k_tokens", "g"),
        Column(
            "on the frontier",
            lambda run: Cell("yes") if _lookup(run, "rank.frontier") else BLANK,
            "No other run is as accurate for fewer tokens.",
        ),
    ],
    "Money": [
        _figure("per correct answer", "cost_per_correct", "$"),
        _money("total", None),
        _money("on loops", "looping"),
        _money("on other cuts", "cut"),
    ],
    "Workload": [
        _figure("overhead", "workload.overhead", "tokens", "Tokens spent on every item, even the smallest."),
        _figure("coupling", "workload.coupling", "", "Tokens for each further unit of workload."),
        Column("R²", _r2, "How much of the variation the line explains."),
        _figure("tokens per unit", "workload.tokens_per_unit", "", "Mean of tokens divided by workload."),
        _figure("kappa", "workload.kappa", "", "Below 1, tokens per unit fall as items get harder."),
        _figure("elasticity", "workload.elasticity", "", "Percent more tokens for 1% more workload."),
        Column("knee", _knee, "Where the slope changes, and from what to what."),
    ],
    "Traces": [
        _figure(
            "grounding",
            "traces.grounding",
            "%",
            "Share of the prompt's numbers, names and terms that the trace mentions.",
        ),
        _figure("repetition", "traces.repetition", "%", "Share of the trace's word 4-grams that occur more than once."),
        _figure(
            "prompt\ncopying", "traces.prompt_copying", "%", "Share of the trace's word 4-grams that are in the prompt."
        ),
        _figure("tokens\nin loops", "traces.loop_share", "%", "Share of all tokens."),
        _number("looping", "traces.looping", meaning="Responses with a loop."),
    ],
}


def details(report: ReportData) -> list[Table]:
    tables = [each for name, columns in _TABLES.items() for each in table(name, [RUN, *columns], ordered(report))]
    for each in tables:
        if each.title == "Ranks" and report.rank_correlation is not None:
            each.title = f"Ranks (their correlation is {report.rank_correlation:.2f})"
    return tables
