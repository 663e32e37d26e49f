"""An opened log: chunks of rows that know where they stand in their file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from thinkcost.errors import NotALog
from thinkcost.wording import count

Record = dict[str, Any]
Note = Callable[[str], None]


class Chunk(NamedTuple):
    rows: list[Record] | pl.DataFrame
    lines: Sequence[int]

    def records(self) -> list[Record]:
        return self.rows if isinstance(self.rows, list) else self.rows.to_dicts()


class Log:
    """Can be read once. A JSON object that is a whole file is a log of one record."""

    start = 1  # rows before this line belong to another reader, and are here as an example

    def __init__(self, name: str, path: Path | None, chunks: Iterator[Chunk], note: Note) -> None:
        self.name = name
        self.path = path
        self.note = note
        self.line = 1  # of the record last given out
        # What earlier chunks showed holds for later ones, which may be too few rows to judge by.
        self.columns: dict[str, None] = {}
        self.verdicts: dict[str, Any] = {}  # text or true or false, by what was judged
        chunks = (chunk for chunk in chunks if len(chunk.rows))
        head = next(chunks, None)
        if head is None:
            raise NotALog(f"{name}: the file holds no rows. Point thinkcost at a log with responses.")
        self.first: Record = Chunk(head.rows[:1], head.lines).records()[0]
        self.chunks: Iterator[Chunk] = chain(iter([head]), chunks)

    def is_one_record(self) -> bool:
        """Ask before reading."""
        ahead = [next(self.chunks)]
        ahead += islice(self.chunks, len(ahead[0].rows) == 1)
        self.chunks = chain(iter(ahead), self.chunks)
        return sum(len(chunk.rows) for chunk in ahead) == 1

    def left_out(self, records: int) -> None:
        self.note(left_out_note(self.name, records))

    def records(self) -> Iterator[Record]:
        for chunk in self.chunks:
            for self.line, record in zip(chunk.lines, chunk.records(), strict=True):  # noqa: B020
                yield record


def left_out_note(name: str, records: int) -> str:
    return f"{name}: left out {count(records, 'record')} with no response, such as parent spans."
