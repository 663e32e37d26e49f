"""A file's layout: all that is decided about how to read it. It is decided once, and then only applied."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from thinkcost.read.cells import ColumnPath


class Level(msgspec.Struct, frozen=True):
    """One level of nesting. Applying it makes a row of each entry, which takes the place of its list or object."""

    paths: tuple[ColumnPath, ...]  # the list or object, and then any that run parallel to it
    keyed: bool = False  # it is an object, and its keys become a column
    keys: tuple[str, ...] = ()  # if only some of its keys hold entries
    spelled: tuple[tuple[str, str], ...] = ()  # if an entry is several columns: the text before and after its key
    repeat: int = 0  # how many outer levels have the same name, as objects that stand directly in objects do

    @property
    def names(self) -> list[str]:
        """Of the columns that hold the entries."""
        return [".".join(path) or "*" for path in self.paths]

    @property
    def key_name(self) -> str:
        return f"{self.names[0]}.{'inner_' * self.repeat}key".removeprefix("*.")


class Choice(msgspec.Struct, frozen=True):
    """Where a field's values are, and how they are written."""

    name: str  # for messages
    paths: tuple[ColumnPath, ...]
    combine: Literal["first", "sum", "max"] = "first"
    decimal_mark: str | None = None
    meanings: Mapping[str, float | str | None] = {}  # of values that stand for something else, such as 2 for wrong


class Layout(msgspec.Struct, frozen=True):
    kind: Literal["reader", "stored", "table", "grades"]  # "grades" has no responses, only grades for those of others
    reader: str | None = None
    nesting: tuple[Level, ...] = ()
    body: ColumnPath | None = None  # of a provider's response; empty if the rows are such responses themselves
    fields: Mapping[str, Choice] = {}
    settings: Mapping[str, ColumnPath] = {}  # columns that may tell runs apart, by name
    seen: frozenset[str] = frozenset()  # the names in the sample; any other is read only if it is a field's usual one
    call_events: tuple[ColumnPath, frozenset[str]] | None = None  # in a log of events: their kind, and those of calls
    reasoning_apart: frozenset[str | None] = frozenset()  # the models whose output counts leave out their reasoning
    reasoning_inside: bool = False  # no output count does, whatever the numbers say
    cache_apart: bool = False  # the input count leaves out cache reads and writes
    total_is_whole: bool = False  # what the total holds besides the input was generated
    loose_id: bool = False  # the item's id may number samples or requests instead
    only_answers: bool = False  # the replies are answers that were taken from longer texts
    cap_name: str | None = None  # what the harness or API that wrote the log calls the cap
    notes: tuple[str, ...] = ()
