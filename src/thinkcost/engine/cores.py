"""Sharing tasks with helper processes, since threads would queue for the GIL while they decode.

multiprocessing would run the user's script again in each helper, or fork a process that has threads.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from thinkcost.children import start_child

Work = Callable[[Iterator[Any]], Iterator[Any]]  # from tasks to results

_NEXT, _DONE = "next", "done"
_started_early: list[subprocess.Popen[bytes]] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_early() -> None:
    """For a caller that has yet to import polars, so that the first helper does so meanwhile."""
    if cores() > 1:
        with suppress(OSError):
            _started_early.append(_start())


def _start() -> subprocess.Popen[bytes]:
    return start_child("-m", __name__, POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1")


def on_cores(work: Work, tasks: Iterable[Any], processes: int) -> Iterator[Any]:
    """The results of one `work` in each process, this one included, as they come.

    If a helper fails, all of its tasks run again here. So a result can come twice, and an error is raised here.
    """
    todo = deque(tasks)
    results: SimpleQueue[Any] = SimpleQueue()
    helpers: list[_Helper] = []
    try:
        with suppress(OSError):
            helpers += (_Helper(work, todo, results) for _ in range(processes - 1))
        while todo:
            for result in work(_drawn(todo)):
                yield result
                yield from _drained(results)
            for helper in helpers:
                helper.finish()
        yield from _drained(results)
    finally:
        for helper in helpers:
            helper.child.kill()


def _drawn(todo: deque[Any]) -> Iterator[Any]:
    with suppress(IndexError):
        while True:
            yield todo.popleft()


def _drained(results: SimpleQueue[Any]) -> Iterator[Any]:
    return (results.get() for _ in range(results.qsize()))


class _Helper(threading.Thread):
    def __init__(self, work: Work, todo: deque[Any], results: SimpleQueue[Any]) -> None:
        super().__init__(daemon=True)
        self._work, self._todo, self._results = work, todo, results
        self._taken: list[Any] = []
        self._finished = threading.Event()
        self.child = _started_early.pop() if _started_early else _start()
        self.start()

    def run(self) -> None:
        assert self.child.stdin and self.child.stdout
        try:
            _send(self._work, self.child.stdin)
            while (message := pickle.load(self.child.stdout)) != _DONE:
                if message != _NEXT:
                    self._results.put(message)
                    continue
                task = next(_drawn(self._todo), _DONE)
                if task is not _DONE:
                    self._taken.append(task)
                _send(task, self.child.stdin)
        except Exception:
            self._todo.extendleft(self._taken)  # the one that it failed on comes first
        self.child.kill()
        self._finished.set()
        with suppress(OSError), self.child:  # closes the pipes and waits
            pass

    def finish(self) -> None:
        if not self._taken:  # still starting
            self.child.kill()
        self._finished.wait()


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    gc.set_threshold(500_000)  # imports and rows make many objects and few cycles
    importlib.import_module("thinkcost.engine.parts")  # before any work has come
    replies, sys.stdout = open(sys.stdout.fileno(), "wb"), sys.stderr  # noqa: SIM115, PTH123

    def ask() -> Any:
        _send(_NEXT, replies)
        return pickle.load(sys.stdin.buffer)

    for result in pickle.load(sys.stdin.buffer)(iter(ask, _DONE)):
        _send(result, replies)
    _send(_DONE, replies)


if __name__ == "__main__":
    _serve()
