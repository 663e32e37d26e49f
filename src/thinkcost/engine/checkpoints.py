"""Measured parts kept in a folder, each under a name that changes when it would."""

import hashlib
from functools import cache
from pathlib import Path

import msgspec

from thinkcost.engine.parts import Part
from thinkcost.engine.plan import Task
from thinkcost.output import write_whole
from thinkcost.read.paths import File


class Checkpoints:
    def __init__(self, folder: Path, tasks: list[Task]) -> None:
        self._folder = folder
        self._stamps = {file: _stamp(file) for task in tasks for file in task.files}
        self._everything = _digest(self._stamps)
        self._unused = {path.name: path for path in folder.iterdir()}

    def kept(self, task: Task) -> Part | None:
        key = self._key(task)
        path = self._unused.pop(key, None) or self._unused.pop(key + self._everything, None)
        return msgspec.msgpack.decode(path.read_bytes(), type=Part) if path else None

    def keep(self, task: Task, part: Part) -> None:
        write_whole(
            self._folder / (self._key(task) + self._everything * part.joins_files), msgspec.msgpack.encode(part)
        )

    def _key(self, task: Task) -> str:
        return _digest([_source_digest(), [self._stamps[file] for file in task.files], task[2:]])

    def drop_unused(self) -> None:
        for stale in self._unused.values():
            stale.unlink()


def _stamp(file: File) -> tuple[object, ...]:
    status = file.path.stat()
    return str(file.path), file.named, file.size, status.st_mtime_ns, status.st_ctime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


@cache
def _source_digest() -> str:
    """Another thinkcost may measure differently."""
    return _digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
