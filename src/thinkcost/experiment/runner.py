"""Send tasks to an OpenAI-compatible server, and keep a log that the other commands read."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from thinkcost.errors import InputError
from thinkcost.experiment.client import Client
from thinkcost.experiment.endpoint import Endpoint, without_secrets
from thinkcost.experiment.foreground import run_apart, show_progress
from thinkcost.experiment.resume import default_name, departures, earlier_work
from thinkcost.experiment.runlog import open_log
from thinkcost.experiment.sender import Job, Sender
from thinkcost.experiment.settings import CONCURRENCY, RETRIES, TIMEOUT, Settings
from thinkcost.experiment.tasks import read_tasks
from thinkcost.output import tell
from thinkcost.wording import count, visible

_REPLY_FIELDS = ("trace", "answer", "tokens", "reasoning_tokens", "input_tokens")


@dataclass(frozen=True)
class RunResult:
    """Where a run stands. It can be passed as the path of its log."""

    path: Path
    name: str
    finished: int  # responses in the log, those of earlier calls included
    failed: int
    unsent: int
    tokens: int

    @property
    def complete(self) -> bool:
        return not (self.failed or self.unsent)

    def __fspath__(self) -> str:
        return str(self.path)


def run(
    tasks: Any,
    *,
    model: str,
    output: str | os.PathLike[str],
    base_url: str | None = None,
    name: str | None = None,
    max_tokens: int | None = None,
    system: str | None = None,
    temperature: float | None = None,
    reasoning_effort: str | None = None,
    extra: Mapping[str, Any] | None = None,
    guard: bool = False,
    samples: int = 1,
    only_cut: bool = False,
    from_run: str | None = None,
    map: Mapping[str, str] | None = None,
    token_limit: int | None = None,
    api_key_env: str | None = None,
    concurrency: int = CONCURRENCY,
    retries: int = RETRIES,
    timeout: float = TIMEOUT,
    quiet: bool = False,
) -> RunResult:
    """Send each task that `output` has no response to yet. The arguments are those of `thinkcost run`."""
    _check_numbers(max_tokens, samples, token_limit, concurrency, retries, timeout)
    say = (lambda text: None) if quiet else tell
    settings = Settings(model, max_tokens, system, temperature, reasoning_effort, dict(extra or {}), guard)
    endpoint = Endpoint(base_url, api_key_env, os.environ, settings.extra)
    recorded = without_secrets(asdict(settings)) | {"base_url": endpoint.shown}
    client = Client(endpoint, settings, timeout)
    path = Path(output).expanduser()

    with open_log(path) as log:
        name = (name or "").strip() or default_name(log, path.stem, recorded, only_cut)
        items = read_tasks(tasks, map or {}, only_cut, from_run, name, say)
        if not items:
            say("No response was cut, so there is nothing to send.")
            return RunResult(path, name, 0, 0, 0, 0)
        earlier = earlier_work(log, name, recorded, items)
        # Whole rounds of samples first, so that a run that stops early is even. Earlier failures come last.
        wanted = [Job(t, s, (t.item, s) in earlier.failed) for s in range(samples) for t in items]
        jobs = [job for job in wanted if (job.task.item, job.sample) not in earlier.finished]
        jobs.sort(key=lambda job: job.failed_before)
        before = len(wanted) - len(jobs)
        log.begin(name, {(job.task.item, job.sample) for job in jobs})
        if changed := departures(tasks, from_run, name, recorded):
            say(changed)
        done = f", {before:,} done before" if before else ""
        say(f"Run {name!r}: {count(len(jobs), 'request')} to send{done}.")
        beyond_cap = []

        def write(job: Job, fields: dict[str, Any]) -> None:
            row: dict[str, Any] = {"run": name, "model": model, "item": job.task.item, "sample": job.sample}
            row |= job.task._asdict() | dict.fromkeys(_REPLY_FIELDS) | fields
            if not only_cut:
                del row["retry_of"], row["retry_cap"]
            if row.get("cost") is None:
                row.pop("cost", None)
            if max_tokens and (row["tokens"] or 0) > max_tokens:
                beyond_cap.append(row["tokens"])
            log.add(row | {"max_tokens": max_tokens, "settings": recorded})

        sender = Sender(client, endpoint, settings, write, retries, token_limit, earlier.tokens)

        def standing() -> RunResult:
            sent, failed = sender.written.total(), sender.written["error"]
            return RunResult(path, str(name), before + sent - failed, failed, len(jobs) - sent, sender.tokens)

        def status() -> str:
            return _status(standing(), sender)

        async def send() -> None:
            progress = None if quiet else asyncio.create_task(show_progress(status))
            try:
                await sender.send_all(jobs, concurrency)
            finally:
                if progress:
                    progress.cancel()
                await client.close()

        try:
            run_apart(send)
        except KeyboardInterrupt:
            say(f"Stopped at {status()}. The same command goes on from here.")
            raise

    result = standing()
    if sender.fault:
        kept = f" {path} keeps {count(result.finished, 'response')}, and the same command goes on."
        raise InputError(visible(sender.fault) + (kept if result.finished else ""))
    say(f"{path}: {status()}.")
    if beyond_cap:
        say(f"The server overran the cap in {count(len(beyond_cap), 'response')}, up to {max(beyond_cap):,}.")
    if result.failed:
        say(f"The same command tries the failed requests again. The last error: {sender.last_error}")
    if result.unsent:
        say(f"Stopped for the token limit, with {result.unsent:,} not sent. Raise --token-limit to go on.")
    return result


def _check_numbers(
    max_tokens: int | None, samples: int, token_limit: int | None, concurrency: int, retries: int, timeout: float
) -> None:
    positive = {"max-tokens": max_tokens, "samples": samples, "token-limit": token_limit}
    for option, number in (positive | {"concurrency": concurrency, "timeout": timeout}).items():
        if number is not None and not 0 < number < float("inf"):
            raise InputError(f"--{option} must be above 0, not {number}")
    if retries < 0:
        raise InputError(f"--retries must be 0 or more, not {retries}")
    if token_limit and not max_tokens:
        raise InputError("--token-limit needs --max-tokens, or a single response could go past it")
    if token_limit and max_tokens and token_limit < max_tokens:
        raise InputError("--token-limit is for the whole run, so it must be at least --max-tokens")


def _status(result: RunResult, sender: Sender) -> str:
    total = result.finished + result.failed + result.unsent
    streaming = sender.streaming()
    tokens = f"{'about ' if streaming else ''}{result.tokens + streaming:,} tokens"
    counts = {"failed": result.failed, "ended by the guard": sender.written["loop_guard"]}
    others = [f"{number:,} {what}" for what, number in counts.items() if number]
    return ", ".join([f"{result.finished:,} of {count(total, 'response')}", tokens, *others])
