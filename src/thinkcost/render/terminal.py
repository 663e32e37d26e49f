"""Blocks for a terminal. Text is never read as markup, and control characters are escaped."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from thinkcost.render.blocks import GLYPHS, Bar, Block, Cell, Column, Heading, Notes, Paragraph, Table, bar_characters
from thinkcost.wording import visible

_WIDEST, _WIDEST_NAME, _GAP = 100, 36, 2
_PAD = "\u2800"  # replaced by a space at the end, because rich trims real spaces before it aligns
_STYLES = {
    **dict.fromkeys(["correct", "replay", "gain", "balanced", "pass"], "blue"),
    **dict.fromkeys(["wrong", "loss", "correctness-bound", "fail"], "red"),
    **dict.fromkeys(["cut", "forecast", "truncation-bound", "inconclusive"], "yellow"),
    **dict.fromkeys(["looping", "degenerate", "runaway"], "magenta"),
    **dict.fromkeys(["ungraded", "after_answer", "longest_tenth", "verbosity-bound"], "cyan"),
    "strong": "bold",
    "faint": "dim",
}


def to_terminal(blocks: list[Block], colour: bool = False, width: int | None = None) -> str:
    console = Console(force_terminal=colour, color_system="standard" if colour else None, force_jupyter=False)
    console.width = max(40, min(width or console.width, _WIDEST))
    with console.capture() as captured:
        previous: Block | None = None
        for block in blocks:
            attached = isinstance(block, Paragraph) and block.label and not isinstance(previous, Table)
            attached = attached or isinstance(previous, Heading) and previous.level == 2 and isinstance(block, Heading)
            if previous and not attached and block != Notes([]):
                console.print()
            for renderable in _renderables(block, console.width):
                console.print(renderable)
            previous = block
    return "".join(line.replace(_PAD, " ").rstrip() + "\n" for line in captured.get().splitlines())


def _text(text: str, style: str = "") -> Text:
    return Text(visible(text).replace("\n", " ").replace("\t", " "), _STYLES.get(style, ""))


def _hanging(label: Text, text: Text, indent: int) -> RenderableType:
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(label, text)
    return Padding(grid, (0, 0, 0, indent), expand=False)


def _renderables(block: Block, width: int) -> Iterator[RenderableType]:
    match block:
        case Heading(text, level):
            heading = _text(text, "strong")
            heading.stylize("underline" if level == 2 else "none")
            yield heading
        case Paragraph(text, "", style):
            yield _text(text, style)
        case Paragraph(text, "→", _):
            yield _hanging(Text("→"), _text(text), 2)
        case Paragraph(text, label, style):
            line = Text.assemble(_text(f"{label}: ", style), _text(text, "faint" if style == "faint" else ""))
            yield Padding(line, (0, 0, 0, 2), expand=False)
        case Notes(texts) if texts:
            yield from _renderables(Heading("Notes"), width)
            yield from (_hanging(Text("-"), _text(text), 0) for text in texts)
        case Table():
            if block.title:
                yield from _renderables(Heading(block.title), width)
            yield from _table(_transposed(block) if block.may_transpose and len(block.rows) == 1 else block, width)


def _transposed(table: Table) -> Table:
    pairs = zip(table.columns[1:], table.rows[0][1:], strict=True)
    columns = [Column("", Cell, is_text=True), Column("", Cell)]
    return replace(table, columns=columns, rows=[[Cell(column.title), cell] for column, cell in pairs])


def _table(table: Table, width: int) -> Iterator[RenderableType]:
    """Columns that do not fit continue in another table below."""
    by_column = [list(cells) for cells in zip(*table.rows, strict=True)]
    texts = [_aligned(column, cells) for column, cells in zip(table.columns, by_column, strict=True)]
    widths = [
        max(map(cell_len, [*_title(column).plain.split("\n"), *(text.plain for text in shown)]))
        for column, shown in zip(table.columns, texts, strict=True)
    ]
    widths[0] = min(widths[0], _WIDEST_NAME)
    for place, cells in enumerate(by_column):
        if any(isinstance(cell, Bar) for cell in cells):
            spare = width - sum(widths) + widths[place] - _GAP * (len(widths) - 1)
            widths[place] = min(max(spare, 12), 32)
            widths[0] = max(min(widths[0], 12), widths[0] - max(0, widths[place] - spare))
            texts[place] = [
                _bar(cell, widths[place]) if isinstance(cell, Bar) else text
                for cell, text in zip(cells, texts[place], strict=True)
            ]
    rest = list(range(1, len(widths)))
    gap = 1 if sum(widths) + len(rest) <= width < sum(widths) + _GAP * len(rest) else _GAP
    while rest:
        taken = [0, rest.pop(0)]
        while rest and sum(widths[place] + gap for place in taken) + widths[rest[0]] <= width:
            taken.append(rest.pop(0))
        grid = Grid(
            box=None,
            padding=(0, gap, 0, 0),
            pad_edge=False,
            header_style="dim",
            show_header=any(column.title for column in table.columns),
        )
        for place in taken:
            column = table.columns[place]
            grid.add_column(
                _title(column), width=widths[place], overflow="fold", justify="left" if column.is_text else "right"
            )
        for row in zip(*(texts[place] for place in taken), strict=True):
            grid.add_row(*row)
        yield grid
        if rest:
            yield ""
    if table.legend:
        yield Text("  ").join(
            Text.assemble((GLYPHS[kind], _STYLES.get(kind, "")), (f" {kind.replace('_', ' ')}", "dim"))
            for kind in table.legend
        )


def _title(column: Column) -> Text:
    return Text(visible(column.title).replace("\t", " "))  # it may be a benchmark's or a run's name


def _aligned(column: Column, cells: list[Cell | Bar]) -> list[Text]:
    """Pad the cells, so that the values line up and so do the intervals."""
    plain = [cell if isinstance(cell, Cell) else Cell("") for cell in cells]
    room = max(len(cell.interval) for cell in plain)
    no_interval = _PAD * (room + 1) if room else ""
    return [
        Text.assemble(
            _text(cell.text, cell.text if column.title in ("profile", "gate") else ""),
            (f" {cell.interval.rjust(room)}" if cell.interval else no_interval, "dim"),
        )
        for cell in plain
    ]


def _bar(bar: Bar, width: int) -> Text:
    return Text.assemble(*((glyphs, _STYLES.get(kind, "")) for kind, glyphs in bar_characters(bar, width)))
