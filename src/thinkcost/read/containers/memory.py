"""Sources that are already in memory: frames, Arrow tables, data sets, dicts and SDK objects."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read.containers.blocks import SAMPLE_ROWS, Block, Contents, thinned
from thinkcost.read.containers.limits import BATCH_BYTES
from thinkcost.read.containers.parquet import frame_contents
from thinkcost.read.records import Record

_SCALARS = {str, int, float, bool, type(None)}


def memory_contents(source: Any) -> Contents:
    if hasattr(source, "with_format") and hasattr(source, "num_rows"):  # a Hugging Face data set
        source = source.with_format("arrow")[:]
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _pandas_contents(source)
    if isinstance(source, pl.LazyFrame):
        return frame_contents(source.collect())
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return frame_contents(pl.DataFrame(source))
    if isinstance(source, Mapping) or hasattr(source, "model_dump"):
        source = [source]
    if not isinstance(source, Iterable):
        raise InputError(f"a {type(source).__name__} is not a source. Pass paths, a list of dicts or a frame.")
    if isinstance(source, Sequence):
        places = thinned(range(len(source)))
        return Contents(lambda: _blocks(source), lambda: [_record(source[place], place + 1) for place in places])
    return Contents(lambda: _blocks(source))


def _pandas_contents(frame: Any) -> Contents:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame

    def records(rows: Any) -> list[Record]:
        # By way of lists, since polars needs pyarrow for most pandas columns and refuses mixed ones.
        names = [str(name) for name in rows.columns]
        columns = (cells.to_numpy(object, na_value=None).tolist() for _, cells in rows.astype(object).items())
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def every_record() -> Iterator[Record]:
        for start in range(0, len(frame), 4 * SAMPLE_ROWS):
            yield from records(frame.iloc[start : start + 4 * SAMPLE_ROWS])

    return Contents(lambda: _blocks(every_record()), lambda: _plain(records(frame.iloc[thinned(range(len(frame)))])))


def _blocks(source: Iterable[Any]) -> Iterator[Block]:
    rest, start = iter(source), 1
    while rows := list(islice(rest, 20)):
        row_bytes = sum(200 + len(repr(row)) for row in rows) // len(rows)
        rows += islice(rest, BATCH_BYTES // 4 // row_bytes)
        numbers = range(start, start + len(rows))
        yield Block(list(map(_record, rows, numbers, strict=False)), numbers)
        start = numbers.stop


def _record(row: Any, number: int) -> Record:
    if type(row) is not dict or not _SCALARS.issuperset(map(type, row.values())):
        row = _plain(row)
    if not isinstance(row, dict):
        raise InputError(f"row {number}: a {type(row).__name__} is not a response. Pass dicts or SDK objects.")
    return row


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", warnings=False)
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _plain(dataclasses.asdict(value))
    return value.tolist() if hasattr(value, "tolist") else value
