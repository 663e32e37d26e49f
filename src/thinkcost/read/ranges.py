"""Reading a large JSON Lines file a stretch at a time, so that several machines can share it."""

from collections.abc import Iterator
from pathlib import Path

from thinkcost.errors import InputError
from thinkcost.read.containers.json_text import line_chunks
from thinkcost.read.containers.limits import MB, RECORD_BYTES
from thinkcost.read.containers.streams import stream_of
from thinkcost.read.files import open_log
from thinkcost.read.formats import harness_of
from thinkcost.read.log import Log, Note


def line_ranges(path: Path, size: int, step: int) -> list[tuple[int, int]] | None:
    """Byte ranges of whole lines; None unless each line can be read without the others."""
    with path.open("rb") as stream:
        first = stream.readline(RECORD_BYTES)
        if not (first.startswith(b'{"') and first.rstrip().endswith(b"}")):
            return None
        try:
            harness = harness_of(open_log(path, lambda _: None))
        except InputError:  # reading it whole will say why
            return None
        if harness and not harness.line_by_line:
            return None
        edges = [0]
        while edges[-1] + step < size:
            stream.seek(edges[-1] + step)
            stream.readline(RECORD_BYTES)
            edges.append(stream.tell())
    return [(start, stop) for start, stop in zip(edges, [*edges[1:], size], strict=True) if start < stop]


def open_range(path: Path, name: str, span: tuple[int, int], first_line: int, note: Note) -> Log:
    return Log(name, path, line_chunks(stream_of(_blocks(path, *span)), name, note, first_line), note)


def count_lines(path: Path, start: int, stop: int) -> int:
    return sum(block.count(b"\n") for block in _blocks(path, start, stop))


def _blocks(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as stream:
        stream.seek(start)
        while block := stream.read(min(MB, stop - stream.tell())):
            yield block
