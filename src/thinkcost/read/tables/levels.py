"""Finding the lists and objects, at any depth, whose entries are the responses."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

from msgspec.structs import replace

from thinkcost.errors import InputError
from thinkcost.read.cells import ColumnPath, chat_in, child, unquoted
from thinkcost.read.containers.blocks import thinned
from thinkcost.read.layout import Level
from thinkcost.read.names import ends_with_name, plain
from thinkcost.read.options import ReadOptions
from thinkcost.read.records import Record
from thinkcost.read.tables.columns import DEEPEST, MOST_KEYS, Column, decoded, holds_bodies, is_blank
from thinkcost.read.tables.hints import count_hint, grade_hint, is_judges, text_hint
from thinkcost.read.tables.keyed_objects import Entries, entries_among
from thinkcost.read.tables.nesting import Unequal, rows_of

_LOOKED_AT = 100  # values at each path
_LONG = 80  # characters

_Route = tuple[str | Entries, ...]  # a path that may go through every entry of a list or an object
_Leaf = tuple[_Route, Column]  # a route to values, and some of those values


class Nested(NamedTuple):
    nesting: tuple[Level, ...]
    rows: list[Record]  # of the sample, with the nesting applied
    shared: set[str]  # the names in those rows whose values stand for several responses


@dataclass
class _Candidate:
    """A level whose entries may be the responses."""

    route: _Route
    bare: bool = False  # the entries are plain values, not objects
    weights: dict[str, int] = field(default_factory=dict)  # of the evidence for a reply, count, grade or body in them
    reply_length: float = 0

    def has(self, *kinds: str) -> bool:
        return all(self.weights.get(kind, 0) > 1 for kind in kinds)

    def holds(self, other: _Candidate) -> bool:
        return other.route[: len(self.route)] == self.route


def find_nesting(sample: list[Record], is_one_record: bool, options: ReadOptions, place: str) -> Nested:
    leaves = list(_leaves((), sample))
    route = _asked_route(leaves, options)
    if route is None:
        route = _likeliest_route(_candidates(leaves, options.tasks), is_one_record, place)
    nested = Nested((), sample, set())
    path: ColumnPath = ()
    for step in route:
        if isinstance(step, str):
            path = (*path, step)
        else:
            level = Level((path, *_parallel(path, step, nested, is_one_record)), *step)
            level = replace(
                level, repeat=sum(each.keyed and each.names[0] == level.names[0] for each in nested.nesting)
            )
            nested, path = _deeper(nested, level, is_one_record), (level.names[0],)
    return nested


def _deeper(nested: Nested, level: Level, is_one_record: bool) -> Nested:
    rows: list[Record] = []
    for parent in nested.rows:
        with suppress(Unequal):  # reading the file will report it, with the row's number
            rows += rows_of(parent, level, not is_one_record)
    shared = set().union(*nested.rows) if len(rows) > len(nested.rows) else nested.shared
    return Nested((*nested.nesting, level), thinned(rows), shared - {*level.names, level.key_name})


def _leaves(route: _Route, cells: list[Any]) -> Iterator[_Leaf]:
    path = _path(route) or ("*",)
    cells = thinned([cell for cell in cells if not is_blank(cell)], _LOOKED_AT if route else len(cells))
    cells = decoded(path, cells) if route else cells
    objects = [cell for cell in cells if isinstance(cell, dict)]
    lists = [cell for cell in cells if isinstance(cell, list) and cell]
    if holds_bodies(objects) or len(route) > 2 * DEEPEST or not (objects or lists):
        yield route, Column(path, cells, holds_bodies(objects))
    elif len(objects) >= len(lists):
        if entries := entries_among(path, objects):
            rows = (row for parent in objects for row in rows_of(parent, Level(((),), *entries), False))
            yield from _leaves((*route, entries), [row["*"] for row in rows])
        keys = [key for key in dict.fromkeys(chain.from_iterable(objects)) if not (entries and entries.covers(key))]
        for key in keys[:MOST_KEYS]:
            yield from _leaves((*route, key), [parent.get(key) for parent in objects])
    elif chat_in(lists[0]):
        yield (*route, "reply"), Column((*path, "reply"), [child(cell, "reply") for cell in lists])
    else:
        yield from _leaves((*route, Entries()), list(chain.from_iterable(lists)))


def _path(route: _Route) -> ColumnPath:
    return tuple(step for step in route if isinstance(step, str))


def _last_level(route: _Route) -> _Route:
    while route and isinstance(route[-1], str):
        route = route[:-1]
    return route


def _asked_route(leaves: list[_Leaf], options: ReadOptions) -> _Route | None:
    """The levels on the way to the reply or the count that the user named. A number in the path picks one entry."""
    for asked in filter(None, map(options.asked.get, ["prompt"] if options.tasks else ["answer", "trace", "tokens"])):
        without_picks, picks = re.subn(r"[.\[]-?\d+(?=[.\]]|$)", "", asked)
        for name, picked in (asked, 0), (without_picks, picks):
            fitting = [route for route, leaf in leaves if ends_with_name(leaf.path, name)]
            if whole := [route for route in fitting if plain("".join(_path(route))) == plain(name)]:
                fitting = whole
            if fitting:
                route = _last_level(max(fitting, key=len))
                return reduce(lambda route, _: _last_level(route[:-1]), range(picked), route)
    return None


def _candidates(leaves: list[_Leaf], tasks: bool) -> list[_Candidate]:
    """The one with the most evidence first."""
    candidates: dict[Any, _Candidate] = {(): _Candidate(())}
    weighed = [(*_evidence(leaf, tasks), route, leaf) for route, leaf in leaves]
    for kind, weight, route, leaf in sorted(weighed, key=lambda each: -each[1]):
        level = _last_level(route)
        bare = bool(level) and level == route and not leaf.holds_bodies
        key = (level[:-2], level[-1]) if bare else level  # lists of values that stand side by side are one level
        if weight:
            candidate = candidates.setdefault(key, _Candidate(level, bare))
            candidate.weights.setdefault(kind, weight)
            candidate.reply_length = max(candidate.reply_length, leaf.length if kind == "reply" else 0)
    return sorted(candidates.values(), key=lambda each: (sum(each.weights.values()), len(each.route)), reverse=True)


def _evidence(leaf: Column, tasks: bool) -> tuple[str, int]:
    """What part of a response these values seem to be, and a weight for how surely."""
    if tasks:
        return "prompt", 4 if leaf.usual == "prompt" else 0
    if leaf.holds_bodies:
        return "body", 0 if is_judges(leaf.path) else 9
    if leaf.is_text and leaf.hint in ("reply", "trace"):
        return "reply", 4
    if leaf.is_text and leaf.hint in ("extract", "vague", None):
        return "reply", 2 if leaf.length > _LONG else int(leaf.hint is not None)
    if leaf.is_numeric and count_hint(leaf.path) in ("tokens", "total_tokens", "answer_tokens"):
        return "count", 3
    return "grade", 2 if leaf.is_numeric and grade_hint(leaf.path) is not None and len(leaf.distinct) < 12 else 0


def _likeliest_route(ranked: list[_Candidate], is_one_record: bool, place: str) -> _Route:
    if sum(ranked[0].weights.values()) < 2:
        return ()
    best = ranked[0]
    while outer := next((each for each in ranked if _holds_as_steps(each, best, is_one_record)), None):
        best = outer
    for rival in ranked:
        if rival.weights == best.weights and not (rival.holds(best) or best.holds(rival) or rival.bare or best.bare):
            first, second = (".".join(_path(each.route)) for each in (best, rival))
            raise InputError(
                f"{place}: {first!r} and {second!r} could both hold the responses. "
                f"Name the reply in one of them, with --map answer={first}.COLUMN."
            )
    return best.route


def _holds_as_steps(outer: _Candidate, inner: _Candidate, is_one_record: bool) -> bool:
    """Whether `outer` is the response, and the entries of `inner` are only its steps, tests or token ids."""
    if outer.route == inner.route or not outer.holds(inner) or outer.bare:
        return False
    if inner.has("body"):
        return outer.has("body")
    if inner.bare and not inner.has("reply"):
        return outer.has("reply") or outer.has("grade") and not inner.has("grade")
    if inner.bare and inner.weights == {"reply": 2} and outer.reply_length > inner.reply_length / 2:
        return True  # texts that nothing marks as replies, such as passages, beside a reply of about their length
    if outer.has("reply") and outer.weights["reply"] >= inner.weights.get("reply", 0):
        are_samples = inner.reply_length >= outer.reply_length / 2 and (inner.bare or inner.has("grade"))
        return not are_samples
    is_document = is_one_record and not outer.route  # its count is a total
    are_samples = inner.bare or inner.has("count", "grade") or inner.has("reply", "grade")
    return outer.has("count") and not (is_document or are_samples)


def _parallel(path: ColumnPath, entries: Entries, nested: Nested, is_one_record: bool) -> Iterator[ColumnPath]:
    """The other lists that have an entry for each of this one's, or the other objects with the same keys."""
    rows = thinned(nested.rows, _LOOKED_AT)

    def sizes(at: ColumnPath) -> list[Any]:
        kind, size = (dict, set) if entries.keyed else (list, len)
        held = (unquoted(reduce(child, at, row)) for row in rows)
        return [size(value) if isinstance(value, kind) and value else None for value in held]

    own, expanded = sizes(path), {at for level in nested.nesting for at in level.paths if len(at) > 1}
    for other in _containers((), rows) if path and not entries.keys else ():
        if other == path[: len(other)] or other[: len(path)] == path or other in expanded:
            continue
        # An item's list of choices or of gold answers is as long as its list of samples only by chance.
        of_the_item = text_hint(other) in ("gold", "prompt") and grade_hint(other) is None and not count_hint(other)
        of_the_file = is_one_record and (len(rows) == 1 or other[0] in nested.shared)
        equal = [mine == theirs for mine, theirs in zip(own, sizes(other), strict=True) if mine and theirs]
        if equal and sum(equal) >= 0.8 * len(equal) and (of_the_file or not of_the_item):
            yield other


def _containers(path: ColumnPath, cells: list[Any]) -> Iterator[ColumnPath]:
    """The paths to lists and objects, but for chats."""
    objects = [cell for cell in cells if isinstance(cell, dict)]
    for key in list(dict.fromkeys(chain.from_iterable(objects)))[:MOST_KEYS] if len(path) < 3 else ():
        inner = [cell for cell in (unquoted(each.get(key)) for each in objects) if isinstance(cell, dict | list)]
        if inner and not (isinstance(inner[0], list) and chat_in(inner[0])):
            yield (*path, key)
            yield from _containers((*path, key), inner)
