"""The columns of a sample, with what their values show."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Any

from thinkcost.read import values
from thinkcost.read.cells import CHAT_TEXTS, ColumnPath, chat_in, child, unquoted
from thinkcost.read.names import is_secret, usual_field
from thinkcost.read.providers.wrappers import parse_record
from thinkcost.read.records import Record, Response
from thinkcost.read.tables.hints import is_judges, text_hint
from thinkcost.vocabulary import words_of

DEEPEST = 8
MOST_KEYS = 300  # an object with more is data, not a set of columns


class Column:
    def __init__(self, path: ColumnPath, cells: list[Any], holds_bodies: bool = False) -> None:
        self.path = path
        self.name = ".".join(path).removeprefix("*.")
        self.cells = cells  # one for each row
        self.holds_bodies = holds_bodies  # providers' responses
        self.shared = False  # each value stands for several responses together
        self.is_key = False  # it holds the keys of an object
        named = [step for step in path if not step.isdecimal()] or [""]
        self.own_name = named[-1]
        self.words = set(words_of(self.own_name))
        self.hint = text_hint(path)
        self.usual, self.rank = usual_field(self.own_name) or ("", 0)

    @cached_property
    def filled(self) -> list[Any]:
        return [cell for cell, label in zip(self.cells, self.labels, strict=True) if label is not None]

    @cached_property
    def labels(self) -> list[str | None]:
        """Each cell as text, spelled alike in every format."""
        return [
            None if is_blank(cell) else cell if isinstance(cell, str) else values.spelled(cell) for cell in self.cells
        ]

    @cached_property
    def first_labels(self) -> list[str | None]:
        """As `labels`, with a list of alternatives standing for its first."""
        pairs = zip(self.cells, self.labels, strict=True)
        return [values.spelled(cell[0]) if label and isinstance(cell, list) else label for cell, label in pairs]

    @cached_property
    def distinct(self) -> set[str]:
        return {label for label in self.labels if label is not None}

    @cached_property
    def length(self) -> float:
        """In characters, on average."""
        return fmean([len(label) for label in self.labels if label] or [0])

    @cached_property
    def decimal_mark(self) -> str | None:
        return values.decimal_mark(cell for cell in self.filled if isinstance(cell, str) and len(cell) < 40)

    @cached_property
    def numbers(self) -> list[float | None]:
        """None where a cell is blank or no number."""
        if self.length >= 30:
            return [None] * len(self.cells)
        texts = {cell: self._number_in(cell) for cell in {cell for cell in self.cells if isinstance(cell, str)}}
        return [texts[cell] if isinstance(cell, str) else _as_float(cell) for cell in self.cells]

    def _number_in(self, text: str) -> float | None:
        with suppress(values.BadCell):
            whole = bool(self.words & {"token", "tokens"})
            return float(text) if text.isdecimal() else values.number(text, self.decimal_mark, whole)
        return None

    @cached_property
    def known_numbers(self) -> list[float]:
        return [number for number in self.numbers if number is not None]

    @cached_property
    def is_flag(self) -> bool:
        """True or false, in any spelling."""
        return self.is_numeric and set(self.known_numbers) <= {0, 1}

    @cached_property
    def is_spelled_flag(self) -> bool:
        """True or false, and not as 1 and 0."""
        return self.is_flag and not any(label[0].isdecimal() for label in self.distinct)

    @cached_property
    def is_numeric(self) -> bool:
        """Nearly all cells are numbers. A stray one is a fault to report, not a reason to pass the column over."""
        return len(self.known_numbers) >= max(0.8 * len(self.filled), 1)

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and not self.is_spelled_flag and all(number % 1 == 0 for number in self.known_numbers)

    @cached_property
    def is_scalar(self) -> bool:
        return not any(isinstance(cell, dict | list) for cell in self.filled)

    @property
    def is_text(self) -> bool:
        return bool(self.filled) and self.is_scalar and not (self.length < 30 and self.is_numeric)

    @property
    def is_label(self) -> bool:
        """It could name something, such as a run or an item."""
        return self.is_scalar and self.length < 200 and not is_judges(self.path)

    @property
    def groups_rows(self) -> bool:
        """Its values stand for groups of rows, not for one each; or the rows are too few to tell."""
        return len(self.distinct) <= len(self.filled) / 2 or len(self.filled) < 10

    @property
    def example(self) -> str:
        """A value to show the user."""
        label = next((label for label in self.labels if label), "")
        return "…" if is_secret(self.own_name) else label[:40] + "…" if len(label) > 40 else label

    def varies_within(self, groups: list[Any]) -> float | None:
        """The share of the groups with several rows in which it has several values; None if those are too few."""
        members = defaultdict(list)
        for group, label in zip(groups, self.labels, strict=True):
            if group is not None and label is not None:
                members[group].append(label)
        varied = [len(set(labels)) > 1 for labels in members.values() if len(labels) > 1]
        return fmean(varied) if len(varied) >= 3 else None

    def beside(self, other: Column) -> list[tuple[str, str]]:
        """The two columns' values, in the rows that have both."""
        return [(own, theirs) for own, theirs in zip(self.labels, other.labels, strict=True) if own and theirs]


