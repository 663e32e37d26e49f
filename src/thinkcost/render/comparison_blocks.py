"""A comparison as blocks. The verdict comes last in a terminal, so it stays on screen; first in a document."""

import math
from collections import Counter
from operator import itemgetter
from typing import NamedTuple

from thinkcost.analyse.differences import ItemChange
from thinkcost.analyse.effects import POINT_IN_TOKENS
from thinkcost.analyse.intervals import Estimate
from thinkcost.diagnose.comparison_data import ComparisonData, RunComparison
from thinkcost.diagnose.verdict import CAUSE_NAMES, PART_NAMES
from thinkcost.numerals import money, rounded
from thinkcost.render.blocks import (
    BLANK,
    MOST_SHOWN,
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
    tilde,
)
from thinkcost.wording import count

_MOST_IN_FULL = 4
_TERMS = {
    "completion": "completion",
    "conditional_correctness": "correct when completed",
    "length": "length",
    "total": "total",
}


class WaterfallBar(NamedTuple):
    """One bar of the waterfall chart."""

    name: str
    term: Estimate
    start: float
    end: float


def comparison_blocks(comparison: ComparisonData, verdicts_first: bool, details: bool) -> list[Block]:
    """Without `details`, groups have only their row in the summary, and many runs only their verdicts."""
    changes = comparison.comparisons
    shown = changes if details else _worst(changes)
    verdicts: list[Block] = [Heading("Verdict"), *summary(comparison, shown)]
    if len(shown) < len(changes):
        gates = Counter(change.gate for change in changes)
        counts = ", ".join(f"{times:,} {status}" for status, times in gates.most_common())
        verdicts.append(
            Paragraph(f"The {len(shown)} worst of {len(changes):,} ({counts}). Add --details for all.", style="faint")
        )
    told = [*changes, *comparison.overall] if details else _worst(comparison.overall or changes)
    detail: list[Block] = []
    for change in told:
        if details or len(told) <= _MOST_IN_FULL:
            detail += _in_full(change, details)
        label = f"{'overall ' if change in comparison.overall else ''}gate: {change.gate}"
        verdicts += [Paragraph(change.verdict, style="strong"), Paragraph(change.gate_reason, label, change.gate)]
    detail.append(Notes(comparison.notes if details else comparison.short_notes))
    return verdicts + detail if verdicts_first else detail + verdicts


def _worst(changes: list[RunComparison]) -> list[RunComparison]:
    """In their own order."""

    def harm(change: RunComparison) -> tuple[bool, float]:
        gain, ratio = change.accuracy_difference, change.cost_ratio or change.token_ratio
        return change.gate == "fail", (ratio.value if ratio else 1) - POINT_IN_TOKENS * (gain.value if gain else 0)

    chosen = {change.name for change in sorted(changes, key=harm, reverse=True)[:MOST_SHOWN]}
    return [change for change in changes if change.name in chosen]


def _in_full(change: RunComparison, details: bool) -> list[Block]:
    paired = f"{count(change.paired_items, 'item')} paired by {change.paired_by}" if change.paired_by else "unpaired"
    heading = Heading(f"{change.name} against {change.baseline} ({paired})")
    return [heading, *side_by_side(change), *waterfall(change), *remarks(change), *by_benchmark(change, details)]


def summary(comparison: ComparisonData, shown: list[RunComparison], in_words: bool = False) -> list[Table]:
    rows = [*shown, *comparison.overall]
    return _changes("", RUN, rows, in_words) if len(rows) > 1 else []


def best_first(changes: list[RunComparison]) -> list[RunComparison]:
    return sorted(changes, key=lambda each: -each.accuracy_difference.value if each.accuracy_difference else math.inf)


def accuracy_is(change: RunComparison) -> str | None:
    if not (gap := change.accuracy_difference):
        return None
    return "within noise" if gap.allows(0) else "better" if gap.value > 0 else "worse"


def by_benchmark(change: RunComparison, details: bool = True) -> list[Table]:
    shown = change.benchmarks if details else _worst(change.benchmarks)
    title = f"{change.name}, for each benchmark"
    if len(shown) < len(change.benchmarks):
        title = f"{change.name}, for the {len(shown)} worst of {len(change.benchmarks)} benchmarks"
    return _changes(title, RUN._replace(title="benchmark"), shown)


def _changes(title: str, name: Column, rows: list[RunComparison], in_words: bool = False) -> list[Table]:
    said = Column("accuracy is", lambda change: Cell(word) if (word := accuracy_is(change)) else BLANK, is_text=True)
    columns = [
        name,
        *([said] if in_words else []),
        Column("accuracy, points", lambda change: estimate(change.accuracy_difference, "points", "+")),
        Column("tokens", lambda change: estimate(change.token_ratio, "×", estimated=change.tokens_estimated)),
        Column("cost", lambda change: estimate(change.cost_ratio, "×")),
        Column("gate", lambda change: Cell(change.gate), is_text=True),
    ]
    return table(title, columns, rows, may_transpose=False)


