"""Ask math-verify whether two formulas are equal. It can hang, so it runs in a worker process with a deadline.

The worker is a plain subprocess, because a process pool cannot start inside a worker of `multiprocessing.Pool`.
"""

import atexit
import contextlib
import functools
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

DEADLINE_SECONDS = 5.0


class Worker:
    """One process that all threads share. It starts on first use, and again after it has died."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def ask(self, *request: str | float) -> bool | None:
        with self._lock:
            line = b""
            try:
                if self.process is None or self.process.poll() is not None:
                    self._start()
                assert self.process and self.process.stdin and self.process.stdout
                with contextlib.suppress(OSError):
                    self.process.stdin.write(json.dumps(request).encode() + b"\n")
                    self.process.stdin.flush()
                    line = self.process.stdout.readline()
            finally:
                if not line:  # timed out, crashed or interrupted: a late result must not reach the next caller
                    self.stop()
        return json.loads(line) if line else None

    def _start(self) -> None:
        self.stop()
        if getattr(sys, "frozen", False):  # sys.executable is then the program itself
            raise RuntimeError("A frozen program cannot start the Python process that grades formulas.")
        self.process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("algebra_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
        )
        assert self.process.stdout
        if not self.process.stdout.readline():
            raise RuntimeError('math-verify did not start. To see why, run: python -c "import math_verify"')

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(OSError), process:  # closes the pipes and waits
                process.kill()


worker = Worker()
atexit.register(worker.stop)
if hasattr(os, "register_at_fork"):  # a forked process needs its own worker and lock
    os.register_at_fork(after_in_child=lambda: Worker.__init__(worker))


@functools.lru_cache(4096)
def equal_by_algebra(given: str, gold: str, tolerance: float) -> bool | None:
    """None if a formula cannot be parsed, or if the deadline passes."""
    return worker.ask(DEADLINE_SECONDS, given, gold, tolerance)
