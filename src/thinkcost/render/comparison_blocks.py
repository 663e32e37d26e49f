"""A comparison as blocks. The verdict comes last in a terminal, where the eye is, and first in a document."""

from operator import itemgetter
from typing import NamedTuple

from thinkcost import numerals as n
from thinkcost.analyse.intervals import Estimate
from thinkcost.diagnose.comparison_data import ComparisonData, RunComparison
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
    share,
    table,
)
from thinkcost.wording import count

_TERMS = {
    "completion": "completion",
    "conditional_correctness": "correct when completed",
    "length": "length",
    "total": "total",
}


class Step(NamedTuple):
    name: str
    term: Estimate
    start: float
    end: float


def comparison_blocks(comparison: ComparisonData, verdicts_first: bool) -> list[Block]:
    verdicts: list[Block] = [*summary(comparison)]
    detail: list[Block] = []
    for change in comparison.comparisons:
        paired = (
            f"{count(change.paired_items, 'item')} paired by {change.paired_by}" if change.paired_by else "unpaired"
        )
        detail += [
            Heading(f"{change.name} against {change.baseline} ({paired})"),
            *sides(change),
            *waterfall(change),
            *remarks(change),
        ]
        verdicts += [
            Paragraph(change.verdict, style="strong"),
            Paragraph(change.gate_reason, f"gate: {change.gate}", change.gate),
        ]
    detail.append(Notes(comparison.notes))
    verdicts.insert(0, Heading("Verdict"))
    return verdicts + detail if verdicts_first else detail + verdicts


def summary(comparison: ComparisonData) -> list[Table]:
    columns = [
        RUN,
        Column("accuracy, points", lambda change: estimate(change.accuracy_difference, "points", "+")),
        Column("tokens", lambda change: estimate(change.token_ratio, "×", guessed=change.tokens_estimated)),
        Column("gate", lambda change: Cell(change.gate), is_text=True),
    ]
    return table("", columns, comparison.comparisons) if len(comparison.comparisons) > 1 else []


def sides(change: RunComparison) -> list[Table]:
    both, guessed = (change.before, change.after), change.tokens_estimated
    rows = [
        ("accuracy", *(share(side.accuracy) for side in both), _points(change.accuracy_difference)),
        ("completion", *(share(side.completion) for side in both), _points(change.completion_difference)),
        ("correct when completed", *(share(side.conditional_correctness) for side in both), Cell("")),
        ("mean tokens", *(_tokens(side.mean_tokens, guessed) for side in both), estimate(change.token_ratio, "×")),
        ("cost", Cell(""), Cell(""), estimate(change.cost_ratio, "×")),
        ("looping responses", *(number(side.looping) for side in both), Cell("")),
        *(
            (name.replace("_", " "), Cell(""), Cell(""), _points(gap))
            for name, gap in (change.trace_differences or {}).items()
        ),
    ]
    if lower := change.at_lower_cap:
        rows += [
            (f"accuracy at cap {lower.cap:,}", *map(share, lower.accuracy), _points(lower.accuracy_difference)),
            (f"tokens at cap {lower.cap:,}", Cell(""), Cell(""), estimate(lower.token_ratio, "×", guessed=guessed)),
        ]
    if split := change.length_split:
        parts = {"overhead": split.overhead, "coupling": split.coupling, "wrong and cut": split.rest}
        rows += [
            (f"tokens: {name}", Cell(""), Cell(""), estimate(part, "tokens", "+", guessed))
            for name, part in parts.items()
        ]
    columns = [Column("", lambda row: Cell(row[0]), is_text=True)]
    columns += [Column(name, itemgetter(place)) for place, name in enumerate(("baseline", "this run", "change"), 1)]
    return table("", columns, [row for row in rows if set(row[1:]) - {BLANK, Cell("")}], turns=False)


def _tokens(mean: float | None, guessed: bool) -> Cell:
    return BLANK if mean is None else Cell("~" * guessed + n.rounded(mean, 3), "", mean)


def _points(gap: Estimate | None) -> Cell:
    cell = estimate(gap, "points", "+")
    return cell._replace(text=f"{cell.text} pt") if gap else cell


def steps(change: RunComparison) -> list[Step]:
    """Each term starts where the one before it ends; the total starts from zero."""
    laid, reached = [], 0.0
    for field, name in _TERMS.items():
        if term := getattr(change.log_ratio, field):
            start = 0.0 if field == "total" else reached
            reached = start + term.value
            laid.append(Step(name, term, start, reached))
    return laid


def waterfall(change: RunComparison) -> list[Table]:
    laid = steps(change)
    ends = [0.0, *(step.end for step in laid)]
    left, span = min(ends), max(max(ends) - min(ends), 0.3)  # so that a small change looks small

    def bar(step: Step) -> Bar:
        kind = "gain" if step.end >= step.start else "loss"
        return Bar({"gap": (min(step.start, step.end) - left) / span, kind: abs(step.term.value) / span})

    columns = [
        Column("", lambda step: Cell(step.name), is_text=True),
        Column("log ratio", lambda step: estimate(step.term, "log", "+")),
        Column("", bar, is_text=True),
    ]
    return table("Change in correct answers per 1k tokens", columns, laid, legend=["gain", "loss"], turns=False)


def remarks(change: RunComparison) -> list[Paragraph]:
    before, after = (profile or "no profile" for profile in change.profiles)
    said = [Paragraph(f"stays {before}" if before == after else f"moves from {before} to {after}", "bottleneck")] * any(
        change.profiles
    )
    for kind, label, total in (("gained", "now right", change.gained), ("lost", "now wrong", change.lost)):
        if total:
            items = ", ".join(example.item for example in change.examples[kind][:3])
            said.append(Paragraph(f"{count(total, 'item')}, such as {items}", label))
    if grew := change.examples["grew"][:3]:
        said.append(
            Paragraph(
                ", ".join(f"{each.item} ({each.tokens[0]:,.0f} → {each.tokens[1]:,.0f})" for each in grew), "grew most"
            )
        )
    return said
