"""A trend as blocks: for each series, small charts and then the sentences."""

import numpy as np

from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.trend_figures import FIGURES
from thinkcost.diagnose.trend_data import Point, SeriesTrend, TrendData
from thinkcost.diagnose.trend_sentences import amount
from thinkcost.render.blocks import BLANK, Block, Cell, Column, Heading, Notes, Paragraph, Table, estimate, table, tilde
from thinkcost.wording import count, listing

_LEVELS, _WIDTH = "▁▂▃▄▅▆▇█", 36
MOST_SERIES, _MOST_LISTED = 5, 12  # without --details; and points


def trend_blocks(trend: TrendData, details: bool, with_charts: bool = True) -> list[Block]:
    blocks: list[Block] = []
    for series in trend.series if details else trend.series[:MOST_SERIES]:
        blocks.append(Heading(title(series)))
        blocks += _charts(series) if with_charts and len(series.points) > 3 else []
        blocks += point_table(series) if details or len(series.points) <= (3 if series.bin else _MOST_LISTED) else []
        blocks += _changes(series) if details or not with_charts else []
        blocks += [Paragraph(sentence, style="strong") for sentence in series.sentences]
    if not details and (hidden := trend.series[MOST_SERIES:]):
        changed = [series.name for series in hidden if series.changes]
        which = f"These changed: {listing(changed)}." if changed else "None changed."
        blocks.append(
            Paragraph(f"Not shown: {len(hidden):,} smaller series. {which} Add --details for all.", style="faint")
        )
    return [*blocks, Notes(trend.notes)]


def title(series: SeriesTrend) -> str:
    first, last = series.points[0].label, series.points[-1].label
    return f"{series.name}: {count(series.responses, 'response')}, from {first} to {last}" + (
        f", by {series.bin}" if series.bin else ""
    )


def figures_of(series: SeriesTrend) -> dict[str, list[Estimate | None]]:
    """Those that are known, and not always zero."""
    figures = {key: [getattr(point, key) for point in series.points] for key in FIGURES}
    return {key: own for key, own in figures.items() if any(each and (each.value or key == "accuracy") for each in own)}


def _charts(series: SeriesTrend) -> list[Table]:
    figures = figures_of(series)
    sizes = np.array([point.responses for point in series.points])
    lines = {key: _averaged(own, sizes) for key, own in figures.items()}

    def end(pick: np.ufunc) -> Column:
        def cell(key: str) -> Cell:
            unit = FIGURES[key].unit
            return Cell(tilde(series.tokens_estimated and unit == "tokens") + amount(pick.reduce(lines[key]), unit))

        return Column("lowest" if pick is np.fmin else "highest", cell)

    columns = [
        Column("", lambda key: Cell(FIGURES[key].title), is_text=True),
        Column("", lambda key: Cell(_sparkline(lines[key], figures[key])), is_text=True),
        end(np.fmin),
        end(np.fmax),
    ]
    return table("", columns, list(figures), may_transpose=False)


def _averaged(estimates: list[Estimate | None], sizes: np.ndarray) -> np.ndarray:
    """A value for each character of a chart; NaN for none."""
    values = np.array([each.value if each else np.nan for each in estimates])
    width = _WIDTH if len(values) > _WIDTH else len(values)
    places, weights = np.arange(len(values)) * width // len(values), sizes * ~np.isnan(values)
    totals = np.bincount(places, weights)
    means = np.bincount(places, np.nan_to_num(values) * weights) / np.where(totals > 0, totals, np.nan)
    return means.repeat(min(3, _WIDTH // width))


def _sparkline(values: np.ndarray, estimates: list[Estimate | None]) -> str:
    """The scale spans four intervals if zero allows, so that noise looks small."""
    widths = [each.high - each.low for each in estimates if each and each.low is not None and each.high is not None]
    noise = 4 * float(np.median(widths or [0])) / max(1, len(estimates) / _WIDTH) ** 0.5
    low, high = np.nanmin(values), np.nanmax(values)
    span = max(high - low, min(noise, 2 * high)) or 1
    heights = (values - max(0, (low + high - span) / 2)) / span * len(_LEVELS)
    return "".join("·" if np.isnan(each) else _LEVELS[min(int(each), len(_LEVELS) - 1)] for each in heights)


def point_table(series: SeriesTrend) -> list[Table]:
    def column(key: str) -> Column:
        title, unit, *_ = FIGURES[key]

        def cell(point: Point) -> Cell:
            own = getattr(point, key)
            return estimate(own, unit, estimated=series.tokens_estimated and unit == "tokens") if own else BLANK

        full = Column("\n".join(title.replace(" the ", " ").rsplit(" ", 1)), cell)
        return full if key == "accuracy" else full.without_intervals()

    first = Column(series.over, lambda point: Cell(point.label.removeprefix(f"{series.over} ")), is_text=True)
    return table("", [first, *map(column, figures_of(series))], series.points, may_transpose=False)


def _changes(series: SeriesTrend) -> list[Table]:
    columns = [
        Column("when", lambda change: Cell(change.when), is_text=True),
        Column("figure", lambda change: Cell(FIGURES[change.of].title), is_text=True),
        Column("before", lambda change: Cell(amount(change.before, FIGURES[change.of].unit))),
        Column("after", lambda change: Cell(amount(change.after, FIGURES[change.of].unit))),
    ]
    return table("", columns, series.changes, may_transpose=False)
