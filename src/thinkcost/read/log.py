"""An opened log: chunks of rows that know where they stand in their file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from thinkcost.errors import NotALog

Record = dict[str, Any]
Note = Callable[[str], None]


class Chunk(NamedTuple):
    rows: list[Record] | pl.DataFrame
    lines: Sequence[int]

    def records(self) -> list[Record]:
        return self.rows if isinstance(self.rows, list) else self.rows.to_dicts()


class Log:
    """Can be read once. A JSON object that is a whole file is a log of one record."""

    def __init__(self, name: str, path: Path | None, chunks: Iterator[Chunk], note: Note) -> None:
        self.name = name
        self.path = path
        self.note = note
        self.line = 1  # of the record last given out
        chunks = (chunk for chunk in chunks if len(chunk.rows))
        head = next(chunks, None)
        if head is None:
            raise NotALog(f"{name}: the file holds no rows. Point thinkcost at a log with responses.")
        self.first: Record = Chunk(head.rows[:1], head.lines).records()[0]
        self.chunks = chain([head], chunks)

    def records(self) -> Iterator[Record]:
        for chunk in self.chunks:
            for self.line, record in zip(chunk.lines, chunk.records(), strict=True):  # noqa: B020
                yield record
