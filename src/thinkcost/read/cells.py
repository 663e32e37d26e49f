"""Getting a column out of rows, by name or by a dotted path into nested JSON."""

from typing import Any

import msgspec
import polars as pl

from thinkcost.read.log import Record
from thinkcost.read.names import plain

Rows = list[Record] | pl.DataFrame
Cells = list[Any] | pl.Series


def names_of(rows: Rows) -> tuple[str, ...]:
    if isinstance(rows, pl.DataFrame):
        return tuple(rows.columns)
    return (*rows[0], *sorted(set().union(*rows).difference(rows[0])))


def column(rows: Rows, names: tuple[str, ...], path: str) -> Cells | None:
    """None where no row has that path."""
    if path not in names:
        path = next((name for name in names if plain(name) == plain(path)), path)
    if path in names:
        return rows[path] if isinstance(rows, pl.DataFrame) else [row.get(path) for row in rows]
    head, dot, last = path.rpartition(".")
    parents = column(rows, names, head) if dot else None
    if parents is None:
        return None
    cells = [_child(parent, last) for parent in as_list(parents)]
    return None if all(cell is _ABSENT for cell in cells) else [None if c is _ABSENT else c for c in cells]


def as_list(cells: Cells) -> list[Any]:
    return cells if isinstance(cells, list) else cells.to_list()


def either(first: Cells, second: Cells) -> list[Any]:
    return [b if a is None else a for a, b in zip(as_list(first), as_list(second), strict=True)]


def unquoted(value: Any) -> Any:
    """JSON that a cell holds as text, or else the cell itself."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return msgspec.json.decode(value)
        except (ValueError, RecursionError):
            pass
    return value


_ABSENT = object()


def _child(parent: Any, step: str) -> Any:
    parent = unquoted(parent)
    if isinstance(parent, dict):
        if step in parent:
            return parent[step]
        return next((value for key, value in parent.items() if plain(key) == plain(step)), _ABSENT)
    if isinstance(parent, list) and step.removeprefix("-").isdecimal() and -len(parent) <= int(step) < len(parent):
        return parent[int(step)]
    return _ABSENT
