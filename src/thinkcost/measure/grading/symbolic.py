"""Ask math-verify whether two formulas are equal. It can run for ever, so it has a process of its own."""

import atexit
import contextlib
import importlib.util
import json
import os
import subprocess
import threading
from pathlib import Path

from thinkcost.children import start_child
from thinkcost.measure.grading.verdict import Grade

DEADLINE_SECONDS = 5.0


class Checker:
    """One child process, started on first use, reused, and replaced after it has died."""

    def __init__(self) -> None:
        self.child: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        atexit.register(self.stop)

    def compare(self, given: str, gold: str, seconds: float) -> Grade:
        with self._turn:
            reply = b""
            try:
                if self.child is None or self.child.poll() is not None:
                    self.stop()
                    self.child = start_child(str(Path(__file__).with_name("symbolic_child.py")))
                assert self.child.stdin and self.child.stdout
                with contextlib.suppress(OSError):
                    self.child.stdin.write(json.dumps([given, gold, seconds]).encode() + b"\n")
                    self.child.stdin.flush()
                    reply = self.child.stdout.readline()
            finally:
                if not reply:  # timed out, crashed or interrupted: a late reply must not reach the next caller
                    self.stop()
        return Grade(reply.decode().strip()) if reply else Grade.UNDECIDED

    def stop(self) -> None:
        child, self.child = self.child, None
        if child:
            with contextlib.suppress(OSError), child:  # closes the pipes and waits
                child.kill()


checker = Checker()
if hasattr(os, "register_at_fork"):  # a forked process must not share the pipes
    os.register_at_fork(after_in_child=lambda: Checker.__init__(checker))


def compare(given: str, gold: str) -> Grade:
    if importlib.util.find_spec("math_verify") is None:
        return Grade.NEEDS_MATH
    return checker.compare(given, gold, DEADLINE_SECONDS)
