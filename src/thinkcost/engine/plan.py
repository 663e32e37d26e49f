"""Cutting files into tasks of about equal size."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from thinkcost.measure.batch import MeasureOptions
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import File
from thinkcost.read.ranges import Span, line_ranges


class Task(NamedTuple):
    place: int
    files: list[File]
    span: Span | None  # of the one file
    folder: Path  # that relative paths start from
    reading: ReadOptions
    measuring: MeasureOptions

    @property
    def size(self) -> int:
        return self.span[1] - self.span[0] if self.span else sum(file.size for file in self.files)

    @property
    def begins_at(self) -> int:
        return self.span[0] if self.span else 0


def plan(files: list[File], least: int, most: int, reading: ReadOptions, measuring: MeasureOptions) -> list[Task]:
    """Parts of about `most` bytes, which shrink to `least` at the end so that all cores finish together."""
    total = sum(file.size for file in files)
    shares = _shares(files, lambda done: min(max((total - done) // 4, least), most))
    folder = Path() if all(file.path.is_absolute() for file in files) else Path.cwd()
    return [Task(place, *share, folder, reading, measuring) for place, share in enumerate(shares)]


def _shares(files: list[File], step: Callable[[int], int]) -> Iterator[tuple[list[File], Span | None]]:
    """Large line files are split, and small files go together."""
    small: list[File] = []
    size = done = 0
    for file in files:
        room, spans = step(done), None
        if file.size > room and file.may_be_log:
            spans = line_ranges(file.path, file.size, lambda within: step(done + within))  # noqa: B023
        if small and (spans or size + file.size > room):
            yield small, None
            small, size = [], 0
        if spans:
            yield from (([file], span) for span in spans)
        else:
            small.append(file)
            size += file.size
        done += file.size
    if small:
        yield small, None
