"""`map` over shards on this machine's cores."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from threading import Thread, active_count
from typing import Any

from thinkcost.engine.process import tune_process

_PROCESS_BYTES = 500 << 20  # for the libraries, a batch, and the process that checks formulas
_WORKER_SETTINGS = {
    "POLARS_MAX_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # by default, loky takes one large batch for a leak and restarts the worker
}
_LARGE_BYTES = 64 << 20  # of input for each process; less is not sure to need it
_started_early: list[Any] = []  # a pool that waits for its shards


@contextmanager
def head_start(paths: Iterable[Path]) -> Iterator[None]:
    """For large inputs, start the workers now. They then get ready while this process imports its libraries."""
    sizes = _sizes_to_share(paths)
    needed = sum(sizes) // _LARGE_BYTES
    if needed > 1 and (processes := processes_that_fit()) > 1 and needed >= processes:
        _started_early.append(pool := _pool(processes - 1))
        with suppress(Exception):  # if no worker can start, `on_cores` does the work itself
            for _ in range(processes - 1):
                pool.submit(_get_ready, max(sizes) > _LARGE_BYTES)
    try:
        yield
    finally:
        while _started_early:
            _started_early.pop().shutdown(kill_workers=True)


def _sizes_to_share(paths: Iterable[Path]) -> list[int]:
    """Only a quick look: at JSON Lines files, and at the first files of a folder."""
    files = (file for path in paths for file in (path, *islice(path.rglob("*"), 1000)))
    with suppress(OSError, ValueError):  # reading will report it
        return [file.stat().st_size for file in files if file.suffix == ".jsonl"]
    return []


def _get_ready(for_ranges: bool) -> None:
    """A large file mostly holds traces, and is read in ranges. Small files are opened, which needs an encoding."""
    import_module("thinkcost.engine.work")
    if for_ranges:
        rows = import_module("thinkcost.measuring.claims.rows")
        rows.row_of(b"The answer is 1.", 1, rows.question_of("", "1", None, None))
    else:
        import_module("thinkcost.read.containers.streams").encoding_of("é".encode())


def processes_that_fit() -> int:
    """One for each core, while they fit in half of the free memory. The other half is for the tables."""
    import loky

    return max(1, min(loky.cpu_count(), _free_bytes() // 2 // _PROCESS_BYTES))


def _free_bytes() -> int:
    import psutil

    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's limit, if it has one
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def on_cores[Work, Done](
    function: Callable[[Work], Done], shards: Sequence[Work], processes: int
) -> Generator[tuple[int, Done]]:
    """Each shard's place and result, as it ends. This process is one of the `processes`.

    A shard whose worker fails in any way runs again here, so that no result is lost and an error is raised here.
    """
    waiting = deque(range(len(shards)))
    ended: SimpleQueue[tuple[int, Future[Done]]] = SimpleQueue()
    pool = None if processes < 2 else _started_early.pop() if _started_early else _pool(processes - 1)

    def hand_out() -> None:
        try:
            place = waiting.popleft()
        except IndexError:
            return
        try:
            future = pool.submit(function, shards[place])  # type: ignore[union-attr]
        except Exception as error:  # no worker can start, or one has died
            (future := Future()).set_exception(error)
        future.add_done_callback(partial(take_back, place))

    def take_back(place: int, future: Future[Done]) -> None:
        ended.put((place, future))
        if not future.exception():
            hand_out()

    try:
        for _ in range(processes - 1):
            hand_out()
        for _ in shards:
            place, future = _next(waiting, ended)
            yield place, future.result() if future and not future.exception() else function(shards[place])
    finally:
        waiting.clear()
        if pool:
            pool.shutdown(wait=False, kill_workers=True)  # they end while the analysis runs


def _next[Done](waiting: deque[int], ended: SimpleQueue[tuple[int, Future[Done]]]) -> tuple[int, Future[Done] | None]:
    """A shard that a worker has ended; else one for this process to do; else wait for a worker."""
    if ended.empty():
        with suppress(IndexError):
            return waiting.popleft(), None
    return ended.get()


def _pool(workers: int) -> Any:
    from multiprocessing import get_context

    import loky

    # Forking is quicker than starting Python and its helpers, but safe only before any thread has started.
    if sys.platform == "linux" and "polars" not in sys.modules and active_count() == 1:
        return loky.ProcessPoolExecutor(workers, context=get_context("fork"), initializer=_start_forked_worker)
    return loky.ProcessPoolExecutor(workers, initializer=tune_process, env=_WORKER_SETTINGS)


def _start_forked_worker() -> None:
    os.environ.update(_WORKER_SETTINGS)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A forked worker holds both ends of its queue, so it would wait for ever if the command were killed."""
    from multiprocessing import parent_process

    parent_process().join()  # type: ignore[union-attr]
    os._exit(1)