def _as_float(cell: Any) -> float | None:
    return float(cell) if isinstance(cell, int | float) and abs(cell) < 1e30 else None


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 8 and cell.strip().lower() in values.MISSING
    return cell is None or cell == [] or cell == {} or isinstance(cell, float) and math.isnan(cell)


def responses_in(value: Any) -> list[Response] | None:
    """As `parse_record`. A record that its parser fails on is still a provider's; reading it will say what is wrong."""
    try:
        return parse_record(value) if isinstance(value, dict) else None
    except Exception:
        return []


def holds_bodies(cells: list[Any]) -> bool:
    """A user's row with an error column looks like a provider's error body, so those alone do not count."""
    parsed = (responses for responses in map(responses_in, cells) if responses is not None)
    return any(not responses or responses[0].calls[-1].finish_reason != "error" for responses in parsed)


def decoded(path: ColumnPath, cells: list[Any]) -> list[Any]:
    """With the JSON in text cells decoded, unless that JSON is the model's reply."""
    if not any(isinstance(cell, str) and cell.startswith(("{", "[")) for cell in cells):
        return cells
    inner = [unquoted(cell) for cell in cells]
    filled = [cell for cell in inner if not is_blank(cell)]
    if sum(isinstance(cell, dict | list) for cell in filled) < 0.8 * len(filled):
        return inner if holds_bodies(filled) else cells
    if text_hint(path) not in ("reply", "extract", "vague", "gold", "trace") or holds_bodies(filled):
        return inner
    lists = [cell for cell in filled if isinstance(cell, list)]
    long_texts = lists and fmean(len(each) if isinstance(each, str) else 0 for each in chain(*lists)) > 100
    return inner if long_texts or any(map(chat_in, lists)) else cells


def columns_of(rows: list[Record], skipped: set[ColumnPath]) -> list[Column]:
    """Every path that leads to a value, in the order of the rows' keys."""
    return list(_columns((), rows, skipped))


def _columns(path: ColumnPath, cells: list[Any], skipped: set[ColumnPath]) -> Iterator[Column]:
    if path in skipped:
        return
    inner = decoded(path, cells) if path else cells
    objects = [cell for cell in inner if isinstance(cell, dict) and cell]
    lists = [cell for cell in inner if isinstance(cell, list) and cell]
    scalars = sum(not isinstance(cell, dict | list) and not is_blank(cell) for cell in inner) if objects or lists else 1
    if path and holds_bodies(objects):
        yield Column(path, inner, holds_bodies=True)
    elif len(path) > DEEPEST or scalars > len(objects) + len(lists) or path and text_hint(path) == "error" and objects:
        yield Column(path, cells)
    elif objects:
        keys = dict.fromkeys(chain.from_iterable(objects))
        for key in keys if not path or len(keys) < MOST_KEYS else ():
            yield from _columns(
                (*path, key), [each.get(key) if isinstance(each, dict) else None for each in inner], skipped
            )
    elif chat_in(lists[0]):
        for which in CHAT_TEXTS:
            if (texts := Column((*path, which), [child(cell, which) for cell in inner])).filled:
                yield texts
    elif all(len(each) == 1 for each in lists):
        yield from _columns((*path, "0"), [child(cell, "0") for cell in inner], skipped)
    else:
        yield Column(path, inner)
