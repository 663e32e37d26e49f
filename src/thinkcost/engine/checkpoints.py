"""Measured parts kept in a folder, each under a name that changes when it would."""

import hashlib
from functools import cache
from pathlib import Path

import msgspec

from thinkcost.engine.parts import Part, Task
from thinkcost.output import write_whole
from thinkcost.read.paths import File


class Checkpoints:
    def __init__(self, folder: Path, tasks: list[Task]) -> None:
        self._folder = folder
        stamps = [[_stamp(file) for file in task.files] for task in tasks]
        self._everything = _digest(stamps)
        self._keys = [_digest([_source_digest(), own, task[2:]]) for task, own in zip(tasks, stamps, strict=True)]
        self._unused = {path.name: path for path in folder.iterdir()}

    def done(self) -> dict[int, Part]:
        return {
            place: msgspec.msgpack.decode(path.read_bytes(), type=Part)
            for place, key in enumerate(self._keys)
            if (path := self._unused.pop(key, None) or self._unused.pop(key + self._everything, None))
        }

    def keep(self, place: int, part: Part) -> None:
        name = self._keys[place] + self._everything * part.joins_files
        write_whole(self._folder / name, msgspec.msgpack.encode(part))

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
