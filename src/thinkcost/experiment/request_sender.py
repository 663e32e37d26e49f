"""Sending many requests at once and logging them: retries, the token limit, and when to stop the run."""

import asyncio
import contextlib
import random
import time
from collections.abc import Mapping
from typing import Any

from thinkcost.experiment.chat_client import ChatClient
from thinkcost.experiment.hidden_values import recorded
from thinkcost.experiment.request_errors import RequestError
from thinkcost.experiment.resume import Job, Plan
from thinkcost.experiment.run_log import RunLog
from thinkcost.experiment.run_settings import Settings
from thinkcost.experiment.streamed_reply import Reply, reasoning_over_budget
from thinkcost.experiment.tasks import Task
from thinkcost.experiment.token_limit import LimitLost, TokenLimit, spent_in
from thinkcost.vocabulary import finish_meaning
from thinkcost.wording import count

FIRST_BACKOFF, MAX_BACKOFF = 0.5, 30  # seconds
MAX_FAILURES_IN_A_ROW = 10
_UNKNOWN = dict.fromkeys(
    ["trace", "answer", "action", "tokens", "reasoning_tokens", "input_tokens", "reasoning_hidden"]
)


class _OutOfTokens(Exception):
    """Closes a stream that has run past its cap and up to the limit."""