def side_by_side(change: RunComparison) -> list[Table]:
    both, estimated = (change.before, change.after), change.tokens_estimated
    rows = [
        ("accuracy", *(share(side.accuracy) for side in both), _points(change.accuracy_difference)),
        ("accuracy, macro average", Cell(""), Cell(""), _points(change.macro_difference)),
        ("completion", *(share(side.completion) for side in both), _points(change.completion_difference)),
        ("correct when completed", *(share(side.conditional_correctness) for side in both), Cell("")),
        ("mean tokens", *(_tokens(side.mean_tokens, estimated) for side in both), estimate(change.token_ratio, "×")),
        (
            "cost",
            *(Cell(money(side.mean_cost)) if side.mean_cost else Cell("") for side in both),
            estimate(change.cost_ratio, "×"),
        ),
        *_causes_of_cost(change),
        ("looping responses", *(number(side.looping) for side in both), Cell("")),
        *(
            (name.replace("_", " "), Cell(""), Cell(""), _points(gap))
            for name, gap in (change.trace_differences or {}).items()
        ),
    ]
    if lower := change.at_lower_cap:
        rows += [
            (f"accuracy at cap {lower.cap:,}", *map(share, lower.accuracy), _points(lower.accuracy_difference)),
            (f"tokens at cap {lower.cap:,}", Cell(""), Cell(""), estimate(lower.token_ratio, "×", estimated=estimated)),
        ]
    rows += [
        (f"tokens: {PART_NAMES[name]}", Cell(""), Cell(""), estimate(term, "tokens", "+", estimated))
        for name, term in (change.anatomy_split or {}).items()
        if term and term.value
    ]
    if split := change.length_split:
        terms = {"overhead": split.overhead, "coupling": split.coupling, "wrong and cut": split.rest}
        rows += [
            (f"tokens: {name}", Cell(""), Cell(""), estimate(term, "tokens", "+", estimated))
            for name, term in terms.items()
        ]
    columns = [Column("", lambda row: Cell(row[0]), is_text=True)]
    columns += [Column(name, itemgetter(place)) for place, name in enumerate(("baseline", "this run", "change"), 1)]
    return table("", columns, [row for row in rows if set(row[1:]) - {BLANK, Cell("")}], may_transpose=False)


def _causes_of_cost(change: RunComparison) -> list[tuple[str, Cell, Cell, Cell]]:
    """Each cause before and after, with what it did to the cost."""
    figures = {
        "calls": lambda side: number(side.mean_calls, ",.1f"),
        "input_per_call": lambda side: number(side.input_per_call),
        "cache_share": lambda side: share(side.cache_share),
        "output_per_call": lambda side: number(side.output_per_call),
        "price": lambda side: Cell(""),
    }
    return [
        (
            f"cost: {CAUSE_NAMES[name]}",
            figures[name](change.before),
            figures[name](change.after),
            estimate(term, "%", "+"),
        )
        for name, term in (change.cost_split or {}).items()
        if term and abs(term.value) >= 0.0005
    ]


def _tokens(mean: float | None, estimated: bool) -> Cell:
    return BLANK if mean is None else Cell(tilde(estimated) + rounded(mean, 3), "", mean)


def _points(gap: Estimate | None) -> Cell:
    cell = estimate(gap, "points", "+")
    return cell._replace(text=f"{cell.text} pt") if gap else cell


def waterfall_bars(change: RunComparison) -> list[WaterfallBar]:
    """Each term starts where the one before it ends; the total starts from zero."""
    bars, reached = [], 0.0
    # There is no total without grades, or at 0%. An episode's cost is mostly input.
    is_telling = change.token_ratio and change.log_ratio.total and not change.after.mean_calls
    for field, name in _TERMS.items() if is_telling else ():
        if term := getattr(change.log_ratio, field):
            start = 0.0 if field == "total" else reached
            reached = start + term.value
            bars.append(WaterfallBar(name, term, start, reached))
    return bars


def waterfall(change: RunComparison) -> list[Table]:
    bars = waterfall_bars(change)
    ends = [0.0, *(step.end for step in bars)]
    left, span = min(ends), max(max(ends) - min(ends), 0.3)  # so that a small change looks small

    def bar(step: WaterfallBar) -> Bar:
        kind = "gain" if step.end >= step.start else "loss"
        return Bar({"gap": (min(step.start, step.end) - left) / span, kind: abs(step.term.value) / span})

    columns = [
        Column("", lambda step: Cell(step.name), is_text=True),
        Column("log ratio", lambda step: estimate(step.term, "log", "+")),
        Column("", bar, is_text=True),
    ]
    return table("Change in correct answers per 1k tokens", columns, bars, legend=["gain", "loss"], may_transpose=False)


def named_items(change: RunComparison) -> dict[str, list[ItemChange]]:
    """The examples that a page links to, by what happened to them."""
    labels = {"gained": "now right", "lost": "now wrong", "grew": "grew most"}
    flips = {"gained": change.gained, "lost": change.lost, "grew": True}
    return {label: items for kind, label in labels.items() if flips[kind] and (items := change.examples[kind][:3])}


def remarks(change: RunComparison) -> list[Paragraph]:
    before, after = (profile or "no profile" for profile in change.profiles)
    paragraphs = []
    changes = [(change.accuracy_difference, 0), (change.completion_difference, 0), (change.token_ratio, 1)]
    # A run near a threshold can cross it by chance.
    if any(change.profiles) and (before == after or any(each and not each.allows(none) for each, none in changes)):
        paragraphs.append(
            Paragraph(f"stays {before}" if before == after else f"moves from {before} to {after}", "profile")
        )
    for kind, label, total in (("gained", "now right", change.gained), ("lost", "now wrong", change.lost)):
        if total:
            items = ", ".join(example.item for example in change.examples[kind][:3])
            paragraphs.append(Paragraph(count(total, "item") + (f", such as {items}" if items else ""), label))
    if grew := change.examples["grew"][:3]:
        items = ", ".join(f"{each.item} ({each.tokens[0]:,.0f} → {each.tokens[1]:,.0f})" for each in grew)
        paragraphs.append(Paragraph(items, "grew most"))
    return paragraphs
