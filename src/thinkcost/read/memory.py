"""Sources that are already in memory: frames, dicts and SDK objects."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read.containers.frames import frame_chunks
from thinkcost.read.containers.limits import CHUNK_BYTES
from thinkcost.read.log import Chunk, Record

_PANDAS_ROWS = 4000
_SCALARS = {str, int, float, bool, type(None)}


def memory_chunks(source: Any) -> Iterator[Chunk]:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return frame_chunks(source)
    if isinstance(source, Mapping) or hasattr(source, "model_dump"):
        source = [source]
    if not isinstance(source, Iterable):
        raise InputError(f"a {type(source).__name__} is not a source. Pass paths, a list of dicts or a frame.")
    return _record_chunks(_pandas_records(source) if hasattr(source, "columns") else source)


def _pandas_records(frame: Any) -> Iterator[Record]:
    # By way of lists, since polars needs pyarrow for most pandas columns and refuses mixed ones.
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = [str(name) for name in frame.columns]
    for start in range(0, len(frame), _PANDAS_ROWS):
        part = frame.iloc[start : start + _PANDAS_ROWS]
        columns = (cells.to_numpy(object, na_value=None).tolist() for _, cells in part.astype(object).items())
        yield from (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def _record_chunks(source: Iterable[Any]) -> Iterator[Chunk]:
    rows, start = iter(source), 0
    while part := list(islice(rows, 20)):
        row_bytes = sum(200 + len(repr(row)) for row in part) // len(part)
        part += islice(rows, CHUNK_BYTES // row_bytes)
        yield _chunk(part, start)
        start += len(part)


def _chunk(rows: list[Any], start: int) -> Chunk:
    records: list[Record] = []
    for line, row in enumerate(rows, start + 1):
        if type(row) is not dict or not _SCALARS.issuperset(map(type, row.values())):
            row = _plain(row)
        if not isinstance(row, dict):
            raise InputError(f"row {line}: a {type(row).__name__} is not a response. Pass dicts or SDK objects.")
        records.append(row)
    return Chunk(records, range(start + 1, start + len(records) + 1))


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
