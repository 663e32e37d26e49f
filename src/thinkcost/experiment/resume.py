"""Resuming a run: which requests are still to send, and whether the settings match those in the log."""

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from thinkcost.errors import InputError
from thinkcost.experiment.endpoint import same_server
from thinkcost.experiment.run_log import RunLog
from thinkcost.experiment.tasks import Task
from thinkcost.experiment.voting import Votes


class Job(NamedTuple):
    """One sample of one task."""

    task: Task
    sample: int
    failed_before: bool


class Plan(NamedTuple):
    name: str
    settings: dict[str, Any]  # as the log records them, without secrets
    jobs: list[Job]  # still to send, in order
    finished: int  # the responses that are already in the log
    tokens: int  # the tokens that the run has already spent
    votes: Votes | None = None

    def in_turn(self) -> list[list[Job]]:
        """The jobs of one list are sent one after another, since each may decide a vote."""
        if not self.votes:
            return [[job] for job in self.jobs]
        by_task: dict[Task, list[Job]] = {}
        for job in self.jobs:
            by_task.setdefault(job.task, []).append(job)
        return [sorted(jobs, key=lambda job: job.sample) for jobs in by_task.values()]


def default_name(log: RunLog, file_stem: str, settings: dict[str, Any], only_cut: bool) -> str:
    """Name the run after its file. If the file was renamed, keep the name of its run with the same settings."""
    runs = {row.run: row for row, _ in log.rows()}
    if file_stem not in runs:
        for name, row in runs.items():
            if not _differences(row.settings, settings) and (row.retry_of is not None) == only_cut:
                return name
    return file_stem


def plan_run(log: RunLog, name: str, settings: dict[str, Any], tasks: list[Task], samples: int) -> Plan:
    """Find what is left to send. Refuse to add to a run that had other settings or tasks."""
    by_item = {(task.benchmark, task.item): task for task in tasks}
    by_content = {(task.prompt, task.gold): task for task in tasks}  # for a log whose items were named otherwise
    finished, failed, tokens = set(), set(), 0
    votes = Votes(samples) if settings.get("vote") else None
    for row, _ in log.rows():
        if row.run != name:
            continue
        task = by_item.get((row.benchmark, row.item))
        if task is None and len(by_content) == len(tasks):
            task = by_content.get((row.prompt, row.gold))
        if row.finish_reason == "error":  # its settings are not compared, so that the user can correct them
            failed.add((task, row.sample))
            continue
        differences = _differences(row.settings, settings)
        if row.retry_of != tasks[0].retry_of:
            differences.append(f"the source of --only-cut was {_shown(row.retry_of)}, now {_shown(tasks[0].retry_of)}")
        if task and (task.prompt, task.gold) != (row.prompt, row.gold):
            differences.append(f"item {row.item!r} had another prompt or gold answer")
        if differences:
            raise InputError(
                f"{log.path}: already has a run {name!r} with other settings: {'; '.join(differences)}. "
                "Use the same settings to resume it, or start a new run with --name or -o."
            )
        finished.add((task, row.sample))
        tokens += row.tokens or 0
        if votes and task:
            votes.add(task, row.answer, row.tokens, row.finish_reason)
    # Every item gets its first sample before any gets a second, so a run that stops early is still balanced.
    wanted = [Job(task, sample, (task, sample) in failed) for sample in range(samples) for task in tasks]
    jobs = [job for job in wanted if (job.task, job.sample) not in finished]
    needed = [job for job in jobs if not votes or job.task not in votes.decided]
    return Plan(
        name, settings, sorted(needed, key=lambda job: job.failed_before), len(wanted) - len(jobs), tokens, votes
    )


def changes_from_source(source: Any, from_run: str | None, name: str, settings: dict[str, Any]) -> str | None:
    """If the tasks come from a run log, say which settings changed. It is easy to forget a system prompt."""
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).is_file():
        return None
    with contextlib.suppress(InputError):  # the source is not a run log
        for row, _ in RunLog(path).rows():
            if row.run == from_run or (from_run is None and row.run != name):
                differences = "; ".join(_differences(row.settings, settings)) or "nothing"
                return f"Changed from the run {row.run!r}: {differences}."
    return None


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    if same_server(str(old.get("base_url")), new["base_url"]):
        old = old | {"base_url": new["base_url"]}
    return [
        f"--{name.replace('_', '-')} was {_shown(old.get(name))}, now {_shown(value)}"
        for name, value in new.items()
        if old.get(name) != value
    ]


def _shown(value: Any) -> str:
    return "not set" if value is None else repr(value)[:80]
