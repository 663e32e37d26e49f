"""A budget as blocks."""

from collections import defaultdict
from operator import itemgetter

from thinkcost.analyse.closing import Closed
from thinkcost.analyse.forecast import AtCap
from thinkcost.analyse.limits import AtLimit
from thinkcost.diagnose.budget_data import BudgetData, RunBudget
from thinkcost.numerals import exact_money, money, percent, points, small_percent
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


def budget_blocks(budget: BudgetData) -> list[Block]:
    blocks: list[Block] = [*summary(budget)]
    for run in budget.runs:
        blocks += [Heading(run.name), Paragraph(run.advice, style="strong"), *cap_table(run), *remarks(run)]
        blocks += [*closing_table(run), *limit_tables(run), *by_benchmark(run)]
    return [*blocks, Notes(budget.notes)]


def summary(budget: BudgetData) -> list[Table]:
    """With --by, what to set for each group."""
    groups = [run.group for run in budget.runs if run.group]
    are_distinct = len(set(groups)) == len(budget.runs)
    by = groups[0].partition("=")[0] if groups and are_distinct else "run"
    name = Column(by, lambda run: Cell(run.group.partition("=")[2] if are_distinct else run.name), is_text=True)
    return _what_to_set("What to set", name, budget.runs) if groups else []


def by_benchmark(run: RunBudget) -> list[Table]:
    return _what_to_set("For each benchmark", RUN._replace(title="benchmark"), run.benchmarks)


def _what_to_set(title: str, name: Column, runs: list[RunBudget]) -> list[Table]:
    def limit(run: RunBudget) -> Cell:
        return _limit_cell(run.recommended_limit) if run.recommended_limit else BLANK

    columns = [
        name,
        Column("cap now", lambda run: number(run.cap)),
        Column("cap to set", lambda run: number(run.recommended_cap) if run.recommended_cap else Cell("none")),
        Column("thinking\nbudget", lambda run: number(run.recommended_thinking_budget)),
        Column("limit", limit),
        Column("saving", lambda run: share(run.saving and run.saving.value)),
        Column("loss,\npoints", lambda run: number(run.loss and 100 * run.loss.value, ".1f")),
    ]
    return table(title, columns, runs, may_transpose=False)


def _limit_cell(at: AtLimit) -> Cell:
    kind, value = at.limit
    text = exact_money(value) if kind == "dollars" else count(int(value), "step" if kind == "steps" else "token")
    return Cell(text, "", value)


def limit_tables(run: RunBudget) -> list[Table]:
    def limit(at: AtLimit) -> Cell:
        is_advised = at == run.recommended_limit or at.cap and at.cap == run.recommended_cap
        return _limit_cell(at)._replace(interval="← set" if is_advised else "")

    def whole(value: int | None) -> Cell:
        return BLANK if value is None else Cell(f"{value:,}")  # so that a column of zeros stays

    columns = [
        Column("limit", limit),
        Column("episodes\nstopped", lambda at: whole(at.stopped)),
        Column("solved\nones lost", lambda at: whole(at.correct_lost)),
        Column("saved", lambda at: BLANK if at.cost_saved is None else Cell(money(at.cost_saved), "", at.cost_saved)),
        Column("of the\nbill", lambda at: Cell(small_percent(at.saving.value)) if at.saving else BLANK),
    ]
    both = {"With a limit on each episode": run.limits, "With a cap on each call": run.call_caps}
    return [each for title, rows in both.items() for each in table(title, columns, rows, may_transpose=False)]


