"""A sample's columns while fields are chosen for them, and the questions to ask where the evidence is split."""

import re
import shlex
from collections.abc import Callable, Iterable
from functools import cached_property
from statistics import fmean
from typing import Any

from thinkcost.errors import InputError, NotALog
from thinkcost.read.layout import Choice
from thinkcost.read.options import NO_COLUMN, ReadOptions
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.hints import is_judges
from thinkcost.wording import listing

_MEANINGS = {
    "answer": "the model's reply",
    "tokens": "the count of generated tokens",
    "correct": "the grade",
    "gold": "the gold answer",
    "run": "the run's name",
}
SHORT = 40  # characters; a shorter text is an answer rather than a reply
_TAIL = 200  # characters at the end of a reply, where its answer stands


class Evidence:
    def __init__(self, columns: list[Column], place: str, options: ReadOptions) -> None:
        self.columns, self.place, self.options = columns, place, options
        self.chosen: dict[str, Column] = {}
        self.choices: dict[str, Choice] = {}
        self.notes: list[str] = []
        self.reply: Column | None = None  # also where it comes from providers' responses
        self.extract: Column | None = None  # the answer that the log took from the reply
        self.is_of_calls = False  # each row is one of an episode's calls
        self._used: set[Column] = set()

    def is_open(self, field: str) -> bool:
        return field not in self.chosen and field not in self.options.mapping

    def free(self, fits: Callable[[Column], Any] = bool, shared: bool = False) -> list[Column]:
        """The unused columns that fit. Those that stand for several responses come only if `shared` is set."""
        unused = (column for column in self.columns if column not in self._used and not column.holds_bodies)
        return [column for column in unused if (shared or not column.shared) and fits(column)]

    def usual(self, field: str, fits: Callable[[Column], Any] = bool, shared: bool = False) -> list[Column]:
        """The unused columns with one of a field's usual names, the surest first. An empty column fits any field."""
        named = self.free(lambda each: each.usual == field and not is_judges(each.path), shared)
        fitting = [column for column in named if not column.filled or fits(column)]
        return sorted(fitting, key=lambda column: (not column.filled, column.rank, column.shared, len(column.path)))

    def take(self, field: str, *columns: Column, reserve: bool = True, **how: Any) -> None:
        """The first column, and for the rows that lack it, the others. `reserve` keeps other fields from them."""
        if not columns:
            return
        first = self.chosen[field] = columns[0]
        name = {"sum": " + ", "max": " or "}.get(how.get("combine", ""), " or ").join(each.name for each in columns)
        self.choices[field] = Choice(name, tuple(each.path for each in columns), decimal_mark=first.decimal_mark, **how)
        if reserve:
            self._used.update(columns)

    def take_first(self, field: str, ranked: list[Column], reserve: bool = True) -> None:
        """Joined logs can have two names for one field. Two that ever stand in one row are two things."""
        if ranked and self.is_open(field):
            first = ranked[0]
            self.take(
                field,
                first,
                *(each for each in ranked[1:] if each.filled and self.is_apart(first, each)),
                reserve=reserve,
            )

    def is_apart(self, first: Column, second: Column) -> bool:
        return not first.beside(second)

    def comes_before(self, first: Column, second: Column) -> bool:
        """In the order of the log's columns, unless that is only the alphabet's."""
        names = [column.path[0] for column in self.columns]
        known = first in self.columns and second in self.columns and (len(names) < 4 or names != sorted(names))
        return known and self.columns.index(first) < self.columns.index(second)

    def drop(self, field: str) -> Column:
        del self.choices[field]
        return self.chosen.pop(field)

    def set_aside(self, *columns: Column) -> None:
        self._used.update(columns)

    @cached_property
    def items(self) -> list[Any]:
        """Which rows answer the same item, as far as the columns that were chosen before show it."""
        keys = [self.chosen[field].labels for field in ("benchmark", "item", "prompt") if field in self.chosen]
        known = "item" in self.chosen or "prompt" in self.chosen
        return list(zip(*keys, strict=True)) if known else [None] * len(self.columns[0].cells)

    def question(self, field: str, candidates: Iterable[Column], why: str = "", optional: bool = False) -> InputError:
        offers = [f"{option(field, column)} (such as {column.example!r})" for column in candidates]
        if optional:
            offers = [*offers[:5], f"--map {field}={NO_COLUMN} (the log has none)"]
        return (InputError if len(self.columns[0].cells) > 1 else NotALog)(  # a lone record is often a summary
            f"{self.place}: {why or f'the values do not show which column is {meaning(field)}'}. "
            f"Choose one: {'; '.join(offers[:6])}."
        )

    def note_unused(self, field: str, candidates: list[Column], why: str = "") -> None:
        if candidates:
            names = listing((f"{column.name!r} (such as {column.example!r})" for column in candidates), 3)
            hint = option(field, candidates[0]) if len(candidates) == 1 else f"--map {field}=COLUMN"
            self.notes.append(f"Not used as {meaning(field)}: {names}. {why or f'To use it, add {hint}.'}")


def meaning(field: str) -> str:
    return _MEANINGS.get(field, f"the {field}")


def option(field: str, column: Column) -> str:
    return f"--map {shlex.quote(f'{field}={column.name}')}"


def ends_with_value(text: str, value: str) -> bool:
    """Whether a value stands near the end of a text. This is a quick look, not a grade."""
    value = re.sub(r"(?<=\d)\.0+$", "", value.rpartition("####")[2].strip())
    tail = text[-_TAIL - len(value) :]
    if len(value) > 3:
        return _bare(value) in _bare(tail)
    return bool(
        re.search(rf"(?<![A-Za-z\d.]){re.escape(value)}(?![A-Za-z\d])", tail[-_TAIL // 2 :], re.I * (len(value) > 1))
    )


def _bare(text: str) -> str:
    return re.sub(r"\\[a-z]+|\W", "", text.lower())


def share_ending_with(texts: Column, answers: Column) -> float:
    rows = [(text, answer) for text, answer in zip(texts.labels, answers.first_labels, strict=True) if text and answer]
    return fmean([ends_with_value(text, answer) for text, answer in rows[:200]] or [0])
