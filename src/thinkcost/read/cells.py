"""Getting a column out of rows, by a path into nested JSON."""

import ast
from typing import Any

import msgspec
import polars as pl

from thinkcost.read.containers.blocks import Rows
from thinkcost.read.names import plain
from thinkcost.read.providers.messages import is_reply, prompt_text, take_message
from thinkcost.read.records import Call

Cells = list[Any] | pl.Series
ColumnPath = tuple[str, ...]  # keys, and places in lists
CHAT_TEXTS = ("prompt", "reasoning", "reply")  # the steps that lead into a list of chat messages


def names_of(rows: Rows) -> tuple[str, ...]:
    if isinstance(rows, pl.DataFrame):
        return tuple(rows.columns)
    return (*rows[0], *sorted(set().union(*rows).difference(rows[0]))) if rows else ()


def column(rows: Rows, path: ColumnPath) -> Cells:
    """None in the rows that lack it."""
    cells: Cells
    if isinstance(rows, list):
        cells = [row.get(path[0]) for row in rows]
    else:
        cells = rows[path[0]] if path[0] in rows.columns else [None] * len(rows)
    for step in path[1:]:
        cells = [child(cell, step) for cell in as_list(cells)]
    return cells


def as_list(cells: Cells) -> list[Any]:
    return cells if isinstance(cells, list) else cells.to_list()


def either(first: Cells, second: Cells) -> list[Any]:
    return [b if a is None else a for a, b in zip(as_list(first), as_list(second), strict=True)]


def child(parent: Any, step: str) -> Any:
    parent = unquoted(parent)
    if isinstance(parent, dict):
        if step in parent:
            return parent[step]
        return next((value for key, value in parent.items() if plain(key) == plain(step)), None)
    if not isinstance(parent, list):
        return None
    if step.removeprefix("-").isdecimal():
        return parent[int(step)] if -len(parent) <= int(step) < len(parent) else None
    if step in CHAT_TEXTS and (messages := chat_in(parent)):
        return _chat_text(messages, step)
    return len(parent) if step == "length" else None


def look_up(value: Any, dotted: str) -> Any:
    """Follow a path as a user writes it. A key may hold dots itself."""
    if (found := child(value, dotted)) is not None or "." not in dotted:
        return found
    head, _, last = dotted.rpartition(".")
    return child(look_up(value, head), last)


def unquoted(value: Any) -> Any:
    """The JSON, or the printed Python list or dict, that a cell holds as text; or else the cell itself."""
    if not (isinstance(value, str) and value.startswith(("{", "["))):
        return value
    try:
        return msgspec.json.decode(value)
    except ValueError, RecursionError:
        if not value.startswith(("{'", "['", "[{'", "[True", "[False")) or "\\U" in value:
            return value
    try:
        return msgspec.to_builtins(ast.literal_eval(value), str_keys=True)
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return value


def chat_in(cell: list[Any]) -> list[dict[str, Any]] | None:
    """The list's chat messages, if that is what it holds."""
    if not cell or not _is_message(unquoted(cell[0])):
        return None
    return [message for message in map(unquoted, cell) if isinstance(message, dict)]


def count_replies(cell: Any) -> int:
    """How many of a chat's messages are the model's."""
    messages = chat_in(cell) if isinstance(cell := unquoted(cell), list) else None
    return sum(map(is_reply, messages or ()))


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("role") or "value" in value and value.get("from"), str)


def _chat_text(messages: list[dict[str, Any]], which: str) -> str | None:
    if which == "prompt":
        return prompt_text(messages)
    if not is_reply(last := messages[-1]):
        return None
    call = take_message(Call(), {"content": last.get("value") or last.get("text")} | last)
    return call.answer if which == "reply" else call.trace
