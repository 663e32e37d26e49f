"""Rows that hold several responses, laid out as one row for each."""

from typing import Any

from thinkcost.errors import InputError
from thinkcost.read.cells import Cells, as_list
from thinkcost.read.log import Chunk, Record
from thinkcost.read.names import ALIASES, known_names, names_for, plain
from thinkcost.read.providers import parse_body

_OF_ONE_RESPONSE = ("answer", "trace", "correct", "tokens", "reasoning_tokens", "total_tokens", "cost")
_COUNTABLE = names_for("answer", "trace", "tokens", "total_tokens", "prompt")
_REPLIES = names_for("answer", "trace") - {"answer"}
_TELLING_ROWS = 300
_TOTALS = names_for(*_OF_ONE_RESPONSE, "completed", "truncated", "error", "input_tokens") - {"answer"}


def telling_row(chunk: Chunk) -> Record | None:
    """The first that shows how the log holds its responses, as that of a failed request need not."""
    for rows in chunk.rows[:1], chunk.rows[1:_TELLING_ROWS]:
        for row in Chunk(rows, []).records():
            texts = (value for key, value in row.items() if plain(key) in _REPLIES and isinstance(value, str))
            if _has_count(row) or any(texts) or any(map(_holds_responses, row.values())):
                return row
    return None


def unnested(chunk: Chunk, first: Record, alone: bool, place: str) -> Chunk:
    """Records kept under a key, as in {"model": ..., "results": [...]}, with what their parent says of them.

    `first` shows the shape of all the log's records, and is `alone` if it is the whole log.
    """
    if alone and not _is_response(first) and (rows := _from_columns(first) or _from_keys(first)):
        return unnested(Chunk(rows, range(1, len(rows) + 1)), rows[0], len(rows) == 1, place)
    keys = [key for key, value in first.items() if _holds_responses(value)]
    keys = [key for key in keys if alone or not _has_count(first) or _are_samples(first[key])]
    if not keys or parse_body(first) is not None:
        return chunk
    if len(keys) > 1:
        raise InputError(f"{place}: {keys[0]!r} and {keys[1]!r} could both hold the responses. Save each apart.")
    rows, lines = [], []
    for line, parent in zip(chunk.lines, chunk.records(), strict=True):
        rows += (children := _children(parent, keys[0], alone, f"{place}, row {line}"))
        lines += [line] * len(children)
    if alone:
        return unnested(Chunk(rows, range(1, len(rows) + 1)), rows[0], len(rows) == 1, place)
    return unnested(Chunk(rows, lines), _children(first, keys[0], False, place)[0], False, place)


def _children(parent: Record, under: str, alone: bool, place: str) -> list[Record]:
    shared = {key: value for key, value in parent.items() if key != under and plain(key) not in _TOTALS}
    children = parent.get(under) or [{}]
    if not isinstance(children, list) or not all(isinstance(child, dict) for child in children):
        raise InputError(f"{place}: {under!r} is not a list of objects. Repair that row.")
    # A sample's own number is not the item's.
    ids = {key: value for key, value in shared.items() if plain(key) in names_for("item") and not alone}
    wrapped = [{"response": child} if not alone and _is_body(child) else child for child in children]
    return [shared | share_of(parent, index, len(children)) | child | ids for index, child in enumerate(wrapped)]


def _is_body(child: Record) -> bool:
    """A bare error is no provider's: its siblings may be the user's own rows."""
    return any(response.finish_reason != "error" or "error" not in child for response in parse_body(child) or ())


def share_of(row: Record, index: int, responses: int) -> Record:
    """One response's entry from each list of grades or counts that a row keeps beside its responses."""
    lists = ((key, value) for key, value in row.items() if _is_list(value) and len(value) == responses)
    return {key: value[index] for key, value in lists if plain(key) in _TOTALS}


def _are_samples(children: list[Record]) -> bool:
    """Beside a row's own count, they are responses if each has a count and a grade; else steps of one."""
    return _has_count(children[0]) and any(plain(key) in names_for("correct") for key in children[0])


def _has_count(record: Record) -> bool:
    return any(plain(key) in names_for("tokens") and isinstance(value, int) for key, value in record.items())


def _is_response(record: Any) -> bool:
    return isinstance(record, dict) and (
        any(plain(key) in _COUNTABLE and not isinstance(value, dict | list) for key, value in record.items())
        or any(isinstance(value, dict) and parse_body(value) for value in (record, *record.values()))
    )


def _holds_responses(value: Any) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)) or "role" in value[0]:
        return False
    return _is_response(value[0]) or known_names(value[0]) > 1


def _from_columns(document: Record) -> list[Record]:
    """The ways in which pandas writes a frame as one object."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
    if known_names(document) > 1 and all(isinstance(cells, dict) for cells in document.values()):
        indices = next(iter(document.values()))
        if all(cells.keys() == indices.keys() for cells in document.values()):
            return [{name: cells[index] for name, cells in document.items()} for index in indices]
    return []


def _from_keys(document: Record) -> list[Record]:
    """An object keyed by item or by run, or one that wraps such an object."""
    parts = list(document.values())
    if len(parts) > 1 and all(map(_is_response, parts)):
        return [{"item": key} | record for key, record in document.items()]
    if len(parts) > 1 and all(map(_holds_responses, parts)):
        return [{"run": key, "responses": records} for key, records in document.items()]
    for inner in () if any(map(_holds_responses, parts)) else parts:
        if isinstance(inner, dict) and (
            rows := _from_keys(inner) or [inner] * any(map(_holds_responses, inner.values()))
        ):
            shared = {key: value for key, value in document.items() if plain(key) in names_for("run", "model")}
            return [shared | row for row in rows]
    return []


def exploded(cells: dict[str, Cells], alone: bool) -> dict[str, Cells]:
    """Parallel lists in a row, one entry for each response, as rows of their own."""
    leads = [name for name in ("answer", "trace", "correct", "tokens") if name in cells and _has_lists(cells[name])]
    if leads == ["tokens"] and {"answer", "trace", "correct", "finish_reason"} & set(cells):  # one response's token ids
        return cells | {"tokens": [len(cell) if _is_list(cell) else cell for cell in as_list(cells["tokens"])]}
    if not leads:
        return cells
    lists = {name: as_list(column) for name, column in cells.items()}
    whole_file = alone and len(lists["row"]) == 1  # an object of columns
    result: dict[str, Any] = {name: [] for name in lists}
    for index, lead in enumerate(lists[leads[0]]):
        size = len(lead) if _is_list(lead) else 1
        for name, column in lists.items():
            cell = column[index]
            each = _is_list(cell) and (name != "gold" or whole_file and len(cell) == size)
            if each and len(cell) == size:
                result[name] += cell or [None]
            elif each and name in ALIASES or name in _OF_ONE_RESPONSE and cell is not None and size > 1:
                raise InputError(
                    f"{lists['file'][index]}, row {lists['row'][index]}: {size} values of {leads[0]}, but not "
                    f"one {name} for each. Give lists of equal length, or one row for each response."
                )
            else:
                result[name] += [cell] * max(size, 1)
    return result


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list) and not (cell and isinstance(cell[0], dict))


def _has_lists(cells: Cells) -> bool:
    if isinstance(cells, list):
        return list in set(map(type, cells)) and any(map(_is_list, cells))
    return cells.dtype.is_nested() and any(map(_is_list, cells.to_list()))
