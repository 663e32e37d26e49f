"""A budget as blocks."""

from thinkcost import numerals as n
from thinkcost.analyse.forecast import AtCap
from thinkcost.diagnose.budget_data import BudgetData, RunBudget
from thinkcost.render.blocks import Bar, Block, Cell, Column, Heading, Notes, Paragraph, Table, estimate, table
from thinkcost.wording import count


def budget_blocks(budget: BudgetData) -> list[Block]:
    blocks: list[Block] = []
    for run in budget.runs:
        blocks += [Heading(run.name), Paragraph(run.advice, style="strong"), *curve(run), *remarks(run)]
    return [*blocks, Notes(budget.notes)]


def curve(run: RunBudget, bars: bool = True) -> list[Table]:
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
        completion.bare() if graded else completion,
        Column("mean tokens", lambda point: estimate(point.mean_tokens, "tokens", guessed=run.tokens_estimated)).bare(),
    ]
    return table("", columns, run.caps, legend=list(dict.fromkeys(point.kind for point in run.caps)), turns=False)


def remarks(run: RunBudget) -> list[Paragraph]:
    said = []
    for point in run.caps:
        if point.bounds:
            name = "accuracy" if point.bounds["accuracy"] else "completion"
            low, high = point.bounds[name] or (None, None)
            span = f"stay at {n.percent(low)}" if low == high else f"lie between {n.percent(low)} and {n.percent(high)}"
            declined = f"No forecast, as {point.declined}. " if point.declined else ""
            said.append(
                Paragraph(f"{declined}Whatever the cut responses do, {name} must {span}.", f"at {point.cap:,}", "faint")
            )
    guard = run.guard
    if guard.stopped and guard.tokens_saved is not None and run.total_tokens:
        lost = "" if guard.correct_lost is None else f", and loses {count(guard.correct_lost, 'correct answer')}"
        saved = count(guard.tokens_saved, "estimated token" if run.tokens_estimated else "token")
        share = n.percent(guard.tokens_saved / run.total_tokens)
        text = f"stops {count(guard.stopped, 'response')}, saves {saved} ({share}){lost}."
        said.append(Paragraph(text, "LoopGuard"))
    if bands := run.bands:
        caps = ", ".join(
            f"{band.cap:,} " + ("above" if band.up_to is None else f"up to workload {band.up_to:,g}")
            for band in bands.bands
        )
        said.append(
            Paragraph(
                f"{caps}. On held-out items that saves {n.percent(bands.saving)} of the tokens, against "
                f"{n.percent(bands.single_cap_saving)} for one cap, and loses {n.points(bands.loss)}.",
                "a cap for each band",
            )
        )
    return said
