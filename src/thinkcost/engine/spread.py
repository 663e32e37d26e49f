"""Where a source is measured: in this process, on this machine's cores, or on Ray."""

from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from thinkcost.engine import parts
from thinkcost.engine.assemble import Measured
from thinkcost.engine.checkpoints import Checkpoints
from thinkcost.engine.cluster import on_ray
from thinkcost.engine.cores import cores, on_cores
from thinkcost.engine.excerpts import Excerpts
from thinkcost.engine.local import measure_source
from thinkcost.engine.progress import Progress
from thinkcost.errors import InputError, NoSuchColumn
from thinkcost.measure.batch import MeasureOptions
from thinkcost.read.containers.limits import BATCH_BYTES
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import STDIN, files_in, inputs_in, paths_in

PART_BYTES = BATCH_BYTES
_MOST_PROCESSES = 3  # each holds its own libraries and batch, and together they stay under 1 GB


def measure_spread(
    source: Any, reading: ReadOptions, measuring: MeasureOptions, wanted: pl.Expr | None, ray: bool, store: Path | None
) -> Measured:
    """Excerpts are kept of the `wanted` responses, and measured parts in `store`."""
    paths = paths_in(source)
    only_files = len(paths) == len(inputs_in(source)) and STDIN not in paths
    if not only_files and (ray or store):
        raise InputError("Ray, and writing parts to a folder, need files. Save the input and give its path.")
    least = PART_BYTES if store else PART_BYTES // 4  # a kept part must not change when files are added
    tasks = parts.plan(files_in(paths), least, PART_BYTES, reading, measuring) if only_files else []
    if ray or store:
        return _in_parts(tasks, paths, None, ray, store)
    by_row = wanted is not None and "row" in wanted.meta.root_names()  # which a part knows only at the end
    if _processes(tasks) > 1 and not by_row:
        with suppress(NoSuchColumn):  # that one part lacks it does not show that the whole file does
            return _in_parts(tasks, paths, wanted, False, None)
    return measure_source(source, reading, measuring, wanted)


def _processes(tasks: list[parts.Task]) -> int:
    sizes = [task.size for task in tasks]
    worth_it = sum(sizes) > PART_BYTES and max(sizes) < 2 / 3 * sum(sizes)
    return min(cores(), len(tasks), _MOST_PROCESSES) if worth_it else 1


def _in_parts(
    tasks: list[parts.Task], paths: list[Path], wanted: pl.Expr | None, ray: bool, store: Path | None
) -> Measured:
    checkpoints = Checkpoints(store, tasks) if store else None
    done, excerpts = checkpoints.done() if checkpoints else {}, Excerpts(wanted)
    notes = [f"{len(done):,} of {len(tasks):,} parts were done already."] * bool(done)
    todo = [task for task in tasks if task.place not in done]
    with Progress(paths) as progress, closing(_results(todo, wanted, ray)) as results:
        for result in results:
            if isinstance(result, Excerpts):
                excerpts.merge(result)
                continue
            place, done[place] = result
            if checkpoints:
                checkpoints.keep(place, done[place])
            progress.advance(tasks[place].size)
            progress.show(f"{len(done):,} of {len(tasks):,} parts")
    if checkpoints:
        checkpoints.drop_unused()
    measured = parts.put_together(tasks, [done[task.place] for task in tasks], paths, excerpts)
    measured.notes = notes + measured.notes
    return measured


def _results(tasks: list[parts.Task], wanted: pl.Expr | None, ray: bool) -> Generator[Any, None, None]:
    if ray and tasks:
        yield from ((tasks[index].place, part) for index, part in on_ray(parts.measure_part, tasks))
    else:
        yield from on_cores(partial(parts.measure_each, wanted), tasks, _processes(tasks))
