"""The result of `samples` as blocks. The advice comes last in a terminal, so it stays on screen."""

from collections.abc import Callable

from thinkcost.diagnose.samples_data import AtTokens, Point, RunSamples, SamplesData, label
from thinkcost.render.blocks import (
    BLANK,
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
)
from thinkcost.wording import count

_MOST_IN_FULL = 4
_TITLES = {"pass": "pass@k", "majority": "majority", "shortest": "shortest", "vote": "Vote"}


def samples_blocks(samples: SamplesData, advice_first: bool, details: bool) -> list[Block]:
    blocks: list[Block] = []
    for run in samples.runs:
        if details or len(samples.runs) <= _MOST_IN_FULL:
            blocks += [Heading(title(run))]
            blocks += [*strategy_table(run, run.strategies), *(_capped_tables(run) if details else []), *_budgets(run)]
    if not blocks:
        blocks = [*summary(samples), Paragraph("Add --details for each run's strategies.", style="faint")]
    advice = [Paragraph(run.advice, run.name if len(samples.runs) > 1 else "", "strong") for run in samples.runs]
    blocks.append(Notes(samples.notes))
    return [Heading("What to use"), *advice, *blocks] if advice_first else [*blocks, Heading("What to use"), *advice]


def title(run: RunSamples) -> str:
    return f"{run.name}: {count(run.items, 'item')}, {count(run.samples, 'sample')} each"


def summary(samples: SamplesData) -> list[Table]:
    """Each run at one sample, and at the highest k that all have."""
    runs = [run for run in samples.runs if run.strategies]
    k = (
        max(set.intersection(*({each.k for each in run.strategies if each.name == "pass"} for run in runs)))
        if runs
        else 1
    )

    def column(name: str, k: int | None) -> Column:
        def cell(run: RunSamples) -> Cell:
            found = (each for each in run.strategies if each.name == name and k in (each.k, None))
            return next((estimate(each.accuracy, "%") for each in found), BLANK)

        return Column(label(Point(name, k, None, None, None)) if k else _TITLES[name], cell).without_intervals()

    several = [column(name, k) for name in ("pass", "majority", "shortest") if k > 1]
    first = Column("run", lambda run: Cell(run.name), is_text=True)
    return table("", [first, column("pass", 1), *several, column("vote", None)], runs, may_transpose=False)


def strategy_table(run: RunSamples, points: list[Point], title: str = "") -> list[Table]:
    """A row for each k. The vote stands in the row of the most samples that it may take."""
    by_key = {(point.name, point.k): point for point in points}

    def cell(name: str, figure: Callable[[Point], Cell]) -> Callable[[int], Cell]:
        return lambda k: figure(by_key[name, k]) if (name, k) in by_key else Cell("")

    def tokens(point: Point) -> Cell:
        return estimate(point.mean_tokens, "tokens", estimated=run.tokens_estimated)._replace(interval="")

    columns = [Column("k", lambda k: number(k))]
    names = [name for name in _TITLES if any(point.name == name for point in points)]
    for name in names:
        columns.append(Column(_TITLES[name], cell(name, lambda point: estimate(point.accuracy, "%"))))
        columns[-1] = columns[-1] if name in ("majority", names[-1]) else columns[-1].without_intervals()
        if name != "pass" or "majority" not in names:  # those two take the same tokens
            columns.append(Column("tokens", cell(name, tokens)))
    return table(title, columns, sorted({point.k for point in points}), may_transpose=False) if run.samples > 1 else []


def _capped_tables(run: RunSamples) -> list[Table]:
    return [
        each
        for cap in sorted({point.cap for point in run.capped if point.cap})
        for each in strategy_table(run, [point for point in run.capped if point.cap == cap], f"Under a cap of {cap:,}")
    ]


def _budgets(run: RunSamples) -> list[Table]:
    def side(title: str, point: Callable[[AtTokens], Point | None]) -> list[Column]:
        return [
            Column(title, lambda at: Cell(label(own)) if (own := point(at)) else BLANK, is_text=True),
            Column("", lambda at: estimate(own.accuracy, "%") if (own := point(at)) else BLANK).without_intervals(),
        ]

    columns = [
        Column("tokens for\nan item", lambda at: number(at.tokens)),
        *side("best at full length", lambda at: at.longer),
        *side("best under a lower cap", lambda at: at.more),
    ]
    return table("", columns, run.budgets, may_transpose=False)
