"""Telling the user that long work is under way."""

import sys
import time
from typing import Any

from thinkcost.read.paths import files_in, paths_in

_PATIENCE = 1.0  # seconds before a bar appears


class Progress:
    def __init__(self, source: Any) -> None:
        self._source = source
        self._started = time.monotonic()
        self._done = 0
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, size: int) -> None:
        self._done += size

    def show(self, done: str) -> None:
        if not self._bar and sys.stderr.isatty() and time.monotonic() - self._started > _PATIENCE:
            self._start()
        if self._bar:
            self._bar.update(0, completed=self._done, description=done)

    def _start(self) -> None:
        from rich import console, progress

        total = sum(file.size for file in files_in(paths_in(self._source)))
        self._bar = progress.Progress(console=console.Console(stderr=True), transient=True)
        self._bar.add_task("Reading", total=total or None)
        self._bar.start()