class Sender:
    def __init__(
        self,
        client: ChatClient,
        log: RunLog,
        plan: Plan,
        settings: Mapping[Task, Settings],
        concurrency: int,
        retries: int,
        limit: TokenLimit | None,
    ) -> None:
        self._client, self._log, self._plan, self._settings = client, log, plan, settings
        self._concurrency, self._retries, self._limit = concurrency, retries, limit
        self.finished, self.failed, self.unsent = plan.finished, 0, len(plan.jobs)
        self.tokens = sum(spent.tokens or 0 for spent in plan.spent)  # generated so far, including streams that broke
        self.overruns: list[int] = []  # the tokens of each response that exceeded the cap
        self.budget_overruns: list[int] = []  # the reasoning tokens of each that clearly exceeded the thinking budget
        self.last_error: str | None = None
        self.fatal_error: str | None = None  # why no request can succeed
        self.limit_lost: str | None = None  # why the token limit cannot be kept
        self._stopped_loops = 0
        self._failed_tasks: set[Task] = set()
        self._failures_in_a_row = 0
        self._paused_until = 0.0
        self._streams: dict[Reply, int] = {}  # the open ones, with their caps
        self._state_changed = asyncio.Event()

    def status(self) -> str:
        streaming = sum(reply.tokens_so_far for reply in list(self._streams))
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
        except LimitLost as lost:
            closed = f" Closed {count(len(self._streams), 'open request')}, which the server may still bill."
            self.limit_lost = f"{lost}{closed if self._streams else ''}"
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            await self._client.close()

    async def _send_with_retries(self, job: Job) -> bool:
        """Log the job's response or its error. Return False when the run must send nothing more."""
        error, retry_at, settings = None, 0.0, self._settings[job.task]
        for attempt in range(self._retries + 1):
            if not await self._wait_for_turn(retry_at, settings.max_tokens or 0):
                if error and not self.fatal_error:
                    self._log_error(job, error)
                return False
            if (error := await self._send_once(job)) is None:
                return True
            has_succeeded = self.finished > self._plan.finished
            if advice := error.fatal_advice(settings, self._client.endpoint, has_succeeded):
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
        """None means that the job has its row."""
        settings = self._settings[job.task]
        reply = Reply(settings.guard, job.task.prompt)

        def watch() -> None:
            if self._limit and self._limit.must_close(reply, self._streams):
                raise _OutOfTokens

        self._streams[reply] = settings.max_tokens or 0
        try:
            await self._client.send(settings, job.task.messages, reply, watch)
        except RequestError as error:
            self.tokens += reply.counted_tokens or reply.tokens_so_far
            if self._limit:
                self._limit.add_failure(reply, error, settings)
            return error
        except _OutOfTokens:
            self._log_closed(job, reply)
            return None
        except asyncio.CancelledError:
            if finish_meaning(reply.finish_reason) in ("stop", "cut", "tool"):  # only the usage is missing
                self._log_reply(job, reply)
            raise
        finally:
            del self._streams[reply]
            self._state_changed.set()
        self._log_reply(job, reply)
        return None

    async def _wait_for_turn(self, earliest: float, cap: int) -> bool:
        """Wait until a request may start. Return False if it never may."""
        while not self.fatal_error:
            fits = self._limit is None or self._limit.may_start(cap, self._streams)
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

    def _reply_fields(self, job: Job, reply: Reply) -> dict[str, Any]:
        cap = self._settings[job.task].max_tokens
        fields = reply.log_fields(None if cap and self._limit and reply.is_surely_over(cap) else cap)
        return fields | {key: self._client.endpoint.redact_reply(fields[key]) for key in ("trace", "answer", "action")}

    def _log_reply(self, job: Job, reply: Reply) -> None:
        fields, settings = self._reply_fields(job, reply), self._settings[job.task]
        if votes := self._plan.votes:
            votes.add(job.task, fields["answer"], fields["tokens"], fields["finish_reason"])
            fields["voted"] = votes.decided[job.task].answer if job.task in votes.decided else None
        spent = spent_in(self._log_row(job, fields))
        self.finished += 1
        self.tokens += spent.tokens or 0
        self._failures_in_a_row = 0
        if spent.excess:
            self.overruns.append(fields["tokens"])
        if settings.thinking_budget and (reasoning := reasoning_over_budget(fields, settings.thinking_budget)):
            self.budget_overruns.append(reasoning)
        if fields["finish_reason"] == "loop_guard":
            self._stopped_loops += 1
        if self._limit:
            self._limit.add_response(spent)

    def _log_closed(self, job: Job, reply: Reply) -> None:
        """An error row, so that a resume sends it again. It keeps its tokens, so that a resume counts them."""
        assert self._limit
        self.last_error = "closed at --token-limit, since the server did not keep to the cap"
        fields = {"tokens": reply.tokens_so_far, "tokens_estimated": True, "finish_reason": "error"}
        row = self._log_row(job, self._reply_fields(job, reply) | fields | {"error": self.last_error})
        self.failed += 1
        self._failed_tasks.add(job.task)
        self.tokens += reply.tokens_so_far
        self._limit.add_response(spent_in(row))

    def _log_error(self, job: Job, error: RequestError) -> None:
        self._log_row(job, _UNKNOWN | {"finish_reason": "error", "error": error.message})
        self.failed += 1
        self._failed_tasks.add(job.task)
        self.last_error = error.message
        if not job.failed_before:  # a second failure suggests a bad task, not a bad server
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self._stop(error, f"{MAX_FAILURES_IN_A_ROW} requests in a row have failed.")

    def _log_row(self, job: Job, fields: dict[str, Any]) -> dict[str, Any]:
        task, settings, sent = job.task, self._plan.settings, self._settings[job.task]
        row = {"run": self._plan.name, "model": settings["model"], "item": task.item, "sample": job.sample}
        row |= {"prompt": task.prompt, "gold": task.gold, "workload": task.workload}
        if task.benchmark is not None:
            row["benchmark"] = task.benchmark
        if task.retry_of is not None:
            row |= {"retry_of": task.retry_of, "retry_cap": task.retry_cap}
        row |= fields | {"max_tokens": sent.max_tokens, "thinking_budget": sent.thinking_budget, "settings": settings}
        self._log.add(row | {"request": recorded(task.request)} if task.request else row)
        self.unsent -= 1
        return row

    def _stop(self, error: RequestError, advice: str) -> None:
        """Start no more requests. Open streams may finish, because they are already paid for."""
        if not self.fatal_error:
            self.fatal_error = f"{self._client.endpoint.public_url}: {error.message.rstrip('.')}. {advice}"
        self._state_changed.set()
