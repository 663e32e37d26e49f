"""When the tasks come from a run log, that run's settings hold where no option changes them."""

from collections.abc import Collection
from typing import Any

from thinkcost.errors import InputError
from thinkcost.experiment.hidden_values import hidden_in
from thinkcost.read.records import Record
from thinkcost.wording import listing

_INHERITED = ("max_tokens", "system", "temperature", "reasoning_effort", "thinking_budget")
_ALL = "settings"  # as in --ignore settings


def settings_by_run(rows: list[Record], name: str) -> dict[str, Record]:
    """Of the runs that the tasks come from. The run `name` is not one of them, unless it is the only one."""
    # An error row may have settings that were corrected later, so any other row overrules it.
    rows = sorted(rows, key=lambda row: row.get("finish_reason") != "error")
    runs = {row["run"]: row["settings"] for row in rows if "run" in row and isinstance(row.get("settings"), dict)}
    return {run: settings for run, settings in runs.items() if run != name} or runs


def inherit(options: dict[str, Any], runs: dict[str, Record], ignored: Collection[str]) -> dict[str, Any]:
    """The options, with those that were not given taken from the earlier runs."""
    if _ALL in ignored:
        return options
    unwanted = {name.replace("-", "_") for name in ignored} | set(ignored)
    extras = {run: settings.get("extra") or {} for run, settings in runs.items()}
    names = [name for name in _INHERITED if options[name] is None and name not in unwanted]
    keys = [key for extra in extras.values() for key in extra if key not in options["extra"] and key not in unwanted]
    extra = {key: _agreed(key, extras) for key in keys}
    for key, value in extra.items():
        if hidden_in({key: value}):  # an old log may hold a secret in clear, which was meant for one server
            raise InputError(
                f"the earlier run had --extra {key}, whose value may be a secret and is not taken from a log. "
                f"Give it again, or add --ignore {key}."
            )
    return options | {name: _agreed(name, runs) for name in names} | {"extra": extra | options["extra"]}


def _agreed(name: str, runs: dict[str, Record]) -> Any:
    first, *others = [settings.get(name) for settings in runs.values()] or [None]
    if any(value != first for value in others):
        raise InputError(f"the log's runs differ in {name}. Choose one with --from-run: {listing(map(repr, runs), 20)}")
    return first
