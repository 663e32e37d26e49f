"""Telling objects whose keys are data, such as models or items, from those whose keys name columns."""

import os
import re
from collections import defaultdict
from itertools import permutations
from typing import Any, NamedTuple

from thinkcost.read.cells import ColumnPath, chat_in
from thinkcost.read.names import usual_field
from thinkcost.read.records import Record
from thinkcost.read.tables.columns import is_blank
from thinkcost.read.tables.evidence import SHORT
from thinkcost.read.tables.hints import count_hint, grade_hint, is_judges, text_hint
from thinkcost.vocabulary import MODEL_NAME

_MOST_COLUMNS = 50  # an object with more keys, and values of one type, is a collection
_TEXTS = "texts"


class Entries(NamedTuple):
    """Every entry of a list, or of an object. The fields are those of a `Level`."""

    keyed: bool = False
    keys: tuple[str, ...] = ()
    spelled: tuple[tuple[str, str], ...] = ()

    def covers(self, key: str) -> bool:
        """Whether that key of the object holds an entry, or a part of one."""
        if self.spelled:
            return any(key == before + own + after for own in self.keys for before, after in self.spelled)
        return not self.keys or key in self.keys


def entries_among(path: ColumnPath, objects: list[Record]) -> Entries | None:
    """`objects` are some of those that stand at one path."""
    values = {key: value for each in reversed(objects) for key, value in each.items() if not is_blank(value)}
    if len(values) < 2:
        return None
    alike = _most_alike(values)
    all_nested = all(isinstance(value, dict | list) for value in values.values())
    if len(alike) == len(values) or all_nested and len(values) > 5 and len(alike) > len(values) / 2:
        return Entries(keyed=True)
    if _are_ids(values) or text_hint(path) == "reply" and _name_models(values):
        return Entries(keyed=True)
    return Entries(True, tuple(alike)) if len(alike) > 1 else _columns_for_each_model(values)


def _most_alike(values: Record) -> list[str]:
    """The largest set of keys that hold values of one shape, and are not named like fields."""
    alike = defaultdict(list)
    for key, value in values.items():
        shape = _shape(value)
        if shape and not (usual_field(key) or is_judges((key,)) or shape == _TEXTS and _names_a_text(key)):
            alike[shape].append(key)
    return max(alike.values(), key=len, default=[])


def _shape(value: Any) -> Any:
    """Equal for values that could be entries of one collection; false for those that cannot hold responses."""
    if isinstance(value, dict):
        telling = {key for key in value if text_hint((key,)) or count_hint((key,)) or grade_hint((key,)) is not None}
        first = next(iter(value.values()), None)
        return frozenset(telling - {"error"}) or _shape(first) and ("object", _shape(first))
    if not isinstance(value, list) or not value or chat_in(value):
        return None
    if isinstance(value[0], str):
        return _TEXTS if len(value[0]) > SHORT else None
    return _shape(value[0]) and ("list", _shape(value[0]))


def _names_a_text(key: str) -> bool:
    return bool(text_hint((key,))) and not MODEL_NAME.search(key)


def _are_ids(values: Record) -> bool:
    of_one_type = len(set(map(type, values.values()))) == 1
    mostly_unnamed = sum(map(bool, map(usual_field, values))) < 2
    return all(map(str.isdecimal, values)) or of_one_type and mostly_unnamed and len(values) > _MOST_COLUMNS


def _name_models(values: Record) -> bool:
    return all(isinstance(value, str) and not _names_a_text(key) for key, value in values.items())


def _columns_for_each_model(values: Record) -> Entries | None:
    """A table that is laid out as `a_response, a_correct, b_response, b_correct`."""
    texts = [key for key, value in values.items() if isinstance(value, str) and text_hint((key,)) in ("reply", "vague")]
    if len(models := [key for key in texts if MODEL_NAME.search(key)]) > 1:
        texts = models
    longest = max((len(values[key]) for key in texts), default=0)
    replies = [key for key in texts if len(values[key]) > min(SHORT, longest / 10) and not usual_field(key)]
    if len(replies) < 2:
        return None
    # What all of their names share, in whole words, stands around each one's key.
    before = re.sub(r"[^\W_]+$", "", os.path.commonprefix(replies))
    after = re.sub(r"^[^\W_]+", "", os.path.commonprefix([key[::-1] for key in replies])[::-1])
    before = "" if MODEL_NAME.search(before) else before
    keys = [key[len(before) : len(key) - len(after)] for key in replies]
    if not all(keys):
        return None
    spellings = [name.partition(keys[0])[::2] for name in values if keys[0] in name]
    spelled = tuple((a, b) for a, b in spellings if all(a + key + b in values for key in keys))
    # One model may have a column that the others lack, such as its count of tokens.
    of_some = [("", name.removeprefix(key)) for key in keys for name in values if name.startswith(f"{key}_")]
    are_models = all(map(MODEL_NAME.search, keys)) and not any(key in other for key, other in permutations(keys, 2))
    if not (are_models or (before or after) and len(spelled) > 1):
        return None
    overlap = any(other.startswith(key) for key, other in permutations(keys, 2))
    return Entries(True, tuple(keys), spelled if overlap or not spelled else tuple(dict.fromkeys([*spelled, *of_some])))
