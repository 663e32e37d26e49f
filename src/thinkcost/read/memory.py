"""Sources that are already in memory: frames, dicts and SDK objects."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read.containers.frames import frame_chunks
from thinkcost.read.log import Chunk, Record

_ROWS = 10_000
_SCALARS = {str, int, float, bool, type(None)}


def memory_chunks(source: Any) -> Iterator[Chunk]:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return frame_chunks(source)
    if hasattr(source, "iloc"):
        return _pandas_chunks(source.reset_index() if any(source.index.names) else source)
    return _record_chunks(source)


def _pandas_chunks(frame: Any) -> Iterator[Chunk]:
    # By way of lists, since polars needs pyarrow for most pandas columns and refuses mixed ones.
    for start in range(0, len(frame), _ROWS):
        part = frame.iloc[start : start + _ROWS].astype(object)
        names = [str(name) for name in part.columns]
        cells = part.where(part.notna(), None).to_numpy().tolist()
        yield _chunk([dict(zip(names, row, strict=True)) for row in cells], start)


def _record_chunks(source: Iterable[Any]) -> Iterator[Chunk]:
    rows, start = iter(source), 0
    while part := list(islice(rows, _ROWS if start else 1000)):
        yield _chunk(part, start)
        start += len(part)


def _chunk(rows: list[Any], start: int) -> Chunk:
    records: list[Record] = []
    for line, row in enumerate(rows, start + 1):
        if type(row) is not dict or not _SCALARS.issuperset(map(type, row.values())):
            row = _plain(row)
        if not isinstance(row, dict):
            raise InputError(
                f"row {line}: a {type(row).__name__} is not a response. Pass dicts or SDK objects."
            )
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
