"""The charts of whole studies: benchmarks, samples and trends."""

from datetime import datetime

from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.trend_figures import FIGURES
from thinkcost.diagnose.report_data import RunReport
from thinkcost.diagnose.samples_data import RunSamples, label
from thinkcost.diagnose.trend_data import At, SeriesTrend
from thinkcost.numerals import value_text, with_interval
from thinkcost.render.page.charts import Chart, Row, chart
from thinkcost.render.trend_blocks import figures_of
from thinkcost.wording import visible

_MOST_LINES = 8
_STRATEGIES = {"pass": "pass@k (needs a verifier)", "majority": "majority", "shortest": "shortest", "vote": "Vote"}


def _with_ends(estimate: Estimate, unit: str) -> Row:
    return {
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "figures": with_interval(estimate, unit),
    }


def benchmarks(runs: list[RunReport]) -> list[Chart]:
    shown = [run for run in runs if run.benchmarks][:_MOST_LINES]
    rows = [
        {"layer": "run", "line": visible(run.name), "order": order, "name": visible(part.name)} | _with_ends(own, "%")
        for order, run in enumerate(shown)
        for part in run.benchmarks
        if (own := part.accuracy)
    ]
    title = "Accuracy on each benchmark" + (f", for the first {len(shown)} runs" if len(runs) > _MOST_LINES else "")
    height = len({row["name"] for row in rows}) * (14 + 11 * len(shown))
    return chart("benchmarks", title, "Lines are intervals.", sorted(rows, key=lambda row: row["name"]), height=height)


def strategies(run: RunSamples) -> list[Chart]:
    rows = [
        {
            "layer": "strategy",
            "line": _STRATEGIES[point.name],
            "name": label(point),
            "tokens": point.mean_tokens.value,
            "value": point.accuracy.value,
            "figures": f"{with_interval(point.accuracy, '%')} at {value_text(point.mean_tokens, 'tokens')} tokens",
        }
        for point in run.strategies
        if point.accuracy and point.mean_tokens and point.mean_tokens.value
    ]
    return chart("strategies", visible(run.name), "Accuracy against tokens, as k rises.", rows, height=260)


def courses(series: SeriesTrend) -> list[Chart]:
    first = series.points[0].at
    kind = "T" if isinstance(first, datetime) else "O" if isinstance(first, str | bool) else "Q"

    def place(at: At) -> str | float:
        return at.isoformat() if isinstance(at, datetime) else visible(at) if isinstance(at, str) else at

    charts = []
    for key, estimates in figures_of(series).items():
        title, unit, *_ = FIGURES[key]
        rows = [
            {"layer": "point", "at": place(point.at), "name": visible(point.label)} | _with_ends(own, unit)
            for point, own in zip(series.points, estimates, strict=True)
            if own
        ]
        marks = [{"layer": "mark", "at": place(change.at)} for change in series.changes if change.of == key]
        caption = "The band is the interval." + (" A dashed line marks a change." if marks else "")
        charts += chart(
            f"course {kind} {unit}",
            visible(f"{series.name}: {title}, by {series.bin or series.over}"),
            caption,
            rows,
            marks,
            140,
        )
    return charts
