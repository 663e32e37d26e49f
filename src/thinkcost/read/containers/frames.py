"""Parquet files and data frames."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read.containers.limits import CHUNK_BYTES
from thinkcost.read.log import Chunk

_FIRST_ROWS = 1000  # of a Parquet file, which tell how long its rows are


def frame_chunks(frame: pl.DataFrame, first_line: int = 1) -> Iterator[Chunk]:
    step = max(1, int(frame.height * CHUNK_BYTES / max(frame.estimated_size(), 1)))
    for start in range(0, frame.height, step):
        part = frame.slice(start, step)
        yield Chunk(part, range(first_line + start, first_line + start + part.height))


def parquet_chunks(source: Path | bytes, name: str) -> Iterator[Chunk]:
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        start, step = 0, _FIRST_ROWS
        while (frame := scan.slice(start, step).collect()).height:
            yield from frame_chunks(frame, start + 1)
            start += frame.height
            step = max(1, int(frame.height * 2 * CHUNK_BYTES / max(frame.estimated_size(), 1)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name}: the Parquet file is damaged ({error}). Copy it again.") from None
