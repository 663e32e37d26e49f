"""Vega-Lite specifications of the charts, without data. Colours are CSS variables, so light and dark both work."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

_INK, _MUTED, _LINE = "var(--ink)", "var(--muted)", "var(--line)"
_LINES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6bb1", "#7f7f7f"]
_ROWS = alt.NamedData("rows")


def _layer(name: str) -> Any:
    return alt.Chart(_ROWS, description=name).transform_filter(alt.datum.layer == name)


def _colour() -> Any:
    return alt.Color("colour:N", scale=None)


def _tokens_axis(title: str, log: bool = False) -> dict[str, Any]:
    scale = alt.Scale(type="log", nice=False, padding=14) if log else alt.Scale(zero=True)
    return {
        "title": title,
        "scale": scale,
        "axis": alt.Axis(format="~s", tickCount=5, labelOverlap="greedy", labelSeparation=6),
    }


def _names() -> Any:
    return alt.Y(
        "name:N",
        sort=None,
        title=None,
        axis=alt.Axis(labelLimit=alt.expr("min(240, containerSize()[0] / 3)"), grid=False, labelColor=_INK),
    )


def _tokens() -> Any:
    share = alt.X(
        "start:Q", title=None, scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=4, grid=False)
    )
    bars = _layer("bar").mark_bar(cornerRadius=2, stroke="var(--card)", strokeWidth=1.5)
    labels = _layer("bar").mark_text(fontSize=11, fontWeight=600, color="#0b1220")
    tooltip = ["name:N", "kind:N", alt.Tooltip("tokens:Q", format=",")]
    return alt.layer(
        bars.encode(share, _names(), _colour(), x2="end:Q", tooltip=tooltip),
        labels.encode(_names(), x="middle:Q", text="label:N", tooltip=tooltip),
    )


def _frontier() -> Any:
    x = alt.X("tokens:Q", **_tokens_axis("mean tokens (log scale)", log=True))
    y = alt.Y(
        "accuracy:Q",
        title="accuracy",
        scale=alt.Scale(zero=False, padding=18, nice=False),
        axis=alt.Axis(format="%", tickCount=5),
    )
    runs = _layer("run").encode(x, y)
    side = alt.expr("datum.left ? 'right' : 'left'")
    return alt.layer(
        runs.mark_rule(color=_MUTED, opacity=0.45).encode(y="low:Q", y2="high:Q"),
        runs.transform_filter("datum.frontier").mark_line(color="var(--accent)", strokeDash=[4, 3], strokeWidth=1.5),
        runs.mark_circle(size=90, opacity=1).encode(_colour(), tooltip=["name:N", "figures:N"]),
        runs.mark_text(
            align=side,
            dx=alt.expr("datum.left ? -6 : 6"),
            dy=alt.expr("datum.frontier ? -11 : 12"),
            fontSize=11,
            color=_INK,
            limit=150,
        ).encode(text="label:N"),
    )


def _ranks() -> Any:
    x = alt.X(
        "by:N",
        sort=None,
        title=None,
        scale=alt.Scale(range=[alt.expr("width * 0.36"), alt.expr("width * 0.64")], padding=0),
        axis=alt.Axis(orient="top", labelAngle=0, grid=False, labelColor=_INK),
    )
    ranks = _layer("rank").encode(x, alt.Y("place:O", axis=None))
    names = ranks.mark_text(
        align=alt.expr("datum.left ? 'right' : 'left'"),
        dx=alt.expr("datum.left ? -9 : 9"),
        color=_INK,
        fontSize=11,
        limit=alt.expr("width * 0.36 - 10"),
    )
    return alt.layer(
        ranks.mark_line(strokeWidth=1.75).encode(_colour(), detail="name:N"),
        ranks.mark_circle(size=45, opacity=1).encode(_colour(), tooltip=["name:N", "by:N", "rank:Q"]),
        names.encode(text="label:N"),
    )


def _marks(x: str, y: str = "6") -> list[Any]:
    mark = _layer("mark").encode(x=f"{x}:Q")
    return [
        mark.mark_rule(color=_INK, strokeDash=[3, 3], opacity=0.7),
        mark.mark_text(align="right", dx=-4, y=alt.expr(y), color=_INK, fontSize=11).encode(text="label:N"),
    ]


def _lengths() -> Any:
    bars = (
        _layer("bin")
        .mark_rect(stroke="var(--card)", strokeWidth=0.75)
        .encode(
            alt.X("start:Q", **_tokens_axis("tokens (log scale)", log=True)),
            alt.Y(
                "below:Q",
                title="responses",
                scale=alt.Scale(padding=16, domainMin=0),
                axis=alt.Axis(tickCount=4, tickMinStep=1, format="~s"),
            ),
            _colour(),
            x2="end:Q",
            y2="top:Q",
            tooltip=["kind:N", "responses:Q", alt.Tooltip("end:Q", title="tokens up to", format=",.0f")],
        )
    )
    return alt.layer(bars, *_marks("start"))


def _caps() -> Any:
    y = alt.Y("value:Q", title=None, scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=4))
    points = _layer("cap").encode(
        alt.X("cap:Q", **_tokens_axis("cap (log scale)", log=True)), y, _colour(), detail="kind:N"
    )
    dashes = alt.StrokeDash(
        "kind:N", scale=alt.Scale(domain=["replay", "forecast"], range=[[1, 0], [5, 4]]), legend=None
    )
    return alt.layer(
        points.mark_area(opacity=0.16).encode(y="low:Q", y2="high:Q"),
        points.mark_line(strokeWidth=2).encode(dashes),
        points.transform_filter("datum.shown")
        .mark_circle(size=40, opacity=1)
        .encode(tooltip=[alt.Tooltip("cap:Q", format=","), "kind:N", "figures:N"]),
        *_marks("cap", "height - 10"),
    )


def _workload() -> Any:
    place = (
        alt.X(
            "workload:Q",
            title="workload",
            axis=alt.Axis(tickCount=5, format="~s"),
            scale=alt.Scale(nice=False, padding=10),
        ),
        alt.Y("tokens:Q", **_tokens_axis("tokens")),
    )
    return alt.layer(
        _layer("point")
        .mark_circle(size=26, opacity=0.55)
        .encode(*place, _colour(), tooltip=["kind:N", "workload:Q", "tokens:Q"]),
        _layer("fit").mark_line(color=_INK, strokeWidth=1.75, clip=True).encode(*place),
        _layer("bent").mark_line(color=_INK, strokeDash=[5, 4], strokeWidth=1.5, clip=True).encode(*place),
        *_marks("workload"),
    )


def _waterfall() -> Any:
    steps = _layer("step").encode(_names())
    x = alt.X("start:Q", title="log ratio; to the right, this run is better", axis=alt.Axis(tickCount=5))
    return alt.layer(
        steps.mark_bar(cornerRadius=2, size=22).encode(x, _colour(), x2="end:Q", tooltip=["name:N", "figures:N"]),
        steps.mark_rule(color=_INK, strokeWidth=1.25).encode(x="low:Q", x2="high:Q"),
        steps.mark_tick(color=_INK, size=22, thickness=2, opacity=1).encode(x="end:Q"),
        _layer("zero").mark_rule(color=_MUTED).encode(x="start:Q"),
    )


def _trade_offs() -> Any:
    scale = alt.Scale(type="log", nice=False, padding=30)
    x = alt.X("ratio:Q", title="times the baseline's (log scale)", scale=scale, axis=alt.Axis(tickCount=6, format="~r"))
    y = alt.Y("gap:Q", title="accuracy, points", scale=alt.Scale(padding=12), axis=alt.Axis(format="+~f", tickCount=5))
    runs, zero = _layer("run").encode(x, y), _layer("zero").mark_rule(color=_INK, strokeDash=[3, 3], opacity=0.7)
    side = alt.expr("scale('x', datum.ratio) > width / 2 ? 'right' : 'left'")
    return alt.layer(
        runs.mark_rule(color=_MUTED, opacity=0.45).encode(y="low:Q", y2="high:Q"),
        runs.mark_circle(size=90, opacity=1).encode(_colour(), tooltip=["name:N", "figures:N"]),
        runs.mark_text(align=side, dy=-11, fontSize=11, color=_INK, limit=150).encode(text="label:N"),
        zero.encode(x),
        zero.encode(y),
    )


def _by_line() -> Any:
    """The colour of each line, and that of its points with their shape, so that they differ in grey too."""
    legend = alt.Legend(title=None, orient="bottom", labelColor=_INK, labelLimit=320, columns=2, symbolOpacity=1)
    own: Any = {"shorthand": "line:N", "scale": alt.Scale(range=_LINES), "sort": None}
    return alt.Stroke(**own, legend=None), alt.Fill(**own, legend=legend), alt.Shape("line:N", sort=None, legend=legend)


def _benchmarks() -> Any:
    x = alt.X("value:Q", title="accuracy", scale=alt.Scale(zero=True), axis=alt.Axis(format="%", tickCount=5))
    stroke, *symbol = _by_line()
    offset = alt.YOffset("order:O")
    runs = _layer("run").encode(x, _names().scale(paddingInner=0.35), offset)
    return alt.layer(
        runs.mark_rule(strokeWidth=1.5).encode(stroke, x="low:Q", x2="high:Q"),
        runs.mark_point(size=60, filled=True, opacity=1).encode(*symbol, tooltip=["line:N", "name:N", "figures:N"]),
    )


def _strategies() -> Any:
    x = alt.X("tokens:Q", **_tokens_axis("tokens for an item (log scale)", log=True))
    y = alt.Y("value:Q", title="accuracy", scale=alt.Scale(zero=False), axis=alt.Axis(format="%", tickCount=5))
    stroke, *symbol = _by_line()
    points = _layer("strategy").encode(x, y)
    return alt.layer(
        points.mark_line(strokeWidth=1.75).encode(stroke),
        points.mark_point(size=55, filled=True, opacity=1).encode(*symbol, tooltip=["name:N", "figures:N"]),
    )


def _course(kind: str, form: str) -> Any:
    scale = (
        alt.Scale(type="utc") if kind == "T" else alt.Scale(zero=False, nice=False) if kind == "Q" else alt.Undefined
    )
    x = alt.X(
        f"at:{kind}", title=None, sort=None, scale=scale, axis=alt.Axis(tickCount=6, labelOverlap=True, grid=False)
    )
    points = _layer("point").encode(x, alt.Y("value:Q", title=None, axis=alt.Axis(format=form, tickCount=4)))
    return alt.layer(
        points.mark_area(opacity=0.16, color="var(--accent)").encode(y="low:Q", y2="high:Q"),
        points.mark_line(strokeWidth=1.75, color="var(--accent)"),
        points.mark_circle(size=14, opacity=1, color="var(--accent)").encode(tooltip=["name:N", "figures:N"]),
        _layer("mark").mark_rule(color=_INK, strokeDash=[3, 3], opacity=0.7).encode(x),
    )


_CHARTS: dict[str, Callable[[], Any]] = {
    **{
        f"course {kind} {unit}": partial(_course, kind, form)
        for kind in "QTO"
        for unit, form in {"%": "%", "tokens": ",~r", "$": "$~r"}.items()
    },
    "benchmarks": _benchmarks,
    "strategies": _strategies,
    "tokens": _tokens,
    "frontier": _frontier,
    "ranks": _ranks,
    "lengths": _lengths,
    "caps": _caps,
    "workload": _workload,
    "waterfall": _waterfall,
    "trade-offs": _trade_offs,
}


def spec(name: str, height: int) -> dict[str, Any]:
    return _spec(name) | {"height": height}


@cache
def _spec(name: str) -> dict[str, Any]:
    axis = {
        "labelColor": _MUTED,
        "titleColor": _MUTED,
        "gridColor": _LINE,
        "domain": False,
        "ticks": False,
        "labelPadding": 6,
        "titleFontWeight": 400,
        "labelFontSize": 11,
    }
    config = {"background": "transparent", "view": {"stroke": None}, "axis": axis, "font": "system-ui, sans-serif"}
    sizing = {"autosize": {"type": "fit-x", "contains": "padding"}, "config": config}
    with debug_mode(False):  # checking every object against the schema takes seconds; a test does it once
        return _CHARTS[name]().to_dict(validate=False) | sizing
