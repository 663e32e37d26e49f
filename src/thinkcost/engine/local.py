"""One thread reads, while the others measure what it has read."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from thinkcost.engine import excerpts
from thinkcost.engine.assemble import Measured, assemble
from thinkcost.engine.progress import Progress
from thinkcost.measure.batch import MeasureOptions, measure
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import paths_in
from thinkcost.read.sources import read
from thinkcost.schema import TABLE_MARK, TEXTS

_WORKERS = min((os.cpu_count() or 1) + 1, 4)  # one fills the waits for the GIL; more would wait for the reader


def measure_source(
    source: Any,
    reading: ReadOptions = ReadOptions(),  # noqa: B008
    measuring: MeasureOptions = MeasureOptions(),  # noqa: B008
    keep: Callable[[pl.DataFrame], pl.DataFrame] | None = None,
) -> Measured:
    """`keep` narrows the responses whose texts are kept; with none, no text is."""
    notes: dict[str, None] = {}
    small: list[pl.DataFrame] = []
    texts: list[pl.DataFrame] = []
    position = 0
    with Progress(source) as progress:
        batches = read(source, reading, notes.setdefault, progress.advance)
        for batch in measured(batches, measuring):
            if keep and TABLE_MARK not in batch.columns:
                texts.append(excerpts.candidates(batch, position))
                texts = [keep(pl.concat(texts))] if len(texts) > 2 else texts
            small.append(without_texts(batch))
            position += batch.height
            progress.show(f"{position:,} responses")
    kept = keep(pl.concat(texts)).select("position", *TEXTS) if keep and texts else pl.DataFrame()
    return assemble(small, list(notes), paths_in(source), kept)


def without_texts(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.drop(TEXTS, strict=False)


def measured(batches: Iterator[pl.DataFrame], options: MeasureOptions) -> Iterator[pl.DataFrame]:
    """In order, with few batches in memory at a time."""

    def step(batch: pl.DataFrame) -> pl.DataFrame:
        return batch if TABLE_MARK in batch.columns else measure(batch, options)

    pl.Series(np.zeros(0))  # polars binds numpy on first use, which fails if two threads do it at once
    pool = ThreadPoolExecutor(_WORKERS)
    running: deque[Future[pl.DataFrame]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(step, batch))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
