"""An opened log, and the remarks that reading it leaves for the user."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from glob import escape
from itertools import chain, islice
from pathlib import Path
from typing import Any

from thinkcost.errors import BrokenOff, NotALog
from thinkcost.read.containers.blocks import SAMPLE_ROWS, Block, Contents, thinned
from thinkcost.read.containers.opening import open_file
from thinkcost.read.records import Record
from thinkcost.wording import count, listing

_FEW_BLOCKS = 4


@dataclass
class Remarks:
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)  # records, by file and reason
    passed_over: dict[str, str] = field(default_factory=dict)  # files that are no logs, and why
    broken_off: dict[str, str] = field(default_factory=dict)  # files in a folder that end too soon, and the error
    side_files: dict[str, str] = field(default_factory=dict)  # those of them that belong to a reader, and its name
    readers: set[str] = field(default_factory=set)  # that have read a log
    searches: set[tuple[Path, str]] = field(default_factory=set)  # for other files, as a folder and a pattern

    def note(self, text: str) -> None:
        self.notes[text] = None

    def add(self, other: Remarks) -> None:
        for name, mine in vars(self).items():
            mine.update(getattr(other, name))

    def as_notes(self) -> list[str]:
        notes = [note for note in self.notes if note.partition(": ")[0] not in self.passed_over]
        notes += [
            f"{file}: left out {count(records, 'record')} {reason}."
            for (file, reason), records in self.left_out.items()
        ]
        passed = [Path(file).name for file in self.passed_over if self.side_files.get(file) not in self.readers]
        if broken := self.broken_off:
            notes.append(
                f"Left out {count(len(broken), 'half-written file')}, with all that they cost: {listing(broken)}."
            )
        if passed:
            notes.append(
                f"Passed over {count(len(passed), 'file')} with no responses: {listing(passed)}. Name one to see why."
            )
        return notes


class Log:
    """The rows of one file or of one source in memory. They can be read once."""

    def __init__(self, name: str, path: Path | None, contents: Contents, remarks: Remarks) -> None:
        self.name = name
        self.path = path  # absolute; None for a pipe, and for data in memory
        self.contents = contents
        self.remarks = remarks
        self.wants_requests = False  # a reader then adds each request to its record, if the log keeps them apart
        self.row = 1  # the number of the record that is being read
        self.record: Any = None  # that record
        self.earlier: deque[Any] = deque(maxlen=5)  # the records before it
        self._rest = (block for block in contents.blocks() if len(block.rows))
        # Sampling a few megabytes of lines would decode most of them twice.
        self._most_held = _FEW_BLOCKS if contents.is_lines else 1
        if not (contents.first or self._head):
            raise NotALog(f"{name}: the file holds no rows. Point thinkcost at a log with responses.")
        self.first: Record = contents.first or self._head[0].records([0])[0]
        self.is_one_record = not contents.first and sum(len(block.rows) for block in self._head) == 1

    @cached_property
    def _head(self) -> list[Block]:
        return list(islice(self._rest, self._most_held + 1))

    @cached_property
    def _is_all_read(self) -> bool:
        return len(self._head) <= self._most_held

    @cached_property
    def sample(self) -> list[Record]:
        """Rows from all over the log, in its order. A small log is its own sample."""
        if not self._is_all_read and self.contents.spread:
            return [self.first, *self.contents.spread()]
        return thinned([record for block in self._head for record in block.records(thinned(range(len(block.rows))))])

    @property
    def is_sampled(self) -> bool:
        """Whether the log may have rows that its sample lacks."""
        return not self._is_all_read or sum(len(block.rows) for block in self._head) > SAMPLE_ROWS

    def rare_records(self) -> list[Record]:
        """A few records for each set of keys that the log's rows fill. This reads all of it once more."""
        kinds: dict[tuple[str, ...], list[Record]] = defaultdict(list)
        for block in self.contents.blocks() if self.contents.spread else ():
            for record in block.records():
                if len(alike := kinds[tuple(key for key, value in record.items() if value)]) < 20:
                    alike.append(record)
            if len(kinds) > SAMPLE_ROWS:
                break
        return thinned([record for alike in kinds.values() for record in alike])

    def blocks(self) -> Iterator[Block]:
        head, self._head = self._head, []
        return chain(head, self._rest)

    def records(self) -> Iterator[Record]:
        for block in self.blocks():
            yield from self.numbered(block.records(), block.numbers)

    def transcript(self, *keys: str, unwanted: bytes = b"") -> Iterator[Record]:
        """The records of a file that may break off.

        For speed, they may have only these keys, and lines with `unwanted` near their start may be passed over.
        """
        try:
            for block in self.contents.with_keys(keys, unwanted) if self.contents.with_keys else self.blocks():
                yield from self.numbered(block.records(), block.numbers)
        except BrokenOff:
            self.note(f"{self.name}: the file breaks off after row {self.row:,}. The rest was left out.")

    def numbered[T](self, records: Iterable[T], numbers: Iterable[int] | None = None) -> Iterator[T]:
        """Go through records as the log's rows, such as a list inside a log that is one document."""
        for record, row in zip(records, numbers or range(1, sys.maxsize), strict=False):
            self.row, self.record = row, record
            yield record
            self.earlier.append(record)

    def note(self, text: str) -> None:
        self.remarks.note(text)

    def leave_out(self, reason: str) -> None:
        """Count a record that gives no response. The reason completes "left out 3 records …"."""
        self.remarks.left_out[self.name, reason] += 1

    def find(self, folder: Path, pattern: str) -> list[Path]:
        """The paths that match a glob pattern. A cached result is dropped when they change."""
        self.remarks.searches.add((folder, pattern))
        return sorted(folder.glob(pattern))

    def exists(self, path: Path) -> bool:
        return bool(self.find(path.parent, escape(path.name)))

    def side_records(self, path: Path) -> Iterator[Record]:
        """The records of another file, or of its compressed copy; none if it is missing."""
        found = (each for each in (path, *(Path(f"{path}{ending}") for ending in (".gz", ".zst"))) if self.exists(each))
        if (file := next(found, None)) and file.stat().st_size:
            for block in open_file(file, str(file), self.note).blocks():
                yield from block.records()

    def side_record(self, path: Path) -> Record:
        """Another file that is one JSON object; empty if it is missing."""
        return next(self.side_records(path), {})
