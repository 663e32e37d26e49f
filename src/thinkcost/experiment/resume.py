"""What a run has done already, and whether the command that goes on with it is the same."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thinkcost.errors import InputError
from thinkcost.experiment.endpoint import same_server
from thinkcost.experiment.runlog import Key, RunLog
from thinkcost.experiment.tasks import Task


@dataclass
class Earlier:
    finished: set[Key] = field(default_factory=set)
    failed: set[Key] = field(default_factory=set)
    tokens: int = 0


def default_name(log: RunLog, stem: str, settings: dict[str, Any], retry: bool) -> str:
    """The file's name, unless the file was renamed and holds this very run."""
    runs = {entry.run: entry for entry, _ in log.entries()}
    alike = (
        name
        for name, entry in runs.items()
        if not _differences(entry.settings, settings) and (entry.retry_of is not None) == retry
    )
    return stem if stem in runs else next(alike, stem)


def earlier_work(log: RunLog, name: str, settings: dict[str, Any], tasks: list[Task]) -> Earlier:
    by_item = {task.item: task for task in tasks}
    earlier = Earlier()
    for entry, _ in log.entries():
        if entry.run != name:
            continue
        if entry.failed:  # it holds no response, so the settings that failed may be put right
            earlier.failed.add((entry.item, entry.sample))
            continue
        differences = _differences(entry.settings, settings)
        if entry.retry_of != tasks[0].retry_of:
            differences.append(f"the run whose cut items it retries was {entry.retry_of}, now {tasks[0].retry_of}")
        task = by_item.get(entry.item)
        if task and (task.prompt, task.gold) != (entry.prompt, entry.gold):
            differences.append(f"item {entry.item!r} had another prompt or gold answer")
        if differences:
            raise InputError(
                f"{log.path}: the run {name!r} is there with other settings: {'; '.join(differences)}. "
                "Repeat those to go on with it, or start another run with --name or -o."
            )
        earlier.finished.add((entry.item, entry.sample))
        earlier.tokens += entry.tokens or 0
    return earlier


def departures(source: Any, run: str | None, name: str, settings: dict[str, Any]) -> str | None:
    """Where tasks come from a run log, how the settings differ, since a system prompt is easily forgotten."""
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).is_file():
        return None
    with contextlib.suppress(InputError):  # some other table
        for entry, _ in RunLog(path).entries():
            if entry.run == run or (run is None and entry.run != name):
                differences = "; ".join(_differences(entry.settings, settings)) or "nothing"
                return f"Changed from the run {entry.run!r}: {differences}."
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
