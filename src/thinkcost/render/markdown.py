"""Blocks as Markdown, for example for a pull-request comment."""

import re

from thinkcost.render.blocks import GLYPHS, Bar, Block, Cell, Heading, Notes, Paragraph, Table, bar_characters
from thinkcost.wording import visible

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "\n": " "}


def to_markdown(blocks: list[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _escaped(text: str) -> str:
    """Escape markup, HTML and mathematics, and stop sites such as GitHub from making links and @mentions."""
    text = re.sub(r"[\\`*_\[\]|~$#{}!<>&\n]", lambda match: _ENTITIES.get(match[0], "\\" + match[0]), visible(text))
    return re.sub(r"((?<!\w)@|:(?=//)|www(?=\.))", "\\1&#8203;", text)


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_escaped(text)}"
        case Paragraph(text, "", _):
            return _escaped(text)
        case Paragraph(text, label, _):
            return f"**{'remedy' if label == '→' else _escaped(label)}:** {_escaped(text)}"
        case Notes(texts) if texts:
            return "\n".join(
                ["<details><summary>Notes</summary>\n", *(f"- {_escaped(text)}" for text in texts), "\n</details>"]
            )
        case Table(title, columns, rows, legend):
            lines = [
                [_escaped(column.title) for column in columns],
                [":--" if column.is_text else "--:" for column in columns],
                *(map(_cell, row) for row in rows),
            ]
            grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
            key = " ".join(f"`{GLYPHS[kind]}` {kind.replace('_', ' ')}" for kind in legend)
            return "\n\n".join(filter(None, [title and _block(Heading(title)), grid, key]))
    return ""


def _cell(cell: Cell | Bar) -> str:
    if isinstance(cell, Bar):
        return "`" + "".join(glyphs for _, glyphs in bar_characters(cell, 20)).ljust(20).replace(" ", "\u00a0") + "`"
    return _escaped(f"{cell.text} ({cell.interval})" if cell.interval else cell.text)
