"""Reading and measuring one shard, which can happen in any process on any machine."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from thinkcost.engine.excerpts import Excerpts, excerpts_of
from thinkcost.engine.shards import Shard
from thinkcost.errors import BadRow, NotALog
from thinkcost.measuring.step import MeasureOptions, measure
from thinkcost.read.containers.blocks import Contents
from thinkcost.read.containers.json_text import Lines
from thinkcost.read.containers.streams import Stored, megabytes_of
from thinkcost.read.log import Log, Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import File
from thinkcost.read.sources import laid_out, read
from thinkcost.schema import TABLE_MARK, TEXTS, conform


class Job(NamedTuple):
    reading: ReadOptions
    measuring: MeasureOptions
    excerpts: Excerpts | None = None


class Packed(NamedTuple):
    """Measured rows as bytes, so that they can pass between processes and wait in the cache."""

    schema: bytes
    filled: bytes  # only the columns that hold anything, since the empty ones would take most of the room

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Packed:
        filled = pl.DataFrame([column for column in rows if column.count() or column.name == "run"])
        return cls(
            rows.clear().write_ipc_stream(None).getvalue(), filled.write_ipc_stream(None, compression="lz4").getvalue()
        )

    def unpacked(self) -> pl.DataFrame:
        return conform(pl.read_ipc_stream(self.filled), pl.read_ipc_stream(self.schema).schema)


class Result(NamedTuple):
    batches: list[Packed]
    remarks: Remarks
    lines: int  # in its range, if the shard is one
    excerpts: list[pl.DataFrame]  # with each one's position in the shard


def measure_shard(job: Job, shard: Shard) -> Result:
    remarks, lines = Remarks(), None
    if shard.range:
        file: Any = shard.sources[0]
        lines = Lines(Stored(file.path, file.name), remarks.note, shard.range.start, shard.range.stop)
    batches, position = [], 0
    excerpts: list[pl.DataFrame] = []
    for batch in _batches(shard, lines, job.reading, remarks):
        if TABLE_MARK not in batch.columns:
            batch = measure(batch, job.measuring)
            if job.excerpts:
                excerpts = [
                    job.excerpts.best([*excerpts, excerpts_of(batch, position, job.excerpts.wanted)], shard.size)
                ]
        batches.append(Packed.of(batch.drop(TEXTS, strict=False)))
        position += batch.height
    return Result(batches, remarks, lines.count if lines else 0, excerpts)


def _batches(shard: Shard, lines: Lines | None, options: ReadOptions, remarks: Remarks) -> Iterator[pl.DataFrame]:
    if not (shard.range and lines):
        yield from read(laid_out(shard.sources, options, remarks), options)
        return
    file: Any = shard.sources[0]
    try:
        log = Log(file.name, file.path, Contents(lines.blocks), remarks)
        log.is_one_record = False
        yield from read([(log, shard.range.layout)], options)
    except NotALog:  # the range holds only blank lines
        return
    except BadRow as error:
        name, row, cause = error.args
        raise type(error)(name, row + _lines_before(file, shard.range.start), cause) from error.__cause__


def _lines_before(file: File, place: int) -> int:
    lines = 0
    with file.path.open("rb") as stream:
        for megabyte in megabytes_of(stream):
            lines += megabyte.count(b"\n", 0, place)
            if (place := place - len(megabyte)) <= 0:
                break
    return lines
