"""Request fields as a log records them: values that are known to be harmless, and a keyed hash of any other.

A short secret can be found from any hash that the reader can compute, salted or not. So the key is not in the log.
"""

import contextlib
import hmac
import json
import os
import re
import secrets
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from thinkcost.experiment.request_fields import HARMLESS

HIDDEN = "[hidden]"  # in messages. Logs of earlier releases have it in place of a hash
_MARK = re.compile(r"\[hidden(?: (\w{8}):\w{16})?\]")  # with the key's id, and the hash
_SHAPES = HARMLESS | {"messages": list}  # a task's messages are its prompt


def recorded(fields: dict[str, Any]) -> dict[str, Any]:
    """A copy that is safe to log. Fields that were recorded already stay as they are."""
    return _replaced(fields, _SHAPES, _hashed)


def hidden_in(fields: dict[str, Any]) -> list[Any]:
    """The values that `recorded` does not show."""
    found: list[Any] = []
    _replaced(fields, _SHAPES, found.append)
    return found


def secrets_in(fields: dict[str, Any]) -> list[str]:
    """Each text or number in those values, which a server may repeat."""
    return list(_leaves(hidden_in(fields)))


def has_mark(fields: dict[str, Any]) -> bool:
    """Whether these fields come from a log that kept a value back."""
    return any(map(_mark_in, hidden_in(fields)))


def may_be_equal(old: Any, new: Any) -> bool:
    """Compare recorded values. What was hidden with another key, or with none, cannot be compared."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(may_be_equal(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(may_be_equal, old, new, strict=True))
    return old == new or _is_foreign(old) and new is not None


def cannot_compare(fields: dict[str, Any]) -> list[str]:
    return [name for name, value in fields.items() if any(map(_is_foreign, secrets_in({name: value})))]


def _replaced(value: Any, shape: Any, hide: Callable[[Any], Any]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: _replaced(inner, shape.get(key, shape.get(...)), hide) for key, inner in value.items()}
    if isinstance(shape, list):  # one entry may stand for its list, as in `stop`
        is_list = isinstance(value, list | tuple)
        return [_replaced(each, shape[0], hide) for each in value] if is_list else _replaced(value, shape[0], hide)
    if isinstance(shape, dict):
        return value if value in ("auto", "none", "required") else hide(value)  # as in `tool_choice`
    return value if shape and isinstance(value, shape) and not _mark_in(value) else hide(value)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    elif not isinstance(value, bool | None):
        yield str(value)


def _mark_in(value: Any) -> re.Match[str] | None:
    return _MARK.fullmatch(value) if isinstance(value, str) else None


def _is_foreign(value: Any) -> bool:
    return (mark := _mark_in(value)) is not None and (mark[1] is None or mark[1] != _digest("")[:8])


def _hashed(value: Any) -> str:
    if _mark_in(value):
        return value
    if HIDDEN in _leaves(value):  # an earlier release hid only a part of it
        return HIDDEN
    text = json.dumps(json.loads(json.dumps(value)), sort_keys=True)  # as the server gets it, where each key is text
    return f"[hidden {_digest('')[:8]}:{_digest(text)[:16]}]"


def _digest(text: str) -> str:
    folder = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111, never raises
    return hmac.new(_key(Path(folder, "thinkcost", "hash-key")), text.encode(), "sha256").hexdigest()


@cache
def _key(path: Path) -> bytes:
    """The user's own key, made at first use. Where it cannot be stored, it lasts for this process."""
    key = secrets.token_bytes(32)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(key)
    with contextlib.suppress(OSError):
        if len(stored := path.read_bytes()) >= len(key):
            return stored
    return key
