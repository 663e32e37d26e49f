"""What the columns that no field has taken can still tell: settings, and kinds of events."""

import re

from thinkcost.read.cells import ColumnPath
from thinkcost.read.names import is_secret
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence
from thinkcost.read.tables.hints import ID, SAMPLE, grade_hint
from thinkcost.vocabulary import MODEL_NAME, SETTING_WORDS, word_set

_MOST_SETTINGS, _MOST_VALUES = 8, 40
_MEASURED = word_set("token length len time score reward")
_KIND = word_set("event type kind record")


def settings_of(table: Evidence) -> dict[str, ColumnPath]:
    """The columns that may tell runs apart, by name. Only the whole log can show whether one does."""
    if "run" in table.options.mapping or table.rows_are_calls:
        return {}
    columns = table.free(
        lambda each: each not in (table.chosen.get("group"), table.extract) and _may_be_set(each), True
    )
    columns.sort(key=lambda column: (not column.words & SETTING_WORDS, len(column.distinct) == 1))
    return {column.own_name: column.path for column in reversed(columns[:_MOST_SETTINGS])}


def _may_be_set(column: Column) -> bool:
    if not (column.is_label and 0 < len(column.distinct) <= _MOST_VALUES) or is_secret(column.own_name):
        return False
    if column.usual in ("max_tokens", "thinking_budget"):
        return True
    if column.words & SETTING_WORDS:
        return not (column.is_numeric and column.words & _MEASURED)
    numbered = all(re.search(r"\d$", label) for label in column.distinct) and not MODEL_NAME.search(column.example)
    counts_repeats = column.words & (SAMPLE | ID) or numbered
    return column.is_text and column.groups_rows and not counts_repeats and grade_hint(column.path) is None


def call_events(table: Evidence) -> tuple[ColumnPath, frozenset[str]] | None:
    """In a log of many kinds of events: the column of kinds, and those that are calls."""
    has_output = [any(row) for row in zip(*(column.labels for column in table.outputs), strict=True)]
    named = table.free(lambda column: column.is_text and column.words and column.words <= _KIND)
    unnamed = table.free(lambda column: column.is_text and column.groups_rows and table.is_opaque(column))
    for kinds in named + (unnamed if sum(has_output) < len(has_output) / 2 else []):
        of_calls = frozenset(kind for kind, output in zip(kinds.labels, has_output, strict=False) if kind and output)
        if of_calls and kinds.distinct - of_calls:
            return kinds.path, of_calls
    return None
