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
_ROW_START = f'{{"{LOG_MARK}":'.encode()


class LoggedRow(msgspec.Struct):
    """The fields of a row that are needed to resume a run."""

    version: int = msgspec.field(name=LOG_MARK)
    run: str
    item: str
    sample: int
    settings: dict[str, Any]
    prompt: str
    benchmark: str | None = None
    gold: str | None = None
    request: dict[str, Any] = {}
    trace: str | None = None
    answer: str | None = None
    action: str | None = None
    reasoning_hidden: bool | None = None
    max_tokens: int | None = None
    tokens: int | None = None
    finish_reason: str | None = None
    retry_of: str | None = None


class RunLog:
    """To write one, get it from `open_log`, which locks the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._error_rows: dict[Key, bytes] = {}  # removed from the file, and not yet replaced

    def rows(self) -> Iterator[tuple[LoggedRow, bytes]]:
        """Yield each row with its line. Skip a last line that was only partly written."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    row = msgspec.json.decode(line, type=LoggedRow)
                except msgspec.DecodeError, UnicodeDecodeError:
                    if not line.endswith(b"\n") and _ROW_START.startswith(line[: len(_ROW_START)]):
                        return
                    raise InputError(
                        f"{self.path}, row {number}: not a row of a log that `thinkcost run` wrote, so the "
                        "file was not changed. Choose another -o, or repair that row."
                    ) from None
                if row.version > LOG_VERSION:
                    raise InputError(f"{self.path}: written by a newer thinkcost. Upgrade, or choose another -o.")
                yield row, line.rstrip(b"\r\n") + b"\n"

    def prepare(self, run: str, keys: set[Key]) -> None:
        """Remove a partly written last line, and the error rows of the keys that will be sent again."""
        kept_size = 0
        for row, line in self.rows():
            if row.run == run and (row.item, row.sample) in keys:
                self._error_rows[row.item, row.sample] = line
            else:
                kept_size += len(line)
        if self.path.exists() and (self._error_rows or kept_size != self.path.stat().st_size):
            kept = (line for row, line in self.rows() if row.run != run or (row.item, row.sample) not in keys)
            write_whole(self.path, kept)
        self._append(b"")  # if the log cannot be written, fail before any request costs money

    def add(self, row: dict[str, Any]) -> None:
        self._append(msgspec.json.encode({LOG_MARK: LOG_VERSION} | row) + b"\n")
        self._error_rows.pop((row["item"], row["sample"]), None)

    def restore_error_rows(self) -> None:
        """Put back the error rows that the run stopped before retrying."""
        if self._error_rows:
            self._append(b"".join(self._error_rows.values()))

    def _append(self, data: bytes) -> None:
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            with self.path.open("ab") as file:
                file.write(data)
        except OSError:  # such as a full disk: remove the partial row, or it would corrupt the next one
            with contextlib.suppress(OSError):
                os.truncate(self.path, size)
            raise


@contextlib.contextmanager
def open_log(path: Path) -> Iterator[RunLog]:
    filelock = require("filelock", "run")
    if path.name == "-" or (path.exists() and not path.is_file()):
        raise InputError(f"{path}: the log must be a file, so that the run can be resumed. Choose another -o.")
    real = path.resolve()
    log, is_new = RunLog(real), not real.exists()
    lock = real.with_name(f".{real.name}.lock")  # a separate file, because `prepare` replaces the log
    try:
        with filelock.FileLock(lock, timeout=0):
            try:
                yield log
            finally:
                log.restore_error_rows()
                if is_new and real.exists() and not real.stat().st_size:
                    real.unlink()
                with contextlib.suppress(OSError):  # Windows cannot delete an open file
                    lock.unlink()
    except filelock.Timeout:
        raise InputError(f"{path}: another run is writing this log. Wait for it, or choose another -o.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Fix that, then repeat the command to resume.") from None
