"""The results that the library returns. Each can be given as a dict, a frame, text or an HTML page.

Results can be pickled. The page and terminal modules load slowly, so they are imported on first use.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from thinkcost.analyse.run_figures import Study
from thinkcost.diagnose.budget_data import Asked, BudgetData, make_budget
from thinkcost.diagnose.comparison_data import ComparisonData
from thinkcost.diagnose.report_data import ReportData
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.errors import InputError
from thinkcost.forks import refuse_if_forked
from thinkcost.output import write_whole
from thinkcost.render.benchmark_tables import benchmark_tables
from thinkcost.render.blocks import Block, Table, titled
from thinkcost.render.budget_blocks import budget_blocks, cap_table, limit_tables
from thinkcost.render.comparison_blocks import by_benchmark, comparison_blocks, side_by_side, summary
from thinkcost.render.flat_tables import flat, table_bytes
from thinkcost.render.latex import to_latex
from thinkcost.render.markdown import to_markdown
from thinkcost.render.output_formats import PICTURES, RESULT_FORMATS, format_for
from thinkcost.render.report_blocks import ordered, report_blocks
from thinkcost.render.report_tables import all_tables
from thinkcost.schema import Texts
from thinkcost.wording import visible

if TYPE_CHECKING:
    from thinkcost.render.page.charts import Chart

_MOST_CHARTS = 6  # in one picture


class Result[Data]:
    def __init__(self, data: Data, inputs_at: Callable[[Path], list[Path]]) -> None:
        self.data: Data = data
        self._inputs_at = inputs_at  # so that `save` never overwrites an input

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self.data))

    def to_frame(self) -> pl.DataFrame:
        refuse_if_forked()
        return flat(self._rows())

    def render(self, format: str = "table", colour: bool = False, details: bool = False) -> str:
        """As `table`, `json`, `csv`, `markdown`, `html`, `latex` or `svg`. `details` lengthens a table and Markdown."""
        refuse_if_forked()
        match format_for(None, format, RESULT_FORMATS):
            case "json":
                return json.dumps(self.to_dict(), indent=2) + "\n"
            case "csv":
                return table_bytes(self.to_frame(), "csv").decode()
            case "markdown":
                return to_markdown(self._blocks(document=True, details=details))
            case "html":
                return self._page()
            case "latex":
                return to_latex(_some(self._main_tables(), "table"))
            case "svg":
                return self.to_bytes("svg").decode()
            case "png" | "pdf":
                raise InputError(f"{format} is not text. Use `save` or `to_bytes`.")
        from thinkcost.render.terminal import to_terminal

        return to_terminal(self._blocks(document=False, details=details), colour)

    def to_bytes(self, format: str, colour: bool = False, details: bool = False) -> bytes:
        """As `render`, and also the main chart as `png` or `pdf`."""
        if format not in PICTURES:
            return self.render(format, colour, details).encode()
        from thinkcost.render.page.pictures import picture

        return picture(_some(self._main_charts(), "chart")[:_MOST_CHARTS], format)

    def save(self, path: str | Path, format: str | None = None, details: bool = False) -> None:
        """The extension picks the format."""
        path = Path(path)
        content = self.to_bytes(format_for(path, format, RESULT_FORMATS), details=details)
        write_whole(path, content, self._inputs_at(path))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from thinkcost.render.page.html_page import in_iframe

        return in_iframe(self._page())

    def _rows(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        raise NotImplementedError

    def _page(self) -> str:
        raise NotImplementedError

    def _main_tables(self) -> list[Table]:
        raise NotImplementedError

    def _main_charts(self) -> list[Chart]:
        raise NotImplementedError


def _some[T](found: list[T], what: str) -> list[T]:
    if not found:
        raise InputError(f"this result has too few figures for a {what}. Leave out -o to see why.")
    return found


class _OfStudy[Data](Result[Data]):
    def __init__(
        self, data: Data, study: Study, texts: Texts, limits: Thresholds, inputs_at: Callable[[Path], list[Path]]
    ) -> None:
        super().__init__(data, inputs_at)
        self._study, self._texts, self._limits = study, texts, limits  # the page needs more than `data`


class Report(_OfStudy[ReportData]):
    """Its frame has a row for each run."""

    def _main_tables(self) -> list[Table]:
        runs = ordered(self.data)
        return benchmark_tables(runs) or all_tables(runs, None)[:1]

    def _main_charts(self) -> list[Chart]:
        from thinkcost.render.page import charts, study_charts

        runs, figures = ordered(self.data), self._study.as_ranked
        frontiers = [chart for ranking in self.data.rankings for chart in charts.rankings(ranking, figures)[:1]]
        is_of_all = sum(len(ranking.runs) for ranking in self.data.rankings) == len(runs)
        return study_charts.benchmarks(runs) or (frontiers if is_of_all else []) or charts.tokens([*runs])

    def _rows(self) -> list[dict[str, Any]]:
        return self.to_dict()["runs"]

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        return report_blocks(self.data, details)

    def _page(self) -> str:
        from thinkcost.render.page.html_page import report_page

        return report_page(self.data, make_budget(self._study, Asked(), self._limits, []), self._study, self._texts)


class Budget(_OfStudy[BudgetData]):
    """Its frame has a row for each run and cap, thinking budget or limit."""

    def _main_tables(self) -> list[Table]:
        return [each for run in self.data.runs for each in titled(run.name, limit_tables(run) or cap_table(run, False))]

    def _main_charts(self) -> list[Chart]:
        from thinkcost.render.page.charts import caps

        return [
            chart._replace(title=visible(f"{run.name}: {chart.title.lower()}"))
            for run in self.data.runs
            for chart in caps(run)
        ]

    def _rows(self) -> list[dict[str, Any]]:
        shared = ("recommended_cap", "tokens_estimated", "guard")
        runs = self.to_dict()["runs"]
        return [
            {"name": run["name"]} | cap | {key: run[key] for key in shared}
            for run in runs
            for cap in run["caps"]
            + [{"kind": "thinking"} | each for each in run["thinking"]]
            + [{"kind": "limit"} | each for each in run["limits"]]
            or [{}]
        ]

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        return budget_blocks(self.data)

    def _page(self) -> str:
        from thinkcost.render.page.html_page import budget_page

        return budget_page(self.data, self._study, self._texts)


class Comparison(_OfStudy[ComparisonData]):
    """Its frame has a row for each run except the baseline."""

    def _main_tables(self) -> list[Table]:
        first, *others = changes = self.data.comparisons or self.data.overall
        overall = titled("Each run", summary(self.data, changes)) if others else []
        return overall + [each for change in changes for each in by_benchmark(change)] or side_by_side(first)

    def _main_charts(self) -> list[Chart]:
        from thinkcost.render.page.charts import waterfall

        return [
            chart._replace(title=visible(f"{change.name}: {chart.title.lower()}"))
            for change in self.data.overall or self.data.comparisons
            for chart in waterfall(change)
        ]

    def failed(self, strict: bool = False) -> bool:
        """Whether any run fails the gate. With `strict`, an inconclusive gate also counts as failed."""
        return self.data.gate != "pass" if strict else self.data.gate == "fail"

    def _rows(self) -> list[dict[str, Any]]:
        return self.to_dict()["comparisons"]

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        return comparison_blocks(self.data, verdicts_first=document, details=details)

    def _page(self) -> str:
        from thinkcost.render.page.html_page import comparison_page

        return comparison_page(self.data, self._study, self._texts)
