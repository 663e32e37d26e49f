"""Providers' responses, as rows or inside a user's own rows."""

import random
import re
from collections.abc import Iterator
from typing import Any

from thinkcost.errors import InputError
from thinkcost.read.cells import unquoted
from thinkcost.read.log import Chunk, Log
from thinkcost.read.names import names_for, plain
from thinkcost.read.providers import parse_body
from thinkcost.read.response import Response, dig
from thinkcost.read.shapes import share_of

Location = tuple[str, ...]  # the keys under which rows hold a body; none if they are bodies themselves

_PROBED_ROWS = 60
_NOT_THE_MODEL = re.compile(r"judge|grade|grading|critic|verif|scor|reward|^error$", re.IGNORECASE)


def body_location(chunk: Chunk, is_first: bool, place: str) -> Location | None:
    """Later chunks are asked too, in case a log opens with failed requests alone."""
    size = len(chunk.rows)
    probes = min(size, _PROBED_ROWS, size if is_first else 2 + size // 50)
    probed = sorted({0, *random.Random(0).sample(range(size), probes)}) if size > 1 else [0]
    rows = chunk.rows
    records = [rows[index] for index in probed] if isinstance(rows, list) else rows[probed].to_dicts()
    for record in records:
        paths = list(_paths_to_bodies(record, 2))
        paths = [path for path in paths if path and plain(path[0]) in names_for("answer")] or paths
        if len(paths) > 1:
            first, second = map(".".join, paths[:2])
            raise InputError(f"{place}: {first!r} and {second!r} both hold a response. Call the model's 'response'.")
        if paths:
            return paths[0]
    # A user's row with an error column looks like a provider's error body, so these count only if all are.
    return () if is_first and all(parse_body(record) is not None for record in records) else None


def _paths_to_bodies(value: Any, depth: int) -> Iterator[Location]:
    if not isinstance(value := unquoted(value), dict):
        return
    own = parse_body(value)
    if own and own[0].finish_reason != "error":
        yield ()
        return
    for key, inner in value.items() if depth else ():
        if isinstance(inner, dict | str) and not _NOT_THE_MODEL.search(key):
            yield from (() if own else (key, *path) for path in _paths_to_bodies(inner, depth - 1))


def bodies(chunk: Chunk, location: Location, log: Log) -> tuple[list[Response], list[int], int]:
    """The responses, their rows, and how many records held none."""
    responses: list[Response] = []
    lines: list[int] = []
    left_out = 0
    for log.line, row in zip(chunk.lines, chunk.records(), strict=True):
        body: Any = row
        for key in location:
            body = unquoted(dig(body, key))
        parsed = parse_body(body) if isinstance(body, dict) else None
        if parsed is None:
            if not location or body and not isinstance(body, str):
                raise InputError(
                    f"{log.name}, row {log.line}: not a provider's response, as the other rows are. "
                    "Repair or remove that row."
                )
            parsed = [Response(row, finish_reason="error")]  # the user's row stands, but no response came
        left_out += not parsed and log.line >= log.start
        for index, response in enumerate(parsed):
            response.record = row | share_of(row, index, len(parsed))
            responses.append(response)
            lines.append(log.line)
    return responses, lines, left_out
