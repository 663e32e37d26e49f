"""Sending many requests at once and logging them: retries, the token limit, and when to stop the run."""

import asyncio
import contextlib
import random
import time
from typing import Any

from thinkcost.experiment.chat_client import ChatClient
from thinkcost.experiment.request_errors import RequestError
from thinkcost.experiment.resume import Job, Plan
from thinkcost.experiment.run_log import RunLog
from thinkcost.experiment.streamed_reply import Reply, reasoning_over_budget
from thinkcost.experiment.tasks import Task
from thinkcost.vocabulary import finish_meaning
from thinkcost.wording import count

FIRST_BACKOFF, MAX_BACKOFF = 0.5, 30  # seconds
MAX_FAILURES_IN_A_ROW = 10
_CHARACTERS_PER_TOKEN = 4  # a rough figure, for streams that have not ended


class Sender:
    def __init__(
        self, client: ChatClient, log: RunLog, plan: Plan, concurrency: int, retries: int, token_limit: int | None
    ) -> None:
        self._client, self._log, self._plan = client, log, plan
        self._concurrency, self._retries, self._token_limit = concurrency, retries, token_limit
        self._cap, self._budget = client.settings.max_tokens, client.settings.thinking_budget
        self.finished, self.failed, self.unsent = plan.finished, 0, len(plan.jobs)
        self.tokens = plan.tokens  # generated so far, including streams that broke
        self.overruns: list[int] = []  # the tokens of each response that exceeded the cap
        self.budget_overruns: list[int] = []  # the reasoning tokens of each that clearly exceeded the thinking budget
        self.last_error: str | None = None
        self.fatal_error: str | None = None  # why no request can succeed
        self._stopped_loops = 0
        self._failed_tasks: set[Task] = set()
        self._failures_in_a_row = 0
        self._paused_until = 0.0
        self._streams: set[Reply] = set()
        self._state_changed = asyncio.Event()

    def status(self) -> str:
        streaming = sum(reply.characters for reply in self._streams) // _CHARACTERS_PER_TOKEN
        text = f"{self.finished:,} of {count(self.finished + self.failed + self.unsent, 'response')}, "
        text += f"about {self.tokens + streaming:,} tokens" if streaming else f"{self.tokens:,} tokens"
        if self.failed:
            text += f", {self.failed:,} failed"
        if self._stopped_loops:
            text += f", {self._stopped_loops:,} ended by the guard"
        return text

    async def send_all(self) -> None:
        queue, votes = iter(self._plan.in_turn()), self._plan.votes

        async def work() -> None:
            for jobs in queue:
                for sent, job in enumerate(jobs, 1):
                    if not await self._send_with_retries(job):
                        return
                    if job.task in self._failed_tasks or votes and job.task in votes.decided:
                        self.unsent -= len(jobs) - sent
                        break

        workers = [asyncio.create_task(work()) for _ in range(min(self._concurrency, self.unsent))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            await self._client.close()

    async def _send_with_retries(self, job: Job) -> bool:
        """Log the job's response or its error. Return False when the run must send nothing more."""
        error, retry_at = None, 0.0
        for attempt in range(self._retries + 1):
            if not await self._wait_for_turn(retry_at):
                if error and not self.fatal_error:
                    self._log_error(job, error)
                return False
            if (error := await self._send_once(job)) is None:
                return True
            has_succeeded = self.finished > self._plan.finished
            if advice := error.fatal_advice(self._client.settings, self._client.endpoint, has_succeeded):
                self._stop(error, advice)
                return False
            if not error.retryable:
                break
            if error.retry_after is None:
                backoff = min(FIRST_BACKOFF * 2 ** min(attempt, 10), MAX_BACKOFF)
                retry_at = time.monotonic() + backoff * random.uniform(1, 1.5)
            else:  # the server's wait applies to all of our requests
                self._paused_until = max(self._paused_until, time.monotonic() + error.retry_after)
        assert error
        self._log_error(job, error)
        return True

    async def _send_once(self, job: Job) -> RequestError | None:
        reply = Reply(self._client.settings.guard)
        self._streams.add(reply)
        try:
            await self._client.send(job.task.prompt, reply)
        except RequestError as error:
            self.tokens += reply.characters // _CHARACTERS_PER_TOKEN
            return error
        except asyncio.CancelledError:
            if finish_meaning(reply.finish_reason) in (
                "stop",
                "cut",
            ):  # the text is complete; only the usage is missing
                self._log_reply(job, reply)
            raise
        finally:
            self._streams.remove(reply)
            self._state_changed.set()
        self._log_reply(job, reply)
        return None

    async def _wait_for_turn(self, earliest: float) -> bool:
        """Wait until a request may start. Return False if it never may."""
        while not self.fatal_error:
            reserved = (self._cap or 0) * (len(self._streams) + 1)  # every open request could reach its cap
            fits = self._token_limit is None or self.tokens + reserved <= self._token_limit
            if not fits and not self._streams:
                break
            wait = max(earliest, self._paused_until) - time.monotonic()
            if fits and wait <= 0:
                return True
            self._state_changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait if wait > 0 else None):
                    await self._state_changed.wait()
        return False

    def _log_reply(self, job: Job, reply: Reply) -> None:
        fields = reply.log_fields(self._cap)
        fields |= {key: self._client.endpoint.redact_reply(fields[key]) for key in ("trace", "answer")}
        if votes := self._plan.votes:
            votes.add(job.task, fields["answer"], fields["tokens"], fields["finish_reason"])
            fields["voted"] = votes.decided[job.task].answer if job.task in votes.decided else None
        self._log_row(job, fields)
        tokens = fields["tokens"] or 0
        self.finished += 1
        self.tokens += tokens
        self._failures_in_a_row = 0
        if self._cap and tokens > self._cap:
            self.overruns.append(tokens)
        if self._budget and (reasoning := reasoning_over_budget(fields, self._budget)):
            self.budget_overruns.append(reasoning)
        if fields["finish_reason"] == "loop_guard":
            self._stopped_loops += 1

    def _log_error(self, job: Job, error: RequestError) -> None:
        unknown = dict.fromkeys(["trace", "answer", "tokens", "reasoning_tokens", "input_tokens"])
        self._log_row(job, unknown | {"finish_reason": "error", "error": error.message})
        self.failed += 1
        self._failed_tasks.add(job.task)
        self.last_error = error.message
        if not job.failed_before:  # a second failure suggests a bad task, not a bad server
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self._stop(error, f"{MAX_FAILURES_IN_A_ROW} requests in a row have failed.")

    def _log_row(self, job: Job, fields: dict[str, Any]) -> None:
        task, settings = job.task, self._plan.settings
        row = {"run": self._plan.name, "model": settings["model"], "item": task.item, "sample": job.sample}
        row |= {"prompt": task.prompt, "gold": task.gold, "workload": task.workload}
        if task.benchmark is not None:
            row["benchmark"] = task.benchmark
        if task.retry_of is not None:
            row |= {"retry_of": task.retry_of, "retry_cap": task.retry_cap}
        self._log.add(row | fields | {"max_tokens": self._cap, "thinking_budget": self._budget, "settings": settings})
        self.unsent -= 1

    def _stop(self, error: RequestError, advice: str) -> None:
        """Start no more requests. Open streams may finish, because they are already paid for."""
        if not self.fatal_error:
            self.fatal_error = f"{self._client.endpoint.public_url}: {error.message.rstrip('.')}. {advice}"
        self._state_changed.set()
