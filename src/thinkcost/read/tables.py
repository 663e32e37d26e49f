"""Users' own rows, bare or wrapped around a provider's response."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from thinkcost.errors import InputError
from thinkcost.read import columns
from thinkcost.read.batches import Piece
from thinkcost.read.cells import Cells, Rows, as_list, names_of, unquoted
from thinkcost.read.log import Chunk, Log, Record
from thinkcost.read.names import ALIASES
from thinkcost.read.options import ReadOptions
from thinkcost.read.providers import parse_body
from thinkcost.read.response import Response, dig
from thinkcost.read.shapes import exploded, unnested
from thinkcost.schema import LOG_MARK, TEXTS
from thinkcost.wording import count

_RESPONSE_FIELDS = Response.__struct_fields__[1:]
# What a user can know better than the provider's body does.
_USERS_FIELDS = {"run", "item", "prompt", "gold", "correct", "workload", "max_tokens", "cost", "completed"}
_PROBED_ROWS = 20


def table_pieces(log: Log, options: ReadOptions) -> Iterator[Piece]:
    location = None
    checked = False
    skipped = 0
    for chunk in log.chunks:
        log.line = chunk.lines[0]
        chunk = unnested(chunk, log.name)
        location = _body_location(chunk) if location is None else location
        if location is None:
            found = columns.find_fields(chunk.rows, ALIASES, options, log.name)
            if not checked:
                columns.check_enough(found, chunk.rows, options, log.name)
            piece = _flat_piece(chunk, found, log, options)
        else:
            responses, lines, left_out = _bodies(chunk, location, log)
            skipped += left_out
            if not responses:
                continue
            wanted = _USERS_FIELDS | {"model", "error"} if location else _USERS_FIELDS
            piece, found = response_piece(responses, lines, wanted, log, options)
        if not checked:
            missing = {field: path for field, path in options.asked.items() if field not in piece.cells}
            columns.check_asked(missing, names_of(chunk.rows), log.name)
            if not options.tasks:
                columns.check_gold(found, chunk.rows, options, log.name)
            if found and LOG_MARK not in log.first:
                taken = (name if name == field else f"{field}={name}" for field, (name, _) in found.items())
                log.note(f"Columns taken: {', '.join(taken)}.")
            checked = True
        yield piece
    if skipped:
        log.note(f"{log.name}: left out {count(skipped, 'record')} with no response, such as parent spans.")


def _flat_piece(chunk: Chunk, found: columns.Found, log: Log, options: ReadOptions) -> Piece:
    cells = {field: cells for field, (_, cells) in found.items()}
    if options.extras:
        cells |= columns.extra_columns(chunk.rows, found)
    cells = exploded(cells | {"file": [log.name] * len(chunk.lines), "row": list(chunk.lines)})
    if "answer" in cells:  # a blank cell in a column of replies is an empty reply
        cells["answer"] = ["" if cell is None or cell != cell else cell for cell in as_list(cells["answer"])]
    return _piece(cells, found)


def _body_location(chunk: Chunk) -> tuple[str, ...] | None:
    """The keys under which rows hold a provider's body: none if they are bodies themselves."""
    records = Chunk(chunk.rows[:: max(1, len(chunk.rows) // _PROBED_ROWS)], ()).records()
    for record in records:
        if (path := _path_to_body(record, 2)) is not None:
            return path
    # A user's row with an error column looks like a provider's error body, so these count only if all are.
    return () if all(parse_body(record) is not None for record in records) else None


def _path_to_body(value: Any, depth: int) -> tuple[str, ...] | None:
    if not isinstance(value := unquoted(value), dict):
        return None
    own = parse_body(value)
    if own and own[0].finish_reason != "error":
        return ()
    for key, inner in value.items() if depth else ():
        if key != "error" and isinstance(inner, dict | str) and (path := _path_to_body(inner, depth - 1)) is not None:
            return () if own else (key, *path)
    return None


def _bodies(chunk: Chunk, location: tuple[str, ...], log: Log) -> tuple[list[Response], list[int], int]:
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
        left_out += not parsed
        for index, response in enumerate(parsed):
            response.record = _share(row, index, len(parsed))
            responses.append(response)
            lines.append(log.line)
    return responses, lines, left_out


def _share(row: Record, index: int, choices: int) -> Record:
    """One choice's part of the user's row, which may hold a grade for each."""
    grades = row.get("correct")
    return row | {"correct": grades[index]} if isinstance(grades, list) and len(grades) == choices else row


def response_piece(
    responses: list[Response], lines: list[int], wanted: set[str], log: Log, options: ReadOptions
) -> tuple[Piece, columns.Found]:
    """What a reader gave, under what the rows' own columns say of the wanted fields."""
    cells: dict[str, Cells] = dict(
        zip(_RESPONSE_FIELDS, map(list, zip(*map(attrgetter(*_RESPONSE_FIELDS), responses), strict=True)), strict=True)
    )
    cells |= {"file": [log.name] * len(lines), "row": lines}
    rows: Rows = [response.record for response in responses]
    found = columns.find_fields(rows, wanted, options, log.name)
    for field, (name, own) in list(found.items()):
        if field == "item" and name == "id" and field not in options.mapping and "model" not in wanted:
            del found[field]  # a response's id, not a problem's
        elif field in cells and field not in options.mapping:
            cells[field] = [b if a is None else a for a, b in zip(as_list(own), cells[field], strict=True)]
        else:
            cells[field] = own
    for field, path in options.asked.items():
        if path in cells and (field not in found or path in ("task", "model", "item")):
            cells[field] = cells[path]
    if options.extras:
        cells |= columns.extra_columns(rows, found)
    return _piece(cells, found), found


def _piece(cells: dict[str, Cells], found: columns.Found) -> Piece:
    rows = len(cells["row"])
    # Only small pieces wait to be joined, so only they need a size.
    texts = [as_list(cells[name]) for name in TEXTS if name in cells and rows < 1000]
    size = sum(len(text) for column in texts for text in column if isinstance(text, str)) + 200 * rows
    return Piece(cells, {field: name for field, (name, _) in found.items()}, size if rows < 1000 else 1 << 40)
