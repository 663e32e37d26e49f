"""The results of `samples` and `trend`."""

from typing import TYPE_CHECKING, Any

from thinkcost.diagnose.samples_data import SamplesData
from thinkcost.diagnose.trend_data import TrendData
from thinkcost.render import samples_blocks, trend_blocks
from thinkcost.render.blocks import Block, Table, titled
from thinkcost.results import Result
from thinkcost.wording import count

if TYPE_CHECKING:
    from thinkcost.render.page.charts import Chart


class Samples(Result[SamplesData]):
    """Its frame has a row for each run, strategy, k and cap."""

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"name": run["name"], "strategy": point.pop("name", None)} | point
            for run in self.to_dict()["runs"]
            for point in run["strategies"] + run["capped"] or [{}]
        ]

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        return samples_blocks.samples_blocks(self.data, document, details)

    def _page(self) -> str:
        from thinkcost.render.page.html_page import blocks_page
        from thinkcost.render.page.study_charts import strategies

        charts = {samples_blocks.title(run): strategies(run) for run in self.data.runs}
        summary = f"Samples of {count(len(self.data.runs), 'run')}"
        return blocks_page(summary, self.data.notes, self._blocks(True, True), charts)

    def _main_tables(self) -> list[Table]:
        runs = self.data.runs
        return [each for run in runs for each in samples_blocks.strategy_table(run, run.strategies, run.name)]

    def _main_charts(self) -> list[Chart]:
        from thinkcost.render.page.study_charts import strategies

        return [chart for run in self.data.runs for chart in strategies(run)]


class Trend(Result[TrendData]):
    """Its frame has a row for each series and point."""

    def _rows(self) -> list[dict[str, Any]]:
        return [{"name": series["name"]} | point for series in self.to_dict()["series"] for point in series["points"]]

    def _blocks(self, document: bool, details: bool) -> list[Block]:
        return trend_blocks.trend_blocks(self.data, details)

    def _page(self) -> str:
        from thinkcost.render.page.html_page import blocks_page
        from thinkcost.render.page.study_charts import courses

        charts = {
            trend_blocks.title(series): courses(series) for series in self.data.series[: trend_blocks.MOST_SERIES]
        }
        blocks = trend_blocks.trend_blocks(self.data, details=False, with_charts=False)
        return blocks_page(f"Trends over {self.data.series[0].over}", self.data.notes, blocks, charts)

    def _main_tables(self) -> list[Table]:
        return [each for series in self.data.series for each in titled(series.name, trend_blocks.point_table(series))]

    def _main_charts(self) -> list[Chart]:
        from thinkcost.render.page.study_charts import courses

        return [chart for series in self.data.series for chart in courses(series)[:2]]
