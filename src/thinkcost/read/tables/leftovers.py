"""What the columns that no field has taken can still tell: settings, kinds of events, and reasons for doubt."""

import re

from thinkcost.errors import InputError
from thinkcost.read.cells import ColumnPath
from thinkcost.read.names import is_secret
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence, offers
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


def check_opaque_columns(table: Evidence) -> None:
    """Ask if a field is missing or in doubt, and a column whose name says nothing looks like it."""
    opaque = table.free(lambda column: column.filled and column.is_scalar and table.is_opaque(column), shared=True)
    own = [column for column in opaque if not column.shared]
    is_estimated = not {"tokens", "total_tokens", "answer_tokens"} & table.chosen.keys()
    reply = table.chosen.get("answer")
    long_texts = [each for each in own if each.is_text and each.length > 5 * SHORT]
    looks = {
        "answer": [each for each in long_texts if reply and each.length > reply.length],
        "tokens": [each for each in own if is_estimated and looks_like_a_count(each)],
        "trace": long_texts if is_estimated else [],
        "correct": [
            each
            for each in own
            if ("gold" not in table.chosen or "correct" in table.chosen) and each.is_flag and each.distinct
        ],
        "run": [each for each in opaque if "model" not in table.chosen and each.is_text and _may_name_runs(each)],
    }
    asked = [
        offers(field, [*found, *filter(None, [table.chosen.get(field)])], optional=True)
        for field, found in looks.items()
        if found and _is_in_doubt(field, table)
    ]
    if asked:
        raise InputError(f"{table.place}: some columns have names that say nothing. {' '.join(asked)}")


def _is_in_doubt(field: str, table: Evidence) -> bool:
    """It has no column, or one whose name hardly speaks for it."""
    if (column := table.chosen.get(field)) is None or field in table.options.mapping:
        return table.is_open(field)
    if field == "correct":
        return grade_hint(column.path) == 3
    return field == "answer" and column.hint != "reply" and not table.is_opaque(column)


def looks_like_a_count(column: Column) -> bool:
    numbers = sorted(column.known_numbers)
    if not column.is_whole or numbers[0] < 0 or not 1 < numbers[-1] < 1e7:
        return False
    numbers_rows = len(column.distinct) > max(0.5 * (numbers[-1] - numbers[0]), 5) and numbers[0] <= 1
    return not numbers_rows and (len(column.distinct) > 5 or numbers[-1] > 50)


def _may_name_runs(column: Column) -> bool:
    return column.is_label and 1 < len(column.distinct) <= min(_MOST_VALUES, len(column.filled) / 3)
