"""A sample's columns while fields are chosen for them, and the questions to ask where the evidence is split."""

import re
import shlex
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import Any

from thinkcost.errors import InputError, NoSuchColumn, NotALog
from thinkcost.read.layout import Choice
from thinkcost.read.options import NO_COLUMN, ReadOptions
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.hints import count_hint, grade_hint, is_judges
from thinkcost.wording import listing

SHORT = 40  # characters; a shorter text is an answer rather than a reply
OUTPUTS = {"tokens", "total_tokens", "answer_tokens", "answer", "trace"}  # a log has at least one of these

_MEANINGS = {
    "answer": "the model's reply",
    "trace": "the model's reasoning",
    "tokens": "the count of generated tokens",
    "correct": "the grade",
    "gold": "the gold answer",
    "run": "the run's name",
}
_OPAQUE = re.compile(r"(?i)[\W_]*(col(umn)?|field|var|key|unnamed|[a-z]{0,2})[\W_]*\d+|[a-z]")
_TAIL = 200  # characters at the end of a reply, where its answer stands


class Evidence:
    def __init__(self, columns: list[Column], place: str, options: ReadOptions) -> None:
        self.columns, self.place, self.options = columns, place, options
        self.chosen: dict[str, Column] = {}  # each field's main column
        self.choices: dict[str, Choice] = {}  # the same, as the layout will hold it
        self.notes: list[str] = []
        self.reply: Column | None = None  # also where it comes from providers' responses
        self.extract: Column | None = None  # the answer that the log took from the reply
        self.rows_are_calls = False  # of an agent's episodes
        self._reserved: set[Column] = set()

    def is_open(self, field: str) -> bool:
        return field not in self.chosen and field not in self.options.mapping

    @property
    def outputs(self) -> list[Column]:
        return [column for field, column in self.chosen.items() if field in OUTPUTS]

    @property
    def knows_items(self) -> bool:
        return "item" in self.chosen or "prompt" in self.chosen

    @cached_property
    def items(self) -> list[Any]:
        """For each row, a value that is equal in the rows that answer the same item; None if that is unknown."""
        keys = [self.chosen[field].labels for field in ("benchmark", "item", "prompt") if field in self.chosen]
        return list(zip(*keys, strict=True)) if self.knows_items else [None] * len(self.columns[0].cells)

    def is_opaque(self, column: Column) -> bool:
        """Its name says nothing, as `c7` does. So do all names at a depth where we know none."""
        at_the_top = len(column.path) == 1 and not column.shared
        is_unknown = not any(len(each.path) == 1 or not at_the_top for each in self._known)
        return is_unknown and not column.is_key or bool(_OPAQUE.fullmatch(column.own_name))

    @cached_property
    def _known(self) -> list[Column]:
        return [
            each
            for each in self.columns
            if each.usual or each.hint or count_hint(each.path) or grade_hint(each.path) is not None
        ]

    def comes_before(self, first: Column, second: Column) -> bool:
        """In the order of the log's columns, unless that is only the alphabet's."""
        names = [column.path[0] for column in self.columns]
        known = first in self.columns and second in self.columns and (len(names) < 4 or names != sorted(names))
        return known and self.columns.index(first) < self.columns.index(second)

    def free(self, fits: Callable[[Column], Any] = bool, shared: bool = False) -> list[Column]:
        """The unreserved columns that fit. Those that stand for several responses come only if `shared` is set."""
        unreserved = (column for column in self.columns if column not in self._reserved and not column.holds_bodies)
        return [column for column in unreserved if (shared or not column.shared) and fits(column)]

    def usual(self, field: str, fits: Callable[[Column], Any] = bool, shared: bool = False) -> list[Column]:
        """The unreserved columns with one of a field's usual names, the surest first. An empty column always fits."""
        named = self.free(lambda column: column.usual == field and not is_judges(column.path), shared)
        fitting = [column for column in named if not column.filled or fits(column)]
        return sorted(fitting, key=lambda column: (not column.filled, column.rank, column.shared, len(column.path)))

    def take(self, field: str, first: Column, *others: Column, reserve: bool = True, **how: Any) -> None:
        """The others fill the rows that lack the first. `reserve` keeps further fields from taking them."""
        columns = first, *others
        name = (" + " if how.get("combine") == "sum" else " or ").join(column.name for column in columns)
        self.chosen[field] = first
        self.choices[field] = Choice(name, tuple(each.path for each in columns), decimal_mark=first.decimal_mark, **how)
        if reserve:
            self.reserve(*columns)

    def take_first(self, field: str, ranked: list[Column], reserve: bool = True) -> None:
        """Joined logs can have two names for one field. But two columns that ever stand in one row are two things."""
        if ranked and self.is_open(field):
            first, *others = dict.fromkeys(ranked)
            self.take(
                field, first, *(each for each in others if each.filled and not first.beside(each)), reserve=reserve
            )

    def reserve(self, *columns: Column) -> None:
        self._reserved.update(columns)

    def drop(self, field: str) -> Column:
        del self.choices[field]
        return self.chosen.pop(field)

    def columns_taken(self) -> list[str]:
        taken = [field if each.name == field else f"{field}={each.name}" for field, each in self.choices.items()]
        return [f"Columns taken: {', '.join(taken)}."] if taken else []

    def note_unused(self, field: str, columns: list[Column], why: str = "") -> None:
        if columns:
            names = listing((f"{column.name!r} (such as {column.example!r})" for column in columns), 3)
            how = option(field, columns[0]) if len(columns) == 1 else f"--map {field}=COLUMN"
            self.notes.append(f"Not used as {_meaning(field)}: {names}. {why or f'If that is wrong, add {how}.'}")

    def question(self, field: str, candidates: Iterable[Column], why: str = "", optional: bool = False) -> InputError:
        error = (
            InputError if len(self.columns[0].cells) > 1 else NotALog
        )  # in a folder, a lone record is often a summary
        why = why or f"the values do not show which column is {_meaning(field)}"
        return error(f"{self.place}: {why}. {offers(field, candidates, optional)}")

    def no_such_column(self, field: str) -> NoSuchColumn:
        return self.options.no_such_column(field, self.place, [column.name for column in self.columns])


