"""From any source to batches of responses."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from thinkcost.errors import NotALog
from thinkcost.read.batches import Piece, compact, joined, to_batch
from thinkcost.read.containers.limits import BATCH_BYTES, MB
from thinkcost.read.containers.streams import blocks_of, stream_of
from thinkcost.read.files import open_log, stream_chunks
from thinkcost.read.formats import pieces
from thinkcost.read.log import Log, Note
from thinkcost.read.memory import memory_chunks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import STDIN, File, InMemory, files_in, inputs_in
from thinkcost.read.stored import check_own_formats, stored_batches
from thinkcost.schema import TABLE_MARK
from thinkcost.wording import count, listing

Advance = Callable[[int], None]  # told of bytes read


def read(
    source: Any, options: ReadOptions, note: Note, advance: Advance | None = None, files: list[File] | None = None
) -> Iterator[pl.DataFrame]:
    """Batches in the order of the source, whose `files` may be listed already. A stored table's come measured."""
    inputs = inputs_in(source)
    if paths := [each for each in inputs if isinstance(each, Path)]:
        yield from _read_files(files or files_in(paths), options, note, advance)
    for name, rows in (each for each in inputs if isinstance(each, InMemory)):
        yield from batches(log_parts(Log(name, None, memory_chunks(rows), note), options), options)


def log_parts(log: Log, options: ReadOptions) -> Iterator[Piece | pl.DataFrame]:
    check_own_formats(log)
    return stored_batches(log, options) if TABLE_MARK in log.first else pieces(log, options)


def _read_files(files: list[File], options: ReadOptions, note: Note, advance: Advance | None) -> Iterator[pl.DataFrame]:
    passed: dict[str, str | None] = {}
    yield from batches(file_parts(files, options, lambda file: _open(file, note, advance), passed), options)
    note_passed_over(passed, len(files), note)


def file_parts(
    files: Sequence[File], options: ReadOptions, opened: Callable[[File], Log], passed: dict[str, str | None]
) -> Iterator[Piece | pl.DataFrame]:
    """Files found in a folder that are no logs go into `passed`, with the reason."""
    for file in files:
        if not file.may_be_log:
            passed[str(file.path)] = None
            continue
        given = False
        try:
            for part in log_parts(opened(file), options):
                given = True
                yield part
        except NotALog as error:
            if given or file.named:
                raise
            passed[str(file.path)] = str(error)


def note_passed_over(passed: dict[str, str | None], files: int, note: Note) -> None:
    reasons = [reason for reason in passed.values() if reason]
    if reasons and len(passed) == files:
        raise NotALog(reasons[0])
    if passed:
        names = listing(Path(path).name for path in passed)
        note(f"Passed over {count(len(passed), 'file')} with no responses: {names}. Name one to see why.")


def _open(file: File, note: Note, advance: Advance | None) -> Log:
    if file.path != STDIN:
        return open_log(file.path, note, advance)
    return Log("stdin", None, stream_chunks(stream_of(blocks_of(sys.stdin.buffer)), "stdin", note, None), note)


def batches(parts: Iterator[Piece | pl.DataFrame], options: ReadOptions) -> Iterator[pl.DataFrame]:
    compacted = (compact(part) if isinstance(part, Piece) else part for part in _gathered(parts, MB))
    for part in _gathered(compacted, BATCH_BYTES):
        yield to_batch(part, options) if isinstance(part, Piece) else part


def _gathered(parts: Iterator[Piece | pl.DataFrame], least: int) -> Iterator[Piece | pl.DataFrame]:
    """Pieces with the same fields, joined until they have that many bytes."""
    waiting: list[Piece] = []
    size = 0
    for part in parts:
        piece = part if isinstance(part, Piece) and part.can_join else None
        if waiting and not (piece and waiting[0].cells.keys() == piece.cells.keys()):
            yield joined(waiting)
            waiting, size = [], 0
        if piece is None:
            yield part
            continue
        waiting.append(piece)
        if (size := size + piece.size) > least:
            yield joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield joined(waiting)
