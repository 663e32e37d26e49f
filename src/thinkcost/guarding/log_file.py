"""Appending to a log that other threads and processes write too."""

import contextlib
import os
import time
from pathlib import Path

import filelock

_LOCK_SECONDS = 1


def append(path: Path, lines: bytes) -> None:
    """One write in append mode keeps rows whole. The lock is for taking back a part of a row from a full disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # It holds prompts, so only its owner may read it.
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        locked = _lock(file.fileno())
        try:
            size = os.fstat(file.fileno()).st_size
            if file.write(lines) != len(lines):
                if locked:
                    file.truncate(size)
                raise OSError(f"{path}: no room for a whole row")
        finally:
            if locked:  # closing is not enough if a fork has copied the descriptor
                filelock.unlock_descriptor(file.fileno())


def _lock(descriptor: int) -> bool:
    """The wait is bounded, so that a process that hangs with the lock does not hang every call."""
    deadline = time.monotonic() + _LOCK_SECONDS
    with contextlib.suppress(OSError):  # some file systems have no locks
        while time.monotonic() < deadline:
            if filelock.lock_descriptor(descriptor, blocking=False):
                return True
            time.sleep(0.001)
    return False
