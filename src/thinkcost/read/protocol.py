"""What a reader is. thinkcost's own readers and those of other packages are all of this one kind."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from thinkcost.read.log import Log
from thinkcost.read.records import Record, Response


class SideFile(NamedTuple):
    """A file that belongs to a log and holds no responses itself, such as a harness's summary."""

    name: str
    matches: Callable[[Record], bool]  # is given the file's first record
    instead: str  # what a user who has only this file should point at
    holds_tasks: bool = False  # so `thinkcost run` reads it as a table


class Reader(NamedTuple):
    name: str
    matches: Callable[[Record], bool]  # is given a file's first record
    read: Callable[[Log], Iterable[Response]]  # reaches other files through the log, so that the cache knows them
    side_files: tuple[SideFile, ...] = ()
    cap_name: str | None = None  # the harness's own setting for the cap, which advice then names
    owns: Callable[[Path], Iterable[Path]] | None = None  # for a log at a path, the folders whose files are its parts
    only_grades: bool = False  # its responses are grades for those of other logs, by item


def has(*keys: str) -> Callable[[Record], bool]:
    """A test for records that have all of these keys."""
    wanted = set(keys)
    return lambda record: wanted <= record.keys()
