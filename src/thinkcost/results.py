"""The results that the library returns. Each can be given as a dict, a frame, text or an HTML page.

Results can be pickled. The page and terminal modules load slowly, so they are imported on first use.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from thinkcost.analyse.run_figures import Study
from thinkcost.diagnose.budget_data import Asked, BudgetData, make_budget
from thinkcost.diagnose.comparison_data import ComparisonData
from thinkcost.diagnose.report_data import ReportData
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.forks import refuse_if_forked
from thinkcost.output import write_whole
from thinkcost.render.blocks import Block
from thinkcost.render.budget_blocks import budget_blocks
from thinkcost.render.comparison_blocks import comparison_blocks
from thinkcost.render.flat_tables import flat, table_bytes
from thinkcost.render.markdown import to_markdown
from thinkcost.render.output_formats import RESULT_FORMATS, format_for
from thinkcost.render.report_blocks import report_blocks
from thinkcost.schema import Texts


class Result[Data: (ReportData, BudgetData, ComparisonData)]:
    def __init__(
        self, data: Data, study: Study, texts: Texts, limits: Thresholds, inputs_at: Callable[[Path], list[Path]]
    ) -> None:
        self.data: Data = data
        self._study, self._texts, self._limits = study, texts, limits  # the page needs more than `data`
        self._inputs_at = inputs_at  # so that `save` never overwrites an input

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self.data))

    def to_frame(self) -> pl.DataFrame:
        refuse_if_forked()
        return flat(self._rows())

    def render(self, format: str = "table", colour: bool = False, details: bool = False) -> str:
        """As `table`, `json`, `csv`, `markdown` or `html`. A table and Markdown are short without `details`."""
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
        from thinkcost.render.terminal import to_terminal

        return to_terminal(self._blocks(document=False, details=details), colour)

    def save(self, path: str | Path, format: str | None = None, details: bool = False) -> None:
        """The extension picks the format."""
        path = Path(path)
        text = self.render(format_for(path, format, RESULT_FORMATS), details=details)
        write_whole(path, text.encode(), self._inputs_at(path))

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


class Report(Result[ReportData]):
    """Its frame has a row for each run."""

    def _rows(self) -> list[dict[str, Any]]:
        return self.to_dict()["runs"]

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        return report_blocks(self.data, details)

    def _page(self) -> str:
        from thinkcost.render.page.html_page import report_page

        return report_page(self.data, make_budget(self._study, Asked(), self._limits, []), self._study, self._texts)


class Budget(Result[BudgetData]):
    """Its frame has a row for each run and cap, thinking budget or limit."""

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


class Comparison(Result[ComparisonData]):
    """Its frame has a row for each run except the baseline."""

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
