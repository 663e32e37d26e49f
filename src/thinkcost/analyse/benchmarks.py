"""A run on several benchmarks: its parts, their macro average, and the benchmarks that it shares with other runs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from operator import add

import polars as pl

from thinkcost.analyse.intervals import Items, Quantity
from thinkcost.analyse.runs import Run, numbered

FEW_BENCHMARKS = 8  # with more, as with the subjects of one test, some run would lead on some by chance
MOST_BENCHMARKS = 200  # a column with more values holds something else, such as the names of items
_NAME = pl.col("benchmark").fill_null("unnamed")


def names_in(run: Run) -> list[str]:
    rows = run.with_errors.rows
    return sorted(rows.select(_NAME.unique()).to_series()) if rows["benchmark"].count() else []


def by_benchmark(runs: list[Run]) -> dict[str, dict[str, Run]]:
    """Each run's parts, as runs of their own. There are none unless some run has several benchmarks."""
    names = {run.name: names_in(run) for run in runs}
    if not 1 < max(map(len, names.values()), default=0) <= MOST_BENCHMARKS:
        return {}
    return {
        run.name: {
            name: replace(_within(run, [name]), group=f"{run.group}, {name}" if run.group else name)
            for name in names[run.name]
        }
        for run in runs
    }


def _within(run: Run, names: Iterable[str]) -> Run:
    rows, errors = (each.filter(_NAME.is_in(list(names))) for each in (run.rows, run.errors))
    return replace(run, rows=rows, errors=errors, items=numbered(rows["item_key"].to_numpy()))


def macro_average(run: Run, figure: Callable[[Run], Quantity]) -> Quantity:
    """Each benchmark has the same weight. The items keep their numbers, so that the averages of a pair subtract."""
    items, parts = run.items, []
    for places in run.benchmarks:
        own = Items(items.index[places], items.count, None if items.weights is None else items.weights[places])
        parts.append(figure(replace(run, rows=run.rows[places], items=own)))
    total = reduce(add, parts).times(1 / len(parts))
    return replace(total, items=sum(part.items for part in parts), responses=sum(part.responses for part in parts))


def on_shared_benchmarks(runs: list[Run]) -> list[Run]:
    """Each run without the benchmarks that its rivals lack. One with few cannot cost several most of theirs."""
    names = {run: set(names_in(run)) for run in runs}
    shared: dict[Run, set[str]] = {}
    by_group: dict[str | None, list[tuple[set[str], list[Run]]]] = {}
    for run in sorted((run for run in runs if names[run]), key=lambda run: -len(names[run])):
        for common, rivals in by_group.setdefault(run.group, []):
            if len(common & names[run]) >= (len(common) / 2 if len(rivals) > 1 else 1):
                break
        else:
            common, rivals = set(names[run]), []
            by_group[run.group].append((common, rivals))
        common &= names[run]
        rivals.append(run)
        shared[run] = common
    return [run if shared.get(run, set()) == names[run] else _within(run, shared[run]) for run in runs]
