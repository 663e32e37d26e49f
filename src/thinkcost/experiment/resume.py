"""Resuming a run: which requests are still to send, and whether the settings match those in the log."""

from collections import defaultdict
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import asdict

from thinkcost.errors import InputError
from thinkcost.experiment.endpoint import same_server
from thinkcost.experiment.hidden_values import cannot_compare, may_be_equal, recorded
from thinkcost.experiment.run_log import LoggedRow, RunLog
from thinkcost.experiment.run_settings import OPTIONS
from thinkcost.experiment.tasks import Task
from thinkcost.experiment.token_limit import Spent, spent_in
from thinkcost.experiment.voting import Votes
from thinkcost.vocabulary import finish_meaning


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
    spent: list[Spent]  # by the rows that are already in the log
    unchecked: set[str]  # --extra fields that the log has hidden with another key than ours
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


def settings_so_far(log: RunLog, name: str) -> dict[str, dict[str, Any]]:
    """Those of this run, under its name, once it has a response."""
    rows = (row for row, _ in log.rows() if row.run == name and finish_meaning(row.finish_reason) != "error")
    return {row.run: row.settings for row in islice(rows, 1)}


def plan_run(log: RunLog, name: str, settings: dict[str, Any], tasks: list[Task], samples: int) -> Plan:
    """Find what is left to send. Refuse to add to a run that had other settings or tasks."""
    by_item = {(task.benchmark, task.item): task for task in tasks}
    by_content = defaultdict(list)  # for a log whose items were named otherwise
    for each in tasks:
        by_content[each.prompt, each.gold].append(each)
    finished, failed, spent, unchecked = set(), set(), [], set()
    votes = Votes(samples) if settings.get("vote") else None
    for row, _ in log.rows():
        if row.run != name:
            continue
        task = by_item.get((row.benchmark, row.item))
        if task is None:
            alike = by_content.get((row.prompt, row.gold), [])
            alike = [each for each in alike if not _task_changes(row, each)]
            task = alike[0] if len(alike) == 1 else None
        has_failed = finish_meaning(row.finish_reason) == "error"
        if row.tokens or not has_failed:
            spent.append(spent_in(asdict(row)))
        if has_failed:  # its settings are not compared, so that the user can correct them
            failed.add((task, row.sample))
            continue
        differences = _differences(row.settings, settings)
        if row.retry_of != tasks[0].retry_of:
            differences.append(f"the source of --only-cut was {_shown(row.retry_of)}, now {_shown(tasks[0].retry_of)}")
        if task and (changes := _task_changes(row, task)):
            differences.append(f"item {row.item!r} differed in its {', '.join(changes)}")
        if differences:
            raise InputError(
                f"{log.path}: already has a run {name!r} with other settings: {'; '.join(differences)}. "
                "Use the same settings and tasks to resume it, or start a new run with --name or -o."
            )
        finished.add((task, row.sample))
        unchecked.update(cannot_compare(row.settings.get("extra") or {}))
        if votes and task:
            votes.add(task, row.answer, row.tokens, row.finish_reason)
    # Every item gets its first sample before any gets a second, so a run that stops early is still balanced.
    wanted = [Job(task, sample, (task, sample) in failed) for sample in range(samples) for task in tasks]
    jobs = [job for job in wanted if (job.task, job.sample) not in finished]
    needed = [job for job in jobs if not votes or job.task not in votes.decided]
    needed.sort(key=lambda job: job.failed_before)
    return Plan(name, settings, needed, len(wanted) - len(jobs), spent, unchecked, votes)


def changes_from(run: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    return f"Changed from the run {run!r}: {'; '.join(_differences(old, new)) or 'nothing'}."


def _task_changes(row: LoggedRow, task: Task) -> list[str]:
    old = {"prompt": row.prompt, "gold answer": row.gold} | row.request
    new = {"prompt": task.prompt, "gold answer": task.gold} | recorded(task.request)
    # A task's own value is not sent where the run has one.
    overruled = {*(name for name in OPTIONS if row.settings.get(name) is not None), *row.settings.get("extra", ())}
    return [name for name in old | new if name not in overruled and not may_be_equal(old.get(name), new.get(name))]


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    if same_server(str(old.get("base_url")), new["base_url"]):
        old = old | {"base_url": new["base_url"]}
    old_extra = recorded(old.get("extra") or {})  # an earlier release may have logged a secret
    pairs = {f"--{name.replace('_', '-')}": (old.get(name), new[name]) for name in new if name != "extra"}
    pairs |= {f"--extra {key}": (old_extra.get(key), new["extra"].get(key)) for key in old_extra | new["extra"]}
    return [
        f"{name} was {_shown(was)}, now {_shown(now)}"
        for name, (was, now) in pairs.items()
        if not may_be_equal(was, now)
    ]


def _shown(value: Any) -> str:
    return "not set" if value is None else repr(value)[:80]
