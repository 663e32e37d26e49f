"""Many requests at once: retries, the token limit, and when to stop."""

import asyncio
import contextlib
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from thinkcost.experiment.client import Client
from thinkcost.experiment.endpoint import Endpoint
from thinkcost.experiment.failures import Failure
from thinkcost.experiment.reply import Reply
from thinkcost.experiment.settings import Settings
from thinkcost.experiment.tasks import Task

FIRST_WAIT, LONGEST_BACKOFF = 0.5, 30  # seconds
FAILURES_IN_A_ROW = 10


@dataclass
class Job:
    task: Task
    sample: int
    failed_before: bool


@dataclass
class Sender:
    client: Client
    endpoint: Endpoint
    settings: Settings
    write: Callable[[Job, dict[str, Any]], None]
    retries: int
    token_limit: int | None
    tokens: int  # generated so far, broken streams included

    written: Counter[str] = field(default_factory=Counter)  # by finish reason
    last_error: str | None = None
    fault: str | None = None  # why no request can succeed
    _answered: bool = False
    _failures: int = 0
    _not_before: float = 0
    _live: set[Reply] = field(default_factory=set)
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    def streaming(self) -> int:
        """About how many tokens the open streams have brought."""
        return sum(reply.characters for reply in self._live) // 4

    async def send_all(self, jobs: list[Job], concurrency: int) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            for job in waiting:
                if not await self._do(job):
                    break

        workers = [asyncio.create_task(work()) for _ in range(min(concurrency, len(jobs)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def _do(self, job: Job) -> bool:
        """Write the job's row. False when no more may be sent."""
        failure, ready = None, 0.0
        for attempt in range(self.retries + 1):
            if not await self._admitted(ready):
                if failure and not self.fault:
                    self._give_up(job, failure)
                return False
            if (failure := await self._try(job)) is None:
                return True
            names = ["max_tokens", "max_completion_tokens", "temperature", "reasoning_effort", "stream"]
            advice = failure.advice([*names, *self.settings.extra], self.endpoint.key_advice(), self._answered)
            if advice:
                self._stop(failure, advice)
                return False
            if not failure.passing:
                break
            backoff = min(FIRST_WAIT * 2 ** min(attempt, 10), LONGEST_BACKOFF) * random.uniform(1, 1.5)
            ready = time.monotonic() + (backoff if failure.wait is None else failure.wait)
            if failure.wait is not None:  # the server speaks to all of our requests
                self._not_before = max(self._not_before, ready)
        assert failure
        self._give_up(job, failure)
        return True

    async def _try(self, job: Job) -> Failure | None:
        reply = Reply(self.settings.guard)
        self._live.add(reply)
        try:
            await self.client.send(job.task.prompt, reply)
        except Failure as failure:
            self.tokens += reply.characters // 4
            return failure
        except asyncio.CancelledError:
            if reply.finish_reason in ("stop", "length"):  # only its usage was still to come
                self._keep(job, reply)
            raise
        finally:
            self._live.remove(reply)
            self._changed.set()
        self._keep(job, reply)
        return None

    def _keep(self, job: Job, reply: Reply) -> None:
        fields = reply.fields(self.settings.max_tokens)
        self.write(job, fields | {name: self.endpoint.redact_reply(fields[name]) for name in ("trace", "answer")})
        self.tokens += fields["tokens"] or 0
        self.written[fields["finish_reason"]] += 1
        self._answered, self._failures = True, 0

    def _give_up(self, job: Job, failure: Failure) -> None:
        self.write(job, {"finish_reason": "error", "error": failure.message})
        self.written["error"] += 1
        self.last_error = failure.message
        # Items that failed before may all be bad ones, which says nothing of the server.
        self._failures += not job.failed_before
        if self._failures >= FAILURES_IN_A_ROW:
            self._stop(failure, f"{FAILURES_IN_A_ROW} requests in a row have failed.")

    def _stop(self, failure: Failure, advice: str) -> None:
        """Send nothing more. Open streams run to their end, as they are paid for."""
        self.fault = self.fault or f"{self.endpoint.shown}: {failure.message.rstrip('.')}. {advice}"
        self._changed.set()

    async def _admitted(self, ready: float) -> bool:
        """Wait until a request may start. Each open one holds a whole cap of the token limit."""
        cap = self.settings.max_tokens or 0
        while not self.fault:
            needed = cap * (len(self._live) + 1)
            fits = self.token_limit is None or self.tokens + needed <= self.token_limit
            if not fits and not self._live:
                break
            wait = max(ready, self._not_before) - time.monotonic()
            if fits and wait <= 0:
                return True
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait if wait > 0 else None):
                    await self._changed.wait()
        return False
