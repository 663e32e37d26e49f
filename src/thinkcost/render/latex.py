"""Tables as one LaTeX tabular, for a paper."""

from thinkcost.render.blocks import Bar, Cell, Table
from thinkcost.wording import visible

_COMMENT = r"% Needs \usepackage{booktabs}. Small numbers are confidence intervals. A tilde marks an estimate."
_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, these two would be taken for its options
    "*": "{*}",
    "–": "--",
    "×": r"$\times$",
    "←": r"$\leftarrow$",
    "\n": " ",
}


def to_latex(tables: list[Table]) -> str:
    """Each table is a panel under its title. Columns of bars are left out."""
    panels = [(table, _columns_of_text(table)) for table in tables]
    first, places = max(panels, key=lambda panel: len(panel[1]))
    lines = [r"\toprule"]
    previous = None
    for table, own in panels:
        if (header := _row([_escaped(table.columns[place].title) for place in own])) != previous:
            lines += [*([r"\midrule"] if previous else []), previous := header]
        lines.append(r"\midrule")
        if table.title and len(panels) > 1:
            lines.append(rf"\multicolumn{{{len(places)}}}{{l}}{{\textit{{{_escaped(table.title)}}}}} \\")
        lines += [_row([_cell(row[place]) for place in own]) for row in table.rows]
    alignment = "".join("l" if first.columns[place].is_text else "r" for place in places)
    body = "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\bottomrule", r"\end{tabular}"])
    return f"{_COMMENT}\n{body}\n"


def _columns_of_text(table: Table) -> list[int]:
    return [place for place, cells in enumerate(zip(*table.rows, strict=True)) if Bar not in map(type, cells)]


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell | Bar) -> str:
    assert isinstance(cell, Cell)
    return _escaped(cell.text) + (rf" {{\scriptsize ({_escaped(cell.interval)})}}" if cell.interval else "")


def _escaped(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in visible(text))
