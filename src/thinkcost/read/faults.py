"""When a reader raises an error: telling a damaged row from a bug in the reader."""

import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thinkcost.errors import BadRow, InputError, ReaderFailed
from thinkcost.read.log import Log

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", int: "a number", float: "a number"}


@contextmanager
def faults_explained(reader: str, log: Log) -> Iterator[None]:
    """The row gets the blame only if it differs in shape from the rows that were read before it."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if damage := _damage(log.record, list(log.earlier), error):
            raise BadRow(log.name, log.row, f"{damage}. Repair or remove that row.") from error
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise ReaderFailed(
            log.name,
            log.row,
            f"the reader of {reader} failed ({type(error).__name__}: {str(error)[:80]}, at "
            f"{Path(frame.filename).name} line {frame.lineno}). That is a bug in the reader, or a form of this "
            "log that it does not know. Please report it.",
        ) from error


def _damage(record: Any, earlier: list[Any], error: Exception) -> str | None:
    if not isinstance(error, KeyError | TypeError | AttributeError | IndexError):
        return None
    usual = defaultdict(list)
    for each in earlier:
        for path, seen in _shape(each):
            usual[path].append(seen)
    own = dict(_shape(record))
    for path, kinds in usual.items():
        kind, name = own.get(path), ".".join(path)
        if len(set(kinds)) > 1 or kind == kinds[0] or not path or path[:-1] not in own:
            continue
        if kind and not isinstance(error, KeyError):
            return f"{name!r} is {kind}, where the rows before it have {kinds[0]}"
        if not kind and len(kinds) == len(earlier) and error.args[:1] == path[-1:]:
            return f"{name!r} is missing, which the rows before it have"
    return None


def _shape(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """The kind of value at each path. A list stands for its first entry."""
    if value is None or len(path) > 8:
        return
    yield path, _KINDS.get(type(value), "a value")
    inner = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, child in inner:
        yield from _shape(child, (*path, str(key)))
