"""One thread reads, while the others measure what it has read."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from thinkcost.engine.assemble import Measured, assemble
from thinkcost.engine.cores import cores
from thinkcost.engine.excerpts import Excerpts
from thinkcost.engine.progress import Progress
from thinkcost.measure.batch import MeasureOptions, measure
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import File, paths_in
from thinkcost.read.sources import read
from thinkcost.schema import TABLE_MARK, TEXTS

_WORKERS = min(cores() + 1, 4)  # one fills the waits for the GIL; more would wait for the reader


def measure_source(
    source: Any,
    reading: ReadOptions = ReadOptions(),  # noqa: B008
    measuring: MeasureOptions = MeasureOptions(),  # noqa: B008
    wanted: pl.Expr | None = None,
    files: list[File] | None = None,
) -> Measured:
    """Excerpts are kept of the `wanted` responses."""
    notes: dict[str, None] = {}
    small: list[pl.DataFrame] = []
    excerpts, position = Excerpts(wanted), 0
    with Progress(source) as progress:
        for batch in _measured(read(source, reading, notes.setdefault, progress.advance, files), measuring):
            excerpts.offer(batch, position)
            small.append(without_texts(batch))
            position += batch.height
            progress.show(f"{position:,} responses")
    return assemble(small, list(notes), paths_in(source), excerpts.texts)


def measure_step(batch: pl.DataFrame, options: MeasureOptions) -> pl.DataFrame:
    return batch if TABLE_MARK in batch.columns else measure(batch, options)


def without_texts(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.drop(TEXTS, strict=False)


def _measured(batches: Iterator[pl.DataFrame], options: MeasureOptions) -> Iterator[pl.DataFrame]:
    """In order, with few batches in memory at a time."""
    pl.Series(np.zeros(0))  # polars binds numpy on first use, which fails if two threads do it at once
    pool = ThreadPoolExecutor(_WORKERS)
    running: deque[Future[pl.DataFrame]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(measure_step, batch, options))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
