"""Shorten long names by the part that all of them share."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from thinkcost.render.blocks import Block, Cell, Heading, Notes, Paragraph, Table

_LONG, _LEAST_SHARED = 20, 8  # characters
_BREAK = r"[-_/ (@:]"


def short_names(names: Sequence[str]) -> dict[str, str]:
    start, end = _shared_ends(names)
    return {name: "…" * bool(start) + name.removeprefix(start).removesuffix(end) + "…" * bool(end) for name in names}


def with_short_names(blocks: list[Block], names: Sequence[str]) -> list[Block]:
    """A line after the first block says what was left out."""
    start, end = _shared_ends(names)
    if not start and not end:
        return blocks
    short = short_names(names)
    pattern = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))

    def shorten(text: str) -> str:
        return pattern.sub(lambda match: short[match[0]], text)

    def shortened(block: Block) -> Block:
        match block:
            case Table(rows=rows):
                return replace(block, rows=[[Cell(shorten(row[0].text)), *row[1:]] for row in rows])  # type: ignore[union-attr]
            case Paragraph(text, label):
                return replace(block, text=shorten(text), label=shorten(label))
            case Heading(text):
                return replace(block, text=shorten(text))
        return Notes([shorten(text) for text in block.texts])

    said = " and ".join(f"{verb} with “{part}”" for verb, part in (("start", start), ("end", end)) if part)
    return [blocks[0], Paragraph(f"All names {said}.", style="faint"), *map(shortened, blocks[1:])]


def _shared_ends(names: Sequence[str]) -> tuple[str, str]:
    if len(names) < 2 or max(map(len, names)) <= _LONG:
        return "", ""
    start = _shared_start(names)
    return start, _shared_start([name[len(start) :][::-1] for name in names])[::-1]


def _shared_start(names: Sequence[str]) -> str:
    """Up to a separator, and leaving something of each name. A step keeps its word."""
    shared = re.sub(r"(?<=step )\d+$", "", os.path.commonprefix([name[:-1] for name in names]))
    match = re.match(f"(?s).*{_BREAK}", shared.removesuffix("step "))
    return match[0] if match and match.end() >= _LEAST_SHARED else ""
