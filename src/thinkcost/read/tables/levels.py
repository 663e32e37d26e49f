"""Finding the lists and objects, at any depth, whose entries are the responses."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

from thinkcost.errors import InputError
from thinkcost.read.cells import ColumnPath, chat_in, child, unquoted
from thinkcost.read.containers.blocks import thinned
from thinkcost.read.layout import Level
from thinkcost.read.names import plain, usual_field
from thinkcost.read.options import ReadOptions
from thinkcost.read.records import Record
from thinkcost.read.tables.columns import DEEPEST, Column, decoded, holds_bodies, is_blank
from thinkcost.read.tables.hints import count_hint, grade_hint, is_judges, text_hint
from thinkcost.read.tables.nesting import Unequal, rows_of
from thinkcost.vocabulary import MODEL_NAME

_LOOKED_AT = 100  # values at each path


class _Each(NamedTuple):
    """In a route, the step to every entry of a list or an object."""

    keyed: bool = False
    keys: tuple[str, ...] = ()
    spelled: tuple[tuple[str, str], ...] = ()


_Route = tuple[str | _Each, ...]


@dataclass
class _Holdings:
    """What the entries of one level hold of a response. Each is a weight, and 0 where they hold none."""

    route: _Route
    weights: dict[str, int] = field(default_factory=dict)
    reply_length: float = 0
    bare: bool = False  # the entries are values, not objects

    def has(self, *kinds: str) -> bool:
        return all(self.weights.get(kind, 0) > 1 for kind in kinds)


class Nested(NamedTuple):
    nesting: tuple[Level, ...]
    rows: list[Record]  # of the sample, with the nesting applied
    shared: set[str]  # the names in those rows whose values stand for several responses


def find_nesting(sample: list[Record], is_one_record: bool, options: ReadOptions, place: str) -> Nested:
    leaves = list(_leaves((), thinned(sample, _LOOKED_AT), is_one_record))
    route = _asked_route(leaves, options)
    if route is None:
        route = _likeliest_route(leaves, is_one_record, options.tasks, place)
    nested = Nested((), sample, set())
    path: ColumnPath = ()
    for step in route:
        if isinstance(step, str):
            path = (*path, step)
            continue
        level = Level((path, *_parallel(path, step, nested, is_one_record)), *step)
        rows: list[Record] = []
        for parent in nested.rows:
            with suppress(Unequal):  # reading the file will report it, with the row's number
                rows += rows_of(parent, level, not is_one_record)
        shared = set().union(*nested.rows) if len(rows) > len(nested.rows) else nested.shared
        nested = Nested((*nested.nesting, level), thinned(rows), shared - {*level.names, level.key_name})
        path = (level.names[0],)
    return nested


def _leaves(route: _Route, cells: list[Any], is_one_record: bool) -> Iterator[tuple[_Route, Column]]:
    """Each route to values, with some of those values."""
    path = tuple(step for step in route if isinstance(step, str)) or ("*",)
    cells = [cell for cell in thinned(cells, _LOOKED_AT) if not is_blank(cell)]
    cells = decoded(path, cells) if route else cells
    objects = [cell for cell in cells if isinstance(cell, dict)]
    lists = [cell for cell in cells if isinstance(cell, list)]
    if holds_bodies(objects) or len(route) > 2 * DEEPEST or not (objects or lists):
        yield route, Column(path, cells, holds_bodies(objects))
    elif len(objects) >= len(lists):
        each, used = _entries_among(path, objects, is_one_record)
        if each:
            rows = (row for parent in objects for row in rows_of(parent, Level(((),), *each), False))
            yield from _leaves((*route, each), [row["*"] for row in rows], is_one_record)
        for key in [key for key in dict.fromkeys(chain.from_iterable(objects)) if key not in used][:300]:
            yield from _leaves((*route, key), [parent.get(key) for parent in objects], is_one_record)
    elif chat_in(lists[0]):
        yield (*route, "reply"), Column((*path, "reply"), [child(cell, "reply") for cell in lists])
    else:
        yield from _leaves((*route, _Each()), list(chain.from_iterable(lists)), is_one_record)


def _entries_among(path: ColumnPath, objects: list[Record], is_one_record: bool) -> tuple[_Each | None, set[str]]:
    """Whether keys of these objects are data, such as models or items, rather than names of columns; and which keys."""
    values = {key: value for each in reversed(objects) for key, value in each.items() if not is_blank(value)}
    alike = defaultdict(list)
    for key, value in values.items():
        if not usual_field(key) and not is_judges((key,)) and not (_shape(value) == "texts" and text_hint((key,))):
            alike[_shape(value)].append(key)
    keys = max((keys for shape, keys in alike.items() if shape), key=len, default=[])
    nearly_all = (
        len(values) > 5
        and len(keys) > len(values) / 2
        and all(isinstance(each, dict | list) for each in values.values())
    )
    ids = (
        len(values) > 1
        and all(key.isdecimal() for key in values)
        or len(values) > 50
        and (is_one_record or len(objects) > 1)
        and len(set(map(type, values.values()))) == 1
    )
    if len(keys) > 1 and len(keys) == len(values) or nearly_all or ids:
        return _Each(True), set(values)
    if len(keys) > 1:
        return _Each(True, tuple(keys)), set(keys)
    if (
        len(values) > 1
        and text_hint(path) == "reply"
        and all(
            isinstance(each, str) and not text_hint((key,)) or MODEL_NAME.search(key) for key, each in values.items()
        )
    ):
        return _Each(True), set(values)
    return _columns_for_each_model(values)


def _shape(value: Any) -> Any:
    """Equal for values that could be entries of one collection; None for those that cannot be responses."""
    if isinstance(value, dict):
        named = frozenset(
            key for key in value if text_hint((key,)) or count_hint((key,)) or grade_hint((key,)) is not None
        )
        inner = next(iter(value.values()), None)
        return named - {"error"} or (len(value) > 1 and isinstance(inner, dict | list) and ("by key", _shape(inner)))
    if isinstance(value, list) and value and not chat_in(value):
        return (
            "texts"
            if isinstance(value[0], str) and len(value[0]) > 40
            else _shape(value[0]) and ("list", _shape(value[0]))
        )
    return None


def _columns_for_each_model(values: Record) -> tuple[_Each | None, set[str]]:
    """A table that is laid out as `a_response, a_correct, b_response, b_correct`."""
    replies = [
        key for key, value in values.items() if isinstance(value, str) and text_hint((key,)) in ("reply", "vague")
    ]
    replies = [key for key in replies if len(values[key]) > 40] if len(replies) > 1 else []
    if len(replies) < 2:
        return None, set()
    before = re.sub(r"[^\W_]+$", "", os.path.commonprefix(replies))
    after = re.sub(r"^[^\W_]+", "", os.path.commonprefix([key[::-1] for key in replies])[::-1])
    before = "" if MODEL_NAME.search(before) else before
    keys = [key[len(before) : len(key) - len(after)] for key in replies]
    spellings = [name.partition(keys[0])[::2] for name in values if keys[0] and keys[0] in name]
    spelled = tuple((a, b) for a, b in spellings if all(a + key + b in values for key in keys))
    if not all(keys) or not (all(map(MODEL_NAME.search, keys)) or (before or after) and len(spelled) > 1):
        return None, set()
    return _Each(True, tuple(keys), spelled), {a + key + b for key in keys for a, b in spelled}


def _asked_route(leaves: list[tuple[_Route, Column]], options: ReadOptions) -> _Route | None:
    """The lists that lie on the way to the reply or count that the user named. A number in the path picks one entry."""
    for asked in filter(None, map(options.asked.get, ("prompt",) if options.tasks else ("answer", "trace", "tokens"))):
        steps = re.findall(r"[^.\[\]*]+", asked)
        picks = sum(step.removeprefix("-").isdecimal() for step in steps)
        for wanted, picked in (asked, 0), (".".join(s for s in steps if not s.removeprefix("-").isdecimal()), picks):
            fitting = [route for route, leaf in leaves if ends_with(leaf.path, wanted)]
            if fitting:
                whole = [route for route in fitting if plain(_name(route)) == plain(wanted)]
                route = _through_last_level(whole[0] if whole else max(fitting, key=len))
                return reduce(lambda route, _: _through_last_level(route[:-1]), range(picked), route)
    return None


def ends_with(path: ColumnPath, asked: str) -> bool:
    steps = ".".join(path).split(".")
    return any(plain("".join(steps[start:])) == plain(asked) for start in range(len(steps)))


def _name(route: _Route) -> str:
    return ".".join(step for step in route if isinstance(step, str))


def _through_last_level(route: _Route) -> _Route:
    while route and isinstance(route[-1], str):
        route = route[:-1]
    return route


def _likeliest_route(leaves: list[tuple[_Route, Column]], is_one_record: bool, tasks: bool, place: str) -> _Route:
    levels: dict[_Route, _Holdings] = {(): _Holdings(())}
    for route, leaf in sorted(leaves, key=lambda each: _weight(each[1], tasks)[1], reverse=True):
        (kind, weight), level = _weight(leaf, tasks), _through_last_level(route)
        bare = level == route != () and not leaf.holds_bodies
        if weight:  # lists of values that stand side by side are one level
            holdings = levels.setdefault(
                (*level[:-2], level[-1], "bare") if bare else level, _Holdings(level, bare=bare)
            )
            holdings.weights.setdefault(kind, weight)
            holdings.reply_length = max(holdings.reply_length, leaf.length if kind == "reply" else 0)
    ranked = sorted(levels.values(), key=lambda each: (sum(each.weights.values()), len(each.route)), reverse=True)
    best = ranked[0] if sum(ranked[0].weights.values()) > 1 else levels[()]
    while outer := next((each for each in ranked if _holds_as_steps(each, best, is_one_record)), None):
        best = outer
    for rival in ranked:
        apart = rival.route[: len(best.route)] != best.route and best.route[: len(rival.route)] != rival.route
        if apart and rival.weights == best.weights and not (rival.bare or best.bare):
            raise InputError(
                f"{place}: {_name(best.route)!r} and {_name(rival.route)!r} could both hold the responses. Name the "
                f"reply in one of them, with --map answer={_name(best.route)}.COLUMN."
            )
    return best.route


def _weight(leaf: Column, tasks: bool) -> tuple[str, int]:
    hint = text_hint(leaf.path)
    if tasks:
        return "prompt", 4 if leaf.usual == "prompt" else 0
    if leaf.holds_bodies:
        return "body", 0 if is_judges(leaf.path) else 9
    if leaf.is_text and hint in ("reply", "trace"):
        return "reply", 4
    if leaf.is_text and hint in ("extract", "vague", None) and (hint or leaf.length > 80):
        return "reply", 2 if leaf.length > 80 else 1
    if leaf.is_numeric and count_hint(leaf.path) in ("tokens", "total_tokens", "answer_tokens"):
        return "count", 3
    return "grade", 2 if leaf.is_numeric and grade_hint(leaf.path) is not None and 0 < len(leaf.distinct) < 12 else 0


def _holds_as_steps(outer: _Holdings, inner: _Holdings, is_one_record: bool) -> bool:
    """Whether `outer` is the response, and the entries of `inner` only its steps, tests or token ids."""
    if len(outer.route) >= len(inner.route) or inner.route[: len(outer.route)] != outer.route or outer.bare:
        return False
    if inner.has("body"):
        return outer.has("body")
    if inner.bare and not inner.has("reply"):
        return outer.has("reply") or outer.has("grade") and not inner.has("grade")
    if outer.has("reply") and outer.weights["reply"] >= inner.weights.get("reply", 0):
        in_full = inner.reply_length >= outer.reply_length / 2
        return not (in_full and (inner.bare or inner.has("grade")))
    is_document = is_one_record and not outer.route
    return outer.has("count") and not (
        is_document or inner.bare or inner.has("count", "grade") or inner.has("reply", "grade")
    )


def _parallel(path: ColumnPath, each: _Each, nested: Nested, is_one_record: bool) -> Iterator[ColumnPath]:
    """Other lists that have an entry for each of this one's, or other objects with the same keys."""
    rows = thinned(nested.rows, _LOOKED_AT)
    if not path or each.keys:
        return

    def sizes(at: ColumnPath) -> list[Any]:
        held = (unquoted(reduce(child, at, row)) for row in rows)
        kind, size = (dict, set) if each.keyed else (list, len)
        return [size(value) if isinstance(value, kind) and value else None for value in held]

    own, expanded = sizes(path), {at for level in nested.nesting for at in level.paths if len(at) > 1}
    for other in _containers((), rows, 3):
        if other == path[: len(other)] or other[: len(path)] == path or other in expanded:
            continue
        equal = [mine == theirs for mine, theirs in zip(own, sizes(other), strict=True) if mine and theirs]
        of_the_item = text_hint(other) in ("gold", "prompt") and grade_hint(other) is None and not count_hint(other)
        whole_file = is_one_record and (len(rows) == 1 or other[0] in nested.shared)
        if (
            equal
            and sum(equal) >= 0.8 * len(equal)
            and (whole_file or not of_the_item or grade_hint(other) is not None)
        ):
            yield other


def _containers(path: ColumnPath, cells: list[Any], depth: int) -> Iterator[ColumnPath]:
    objects = [cell for cell in cells if isinstance(cell, dict)]
    for key in list(dict.fromkeys(chain.from_iterable(objects)))[:100]:
        inner = [cell for cell in (unquoted(each.get(key)) for each in objects) if isinstance(cell, dict | list)]
        if inner and not (isinstance(inner[0], list) and chat_in(inner[0])):
            yield (*path, key)
            yield from _containers((*path, key), inner, depth - 1) if depth > 1 else ()
