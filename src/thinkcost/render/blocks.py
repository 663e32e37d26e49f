"""Blocks (headings, paragraphs, tables and notes) describe a result for every output format.

Their text can come from a log, so each format must escape it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from thinkcost.analyse.intervals import Estimate
from thinkcost.numerals import UNKNOWN, percent, value_and_interval


class Cell(NamedTuple):
    text: str
    interval: str = ""
    order: float | None = None  # for sorting


class Bar(NamedTuple):
    shares: dict[str, float]  # of the bar's width, by kind, from left to right


class Column(NamedTuple):
    title: str
    cell: Callable[[Any], Cell | Bar]
    meaning: str = ""
    is_text: bool = False

    def without_intervals(self) -> Column:
        def cell(subject: Any) -> Cell | Bar:
            full = self.cell(subject)
            return full._replace(interval="") if isinstance(full, Cell) else full

        return self._replace(cell=cell)


@dataclass
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Cell | Bar]]
    legend: list[str] = field(default_factory=list)  # the kinds in its bars
    may_transpose: bool = True  # whether a single row may be shown as a column


@dataclass
class Heading:
    text: str
    level: int = 2


@dataclass
class Paragraph:
    text: str
    label: str = ""
    style: str = ""  # a profile, a gate's result, "strong" or "faint"


@dataclass
class Notes:
    texts: list[str]


Block = Table | Heading | Paragraph | Notes
BLANK = Cell(UNKNOWN)
MOST_SHOWN = 10  # runs or groups, without --details
GLYPHS = {"correct": "█", "ungraded": "▓", "wrong": "▒", "cut": "░", "looping": "≈", "error": "·"}
GLYPHS |= {"after_answer": "▌", "reasoning": "▚", "reply": "▀", "longest_tenth": "▞", "the_rest": "▄"}
GLYPHS |= {"replay": "█", "forecast": "░", "gain": "█", "loss": "▒", "gap": " "}


def table(title: str, columns: Sequence[Column], subjects: Sequence[Any], **options: Any) -> list[Table]:
    """A row for each subject. Empty columns are dropped, and the list is empty if only one column is left."""
    empty = (BLANK, Cell("0", "", 0))
    cells = [(column, [column.cell(subject) for subject in subjects]) for column in columns]
    kept = [(column, shown) for column, shown in cells if any(cell not in empty for cell in shown)]
    rows = [list(row) for row in zip(*(shown for _, shown in kept), strict=True)]
    return [Table(title, [column for column, _ in kept], rows, **options)] if len(kept) > 1 else []


def titled(title: str, tables: list[Table]) -> list[Table]:
    return [replace(each, title=title) for each in tables]


def tilde(estimated: bool) -> str:
    """The mark before a figure that comes from estimated token counts."""
    return "~" if estimated else ""


def estimate(value: Estimate | None, unit: str = "", sign: str = "", estimated: bool = False) -> Cell:
    if value is None:
        return BLANK
    text, span = value_and_interval(value, unit, sign)
    return Cell(tilde(estimated) + text, span, value.value)


def number(value: float | None, form: str = ",.0f", estimated: bool = False) -> Cell:
    return BLANK if value is None else Cell(tilde(estimated) + format(value, form), "", value)


def share(value: float | None) -> Cell:
    return BLANK if value is None else Cell(percent(value), "", value)


def bar_characters(bar: Bar, width: int) -> list[tuple[str, str]]:
    """Each kind with its characters. The running total is rounded, not each share, so that the widths add up."""
    segments, total, start = [], 0.0, 0
    for kind, fraction in bar.shares.items():
        total += fraction
        end = min(width, round(total * width))
        segments.append((kind, GLYPHS[kind] * (end - start)))
        start = end
    return segments


RUN = Column("run", lambda run: Cell(run.name), is_text=True)
