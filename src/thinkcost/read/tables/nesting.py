"""Applying a layout's nesting: from records that hold several responses to a row for each."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from thinkcost.errors import BadRow
from thinkcost.read.cells import child, unquoted
from thinkcost.read.containers.blocks import Block
from thinkcost.read.layout import Level
from thinkcost.read.log import Log
from thinkcost.read.records import Record


class Unequal(ValueError):
    """Lists that should run parallel have different lengths."""


def unnested(block: Block, nesting: tuple[Level, ...], log: Log) -> Block:
    if not nesting:
        return block
    rows: list[Record] = []
    numbers: list[int] = []
    for number, record in zip(block.numbers, block.records(), strict=True):
        entries = [record]
        try:
            for level in nesting:
                entries = [row for parent in entries for row in rows_of(parent, level, not log.is_one_record)]
        except Unequal as error:
            raise BadRow(
                log.name, number, f"{error} Give lists of equal length, or one row for each response."
            ) from None
        rows += entries
        numbers += [number] * len(entries)
    return Block(rows, range(1, len(rows) + 1) if log.is_one_record else numbers)


def rows_of(parent: Record, level: Level, keep_empty: bool) -> Iterator[Record]:
    """With `keep_empty`, a parent with no entries stays as a row: it stands for a request that failed."""
    names, held = level.names, [unquoted(reduce(child, path, parent)) for path in level.paths]
    if level.keyed:
        yield from _keyed_rows(parent, level, held)
        return
    lists = [each if isinstance(each, list) else [] if each is None else [each] for each in held]
    size = len(lists[0]) or max(map(len, lists))
    for name, entries in zip(names, lists, strict=True):
        if entries and len(entries) != size:
            raise Unequal(f"{size} values of {names[0]!r}, but {len(entries)} of {name!r}.")
    for place in range(size or keep_empty):
        yield parent | {name: entries[place] if entries else None for name, entries in zip(names, lists, strict=True)}


def _keyed_rows(parent: Record, level: Level, held: list[Any]) -> Iterator[Record]:
    objects = [each if isinstance(each, dict) else {} for each in held]
    if level.spelled:
        columns = {
            key: {(a + b).strip(" _-.:") or "response": a + key + b for a, b in level.spelled} for key in level.keys
        }
        used = {name for names in columns.values() for name in names.values()}
        objects[0] = {key: {new: objects[0].get(old) for new, old in names.items()} for key, names in columns.items()}
    else:
        used = set(level.keys or objects[0])
    if not level.paths[0]:
        parent = {name: value for name, value in parent.items() if name not in used}
    for key in level.keys or objects[0]:
        if key in objects[0]:
            entries = {name: each.get(key) for name, each in zip(level.names, objects, strict=True)}
            yield parent | entries | {level.key_name: key}
