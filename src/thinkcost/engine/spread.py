"""Where a source is measured: in this process, on this machine's cores, or on Ray."""

import os
from collections.abc import Generator
from contextlib import closing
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
from thinkcost.engine.plan import Task, plan
from thinkcost.engine.progress import Progress
from thinkcost.engine.rejoin import put_together, whole_where_in_doubt
from thinkcost.errors import InputError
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
    only_files = len(paths) == len(inputs_in(source)) and not any(map(_is_stream, paths))
    if not only_files and (ray or store):
        raise InputError("Ray, and writing parts to a folder, need files. Save the input and give its path.")
    least = PART_BYTES if store else PART_BYTES // 2  # a kept part must not change when files are added
    files = files_in(paths) if only_files else []
    tasks = plan(files, least, PART_BYTES, reading, measuring)
    by_row = wanted is not None and "row" in wanted.meta.root_names()  # which a part knows only at the end
    if not (ray or store or _worth_sharing(tasks) and not by_row):
        return measure_source(source, reading, measuring, wanted, files)
    with Progress(paths) as progress:
        job = _Job(None if ray else wanted, ray, Checkpoints(store, tasks) if store else None, progress)
        job.measure(tasks)
        job.measure(tasks := whole_where_in_doubt(tasks, job.done, job.excerpts))
    if job.checkpoints:
        job.checkpoints.drop_unused()
    measured = put_together(tasks, [job.done[task.place] for task in tasks], paths, job.excerpts)
    if reused := sum(task.place in job.reused for task in tasks):
        measured.notes.insert(0, f"{reused:,} of {len(tasks):,} parts were done already.")
    return measured


def _is_stream(path: Path) -> bool:
    """One that can be read only once, or only by this process."""
    is_own = path.as_posix().startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))
    return path == STDIN or is_own or os.path.exists(path) and not (path.is_file() or path.is_dir())  # noqa: PTH110


def _worth_sharing(tasks: list[Task]) -> bool:
    sizes = [task.size for task in tasks]
    return sum(sizes) > PART_BYTES and max(sizes) < 2 / 3 * sum(sizes)


class _Job:
    def __init__(self, wanted: pl.Expr | None, ray: bool, checkpoints: Checkpoints | None, progress: Progress) -> None:
        self.done: dict[int, parts.Part] = {}
        self.reused: set[int] = set()
        self.excerpts, self.checkpoints = Excerpts(wanted), checkpoints
        self._ray, self._progress = ray, progress

    def measure(self, tasks: list[Task]) -> None:
        for task in tasks:
            if task.place not in self.done and self.checkpoints and (part := self.checkpoints.kept(task)):
                self.done[task.place] = part
                self.reused.add(task.place)
        todo = {task.place: task for task in tasks if task.place not in self.done}
        with closing(self._results(list(todo.values()))) as results:
            for result in results:
                if isinstance(result, Excerpts):
                    self.excerpts.merge(result)
                    continue
                place, self.done[place] = result
                if self.checkpoints:
                    self.checkpoints.keep(todo[place], self.done[place])
                self._progress.advance(todo[place].size)
                self._progress.show(f"{len(self.done):,} parts")

    def _results(self, tasks: list[Task]) -> Generator[Any, None, None]:
        if self._ray and tasks:
            yield from ((tasks[index].place, part) for index, part in on_ray(parts.measure_part, tasks))
        else:
            processes = min(cores(), len(tasks), _MOST_PROCESSES) if _worth_sharing(tasks) else 1
            yield from on_cores(partial(parts.measure_each, self.excerpts.wanted), tasks, processes)
