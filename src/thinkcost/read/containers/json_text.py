"""JSON Lines and JSON documents."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypedDict

import jiter
import msgspec

from thinkcost.errors import BadRow, BrokenOff, NotALog
from thinkcost.read.containers.blocks import SAMPLE_PLACES, SAMPLE_ROWS, Block, Contents, Note, thinned
from thinkcost.read.containers.limits import BLOCK_BYTES, MB, RECORD_BYTES, too_large
from thinkcost.read.containers.streams import Stored
from thinkcost.read.records import Record

_UNFINISHED = re.compile(r"[\w.+-]*\s*")  # at most the start of a word or a number
_LINE_START = 500  # bytes
_DECODER = msgspec.json.Decoder()
_decode = _DECODER.decode
_decode_line = partial(jiter.from_json, allow_inf_nan=False, cache_mode="keys")  # a quarter faster on long texts


def decode(data: bytes, name: str, line: int = 1, is_document: bool = False) -> Any:
    """One JSON value, which starts at that line of the file."""
    try:
        try:
            return _decode(data)
        except ValueError:
            # Python's own writer emits NaN and half surrogate pairs, which msgspec rejects.
            value = json.loads(data.decode(), parse_constant=lambda _: None, strict=False)
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        if is_document and (_UNFINISHED.fullmatch(error.doc, error.pos) or error.msg.startswith("Unterminated")):
            raise BrokenOff(
                f"{name}, row {error.lineno}: the JSON breaks off. Copy the file again, or remove it."
            ) from None
        line, cause = line + error.lineno - 1, f"broken JSON ({error.msg}, column {error.colno})"
    except UnicodeDecodeError:
        cause = "bytes that are not UTF-8"
    except RecursionError:
        cause = "JSON nested deeper than the limit of about 900 levels"
    except ValueError:
        cause = "a number that is too long"
    raise BadRow(name, line, f"{cause}. Repair or remove that row.")


def json_contents(file: Stored, head: bytes, note: Note) -> Contents:
    if _is_lines(head.lstrip()):
        blocks = Lines(file, note).blocks
        return Contents(blocks, partial(_spread_lines, file), file.is_plain, _first_of_several(head), blocks)
    return _document(file.whole(), file.name)


def _first_of_several(head: bytes) -> Record | None:
    lines = io.BytesIO(head)
    with suppress(ValueError):  # reading the file will report it, if it is not just the end of the head
        first, second = _decode_line(lines.readline()), _decode_line(lines.readline())
        return first if isinstance(first, dict) and isinstance(second, dict) else None
    return None


@cache
def _decoder_of(keys: tuple[str, ...]) -> Callable[[bytes], Any]:
    """Passing over a value is several times as fast as decoding it."""
    return msgspec.json.Decoder(TypedDict("Row", dict.fromkeys(keys, Any), total=False)).decode  # type: ignore[operator]


def _is_lines(head: bytes) -> bool:
    """A line file starts with a whole object, or with a broken one before another that is not indented."""
    end = head.find(b"\n")
    whole = end < 0 or head[:end].rstrip().endswith(b"}")
    return head.startswith(b"{") and (whole or head[end : end + 100].lstrip(b"\r\n").startswith(b"{"))


class Lines:
    """The lines of a file that begin within a range of bytes. They are numbered from 1, wherever that range starts."""

    def __init__(self, file: Stored, note: Note, start: int = 0, stop: float = float("inf")) -> None:
        self._file, self._note, self._start, self._stop = file, note, start, stop
        self.count = 0

    def blocks(self, keys: tuple[str, ...] = (), unwanted: bytes = b"") -> Iterator[Block]:
        decode_line = _decoder_of(keys) if keys else _decode_line
        rows: list[Any] = []
        numbers: list[int] = []
        with self._file.open() as stream:
            at = stream.seek(self._start) if self._start else 0
            full_at, number = at + BLOCK_BYTES, 0
            try:
                while at < self._stop and (line := stream.readline(RECORD_BYTES)):
                    at, number = at + len(line), number + 1
                    if unwanted and line.find(unwanted, 0, _LINE_START) >= 0 and line.endswith(b"\n"):
                        continue
                    try:
                        rows.append(decode_line(line))
                    except ValueError, RecursionError:
                        if not (odd := self._odd_line(line, number)):
                            continue
                        rows += odd
                    numbers.append(number)
                    if at >= full_at:
                        yield _objects(rows, numbers, self._file.name)
                        rows, numbers, full_at = [], [], at + BLOCK_BYTES
            except BrokenOff:
                yield _objects(rows, numbers, self._file.name)
                raise
        self.count = number
        yield _objects(rows, numbers, self._file.name)

    def _odd_line(self, line: bytes, number: int) -> list[Any]:
        """The line's one value. There is none for a blank line, or for the last of a log that is being written."""
        name = self._file.name
        if len(line) == RECORD_BYTES:
            raise BadRow(name, number, too_large("one line", RECORD_BYTES))
        try:
            return [] if line.isspace() else [decode(line.rstrip(), name, number)]
        except BadRow:
            if number == 1 and not self._start or line.endswith(b"\n") or not line.lstrip().startswith(b"{"):
                raise
        self._note(f"{name}: the last line is unfinished and was left out.")
        return []


