"""Telling the user that long work is under way."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 1.0  # seconds before a bar appears


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    """Gives the function to tell of work done. There is a bar only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import console, progress

    bar = progress.Progress(console=console.Console(stderr=True), transient=True)
    task = bar.add_task("Reading", total=total or None)
    timer = threading.Timer(_PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda done: bar.advance(task, done)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
