"""A result as one HTML file that works offline."""

import html
import re
from collections.abc import Collection
from functools import cache
from typing import Any

import jinja2
import msgspec
import vl_convert
from markupsafe import Markup

from thinkcost.analyse.response_views import response_views
from thinkcost.analyse.run_figures import Study
from thinkcost.diagnose.budget_data import BudgetData
from thinkcost.diagnose.comparison_data import ComparisonData
from thinkcost.diagnose.report_data import ReportData
from thinkcost.numerals import value_text
from thinkcost.render import budget_blocks, comparison_blocks, report_blocks
from thinkcost.render.benchmark_tables import benchmark_tables
from thinkcost.render.bill_tables import bill_tables
from thinkcost.render.blocks import Bar, Block, Heading, Paragraph, Table
from thinkcost.render.page import charts, study_charts
from thinkcost.render.page.chart_specs import spec
from thinkcost.render.report_tables import all_tables
from thinkcost.schema import Texts
from thinkcost.wording import count, visible

_EXPORTS = "window.vegaEmbed = vegaEmbed;"
_MOST_PANELS = 60  # runs with charts of their own
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff](?:[\w-]|[. ](?=[\u0590-\u08ff]))*")
_POINTS = 5000  # in all the workload charts together


def report_page(report: ReportData, budget: BudgetData, study: Study, texts: Texts) -> str:
    runs = report_blocks.ordered(report)
    diagnosed = report_blocks.diagnosed(runs)
    groups, charted = {run.name: run.group for run in study.runs}, [run.name for run in runs[:_MOST_PANELS]]
    by_run, points = {}, min(250, _POINTS // len(charted))
    for run, caps in zip(study.runs, budget.runs, strict=True):
        if run.name in charted:
            own = study.figures[run.name]
            by_run[run.name] = [*charts.lengths(run, own), *charts.caps(caps), *charts.workload(run, own, points)]
    return _page(
        "report",
        study,
        texts,
        [example.position for run in diagnosed for finding in run.findings for example in finding.examples],
        summary=report_blocks.title(report),
        result=report,
        diagnosed=diagnosed,
        benchmarks=benchmark_tables(runs),
        bills=bill_tables(runs, by_outcome=False),
        tokens=[*study_charts.benchmarks(runs), *charts.tokens([*runs])],
        tables=all_tables(runs, report.rank_correlation),
        rankings=[charts.rankings(each, study.as_ranked, groups[each.runs[0]]) for each in report.rankings],
        panels={name: by_run[name] for name in charted if by_run[name]},
        uncharted=len(runs) - len(charted),
    )


def budget_page(budget: BudgetData, study: Study, texts: Texts) -> str:
    panels = [
        (caps, [*charts.caps(caps), *charts.lengths(run, study.figures[run.name])])
        for run, caps in zip(study.runs, budget.runs, strict=True)
    ]
    summary = f"Caps for {count(len(panels), 'run')}"
    return _page("budget", study, texts, [], summary=summary, result=budget, panels=panels, blocks=budget_blocks)


def comparison_page(comparison: ComparisonData, study: Study, texts: Texts) -> str:
    changes = comparison_blocks.best_first(comparison.comparisons)
    named = [item for change in changes for items in comparison_blocks.named_items(change).values() for item in items]
    return _page(
        "comparison",
        study,
        texts,
        [position for item in named for position in item.positions],
        summary=f"{count(len(changes), 'run')} against {comparison.baseline}",
        result=comparison,
        changes=changes,
        trade_offs=charts.trade_offs(changes),
        tokens=charts.tokens(list(study.figures.values())),
        waterfall=charts.waterfall,
        blocks=comparison_blocks,
    )


def blocks_page(summary: str, notes: list[str], blocks: list[Block], charts: dict[str, list[charts.Chart]]) -> str:
    """For a result that shows no responses. The charts stand under the heading whose text is their key."""
    content = {"summary": summary, "result": {"notes": notes}, "blocks": blocks, "charts": charts}
    return _templates().get_template("blocks.html").render(response_views=[], responses=0, holds_text=False, **content)


def in_iframe(page: str) -> str:
    """The page in an iframe, so that it cannot change a notebook's own styles and scripts."""
    style = "width:100%;height:720px;border:1px solid #8884;border-radius:8px"
    return f'<iframe title="thinkcost" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _page(name: str, study: Study, texts: Texts, wanted: Collection[int], **content: Any) -> str:
    shown = response_views(study.runs, texts, wanted)
    return (
        _templates()
        .get_template(f"{name}.html")
        .render(
            response_views=shown,
            listed={each.position for each in shown},
            holds_text=any(each.texts for each in shown),
            responses=sum(each.responses for each in study.figures.values()),
            **content,
        )
    )


def _isolated(text: str) -> str:
    """So that an Arabic or Hebrew name does not reorder the numbers around it."""
    return _RIGHT_TO_LEFT.sub("\u2068\\g<0>\u2069", text)


def _as_json(value: Any) -> Markup:
    """JSON that is safe inside a script element: "<" is escaped, so nothing in it can end the element."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("thinkcost.render.page", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: _isolated(visible(value)) if type(value) is str else value,
    )
    templates.filters["json"] = _as_json
    for kind in Bar, Heading, Paragraph, Table:
        templates.tests[kind.__name__.lower()] = kind.__instancecheck__
    vega = Markup(vl_convert.javascript_bundle(_EXPORTS).replace("</script", "<\\/script"))
    templates.globals |= {"count": count, "value_text": value_text, "spec": spec, "vega": vega}
    return templates
