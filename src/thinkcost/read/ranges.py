"""Reading a large JSON Lines file a stretch at a time, so that several processes can share it."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from thinkcost.errors import InputError
from thinkcost.read.containers.json_text import line_chunks, lines_of
from thinkcost.read.containers.limits import MB, RECORD_BYTES
from thinkcost.read.containers.streams import blocks_of, is_utf8
from thinkcost.read.formats import harness_of
from thinkcost.read.log import Log, Note
from thinkcost.schema import TABLE_MARK

Span = tuple[int, int]  # in bytes


def line_ranges(path: Path, size: int, step: Callable[[int], int]) -> list[Span] | None:
    """Ranges of whole lines, as long as `step` says for their start; None unless each can be read alone."""
    try:
        with path.open("rb") as stream:
            opening = stream.read(MB)
            stream.seek(0)
            first = stream.readline(RECORD_BYTES)
            if not (first.startswith(b'{"') and first.rstrip().endswith(b"}") and is_utf8(opening)):
                return None
            log = Log("", path, line_chunks([(1, first)], "", lambda _: None), lambda _: None)
            if harness_of(log) or TABLE_MARK in log.first:
                return None
            edges = [0]
            while edges[-1] + 1.5 * step(edges[-1]) < size:
                stream.seek(edges[-1] + step(edges[-1]))
                stream.readline(RECORD_BYTES)
                edges.append(stream.tell())
    except (InputError, OSError):  # reading it whole will say why
        return None
    spans = [(start, stop) for start, stop in pairwise([*edges, size]) if start < stop]
    return spans if len(spans) > 1 else None


class Range(Log):
    """Later ranges begin with the file's first line, so that all take it for the same kind of log."""

    def __init__(self, path: Path, name: str, span: Span, start: int, note: Note) -> None:
        self.start = start
        self.lines = 0
        self.without_response = 0
        super().__init__(name, path, line_chunks(self._numbered(path, *span), name, note, start == 1), note)

    def is_one_record(self) -> bool:
        return False

    def left_out(self, records: int) -> None:
        self.without_response = records

    def _numbered(self, path: Path, at: int, end: int) -> Iterator[tuple[int, bytes]]:
        with path.open("rb", buffering=MB) as stream:
            if at:
                yield 1, stream.readline(RECORD_BYTES)
            stream.seek(at)
            for line in lines_of(stream):
                yield self.start + self.lines, line
                self.lines += 1
                if (at := at + len(line)) >= end:
                    break


def lines_before(path: Path, place: int) -> int:
    lines = 0
    with path.open("rb") as stream:
        for block in blocks_of(stream):
            lines += block.count(b"\n", 0, place)
            if (place := place - len(block)) <= 0:
                break
    return lines
