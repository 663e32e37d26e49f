"""The run log: JSON Lines with one row for each run, item and sample."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thinkcost.errors import InputError, require
from thinkcost.output import write_whole
from thinkcost.schema import LOG_MARK, LOG_VERSION

Key = tuple[str, int]  # item and sample
_START = f'{{"{LOG_MARK}":'.encode()


class Entry(msgspec.Struct):
    """What going on with a run needs to know of a row."""

    version: int = msgspec.field(name=LOG_MARK)
    run: str
    item: str
    sample: int
    settings: dict[str, Any]
    prompt: str
    gold: str | None = None
    tokens: int | None = None
    finish_reason: str | None = None
    retry_of: str | None = None

    @property
    def failed(self) -> bool:
        return self.finish_reason == "error"


class RunLog:
    """Use through `open_log`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._taken: dict[Key, bytes] = {}

    def entries(self) -> Iterator[tuple[Entry, bytes]]:
        """Each row with its line, but not a last line that was left half written."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    entry = msgspec.json.decode(line, type=Entry)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    if not line.endswith(b"\n") and _START.startswith(line[: len(_START)]):
                        return
                    raise InputError(
                        f"{self.path}, row {number}: not a row of a log that `thinkcost run` wrote, so the "
                        "file is left alone. Choose another -o, or repair that row."
                    ) from None
                if entry.version > LOG_VERSION:
                    raise InputError(f"{self.path}: written by a later thinkcost. Upgrade, or choose another -o.")
                yield entry, line.rstrip(b"\r\n") + b"\n"

    def begin(self, run: str, keys: set[Key]) -> None:
        """Make the file ready for rows of these keys: whole lines only, and without their error rows."""
        size = 0
        for entry, line in self.entries():
            if entry.run == run and (entry.item, entry.sample) in keys:
                self._taken[entry.item, entry.sample] = line
            else:
                size += len(line)
        if self.path.exists() and (self._taken or size != self.path.stat().st_size):
            kept = (line for e, line in self.entries() if e.run != run or (e.item, e.sample) not in keys)
            write_whole(self.path, kept)
        self._append(b"")  # a log that cannot be written must fail before anything is paid for

    def add(self, row: dict[str, Any]) -> None:
        self._append(msgspec.json.encode({LOG_MARK: LOG_VERSION} | row) + b"\n")
        self._taken.pop((row["item"], row["sample"]), None)

    def end(self) -> None:
        """Put back the error rows whose turn did not come."""
        if self._taken:
            self._append(b"".join(self._taken.values()))

    def _append(self, data: bytes) -> None:
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            with self.path.open("ab") as file:
                file.write(data)
        except OSError:  # on a full disk, no later row may follow half of this one
            with contextlib.suppress(OSError):
                os.truncate(self.path, size)
            raise


@contextlib.contextmanager
def open_log(path: Path) -> Iterator[RunLog]:
    filelock = require("filelock", "run")
    if path.name == "-" or (path.exists() and not path.is_file()):
        raise InputError(f"{path}: the log must be a file, so that the run can go on from it. Choose another -o.")
    real = path.resolve()
    log, new = RunLog(real), not real.exists()
    lock = real.with_name(f".{real.name}.lock")  # a file of its own, since a rewrite replaces the log's
    try:
        with filelock.FileLock(lock, timeout=0):
            try:
                yield log
            finally:
                log.end()
                if new and real.exists() and not real.stat().st_size:
                    real.unlink()
                with contextlib.suppress(OSError):  # Windows keeps an open file
                    lock.unlink()
    except filelock.Timeout:
        raise InputError(f"{path}: another run is writing this log. Wait for it, or choose another -o.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Put that right, and the same command goes on.") from None
