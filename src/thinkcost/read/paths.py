"""Which files a source names."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thinkcost.errors import InputError

STDIN = Path("-")
# In a folder these are not even opened: code and prose can pass for a table.
_NEVER_LOGS = {".md", ".py", ".pyc", ".ipynb", ".yaml", ".yml", ".toml", ".html", ".png", ".pdf", ".sh", ".lock"}


class File(NamedTuple):
    path: Path
    size: int
    named: bool  # by the user, rather than found in a folder

    @property
    def may_be_log(self) -> bool:
        return self.named or self.path.suffix.lower() not in _NEVER_LOGS


class InMemory(NamedTuple):
    name: str
    rows: Any


def inputs_in(source: Any) -> list[Path | InMemory]:
    """The paths in a source, and what it holds in memory. The result is itself a source."""
    if isinstance(source, Mapping) and source and all(map(_is_frame, source.values())):
        return [InMemory(str(name), frame) for name, frame in source.items()]
    if isinstance(source, list | tuple) and source and all(map(_is_input, source)):
        return [_input(each, f"data {place}") for place, each in enumerate(source, 1)]
    return [_input(source, "data")]


def _input(source: Any, name: str) -> Path | InMemory:
    if isinstance(source, InMemory):
        return source
    return Path(source).expanduser() if _is_path(source) else InMemory(name, source)


def paths_in(source: Any) -> list[Path]:
    return [each for each in inputs_in(source) if isinstance(each, Path)]


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_frame(source: Any) -> bool:
    return hasattr(type(source), "columns")


def _is_input(source: Any) -> bool:
    return _is_path(source) or _is_frame(source) or isinstance(source, list | InMemory)


def files_in(paths: Sequence[Path]) -> list[File]:
    """Each file once, however often it is named or linked."""
    files: dict[object, File] = {}
    for root in paths:
        if root == STDIN:
            files[STDIN] = File(STDIN, 0, True)
            continue
        for path in _walk(root) if root.is_dir() else [root]:
            try:
                status = path.stat()
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}. Check the path.") from None
            files.setdefault((status.st_dev, status.st_ino or path), File(path, status.st_size, path is root))
    return list(files.values())


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Check its permissions.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from (path for path in paths if path.is_file())
