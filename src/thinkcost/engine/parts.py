"""Measuring one part of a source, which can happen in any process on any machine."""

from collections.abc import Iterator

import msgspec
import polars as pl

from thinkcost.engine.excerpts import Excerpts
from thinkcost.engine.local import measure_step, without_texts
from thinkcost.engine.plan import Task
from thinkcost.errors import InputError, NoSuchColumn, NotALog
from thinkcost.read.files import open_log
from thinkcost.read.formats import harness_of
from thinkcost.read.log import Log
from thinkcost.read.paths import File
from thinkcost.read.ranges import Range, lines_before
from thinkcost.read.sources import batches, file_parts

POSITIONS = 1 << 40  # that each part has for its excerpts, until the parts before it are counted


class Part(msgspec.Struct):
    batches: list[tuple[bytes, bytes]] = []  # as `_packed` gives them
    rows: int = 0
    notes: list[str] = []
    passed: dict[str, str | None] = {}
    joins_files: bool = False  # so that a change to any input may change it
    first_line: int = 1  # that its rows are numbered from
    lines: int = 0
    without_response: int = 0
    verdicts: dict[str, str | bool] = {}  # on how to read its file, if it is a range
    failed: bool = False  # as a range, which the whole file may not


def measure_each(wanted: pl.Expr | None, tasks: Iterator[Task]) -> Iterator[tuple[int, Part] | Excerpts]:
    """One process's work: each part with its place, and last the excerpts of them all."""
    excerpts = Excerpts(wanted)
    for task in tasks:
        yield task.place, measure_part(task, excerpts)
    yield excerpts


def measure_part(task: Task, excerpts: Excerpts | None = None) -> Part:
    try:
        # A later range numbers its rows from 2, to be put right. Only a note needs the true number, which takes a pass.
        part = _measure(task, 2 if task.begins_at else 1, excerpts)
        if task.begins_at and any(", row " in note for note in part.notes):
            return _measure(task, 1 + lines_before(task.folder / task.files[0].path, task.begins_at), excerpts)
    except InputError as error:
        if not (task.begins_at or task.span and isinstance(error, NoSuchColumn | NotALog)):
            raise
        return Part(failed=True)
    return part


def _measure(task: Task, first_line: int, excerpts: Excerpts | None) -> Part:
    part, ranges = Part(first_line=first_line), []

    def opened(file: File) -> Log:
        path, name = task.folder / file.path, str(file.path)
        if task.span:
            ranges.append(Range(path, name, task.span, first_line, part.notes.append))
            return ranges[0]
        log = open_log(path, part.notes.append, name=name)
        part.joins_files |= bool((harness := harness_of(log)) and not harness.self_contained)
        return log

    for batch in batches(file_parts(task.files, task.reading, opened, part.passed), task.reading):
        batch = measure_step(batch.filter(pl.col("row") > 1) if task.begins_at else batch, task.measuring)
        if excerpts:
            excerpts.offer(batch, task.place * POSITIONS + part.rows)
        part.batches.append(_packed(without_texts(batch)))
        part.rows += batch.height
    for read in ranges:
        part.lines, part.without_response, part.verdicts = read.lines, read.without_response, read.verdicts
    part.notes = list(dict.fromkeys(part.notes))
    return part


def _packed(batch: pl.DataFrame) -> tuple[bytes, bytes]:
    """The schema, and the columns that hold anything: written out, the empty ones would take most of the room."""
    filled = pl.DataFrame([column for column in batch if column.count() or column.name == "row"])
    return batch.clear().write_ipc_stream(None).getvalue(), filled.write_ipc_stream(None, compression="lz4").getvalue()
