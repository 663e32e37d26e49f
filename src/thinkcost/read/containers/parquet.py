"""Parquet files and polars frames."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read.containers.blocks import SAMPLE_PLACES, SAMPLE_ROWS, Block, Contents, thinned
from thinkcost.read.containers.limits import BATCH_BYTES, MB
from thinkcost.read.containers.streams import Stored
from thinkcost.read.records import Record

_PLACES = 5  # that are sampled in a Parquet file: each costs the reading of a page


def frame_contents(frame: pl.DataFrame) -> Contents:
    step = _rows_in(BATCH_BYTES // 4, frame)

    def blocks() -> Iterator[Block]:
        return (_block(frame.slice(start, step), start) for start in range(0, frame.height, step))

    return Contents(blocks, lambda: _sample(frame))


def parquet_contents(file: Stored) -> Contents:
    with _damage_reported(file.name):
        scan = pl.scan_parquet(file.path if file.is_plain else file.whole(), glob=False, hive_partitioning=False)
        height = scan.select(pl.len()).collect().item()

    def rows_from(start: int, count: int) -> pl.DataFrame:
        with _damage_reported(file.name):
            return scan.slice(start, count).collect()

    def blocks() -> Iterator[Block]:
        start, step = 0, SAMPLE_ROWS  # the first rows tell how long rows are
        while start < height and (frame := rows_from(start, step)).height:
            yield _block(frame, start)
            start, step = start + frame.height, _rows_in(BATCH_BYTES // 2, frame)

    def spread() -> list[Record]:
        size = max(SAMPLE_PLACES, _rows_in(MB, rows_from(0, 10)))
        if height <= _PLACES * size:
            return _sample(rows_from(0, height))
        starts = ((height - size) * place // (_PLACES - 1) for place in range(_PLACES))
        return _sample(pl.concat(rows_from(start, size) for start in starts))

    return Contents(blocks, spread)


def _rows_in(size: int, frame: pl.DataFrame) -> int:
    return max(1, int(frame.height * size / max(frame.estimated_size(), 1)))


def _block(frame: pl.DataFrame, start: int) -> Block:
    return Block(frame, range(start + 1, start + frame.height + 1))


def _sample(frame: pl.DataFrame) -> list[Record]:
    most = min(max(_rows_in(8 * MB, frame), SAMPLE_PLACES), SAMPLE_ROWS)
    return frame[thinned(range(frame.height), most)].to_dicts()


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name}: the Parquet file is damaged ({error}). Copy it again.") from None