def _spread_lines(file: Stored) -> list[Record]:
    rows = []
    for window in file.windows():
        for line in thinned(window.splitlines(), SAMPLE_ROWS // SAMPLE_PLACES):
            with suppress(BadRow):  # reading the file will report it, with the row's number
                rows.append(decode(line, file.name))
    return [row for row in rows if isinstance(row, dict)]


def _document(data: bytes, name: str) -> Contents:
    rows = _undecoded_rows(data, name)
    step = max(1, len(rows) * BLOCK_BYTES // len(data))

    def block(places: list[int]) -> Block:
        decoded = [_decoded(rows[place], name, place + 1) for place in places]
        return _objects(decoded, [place + 1 for place in places], name)

    def blocks() -> Iterator[Block]:
        return (block(list(range(start, min(start + step, len(rows))))) for start in range(0, len(rows), step))

    if not rows or not isinstance(_decoded(rows[0], name, 1), dict):
        raise NotALog(f"{name}: this JSON holds no objects. A log has one object for each response.")
    sampled = min(max(len(rows) * 8 * MB // len(data), SAMPLE_PLACES), SAMPLE_ROWS)
    return Contents(blocks, lambda: block(thinned(range(len(rows)), sampled)).records())


def _undecoded_rows(data: bytes, name: str) -> list[Any]:
    """An array's rows stay undecoded until their turn, since they take twice the room as objects."""
    try:
        if data[:100].lstrip().startswith(b"["):
            return msgspec.json.decode(data, type=list[msgspec.Raw])
        return _DECODER.decode_lines(data)  # jq writes objects one after another, each on many lines
    except ValueError, RecursionError:
        value = decode(data, name, is_document=True)
        return value if isinstance(value, list) else [value]


def _decoded(row: Any, name: str, number: int) -> Any:
    value = decode(bytes(row), name, number) if isinstance(row, msgspec.Raw) else row
    is_rows = isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    return {"rows": value} if is_rows else value  # an array of arrays, such as the samples of each item


def _objects(rows: list[Any], numbers: list[int], name: str) -> Block:
    if set(map(type, rows)) - {dict}:
        number = next(number for number, row in zip(numbers, rows, strict=True) if type(row) is not dict)
        raise BadRow(name, number, "not a JSON object. Repair or remove that row.")
    titles, data = (rows[0].get(key) if len(rows) == 1 else None for key in ("columns", "data"))
    if isinstance(titles, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        # A whole table as one object, as pandas and Weights & Biases write it.
        return Block([dict(zip(map(str, titles), row, strict=False)) for row in data], range(1, len(data) + 1))
    return Block(rows, numbers)