def cap_table(run: RunBudget, bars: bool = True) -> list[Table]:
    if run.call_caps or not any(point.completion or point.bounds for point in run.caps):
        return []
    graded = any(point.accuracy for point in run.caps)

    def cap(point: AtCap) -> Cell:
        mark = "now" if point.cap == run.cap else ""
        if point.cap == run.recommended_cap:
            mark = "← keep" if mark and run.lower else "← set"
        return Cell(f"{point.cap:,}", mark, point.cap)

    def bar(point: AtCap) -> Bar | Cell:
        rate = point.accuracy if graded else point.completion
        return Bar({point.kind: rate.value}) if rate else Cell("no forecast")

    completion = Column("completion", lambda point: estimate(point.completion, "%"))
    columns = [
        Column("cap", cap),
        Column("", bar, is_text=True) if bars else Column("kind", lambda point: Cell(point.kind), is_text=True),
        Column("accuracy", lambda point: estimate(point.accuracy, "%")),
        completion.without_intervals() if graded else completion,
        Column(
            "mean tokens", lambda point: estimate(point.mean_tokens, "tokens", estimated=run.tokens_estimated)
        ).without_intervals(),
    ]
    return table(
        "", columns, run.caps, legend=list(dict.fromkeys(point.kind for point in run.caps)), may_transpose=False
    )


def closing_table(run: RunBudget) -> list[Table]:
    """The run with its reasoning closed at each budget, and by each rule that closes any response."""
    rows: list[tuple[Cell, Closed]] = [
        (Cell(f"{each.budget:,} tokens", "← set" if each.budget == run.recommended_thinking_budget else ""), each)
        for each in run.thinking
    ]
    rules = [(f"a claim stated {each.times} times", each) for each in run.repeats] + [("a loop", run.close_loops)]
    rows += [(Cell(name), closed) for name, closed in rules if closed and closed.closed]
    columns = [
        Column("close it at", itemgetter(0), is_text=True),
        Column("accuracy", lambda row: estimate(row[1].accuracy, "%")),
        Column("same answer", lambda row: estimate(row[1].same_answer, "%")),
        Column(
            "mean\ntokens", lambda row: estimate(row[1].mean_tokens, "tokens", "", run.tokens_estimated)
        ).without_intervals(),
        Column("saving", lambda row: share(row[1].saving and row[1].saving.value)),
        Column("closed", lambda row: number(row[1].closed)),
        Column("with no\nclaim yet", lambda row: number(row[1].without_claim) if run.repeats else BLANK),
    ]
    return table("If the reasoning is closed, and the model must answer", columns, rows, may_transpose=False)


def remarks(run: RunBudget) -> list[Paragraph]:
    caps_by_bound = defaultdict(list)
    for point in run.caps:
        if point.bounds:
            name = "accuracy" if point.bounds["accuracy"] else "completion"
            low, high = point.bounds[name] or (None, None)
            span = (
                f"stay at {percent(low)}"
                if percent(low) == percent(high)
                else f"be between {percent(low)} and {percent(high)}"
            )
            declined = f"No forecast, because {point.declined}. " if point.declined else ""
            lead = "If loops and gibberish never end" if point.stuck else "Whatever those cut by the cap do"
            caps_by_bound[f"{declined}{lead}, {name} must {span}."].append(f"{point.cap:,}")
    paragraphs = [Paragraph(text, f"at {' or '.join(caps)}", "faint") for text, caps in caps_by_bound.items()]
    guard = run.guard
    if guard.stopped and guard.tokens_saved is not None and run.total_tokens:
        lost = "" if guard.correct_lost is None else f", and loses {count(guard.correct_lost, 'correct answer')}"
        saved = count(guard.tokens_saved, "estimated token" if run.tokens_estimated else "token")
        share = percent(guard.tokens_saved / run.total_tokens)
        text = f"stops {count(guard.stopped, 'response')}, saves {saved} ({share}){lost}."
        paragraphs.append(Paragraph(text, "LoopGuard"))
    if bands := run.bands:
        caps = ", ".join(
            f"{band.cap:,} " + ("above" if band.up_to is None else f"up to workload {band.up_to:,g}")
            for band in bands.bands
        )
        paragraphs.append(
            Paragraph(
                f"{caps}. On held-out items that saves {percent(bands.saving)} of the tokens, against "
                f"{percent(bands.single_cap_saving)} for one cap, and loses {points(bands.loss)}.",
                "caps by workload",
            )
        )
    return paragraphs
