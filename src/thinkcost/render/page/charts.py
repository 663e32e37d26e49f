"""Each chart's title, caption and data. The functions return a list, which is empty if there is no data."""

from typing import Any, NamedTuple

from thinkcost.analyse.chart_data import length_bins, workload_points
from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.ranking import Ranking
from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.budget_data import RunBudget
from thinkcost.diagnose.comparison_data import RunComparison
from thinkcost.numerals import percent, value_text, with_interval
from thinkcost.render.comparison_blocks import accuracy_is, waterfall_bars
from thinkcost.render.overview import BAR_KINDS, tokens_by_kind
from thinkcost.render.short_names import short_names
from thinkcost.wording import visible

Row = dict[str, Any]
_VERDICTS = ("better", "worse", "within_noise")


class Chart(NamedTuple):
    spec: str  # a name in chart_specs.py
    title: str
    caption: str
    rows: list[Row]
    legend: list[str]
    height: int


def chart(
    spec: str, title: str, caption: str, rows: list[Row], marks: list[Row] | None = None, height: int = 230
) -> list[Chart]:
    kinds = {row["kind"] for row in rows if "kind" in row}
    legend = [kind for kind in (*BAR_KINDS, "replay", "forecast", "gain", "loss", *_VERDICTS) if kind in kinds]
    coloured = [row | {"colour": f"var(--{row['kind']})"} if "kind" in row else row for row in rows]
    return [Chart(spec, title, caption, coloured + (marks or []), legend, height)] if rows else []


def _estimated(*runs: Figures) -> str:
    return " Token counts are estimates." if any(run.tokens_estimated for run in runs) else ""


def tokens(runs: list[Figures]) -> list[Chart]:
    rows, short = [], short_names([run.name for run in runs])
    for run in runs:
        start = 0.0
        for kind, spent in tokens_by_kind(run).items():
            if run.total_tokens:
                share = spent / run.total_tokens
                label = percent(share) if share >= 0.11 else ""
                place = {"start": start, "middle": start + share / 2, "end": min(start + share, 1)}
                rows.append(
                    {"layer": "bar", "name": visible(short[run.name]), "kind": kind, "tokens": spent, "label": label}
                    | place
                )
                start += share
    caption = "Each run's tokens, by the outcome of the response. Loops, and reasoning after the answer, stand apart."
    return chart(
        "tokens",
        "Where the tokens went",
        caption + _estimated(*runs),
        rows,
        height=30 * len({row["name"] for row in rows}),
    )


def rankings(ranking: Ranking, figures: dict[str, Figures], group: str | None = None) -> list[Chart]:
    short, among = short_names(ranking.runs), f", {group}" if group else ""
    ranked = [(run, run.rank, run.accuracy, run.mean_tokens) for run in map(figures.__getitem__, ranking.runs)]
    runs = [(run, rank, accuracy, mean) for run, rank, accuracy, mean in ranked if rank and accuracy and mean]
    means = [mean.value for *_, mean in runs]
    points = [
        {
            "layer": "run",
            "name": visible(run.name),
            "label": visible(short[run.name]) if rank.frontier or len(runs) <= 8 else "",
            "left": mean.value**2 > min(means) * max(means),
            "tokens": mean.value,
            "accuracy": accuracy.value,
            "low": accuracy.low,
            "high": accuracy.high,
            "frontier": rank.frontier,
            "colour": "var(--accent)" if rank.frontier else "var(--muted)",
            "figures": f"{with_interval(accuracy, '%')} at {value_text(mean, 'tokens')} tokens",
        }
        for run, rank, accuracy, mean in runs
    ]
    places = []
    for by, field in (("accuracy", "accuracy"), ("correct per 1k", "correct_per_1k_tokens")):
        for place, (run, rank, *_) in enumerate(sorted(runs, key=lambda each: getattr(each[1], field))):
            ahead = sum(getattr(other, field) < getattr(rank, field) for _, other, *_ in runs)  # so ties share a rank
            rise = rank.accuracy - rank.correct_per_1k_tokens
            colour = "var(--gain)" if rise > 0 else "var(--loss)" if rise < 0 else "var(--muted)"
            places.append(
                {
                    "layer": "rank",
                    "name": visible(run.name),
                    "label": f"{ahead + 1}. {visible(short[run.name])}",
                    "by": by,
                    "place": place,
                    "rank": ahead + 1,
                    "left": by == "accuracy",
                    "colour": colour,
                }
            )
    correlation = (
        "" if ranking.rank_correlation is None else f" Their rank correlation is {ranking.rank_correlation:.2f}."
    )
    height = max(240, 16 * len(runs))
    frontier = "The dashed line joins the frontier: the runs that no other run beats in both accuracy and tokens."
    return [
        *chart(
            "frontier",
            f"Accuracy against tokens{among}",
            frontier + _estimated(*(run for run, *_ in runs)),
            points,
            height=height,
        ),
        *chart(
            "ranks",
            f"Two rankings{among}",
            f"By accuracy, and by correct answers per 1k tokens.{correlation}",
            places,
            height=height + 16,
        ),
    ]


