"""Loads LoopGuard in a thread. That imports numpy and LLVM, and the first time on a machine it compiles for 15 s."""

import os
import threading
import time
from typing import TYPE_CHECKING

from thinkcost.guarding.reporting import try_to

if TYPE_CHECKING:
    from thinkcost.measuring.traces import LoopGuard

_LOAD_SECONDS = 2  # Enough to load compiled code on a busy machine. Calls do not wait for a compilation.
_FORK_SECONDS = 60


class RuleLoader:
    def __init__(self) -> None:
        self.loop_guard: type[LoopGuard] | None = None
        self._done = threading.Event()
        self._first = threading.Lock()
        self._deadline = 0.0

    def start_loading(self) -> None:
        if self._first.acquire(blocking=False):
            self._deadline = time.monotonic() + _LOAD_SECONDS
            with try_to("load the loop rule"):
                # Not a daemon: a short program would exit before the compiled code is saved, every time.
                threading.Thread(target=self._load, name="thinkcost-load", daemon=False).start()
                if hasattr(os, "register_at_fork"):  # a child has no copy of the thread
                    os.register_at_fork(before=lambda: self._done.wait(_FORK_SECONDS))

    @property
    def failed(self) -> bool:
        return self._done.is_set() and self.loop_guard is None

    @property
    def worth_waiting(self) -> bool:
        return not self._done.is_set() and time.monotonic() < self._deadline

    def _load(self) -> None:
        with try_to("load the loop rule"):
            from thinkcost.measuring.traces import LoopGuard

            LoopGuard()
            self.loop_guard = LoopGuard
        self._done.set()


RULE = RuleLoader()
