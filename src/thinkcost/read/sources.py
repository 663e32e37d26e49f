"""From opened logs to batches: each log's layout is decided, and then applied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from thinkcost.errors import BrokenOff, InputError, NoSuchColumn, NotALog
from thinkcost.read.batches import batches
from thinkcost.read.containers.blocks import thinned
from thinkcost.read.containers.memory import memory_contents
from thinkcost.read.containers.opening import open_file
from thinkcost.read.faults import faults_explained
from thinkcost.read.layout import Layout
from thinkcost.read.log import Log, Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import File, InMemory
from thinkcost.read.records import Record
from thinkcost.read.registry import readers
from thinkcost.read.response_cells import RawCells, reader_cells
from thinkcost.read.stored import check_own_formats, stored_batches
from thinkcost.read.tables.applying import table_cells
from thinkcost.read.tables.deciding import table_layout
from thinkcost.schema import GRADES_ONLY, LOG_MARK, TABLE_MARK

_Opened = tuple[File | InMemory, Log, Layout | None]  # with the layout, if its format is known


def open_log(source: File | InMemory, remarks: Remarks) -> Log:
    if isinstance(source, InMemory):
        return Log(source.name, None, memory_contents(source.rows), remarks)
    contents = open_file(source.path, source.name, remarks.note)
    return Log(source.name, None if source.is_pipe else source.path, contents, remarks)


def without_parts(files: list[File]) -> list[File]:
    """Leave out the files in folders that a log owns, such as the native logs and test reports of a Harbor trial."""
    owners: dict[Path, Path] = {}
    for reader in readers().values() if len(files) > 1 else ():
        for file in files if reader.owns else ():
            folders = list(reader.owns(file.path)) if reader.owns and not _is_owned(file, owners) else []
            with suppress(InputError):  # reading it will report that
                if folders and reader.matches(open_log(file, Remarks()).first):
                    owners |= dict.fromkeys(folders, file.path)
    return [file for file in files if file.named or not _is_owned(file, owners)]


def _is_owned(file: File, owners: dict[Path, Path]) -> bool:
    return bool(owners) and any(owners.get(folder, file.path) != file.path for folder in file.path.parents)


def decide_layout(log: Log, options: ReadOptions) -> Layout:
    if layout := _known_layout(log, options):
        return layout
    try:
        layout = table_layout(log.sample, log.is_one_record, log.name, options)
        if (
            layout.body is not None
            or layout.kind == "table"
            and {"tokens", "answer", "trace", "cost"} & layout.fields.keys()
        ):
            return layout
    except NotALog, NoSuchColumn:
        if not log.is_sampled:
            raise
    # The sample may hold only failed requests, or lack a column that few rows have.
    rare = log.rare_records() if log.is_sampled else []
    return table_layout(log.sample + rare, log.is_one_record, log.name, options)


def _known_layout(log: Log, options: ReadOptions) -> Layout | None:
    """For a format that shows in the first record."""
    check_own_formats(log)
    if TABLE_MARK in log.first:
        return Layout("stored")
    for reader in readers().values() if LOG_MARK not in log.first else ():
        with faults_explained(reader.name, log):
            if reader.matches(log.first):
                kind: Any = "grades" if reader.only_grades else "reader"
                return Layout(kind, reader.name, cap_name=reader.cap_name, notes=(f"Read as {reader.name}.",))
            side = next((side for side in reader.side_files if side.matches(log.first)), None)
        if side and not (options.tasks and side.holds_tasks):
            log.remarks.side_files[log.name] = reader.name
            raise NotALog(f"{log.name}: this is {side.name}, without responses. Point thinkcost at {side.instead}.")
    return None


def laid_out(
    sources: Iterable[File | InMemory], options: ReadOptions, remarks: Remarks
) -> Iterator[tuple[Log, Layout]]:
    """The sources that are logs, each with its layout."""
    opened: list[_Opened] = []  # files of one record wait for their like; others would hold too much memory
    for source in sources:
        with _passing_over(source, remarks):
            log = open_log(source, remarks)
            opened.append((source, log, _known_layout(log, options)))
        if opened and not opened[-1][1].is_one_record:
            yield from _decided(opened, options, remarks)
            opened = []
    yield from _decided(opened, options, remarks)


def _decided(opened: list[_Opened], options: ReadOptions, remarks: Remarks) -> Iterator[tuple[Log, Layout]]:
    shared = _shared_layouts([log for _, log, known in opened if not known], options)
    for source, log, known in opened:
        with _passing_over(source, remarks):
            yield log, known or shared.get(log.name) or decide_layout(log, options)


@contextmanager
def _passing_over(source: File | InMemory, remarks: Remarks) -> Iterator[None]:
    try:
        yield
    except NotALog as error:
        if (isinstance(source, InMemory) or source.named) and source.name not in remarks.side_files:
            raise
        remarks.passed_over[source.name] = str(error)
    except BrokenOff as error:
        if isinstance(source, InMemory) or source.named:
            raise
        remarks.broken_off[source.name] = str(error)


def _shared_layouts(logs: list[Log], options: ReadOptions) -> dict[str, Layout]:
    """One row is too little evidence. So the files of a folder that hold one response each are sampled as one log."""
    alike: dict[Any, list[Log]] = defaultdict(list)
    for log in logs:
        if log.is_one_record and log.path:
            alike[log.path.parent, tuple(log.first)].append(log)
    layouts: dict[str, Layout] = {}
    for group in alike.values():
        sample: list[Record] = thinned([log.first for log in group], 100)
        with suppress(InputError):  # each file will then say so for itself
            if len(group) > 1 and not (layout := table_layout(sample, False, group[0].name, options)).nesting:
                layouts |= dict.fromkeys((log.name for log in group), layout)
    return layouts


def read(logs: Iterable[tuple[Log, Layout]], options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Batches, in the order of the logs. Those of a stored table are measured already."""
    for is_stored, some in groupby(logs, lambda each: each[1].kind == "stored"):
        if is_stored:
            yield from (batch for log, _ in some for batch in stored_batches(log, options))
            continue
        raw = ((layout, cells) for log, layout in some for cells in _cells(log, layout, options))
        for layout, batch in batches(raw, options):
            yield batch.with_columns(pl.lit(layout.kind == "grades").alias(GRADES_ONLY))


def _cells(log: Log, layout: Layout, options: ReadOptions) -> Iterator[RawCells]:
    for note in layout.notes if layout.kind != "grades" else ():
        log.note(note)
    if layout.reader:
        log.remarks.readers.add(layout.reader)
    given = reader_cells(log, readers()[layout.reader], options) if layout.reader else table_cells(log, layout, options)
    with faults_explained(layout.reader or "tables and providers' responses", log):
        for cells in given:
            yield cells | {"file": [log.name] * len(cells["row"])}
