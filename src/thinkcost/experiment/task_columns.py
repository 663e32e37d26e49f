"""Finding the parts of a request in a row: where its conversation is, and what the columns around that are."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

from thinkcost.experiment.request_fields import OF_REQUESTS, OF_TASKS
from thinkcost.read.cells import ColumnPath, chat_in, child, look_up, unquoted
from thinkcost.read.names import plain
from thinkcost.read.providers.messages import flat_text, prompt_text
from thinkcost.read.records import Record
from thinkcost.vocabulary import CAP_NAMES

PARTS = {  # that --map can name, and the usual names of their columns
    "system": re.compile(r"system(prompt|message|instruction)?"),
    "choices": re.compile(r"(answer)?(choices|options)|endings"),
    "image": re.compile(r"(image|img)(url|path|file|base64)?s?\d*"),
}
BODIES = ("body", "params")  # of a batch's lines. All that they hold is sent
REQUESTS = (*BODIES, "request", "request_body", "payload")
_FIELDS = {plain(name): name for name in OF_REQUESTS} | dict.fromkeys(map(plain, CAP_NAMES), "max_tokens")
_FIELDS |= {"stopsequences": "stop", "stopseqs": "stop"}
_ONE_CHOICE = re.compile(r"[A-J]|(?i:(?:option|choice|ending|sol|op)[ _]?(?:[a-j]|\d)|answer[ _]?[a-j])")
_DEEPEST = 6


class Cell(NamedTuple):
    name: str  # with the objects around it, as in `body.tools`
    key: str
    value: Any
    kind: str | None  # one of PARTS, `choice`, or a request field
    holder: str  # the name of the object that it is in; "" for the row itself


def conversation_path(value: Any, prompt: str | None, path: ColumnPath = ()) -> ColumnPath | None:
    """Where the messages are that were read as this text. So it serves every format of log."""
    value = unquoted(value)
    if isinstance(value, list) and (chat := chat_in(value)):
        return path if prompt in (prompt_text(chat), flat_text(chat)) else None
    if not isinstance(value, dict | list) or len(path) > _DEEPEST:
        return None
    steps = value.items() if isinstance(value, dict) else enumerate(value)
    found = (conversation_path(inner, prompt, (*path, str(step))) for step, inner in steps)
    return next(filter(None, found), None)


def cells_around(record: Record, path: ColumnPath, parts: Mapping[str, str], ignored: Collection[str]) -> list[Cell]:
    """The filled columns of the row, and of each object on the way to the prompt, the innermost last."""
    mapped = [Cell(name, name, look_up(record, name), part, "") for part, name in parts.items()]
    unwanted = set(map(plain, ignored))
    cells = [
        cell._replace(kind=None) if cell.kind in parts else cell
        for cell in _cells(record, path)
        if unwanted.isdisjoint(map(plain, (cell.name, cell.key, cell.kind or "", f"{cell.kind}s")))
        and plain(cell.name) not in map(plain, parts.values())
    ]
    return [cell for cell in cells + mapped if _is_filled(cell.value)]


def _cells(record: Record, path: ColumnPath) -> Iterator[Cell]:
    for depth, step in enumerate(path or ("",)):
        columns, holder = unquoted(reduce(child, path[:depth], record)), path[depth - 1] if depth else ""
        if not isinstance(columns, dict):
            continue
        is_request = holder in REQUESTS or step == "messages" and "model" in columns
        for key in columns:
            kind = _kind(key, columns[key], is_request)
            if key != step:
                yield Cell(".".join((*path[:depth], key)), key, columns[key], kind, holder)


def _kind(key: str, value: Any, is_request: bool) -> str | None:
    name = plain(key)
    if field := _FIELDS.get(name):
        is_output = field in ("reasoning", "thinking", "logprobs") and isinstance(value, str | list)  # of a log
        return field if field in OF_TASKS or is_request and not is_output else None
    if _ONE_CHOICE.fullmatch(key):
        return "choice"
    return next((part for part, names in PARTS.items() if names.fullmatch(name)), None)


def _is_filled(value: Any) -> bool:
    return value == value and value not in (None, "", "[]", "{}", [], {})  # NaN is not equal to itself
