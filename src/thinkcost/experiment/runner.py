"""`thinkcost.run`: send tasks to an OpenAI-compatible server, and write a log that the other commands read."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from thinkcost.command_option import Option
from thinkcost.errors import InputError
from thinkcost.output import print_notes
from thinkcost.wording import count, listing, visible

_SETTINGS = "settings, recorded with each response; they win over those of a task"
_SEND, _CONNECTION = "what to send", "connection"


@dataclass(frozen=True)
class RunResult:
    """How much of a run is done. It can be used as the path of its log."""

    path: Path
    name: str
    finished: int  # responses in the log, including those from before a resume
    failed: int
    unsent: int
    tokens: int

    @property
    def complete(self) -> bool:
        return not (self.failed or self.unsent)

    def __fspath__(self) -> str:
        return str(self.path)


def run(
    tasks: Annotated[
        Any, Option("TASKS", "a table or log with prompts; it may have item, gold and workload", positional=True)
    ],
    *,
    model: Annotated[str, Option("NAME", "the model, as the server names it")],
    output: Annotated[str | os.PathLike[str], Option("LOG.jsonl", "the log to write or resume")],
    base_url: Annotated[str | None, Option("URL", "such as http://host:8000/v1 (default: $OPENAI_BASE_URL)")] = None,
    name: Annotated[str | None, Option("NAME", "the run's name (default: from the log's file name)")] = None,
    max_tokens: Annotated[int | None, Option("N", "the cap on each response, reasoning included", _SETTINGS)] = None,
    system: Annotated[str | None, Option("TEXT", "a system prompt, in place of a task's own", _SETTINGS)] = None,
    temperature: Annotated[float | None, Option("T", "default: the server's", _SETTINGS)] = None,
    reasoning_effort: Annotated[str | None, Option("LEVEL", "such as low, medium or high", _SETTINGS)] = None,
    thinking_budget: Annotated[
        int | None, Option("N", "the most tokens of reasoning, where the server has such a limit", _SETTINGS)
    ] = None,
    extra: Annotated[Mapping[str, Any] | None, Option("KEY=JSON", "a request field; repeatable", _SETTINGS)] = None,
    guard: Annotated[bool, Option(None, "end a response as soon as it loops", _SETTINGS)] = False,
    samples: Annotated[
        int | None, Option("N", "responses for each item (default: 1, or up to 32 with --vote)", _SEND)
    ] = None,
    vote: Annotated[bool, Option(None, "sample each item only until its answers agree enough", _SEND)] = False,
    only_cut: Annotated[bool, Option(None, "TASKS is an earlier log: send only the items cut in it", _SEND)] = False,
    from_run: Annotated[str | None, Option("RUN", "take the tasks from this run, if TASKS has several", _SEND)] = None,
    map: Annotated[Mapping[str, str] | None, Option("FIELD=COLUMN", "name a column of TASKS", _SEND)] = None,
    ignore: Annotated[
        list[str] | None, Option("NAME", "a column of TASKS or a setting of its run to leave out; repeatable", _SEND)
    ] = None,
    token_limit: Annotated[int | None, Option("N", "tokens for the whole run; needs --max-tokens", _SEND)] = None,
    api_key_env: Annotated[
        str | None, Option("VARIABLE", "holds the key (default: the provider's usual variable)", _CONNECTION)
    ] = None,
    concurrency: Annotated[int, Option("N", "requests at the same time", _CONNECTION)] = 8,
    retries: Annotated[int, Option("N", "retries of each failed request", _CONNECTION)] = 4,
    # Long, because a model that hides its reasoning sends nothing while it reasons, and a retry costs money.
    timeout: Annotated[float, Option("SECONDS", "how long the server may send nothing", _CONNECTION)] = 1200,
    quiet: bool = False,
) -> RunResult:
    """Send each task that has no response in `output` yet. `quiet` hides the progress line and the notes."""
    # Imported here, because every command reads the signature above and these are slow to import.
    from thinkcost.experiment import earlier_run, resume
    from thinkcost.experiment.budget_dialects import find_dialect
    from thinkcost.experiment.chat_client import ChatClient
    from thinkcost.experiment.endpoint import Endpoint
    from thinkcost.experiment.event_loop import run_event_loop
    from thinkcost.experiment.hidden_values import recorded, secrets_in
    from thinkcost.experiment.request_sender import Sender
    from thinkcost.experiment.run_log import open_log
    from thinkcost.experiment.run_settings import Settings
    from thinkcost.experiment.task_settings import overruled_note, settings_for
    from thinkcost.experiment.tasks import read_tasks
    from thinkcost.experiment.token_limit import TokenLimit, check_limit
    from thinkcost.measuring.vote import MOST_SAMPLES

    samples = samples if samples is not None else MOST_SAMPLES if vote else 1
    _check_numbers(max_tokens, samples, token_limit, concurrency, retries, timeout)
    note = (lambda text: None) if quiet else print_notes
    options = Settings(
        model, max_tokens, system, temperature, reasoning_effort, dict(extra or {}), guard, thinking_budget
    )
    endpoint = Endpoint(base_url, api_key_env, os.environ)
    client = ChatClient(endpoint, timeout)
    path, name = Path(output).expanduser(), (name or "").strip()
    ignored = [ignore] if isinstance(ignore, str) else ignore or []

    with open_log(path) as log:
        task_list, rows = read_tasks(tasks, map or {}, ignored, only_cut, from_run, name or path.stem, note)
        if not task_list:
            note("No response was cut, so there is nothing to send.")
            return RunResult(path, name or path.stem, 0, 0, 0, 0)
        earlier = earlier_run.settings_by_run(rows, name or path.stem)
        inherited = earlier and (resume.settings_so_far(log, name or path.stem) or earlier)  # a run stays as it began
        settings = Settings(**earlier_run.inherit(asdict(options), inherited, ignored))
        sent = settings_for(task_list, settings)
        if vote and (samples < 3 or any(each.temperature == 0 for each in sent.values())):
            raise InputError("--vote needs samples that can differ: 3 or more --samples, and a --temperature above 0")
        endpoint.hide(secret for each in sent.values() for secret in secrets_in(each.extra))
        logged = asdict(settings) | {"extra": recorded(settings.extra), "base_url": endpoint.public_url}
        logged["vote"] = samples if vote else None
        name = name or resume.default_name(log, path.stem, logged, only_cut)
        plan = resume.plan_run(log, name, logged, task_list, samples)
        limit = None
        if token_limit and plan.jobs:
            check_limit(token_limit, endpoint.host, [sent[job.task] for job in plan.jobs])
            limit = TokenLimit(token_limit, plan.spent)
        if settings.thinking_budget and plan.jobs:  # a finished run needs no server
            dialect = find_dialect(ChatClient(endpoint, timeout), settings, retries)
            sent = settings_for(task_list, settings, dialect.with_budget)
            note(f"{dialect.server} gets the thinking budget as {dialect.budget_field}. {dialect.caveat}".strip())
        log.prepare(name, {(job.task.item, job.sample) for job in plan.jobs})
        for run_name, old in earlier.items():
            note(resume.changes_from(run_name, old, logged))
        if overruled := overruled_note(task_list, settings):
            note(overruled)
        if plan.unchecked:
            note(
                f"Not compared with the log, which hid it with another key: --extra {listing(sorted(plan.unchecked))}."
            )
        already_done = f", {plan.finished:,} already done" if plan.finished else ""
        note(f"Run {name!r}: {'up to ' if vote else ''}{count(len(plan.jobs), 'request')} to send{already_done}.")
        sender = Sender(client, log, plan, sent, concurrency, retries, limit)
        try:
            run_event_loop(sender.send_all, None if quiet else sender.status)
        except KeyboardInterrupt:
            note(f"Stopped at {sender.status()}. Repeat the command to resume.")
            raise

    if sender.fatal_error:
        kept = f" {path} keeps {count(sender.finished, 'response')}. Repeat the command to resume."
        raise InputError(visible(sender.fatal_error) + (kept if sender.finished else ""))
    note(f"{path}: {sender.status()}.")
    if plan.votes and plan.votes.decided:
        note(plan.votes.summary())
    if overruns := sender.overruns:
        note(f"The server exceeded the cap in {count(len(overruns), 'response')}, with up to {max(overruns):,} tokens.")
    if overruns := sender.budget_overruns:
        note(
            f"The server exceeded the thinking budget in {count(len(overruns), 'response')}, with up to about "
            f"{max(overruns):,} tokens of reasoning. It may ignore the budget for this model."
        )
    if sender.failed:
        note(f"Repeat the command to retry the failed requests. The last error: {sender.last_error}")
    if token_limit and sender.tokens > token_limit:
        note(f"The run has spent {sender.tokens - token_limit:,} tokens more than --token-limit.")
    if sender.limit_lost:
        note(sender.limit_lost)
    elif sender.unsent:
        note(f"Stopped at the token limit, with {sender.unsent:,} not sent. Raise --token-limit to resume.")
    return RunResult(path, name, sender.finished, sender.failed, sender.unsent, sender.tokens)


def _check_numbers(
    max_tokens: int | None, samples: int, token_limit: int | None, concurrency: int, retries: int, timeout: float
) -> None:
    positive = {"max-tokens": max_tokens, "samples": samples, "token-limit": token_limit}
    for option, number in (positive | {"concurrency": concurrency, "timeout": timeout}).items():
        if number is not None and not 0 < number < float("inf"):
            raise InputError(f"--{option} must be above 0, not {number}")
    if retries < 0:
        raise InputError(f"--retries must be 0 or more, not {retries}")
