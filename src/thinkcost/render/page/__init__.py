"""A result as one HTML file that makes no request."""

import html
from collections.abc import Collection
from functools import cache
from typing import Any

import jinja2
import msgspec
import vl_convert
from markupsafe import Markup

from thinkcost import numerals
from thinkcost.analyse.evidence import exhibits
from thinkcost.analyse.figures import Study
from thinkcost.diagnose.budget import BudgetData
from thinkcost.diagnose.comparison import ComparisonData
from thinkcost.diagnose.report import ReportData
from thinkcost.render import budget_layout, comparison_layout, report_layout
from thinkcost.render.page import figures
from thinkcost.render.page.specs import spec
from thinkcost.schema import Texts
from thinkcost.wording import count, visible

_EXPORTS = "window.vegaEmbed = vegaEmbed;"
_POINTS = 5000  # in all the workload charts together


def report_page(report: ReportData, budget: BudgetData, study: Study, texts: Texts) -> str:
    runs = report_layout.ordered(report)
    charts, points = {}, min(250, _POINTS // len(runs))
    for run, caps in zip(study.runs, budget.runs, strict=True):
        own = study.figures[run.name]
        charts[run.name] = [*figures.lengths(run, own), *figures.caps(caps), *figures.workload(run, own, points)]
    return _page(
        "report",
        study,
        texts,
        [example.position for run in runs for finding in run.findings for example in finding.examples],
        summary=report_layout.title(report),
        result=report,
        runs=runs,
        tokens=figures.tokens([*runs]),
        tables=report_layout.details(report),
        standings=[figure for ranking in report.rankings for figure in figures.standings(ranking, study.figures)],
        panels={run.name: charts[run.name] for run in runs if charts[run.name]},
    )


def budget_page(budget: BudgetData, study: Study, texts: Texts) -> str:
    panels = [
        (caps, [*figures.caps(caps), *figures.lengths(run, study.figures[run.name])])
        for run, caps in zip(study.runs, budget.runs, strict=True)
    ]
    summary = f"Caps for {count(len(panels), 'run')}"
    return _page("budget", study, texts, [], summary=summary, result=budget, panels=panels, layout=budget_layout)


def comparison_page(comparison: ComparisonData, study: Study, texts: Texts) -> str:
    return _page(
        "comparison",
        study,
        texts,
        [],
        summary=f"{count(len(comparison.comparisons), 'run')} against {comparison.baseline}",
        result=comparison,
        tokens=figures.tokens(list(study.figures.values())),
        waterfall=figures.waterfall,
        layout=comparison_layout,
    )


def framed(page: str) -> str:
    """For a notebook, whose own styles and scripts the page must not touch."""
    style = "width:100%;height:720px;border:1px solid #8884;border-radius:8px"
    return f'<iframe title="thinkcost" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _page(name: str, study: Study, texts: Texts, wanted: Collection[int], **content: Any) -> str:
    shown = exhibits(study.runs, texts, wanted)
    return (
        _templates()
        .get_template(f"{name}.html")
        .render(
            exhibits=shown,
            listed={each.position for each in shown},
            holds_text=any(each.texts for each in shown),
            responses=sum(each.responses for each in study.figures.values()),
            **content,
        )
    )


def _as_json(value: Any) -> Markup:
    """Safe inside a script element, which only "<" can end."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("thinkcost.render.page", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    templates.filters["json"] = _as_json
    vega = Markup(vl_convert.javascript_bundle(_EXPORTS).replace("</script", "<\\/script"))
    templates.globals |= {"n": numerals, "spec": spec, "vega": vega}
    return templates
