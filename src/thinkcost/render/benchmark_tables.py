"""Runs against benchmarks: a table of accuracy and one of tokens, each with its macro average."""

from collections.abc import Callable
from functools import partial

from thinkcost.analyse.benchmarks import FEW_BENCHMARKS
from thinkcost.analyse.run_figures import Figures
from thinkcost.diagnose.report_data import RunReport
from thinkcost.render.blocks import BLANK, RUN, Cell, Column, Table, estimate, table

_AVERAGE = "macro average"


def benchmark_tables(runs: list[RunReport], most: int | None = None) -> list[Table]:
    """Only the `most` largest benchmarks are listed. The average is of all, so a run that lacks one has none."""
    parts = {run.name: {part.name: part for part in run.benchmarks} for run in runs if run.benchmarks}
    sizes = {name: part.items for own in parts.values() for name, part in own.items()}
    names = sorted(sorted(sizes, key=lambda name: -sizes[name])[:most])
    runs = [run for run in runs if run.benchmarks]

    def cell(figure: Callable[[Figures, bool], Cell], name: str | None, run: RunReport) -> Cell:
        own = parts[run.name]
        if name is None:
            return figure(run, True) if len(own) == len(sizes) else BLANK
        return figure(own[name], False)._replace(interval="") if name in own else BLANK

    tables = []
    for title, figure in ("Accuracy", _accuracy), ("Mean tokens", _tokens):
        title += f" (the {len(names)} largest of {len(sizes)} benchmarks)" if len(names) < len(sizes) else ""
        if len(names) > max(FEW_BENCHMARKS, len(runs)):  # each benchmark gets a row
            first = Column("benchmark", lambda name: Cell(name or _AVERAGE), is_text=True)
            columns = [Column(run.name, partial(cell, figure, run=run)) for run in runs]
            tables += table(title, [first, *columns], [*names, None], may_transpose=False)
        else:
            columns = [Column(name or _AVERAGE, partial(cell, figure, name)) for name in (*names, None)]
            tables += table(title, [RUN, *columns], runs, may_transpose=False)
    return tables


def _accuracy(run: Figures, is_average: bool) -> Cell:
    return estimate(run.macro_accuracy if is_average else run.accuracy, "%")


def _tokens(run: Figures, is_average: bool) -> Cell:
    return estimate(run.macro_tokens if is_average else run.mean_tokens, "tokens", estimated=run.tokens_estimated)
