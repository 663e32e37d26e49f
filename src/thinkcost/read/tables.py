"""Users' own rows, bare or wrapped around a provider's response."""

from collections.abc import Iterator
from operator import attrgetter

import polars as pl

from thinkcost.read import checks, columns
from thinkcost.read.batches import Piece
from thinkcost.read.cells import Cells, Rows, as_list, either, names_of
from thinkcost.read.log import Chunk, Log
from thinkcost.read.names import ALIASES, LOOSE_IDS, plain
from thinkcost.read.options import ReadOptions
from thinkcost.read.response import Response
from thinkcost.read.shapes import exploded, telling_row, unnested
from thinkcost.read.wrapped import bodies, body_location
from thinkcost.schema import LOG_MARK

_RESPONSE_FIELDS = Response.__struct_fields__[1:]
# What a user can know better than the provider's body does.
_USERS_FIELDS = {"run", "item", "prompt", "gold", "correct", "workload", "max_tokens", "cost", "completed"}
_IF_THE_BODY_LACKS = {"trace", "tokens", "reasoning_tokens", "input_tokens", "finish_reason"}
_WRAPPERS_FIELDS = _USERS_FIELDS | _IF_THE_BODY_LACKS | {"model", "error", "truncated"}


def table_pieces(log: Log, options: ReadOptions) -> Iterator[Piece]:
    location = telling = None
    names: tuple[str, ...] = ()
    missing, skipped, alone = dict(options.asked), 0, log.is_one_record()
    for number, chunk in enumerate(log.chunks):
        log.line = chunk.lines[0]
        telling = telling or telling_row(chunk)
        chunk = unnested(chunk, telling or log.first, alone, log.name)
        location = body_location(chunk, number == 0, log.name) if location is None else location
        log.verdicts.setdefault("bodies", str(location))
        if location is None:
            found = columns.find_fields(chunk.rows, ALIASES, options, log)
            if number == 0:
                checks.check_enough(found, chunk.rows, options, log.name)
            piece = _flat_piece(chunk, found, alone, log, options)
        else:
            responses, lines, left_out = bodies(chunk, location, log)
            skipped += left_out
            if not responses:
                continue
            piece, found = response_piece(
                responses, lines, _WRAPPERS_FIELDS if location else _USERS_FIELDS, log, options
            )
        if number == 0 and log.start == 1:
            _check_choice(found, chunk.rows, log, options)
        missing = {field: path for field, path in missing.items() if field not in piece.sources}
        names = names_of(chunk.rows) if missing else ()
        yield piece
    if names:
        checks.check_asked(missing, names, log.name)
    if skipped:
        log.left_out(skipped)


def _check_choice(found: columns.Found, rows: Rows, log: Log, options: ReadOptions) -> None:
    if not options.tasks:
        checks.check_gold(found, rows, options, log.name)
    if found and LOG_MARK not in log.first:
        taken = (name if name == field else f"{field}={name}" for field, (name, _) in found.items())
        log.note(f"Columns taken: {', '.join(taken)}.")


def _flat_piece(chunk: Chunk, found: columns.Found, alone: bool, log: Log, options: ReadOptions) -> Piece:
    cells = {field: cells for field, (_, cells) in found.items()}
    if options.extras:
        cells |= columns.extra_columns(chunk.rows, found)
    cells = exploded(cells | {"file": [log.name] * len(chunk.lines), "row": list(chunk.lines)}, alone)
    if "answer" in cells:  # a blank cell in a column of replies is an empty reply
        cells["answer"] = _blanks_as_empty(cells["answer"])
    return _piece(cells, found)


def _blanks_as_empty(cells: Cells) -> Cells:
    if isinstance(cells, pl.Series) and cells.dtype == pl.String:
        return cells.fill_null("")
    return ["" if cell is None or cell != cell else cell for cell in as_list(cells)]


def response_piece(
    responses: list[Response], lines: list[int], wanted: set[str], log: Log, options: ReadOptions
) -> tuple[Piece, columns.Found]:
    """What a reader gave, under what the rows' own columns say of the wanted fields."""
    cells: dict[str, Cells] = dict(
        zip(_RESPONSE_FIELDS, map(list, zip(*map(attrgetter(*_RESPONSE_FIELDS), responses), strict=True)), strict=True)
    )
    cells |= {"file": [log.name] * len(lines), "row": lines}
    rows: Rows = [response.record for response in responses]
    found = columns.find_fields(rows, wanted, options, log)
    for field, (name, own) in list(found.items()):
        if field == "item" and name == "id" and field not in options.mapping and "model" not in wanted:
            del found[field]  # a response's id, not a problem's
        elif field in cells and field not in options.mapping:
            first, second = (cells[field], own) if field in _IF_THE_BODY_LACKS else (own, cells[field])
            cells[field] = either(first, second)
            if field in _IF_THE_BODY_LACKS:
                del found[field]
        else:
            cells[field] = own
    for field, path in options.asked.items():
        if path in cells and (field not in found or path in ("task", "model", "item")):
            cells[field] = cells[path]
            found[field] = path, cells[path]
    if options.extras:
        cells |= columns.extra_columns(rows, found)
    return _piece(cells, found), found


def _piece(cells: dict[str, Cells], found: columns.Found) -> Piece:
    rows = len(cells["row"])
    if "item" in found and plain(found["item"][0]) in LOOSE_IDS:
        cells["loose_id"] = [True] * rows
    return Piece(cells, {field: name for field, (name, _) in found.items()})
