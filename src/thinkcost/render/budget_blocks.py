"""A budget as blocks."""

from thinkcost.analyse.forecast import AtCap
from thinkcost.diagnose.budget_data import BudgetData, RunBudget
from thinkcost.numerals import percent, points
from thinkcost.render.blocks import Bar, Block, Cell, Column, Heading, Notes, Paragraph, Table, estimate, table
from thinkcost.wording import count


def budget_blocks(budget: BudgetData) -> list[Block]:
    blocks: list[Block] = []
    for run in budget.runs:
        blocks += [Heading(run.name), Paragraph(run.advice, style="strong"), *cap_table(run), *remarks(run)]
    return [*blocks, Notes(budget.notes)]


def cap_table(run: RunBudget, bars: bool = True) -> list[Table]:
    graded = any(point.accuracy for point in run.caps)

    def cap(point: AtCap) -> Cell:
        marks = {(True, True): "← keep", (True, False): "← set", (False, True): "now"}
        mark = marks.get((point.cap == run.recommended_cap, point.cap == run.cap), "")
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


def remarks(run: RunBudget) -> list[Paragraph]:
    paragraphs = []
    for point in run.caps:
        if point.bounds:
            name = "accuracy" if point.bounds["accuracy"] else "completion"
            low, high = point.bounds[name] or (None, None)
            span = f"stay at {percent(low)}" if low == high else f"be between {percent(low)} and {percent(high)}"
            declined = f"No forecast, because {point.declined}. " if point.declined else ""
            paragraphs.append(
                Paragraph(f"{declined}Whatever the cut responses do, {name} must {span}.", f"at {point.cap:,}", "faint")
            )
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
