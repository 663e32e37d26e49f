"""Which files a source names."""

import os
from collections.abc import Iterator, Sequence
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


def paths_of(source: Any) -> list[Path] | None:
    """None for a source that is in memory."""
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser()]
    if isinstance(source, list | tuple) and source and all(isinstance(each, str | os.PathLike) for each in source):
        return [Path(each).expanduser() for each in source]
    return None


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
