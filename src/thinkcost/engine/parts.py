"""A source measured in parts, which can run anywhere and be kept for the next time."""

import hashlib
import io
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from thinkcost.engine.assemble import Measured, assemble
from thinkcost.engine.cluster import on_ray
from thinkcost.engine.local import measured, without_texts
from thinkcost.engine.progress import Progress
from thinkcost.errors import InputError
from thinkcost.measure.batch import MeasureOptions
from thinkcost.output import write_whole
from thinkcost.read.files import open_log
from thinkcost.read.formats import harness_of
from thinkcost.read.log import Log
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import STDIN, File, files_in, inputs_in, paths_in
from thinkcost.read.ranges import count_lines, line_ranges, open_range
from thinkcost.read.sources import batches, file_parts, note_passed_over

PART_BYTES = 64 << 20


class Task(NamedTuple):
    files: list[File]
    span: tuple[int, int] | None  # of the one file, in bytes
    folder: Path  # that relative paths start from
    reading: ReadOptions
    measuring: MeasureOptions


class Part(msgspec.Struct):
    batches: list[bytes] = []  # as Parquet
    notes: list[str] = []
    passed: dict[str, str | None] = {}
    joins_files: bool = False  # so that a change to any input may change it
    first_line: int = 1  # that its rows are numbered from
    lines: int = 0


def measure_parts(
    source: Any, reading: ReadOptions, measuring: MeasureOptions, ray: bool, store: Path | None
) -> Measured:
    paths = paths_in(source)
    if len(paths) < len(inputs_in(source)) or STDIN in paths:
        raise InputError("Ray, and writing parts to a folder, need files. Save the input and give its path.")
    files = files_in(paths)
    tasks = [Task(*share, Path.cwd(), reading, measuring) for share in _shares(files)]
    everything = _digest([_stamp(file) for file in files])
    keys = [_digest([_source_digest(), *map(_stamp, task.files), task[1:]]) for task in tasks]
    kept = {path.name: path for path in store.iterdir()} if store else {}
    parts = {
        place: msgspec.msgpack.decode(path.read_bytes(), type=Part)
        for place, key in enumerate(keys)
        if (path := kept.pop(key, None) or kept.pop(key + everything, None))
    }
    todo = [place for place in range(len(tasks)) if place not in parts]
    notes = [f"{len(parts):,} of {len(tasks):,} parts were done already."] * bool(parts)
    waiting = [tasks[place] for place in todo]
    with Progress(source) as progress:
        for done, part in on_ray(measure_part, waiting) if ray and todo else enumerate(map(measure_part, waiting)):
            parts[todo[done]], span = part, waiting[done].span
            if store:
                write_whole(store / (keys[todo[done]] + everything * part.joins_files), msgspec.msgpack.encode(part))
            progress.advance(span[1] - span[0] if span else sum(file.size for file in waiting[done].files))
            progress.show(f"{len(parts):,} of {len(tasks):,} parts")
    for stale in kept.values():
        stale.unlink()
    ordered = [parts[place] for place in range(len(tasks))]
    notes += [note for part in ordered for note in part.notes]
    note_passed_over({name: why for part in ordered for name, why in part.passed.items()}, files, notes.append)
    return assemble(list(_numbered(tasks, ordered)), notes, paths, pl.DataFrame())


def _shares(files: list[File]) -> Iterator[tuple[list[File], tuple[int, int] | None]]:
    """Large line files are split, and small files go together."""
    small: list[File] = []
    size = 0
    for file in files:
        spans = line_ranges(file.path, file.size, PART_BYTES) if file.size > PART_BYTES and file.may_be_log else None
        if small and (spans or size + file.size > PART_BYTES):
            yield small, None
            small, size = [], 0
        if spans:
            yield from (([file], span) for span in spans)
        else:
            small.append(file)
            size += file.size
    if small:
        yield small, None


def measure_part(task: Task) -> Part:
    if not task.span or not task.span[0]:
        return _measure(task, 1)
    # Rows are numbered from 2 and put right later. Only a message needs the true number, which takes a pass.
    try:
        part = _measure(task, 2)
        if not any(", row " in note for note in part.notes):
            return part
    except InputError:
        pass
    return _measure(task, 1 + count_lines(task.folder / task.files[0].path, 0, task.span[0]))


def _measure(task: Task, first_line: int) -> Part:
    part = Part(first_line=first_line)

    def opened(file: File) -> Log:
        path, name = task.folder / file.path, str(file.path)
        if task.span:
            part.lines = count_lines(path, *task.span)
            return open_range(path, name, task.span, first_line, part.notes.append)
        log = open_log(path, part.notes.append, name=name)
        part.joins_files |= bool((harness := harness_of(log)) and not harness.line_by_line)
        return log

    read = batches(file_parts(task.files, task.reading, opened, part.passed), task.reading)
    for batch in measured(read, task.measuring):
        without_texts(batch).write_parquet(buffer := io.BytesIO())
        part.batches.append(buffer.getvalue())
    part.notes = list(dict.fromkeys(part.notes))
    return part


def _numbered(tasks: list[Task], parts: list[Part]) -> Iterator[pl.DataFrame]:
    line = 1
    for task, part in zip(tasks, parts, strict=True):
        line = line if task.span and task.span[0] else 1
        yield from (
            pl.read_parquet(batch).with_columns(pl.col("row") + line - part.first_line) for batch in part.batches
        )
        line += part.lines


def _stamp(file: File) -> tuple[object, ...]:
    status = file.path.stat()
    return str(file.path), file.named, file.size, status.st_mtime_ns, status.st_ctime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


@cache
def _source_digest() -> str:
    """Another thinkcost may measure differently."""
    return _digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
