"""A source cut into parts that can be measured anywhere, and put together again."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl

from thinkcost.engine.assemble import Measured, assemble
from thinkcost.engine.excerpts import Excerpts
from thinkcost.engine.local import measure_step, without_texts
from thinkcost.errors import InputError
from thinkcost.measure.batch import MeasureOptions
from thinkcost.read.files import open_log
from thinkcost.read.formats import harness_of
from thinkcost.read.log import Log, left_out_note
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import File
from thinkcost.read.ranges import Range, Span, line_ranges, lines_before
from thinkcost.read.sources import batches, file_parts, note_passed_over
from thinkcost.schema import conform

_POSITIONS = 1 << 40  # that each part has for its excerpts, until the parts before it are counted


class Task(NamedTuple):
    place: int
    files: list[File]
    span: Span | None  # of the one file
    folder: Path  # that relative paths start from
    reading: ReadOptions
    measuring: MeasureOptions

    @property
    def size(self) -> int:
        return self.span[1] - self.span[0] if self.span else sum(file.size for file in self.files)

    @property
    def begins_at(self) -> int:
        return self.span[0] if self.span else 0


class Part(msgspec.Struct):
    batches: list[tuple[bytes, bytes]] = []  # as `_packed` gives them
    rows: int = 0
    notes: list[str] = []
    passed: dict[str, str | None] = {}
    joins_files: bool = False  # so that a change to any input may change it
    first_line: int = 1  # that its rows are numbered from
    lines: int = 0
    without_response: int = 0


def plan(files: list[File], least: int, most: int, reading: ReadOptions, measuring: MeasureOptions) -> list[Task]:
    """Parts of about `most` bytes, which shrink to `least` at the end so that all cores finish together."""
    total = sum(file.size for file in files)
    shares = _shares(files, lambda done: min(max((total - done) // 4, least), most))
    return [Task(place, *share, Path.cwd(), reading, measuring) for place, share in enumerate(shares)]


def _shares(files: list[File], step: Callable[[int], int]) -> Iterator[tuple[list[File], Span | None]]:
    """Large line files are split, and small files go together."""
    small: list[File] = []
    size = done = 0
    for file in files:
        room, spans = step(done), None
        if file.size > room and file.may_be_log:
            spans = line_ranges(file.path, file.size, lambda within: step(done + within))  # noqa: B023
        if small and (spans or size + file.size > room):
            yield small, None
            small, size = [], 0
        if spans:
            yield from (([file], span) for span in spans)
        else:
            small.append(file)
            size += file.size
        done += file.size
    if small:
        yield small, None


def measure_each(wanted: pl.Expr | None, tasks: Iterator[Task]) -> Iterator[tuple[int, Part] | Excerpts]:
    """One process's work: each part with its place, and last the excerpts of them all."""
    excerpts = Excerpts(wanted)
    for task in tasks:
        yield task.place, measure_part(task, excerpts)
    yield excerpts


def measure_part(task: Task, excerpts: Excerpts | None = None) -> Part:
    if not task.begins_at:
        return _measure(task, 1, excerpts)
    # Rows are numbered from 2 and put right later. Only a message needs the true number, which takes a pass.
    try:
        part = _measure(task, 2, excerpts)
        if not any(", row " in note for note in part.notes):
            return part
    except InputError:
        pass
    return _measure(task, 1 + lines_before(task.folder / task.files[0].path, task.begins_at), excerpts)


def _measure(task: Task, first_line: int, excerpts: Excerpts | None) -> Part:
    part, ranges = Part(first_line=first_line), []

    def opened(file: File) -> Log:
        path, name = task.folder / file.path, str(file.path)
        if task.span:
            ranges.append(Range(path, name, task.span, first_line, part.notes.append))
            return ranges[0]
        log = open_log(path, part.notes.append, name=name)
        part.joins_files |= bool((harness := harness_of(log)) and not harness.line_by_line)
        return log

    for batch in batches(file_parts(task.files, task.reading, opened, part.passed), task.reading):
        batch = measure_step(batch.filter(pl.col("row") > 1) if task.begins_at else batch, task.measuring)
        if excerpts:
            excerpts.offer(batch, task.place * _POSITIONS + part.rows)
        part.batches.append(_packed(without_texts(batch)))
        part.rows += batch.height
    for read in ranges:
        part.lines, part.without_response = read.lines, read.without_response
    part.notes = list(dict.fromkeys(part.notes))
    return part


def _packed(batch: pl.DataFrame) -> tuple[bytes, bytes]:
    """The schema, and the columns that hold anything: written out, the empty ones would take most of the room."""
    filled = pl.DataFrame([column for column in batch if column.count() or column.name == "row"])
    return batch.clear().write_ipc(None).getvalue(), filled.write_ipc(None, compression="lz4").getvalue()


def put_together(tasks: list[Task], parts: list[Part], named: list[Path], excerpts: Excerpts) -> Measured:
    passed = {name: why for part in parts for name, why in part.passed.items()}
    # Only a file's first range can tell that it is no log.
    parts = [
        Part() if task.span and str(task.files[0].path) in passed else part
        for task, part in zip(tasks, parts, strict=True)
    ]
    notes = [note for part in parts for note in part.notes]
    left_out: Counter[str] = Counter()
    for task, part in zip(tasks, parts, strict=True):
        left_out[str(task.files[0].path)] += part.without_response
    notes += [left_out_note(name, records) for name, records in left_out.items() if records]
    note_passed_over(passed, sum(len(task.files) for task in tasks if not task.begins_at), notes.append)
    before = [0, *accumulate(part.rows for part in parts)]
    texts = {before[place // _POSITIONS] + place % _POSITIONS: text for place, text in excerpts.texts.items()}
    return assemble(list(_numbered(tasks, parts)), notes, named, texts)


def _numbered(tasks: list[Task], parts: list[Part]) -> Iterator[pl.DataFrame]:
    line = 1
    for task, part in zip(tasks, parts, strict=True):
        line = line if task.begins_at else 1
        for schema, rows in part.batches:
            numbered = pl.read_ipc(rows).with_columns(pl.col("row") + line - part.first_line)
            yield conform(numbered, pl.read_ipc(schema).schema)
        line += part.lines
