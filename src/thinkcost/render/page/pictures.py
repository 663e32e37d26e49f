"""Charts as a file of their own, in the page's light colours."""

import json
import re
from importlib.resources import files
from typing import Any

import vl_convert

from thinkcost.render.page.chart_specs import spec
from thinkcost.render.page.charts import Chart

_WIDTH = 520
_STYLES = files("thinkcost.render.page").joinpath("assets/page.css").read_text(encoding="utf-8")
_COLOURS = dict(reversed(re.findall(r"--(\w+): ([^;]+);", _STYLES)))


def picture(charts: list[Chart], format: str) -> bytes:
    """One below the other."""
    views = [_view(chart) for chart in charts]
    config = json.loads(_in_light(json.dumps(spec(charts[0].spec, 0)["config"])))
    config |= {"background": "white", "font": "Liberation Sans, Arial, sans-serif"}
    whole = {
        "vconcat": views,
        "config": config,
        "spacing": 30,
        "resolve": {"scale": dict.fromkeys(["color", "shape", "fill", "stroke"], "independent")},
    }
    # No address is allowed, so that nothing in a log can make the converter fetch one.
    if format == "svg":
        return vl_convert.vegalite_to_svg(whole, allowed_base_urls=[]).encode()
    convert = vl_convert.vegalite_to_png if format == "png" else vl_convert.vegalite_to_pdf
    return convert(whole, scale=3 if format == "png" else 1, allowed_base_urls=[])


def _view(chart: Chart) -> dict[str, Any]:
    own = spec(chart.spec, chart.height)
    drawn = [each for each in own["layer"] if any(row["layer"] == each["description"] for row in chart.rows)]
    layers = json.loads(_in_light(json.dumps(drawn)).replace("containerSize()[0]", str(2 * _WIDTH)))
    rows = [row | {"colour": _in_light(row["colour"])} if "colour" in row else row for row in chart.rows]
    for layer in layers:
        layer.pop("data", None)
    if chart.legend:  # the page has its legend outside the chart
        names = [kind.replace("_", " ") for kind in chart.legend]
        scale = {"domain": names, "range": [_in_light(f"var(--{kind})") for kind in chart.legend]}
        key = {"field": "kind", "scale": scale, "legend": {"title": None, "orient": "bottom", "symbolOpacity": 1}}
        layers.append({"data": {"values": []}, "mark": "square", "encoding": {"fill": key}})
    title = {"text": chart.title, "anchor": "start", "fontSize": 13}
    return {"title": title, "data": {"values": rows}, "layer": layers, "width": _WIDTH, "height": chart.height}


def _in_light(text: str) -> str:
    """Replace CSS variables with their first values in the page's styles."""
    return re.sub(r"var\(--(\w+)\)", lambda name: _in_light(_COLOURS[name[1]]), text)
