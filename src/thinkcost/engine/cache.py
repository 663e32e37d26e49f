"""Measured shards kept in a folder. One is used again only if nothing that it depends on has changed."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import msgspec

from thinkcost.engine.shards import Shard
from thinkcost.engine.work import Job, Packed, Result
from thinkcost.output import write_whole
from thinkcost.read.log import Remarks


class _Entry(msgspec.Struct):
    batches: list[Packed]
    lines: int
    notes: list[str]
    left_out: list[tuple[str, str, int]]
    passed_over: dict[str, str]
    broken_off: dict[str, str]
    side_files: dict[str, str]
    readers: set[str]
    searches: list[tuple[str, str]]  # for other files
    found: str  # a digest of what those searches found


class Cache:
    def __init__(self, folder: Path, job: Job) -> None:
        self._folder = folder
        tokenizer = Path(job.measuring.tokenizer or "").expanduser().absolute()
        tokenizer_files = [
            each for each in (tokenizer, tokenizer / "tokenizer.json") if job.measuring.tokenizer and each.is_file()
        ]
        self._job = _digest([job.reading, job.measuring, _stamps(tokenizer_files), _software()])
        self._unused = set(folder.iterdir())

    def get(self, shard: Shard) -> Result | None:
        try:
            entry = msgspec.msgpack.decode(self._path(shard).read_bytes(), type=_Entry)
        except OSError, msgspec.DecodeError:
            return None
        if entry.found != _found(entry.searches):
            return None
        remarks = Remarks(
            dict.fromkeys(entry.notes),
            passed_over=entry.passed_over,
            broken_off=entry.broken_off,
            side_files=entry.side_files,
            readers=entry.readers,
        )
        remarks.left_out.update({(file, reason): records for file, reason, records in entry.left_out})
        return Result(entry.batches, remarks, entry.lines, [])

    def put(self, shard: Shard, result: Result) -> None:
        remarks = result.remarks
        searches = sorted((str(folder), pattern) for folder, pattern in remarks.searches)
        left_out = [(*key, records) for key, records in remarks.left_out.items()]
        said = (
            list(remarks.notes),
            left_out,
            remarks.passed_over,
            remarks.broken_off,
            remarks.side_files,
            remarks.readers,
        )
        write_whole(
            self._path(shard),
            msgspec.msgpack.encode(_Entry(result.batches, result.lines, *said, searches, _found(searches))),
        )

    def drop_unused(self) -> None:
        for path in self._unused:
            path.unlink()

    def _path(self, shard: Shard) -> Path:
        files: Any = shard.sources
        path = self._folder / _digest(
            [self._job, files, _stamps(file.path for file in files), shard.range and shard.range[:2]]
        )
        self._unused.discard(path)
        return path


def _found(searches: list[tuple[str, str]]) -> str:
    return _digest([_stamps(sorted(Path(folder).glob(pattern))) for folder, pattern in searches])


def _stamps(paths: Iterable[Path]) -> list[tuple[object, ...]]:
    return [
        (path, *((status := path.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns))
        if path.is_file()
        else (path,)
        for path in paths
    ]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


@cache
def _software() -> str:
    """Another thinkcost, another extra or another package's reader may all give other results."""
    own = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return _digest([own, sorted((str(each.name), each.version) for each in distributions())])