def _meaning(field: str) -> str:
    return _MEANINGS.get(field, f"the {field}")


def option(field: str, column: Column) -> str:
    return f"--map {shlex.quote(f'{field}={column.name}')}"


def offers(field: str, candidates: Iterable[Column], optional: bool = False) -> str:
    """A sentence with an option to paste for each candidate, and one of its values."""
    options = [f"{option(field, column)} (such as {column.example!r})" for column in candidates][:6]
    if optional:
        options.append(f"--map {field}={NO_COLUMN} (there is none)")
    return f"For {_meaning(field)}, add {' or '.join(options)}."


def known_rows(*columns: Column) -> list[Any]:
    """The columns' numbers, in the rows that have them all."""
    return [row for row in zip(*(column.numbers for column in columns), strict=True) if None not in row]


def share_adding_up(whole: Column, *terms: Column) -> float:
    return fmean([abs(total - sum(rest)) < 1 for total, *rest in known_rows(whole, *terms)] or [0])


def accumulates(total: Column, own: Column) -> bool:
    """Whether one column is the running total of the other, even if it starts again now and then."""
    rows = [row for row in known_rows(total, own) if row[1]] if total is not own else []
    steps = [abs(now - before - added) < 1e-6 * added for (before, _), (now, added) in pairwise(rows)]
    return len(steps) > 2 and fmean(steps) > 0.3


def ends_with_value(text: str, value: str) -> bool:
    """Whether a value stands near the end of a text. This is a quick look, not a grade."""
    value = re.sub(r"(?<=\d)\.0+$", "", value.rpartition("####")[2].strip())
    if len(value) > 3:
        return _bare(value) in _bare(text[-_TAIL - len(value) :])
    alone = rf"(?<![A-Za-z\d.]){re.escape(value)}(?![A-Za-z\d])"
    return bool(re.search(alone, text[-_TAIL // 2 :], re.IGNORECASE if len(value) > 1 else 0))


def _bare(text: str) -> str:
    return re.sub(r"\\[a-z]+|\W", "", text.lower())


def share_ending_with(texts: Column, answers: Column) -> float:
    rows = [(text, answer) for text, answer in zip(texts.labels, answers.first_labels, strict=True) if text and answer]
    return fmean([ends_with_value(text, answer) for text, answer in rows[:200]] or [0])
