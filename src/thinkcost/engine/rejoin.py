"""From measured parts to the one table of their source."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

import polars as pl

from thinkcost.engine.assemble import Measured, assemble
from thinkcost.engine.excerpts import Excerpts
from thinkcost.engine.parts import POSITIONS, Part
from thinkcost.engine.plan import Task
from thinkcost.read.log import left_out_note
from thinkcost.read.sources import note_passed_over
from thinkcost.schema import conform


def whole_where_in_doubt(tasks: list[Task], done: dict[int, Part], excerpts: Excerpts) -> list[Task]:
    """A file is read again in one piece if a range of it failed, or two were read in different ways."""
    revised: list[Task] = []
    for _, group in groupby(tasks, lambda task: task.files[0]):
        ranges = list(group)
        parts = [done[task.place] for task in ranges]
        verdicts = {verdict for part in parts for verdict in part.verdicts.items()}
        if ranges[0].span and (
            any(part.failed or part.passed for part in parts) or len(dict(verdicts)) < len(verdicts)
        ):
            excerpts.forget(range(ranges[0].place * POSITIONS, (ranges[-1].place + 1) * POSITIONS))
            ranges = [ranges[0]._replace(place=len(tasks) + ranges[0].place, span=None)]
        revised += ranges
    return revised


def put_together(tasks: list[Task], parts: list[Part], named: list[Path], excerpts: Excerpts) -> Measured:
    passed = {name: why for part in parts for name, why in part.passed.items()}
    notes = [note for part in parts for note in part.notes]
    left_out: Counter[str] = Counter()
    for task, part in zip(tasks, parts, strict=True):
        left_out[str(task.files[0].path)] += part.without_response
    notes += [left_out_note(name, records) for name, records in left_out.items() if records]
    note_passed_over(passed, sum(len(task.files) for task in tasks if not task.begins_at), notes.append)
    before = dict(
        zip((task.place for task in tasks), accumulate((part.rows for part in parts), initial=0), strict=False)
    )
    placed = ((*divmod(position, POSITIONS), text) for position, text in excerpts.texts.items())
    texts = {before[place] + row: text for place, row, text in placed}
    return assemble(list(_numbered(tasks, parts)), notes, named, texts)


def _numbered(tasks: list[Task], parts: list[Part]) -> Iterator[pl.DataFrame]:
    line = 1
    for task, part in zip(tasks, parts, strict=True):
        line = line if task.begins_at else 1
        for schema, rows in part.batches:
            numbered = pl.read_ipc_stream(rows).with_columns(pl.col("row") + line - part.first_line)
            yield conform(numbered, pl.read_ipc_stream(schema).schema)
        line += part.lines
