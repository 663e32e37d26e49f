"""JSON Lines and JSON documents."""

import io
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

import msgspec

from thinkcost.errors import InputError, NotALog
from thinkcost.read.containers.limits import CHUNK_BYTES, LATER_CHUNK_BYTES, RECORD_BYTES, too_large
from thinkcost.read.containers.streams import read_whole
from thinkcost.read.log import Chunk, Note

_DECODER = msgspec.json.Decoder()
_decode = _DECODER.decode


def decode(data: bytes, name: str, line: int = 1) -> Any:
    """One JSON value, which starts at that line of the file."""
    try:
        try:
            return _decode(data)
        except ValueError:
            # Python's own writer emits NaN and half surrogate pairs, which msgspec rejects.
            value = json.loads(data.decode(), parse_constant=lambda _: None, strict=False)
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        cause = f"row {line + error.lineno - 1}: broken JSON ({error.msg}, column {error.colno})"
    except UnicodeDecodeError:
        cause = f"row {line}: bytes that are not UTF-8"
    except RecursionError:
        cause = f"row {line}: JSON nested deeper than the limit of about 900 levels"
    except ValueError:
        cause = f"row {line}: a number that is too long"
    raise InputError(f"{name}, {cause}. Repair or remove that row.")


def json_chunks(stream: io.BufferedReader, name: str, note: Note) -> Iterator[Chunk]:
    if _is_lines(stream.peek().lstrip()):
        return line_chunks(enumerate(lines_of(stream), 1), name, note)
    return _document(read_whole(stream, name), name)


def lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.readline, RECORD_BYTES), b"")


def line_chunks(lines: Iterable[tuple[int, bytes]], name: str, note: Note, opens_file: bool = True) -> Iterator[Chunk]:
    rows: list[Any] = []
    numbers: list[int] = []
    room = CHUNK_BYTES if opens_file else LATER_CHUNK_BYTES
    for number, line in lines:
        try:
            rows.append(_decode(line))
        except (ValueError, RecursionError):
            if (row := _odd_line(line, name, number, note)) is None:
                continue
            rows += row
        numbers.append(number)
        if (room := room - len(line)) <= 0:
            yield _objects(rows, numbers, name)
            rows, numbers, room = [], [], LATER_CHUNK_BYTES
    yield _objects(rows, numbers, name)


def _odd_line(line: bytes, name: str, number: int, note: Note) -> list[Any] | None:
    """Its one value; or None for a blank line, and for the last of a log that is still being written."""
    if len(line) == RECORD_BYTES:
        raise too_large(f"{name}, row {number}", "one line", RECORD_BYTES)
    try:
        return None if line.isspace() else [decode(line.rstrip(), name, number)]
    except InputError:
        if number == 1 or line.endswith(b"\n") or not line.lstrip().startswith(b"{"):
            raise
    note(f"{name}, row {number}: the last line is unfinished and was left out.")
    return None


def _is_lines(head: bytes) -> bool:
    """A line file starts with a whole object, or with a broken one before another that is not indented."""
    end = head.find(b"\n")
    whole = end < 0 or head[:end].rstrip().endswith(b"}")
    return head.startswith(b"{") and (whole or head[end : end + 100].lstrip(b"\r\n").startswith(b"{"))


def _document(data: bytes, name: str) -> Iterator[Chunk]:
    rows = _rows(data, name)
    if not rows or not isinstance(_whole(rows[0], name, 1), dict):
        raise NotALog(f"{name}: this JSON holds no objects. A log has one object for each response.")
    step = max(1, len(rows) * CHUNK_BYTES // len(data))
    for start in range(0, len(rows), step):
        numbers = list(range(start + 1, min(start + step, len(rows)) + 1))
        yield _objects([_whole(rows[number - 1], name, number) for number in numbers], numbers, name)


def _rows(data: bytes, name: str) -> list[Any]:
    """An array's rows stay undecoded until their turn, since they take twice the room as objects."""
    try:
        if data[:100].lstrip().startswith(b"["):
            return msgspec.json.decode(data, type=list[msgspec.Raw])
        return _DECODER.decode_lines(data)  # jq writes objects one after another, each on many lines
    except (ValueError, RecursionError):
        value = decode(data, name)
        return value if isinstance(value, list) else [value]


def _whole(row: Any, name: str, number: int) -> Any:
    return decode(bytes(row), name, number) if isinstance(row, msgspec.Raw) else row


def _objects(rows: list[Any], numbers: list[int], name: str) -> Chunk:
    if set(map(type, rows)) - {dict}:
        number = next(number for number, row in zip(numbers, rows, strict=True) if type(row) is not dict)
        raise InputError(f"{name}, row {number}: not a JSON object. Repair or remove that row.")
    return Chunk(rows, numbers)