def _mark(field: str, at: float | None, label: str) -> list[Row]:
    return [{"layer": "mark", field: at, "label": f"{label} {at:,.10g}"}] if at else []


def lengths(run: Run, own: Figures) -> list[Chart]:
    rows = [row | {"layer": "bin"} for row in length_bins(run)]
    return chart(
        "lengths",
        "Lengths by outcome",
        "A tall bar at the cap means that responses were cut." + _estimated(own),
        rows,
        _mark("start", own.cap, "cap"),
    )


def caps(budget: RunBudget) -> list[Chart]:
    measure = "accuracy" if any(point.accuracy for point in budget.caps) else "completion"
    rows: list[Row] = []
    for point in sorted(budget.caps, key=lambda point: point.cap):
        if rate := getattr(point, measure):
            if rows and rows[-1]["kind"] != point.kind:  # the forecast's line starts at the last replay
                rows.append(
                    rows[-1] | {"kind": point.kind, "low": rows[-1]["value"], "high": rows[-1]["value"], "shown": False}
                )
            figures = f"{with_interval(rate, '%')} at {value_text(point.mean_tokens, 'tokens')} tokens"
            rows.append(
                {
                    "layer": "cap",
                    "cap": point.cap,
                    "kind": point.kind,
                    "value": rate.value,
                    "low": rate.low,
                    "high": rate.high,
                    "shown": True,
                    "figures": figures,
                }
            )
    caption = "Replay is exact; a forecast is dashed."
    return chart(
        "caps",
        f"{measure.capitalize()} against cap",
        caption,
        rows,
        _mark("cap", budget.recommended_cap, "recommended"),
    )


def workload(run: Run, own: Figures, most: int) -> list[Chart]:
    fit, points = own.workload, workload_points(run, most)
    if not fit or not points:
        return []
    ends = min(point["workload"] for point in points), max(point["workload"] for point in points)
    lines: list[Row] = []
    caption = "Too few points for a line."
    if fit.overhead and fit.coupling:
        lines = [
            {"layer": "fit", "workload": end, "tokens": fit.overhead.value + fit.coupling.value * end} for end in ends
        ]
        caption = f"The line: {value_text(fit.overhead, 'tokens')} + {value_text(fit.coupling)} per unit" + (
            "." if fit.reliable else " (unreliable)."
        )
    if knee := fit.knee:
        bent = zip((ends[0], knee.workload, ends[1]), (knee.slope_before, 0, knee.slope_after), strict=True)
        lines += [
            {"layer": "bent", "workload": at, "tokens": knee.tokens + slope * (at - knee.workload)}
            for at, slope in bent
        ]
        lines += _mark("workload", knee.workload, "knee")
    if len(points) == most:
        caption += f" A sample of {most} responses."
    caption += _estimated(own)
    return chart(
        "workload", "Tokens against workload", caption, [point | {"layer": "point"} for point in points], lines
    )


def _ends(estimate: Estimate, scale: float = 1) -> Row:
    """With no interval, a line of no length. Vega warns of a field that is always null."""
    ends = {"low": estimate.low, "high": estimate.high}
    return {name: scale * (estimate.value if end is None else end) for name, end in ends.items()}


def waterfall(change: RunComparison) -> list[Chart]:
    rows = [
        {
            "layer": "step",
            "name": step.name,
            "kind": "gain" if step.term.value >= 0 else "loss",
            "start": 0,
            "end": step.term.value,
            **_ends(step.term),
            "figures": with_interval(step.term, "log", "+"),
        }
        for step in waterfall_bars(change)
    ]
    caption = "The three terms add up to the total. Lines are their intervals."
    return chart(
        "waterfall",
        "Change in correct answers per 1k tokens",
        caption,
        rows,
        [{"layer": "zero", "start": 0}],
        44 * len(rows),
    )


def trade_offs(changes: list[RunComparison]) -> list[Chart]:
    unit = "cost" if all(change.cost_ratio for change in changes) else "tokens"
    short = short_names([change.name for change in changes])
    rows = [
        {
            "layer": "run",
            "name": visible(change.name),
            "label": visible(short[change.name]) if len(changes) <= 8 or said == "better" else "",
            "kind": said.replace(" ", "_"),
            "ratio": ratio.value,
            "gap": 100 * gap.value,
            **_ends(gap, 100),
            "figures": f"{with_interval(gap, 'points', '+')}; {unit} {value_text(ratio, '×')}",
        }
        for change in changes
        if (said := accuracy_is(change)) and (gap := change.accuracy_difference)
        if (ratio := change.cost_ratio if unit == "cost" else change.token_ratio) and ratio.value > 0
    ]
    title, caption = (
        f"Change in accuracy against {unit}",
        "The lines cross at the baseline. Up and to the left is better.",
    )
    return chart("trade-offs", title, caption, rows, [{"layer": "zero", "ratio": 1, "gap": 0}], 280) if rows[1:] else []
