"""The pieces that a result is laid out in, whatever the format. All their text is untrusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from thinkcost import numerals as n
from thinkcost.analyse.intervals import Estimate


class Cell(NamedTuple):
    text: str
    interval: str = ""
    order: float | None = None  # for sorting


class Bar(NamedTuple):
    """Stretches of a bar, as shares of its width, by kind."""

    stretches: dict[str, float]


class Column(NamedTuple):
    title: str
    cell: Callable[[Any], Cell | Bar]
    meaning: str = ""
    is_text: bool = False

    def bare(self) -> "Column":
        """Without intervals, where a line has no room for them."""

        def cell(subject: Any) -> Cell | Bar:
            full = self.cell(subject)
            return full._replace(interval="") if isinstance(full, Cell) else full

        return self._replace(cell=cell)


@dataclass
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Cell | Bar]]
    legend: list[str] = field(default_factory=list)  # the kinds of stretch to explain
    turns: bool = True  # whether a single row may be shown as a column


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
BLANK = Cell(n.UNKNOWN)
GLYPHS = {"correct": "█", "ungraded": "▓", "wrong": "▒", "cut": "░", "looping": "≈", "error": "·"}
GLYPHS |= {"replay": "█", "forecast": "░", "gain": "█", "loss": "▒", "gap": " "}


def table(title: str, columns: Sequence[Column], subjects: Sequence[Any], **options: Any) -> list[Table]:
    """Without the columns that have nothing to show, and not at all if none has."""
    empty = (BLANK, Cell("0", "", 0))
    cells = [(column, [column.cell(subject) for subject in subjects]) for column in columns]
    kept = [(column, shown) for column, shown in cells if any(cell not in empty for cell in shown)]
    rows = [list(row) for row in zip(*(shown for _, shown in kept), strict=True)]
    return [Table(title, [column for column, _ in kept], rows, **options)] if len(kept) > 1 else []


def estimate(value: Estimate | None, unit: str = "", sign: str = "", guessed: bool = False) -> Cell:
    if value is None:
        return BLANK
    text, span = n.parts(value, unit, sign)
    return Cell("~" * guessed + text, span, value.value)


def number(value: float | None, form: str = ",.0f", guessed: bool = False) -> Cell:
    return BLANK if value is None else Cell("~" * guessed + format(value, form), "", value)


def share(value: float | None) -> Cell:
    return BLANK if value is None else Cell(n.percent(value), "", value)


def drawn(bar: Bar, width: int) -> list[tuple[str, str]]:
    """Each stretch's kind and characters; the ends are rounded, so that widths add up."""
    pieces, reached, done = [], 0.0, 0
    for kind, stretch in bar.stretches.items():
        reached += stretch
        end = min(width, round(reached * width))
        pieces.append((kind, GLYPHS[kind] * (end - done)))
        done = end
    return pieces


RUN = Column("run", lambda run: Cell(run.name), is_text=True)
