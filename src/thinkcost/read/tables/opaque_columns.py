"""Asking about the columns whose names say nothing, where they could change a figure."""

from thinkcost.errors import InputError
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence, offers
from thinkcost.read.tables.hints import grade_hint

_LONG = 5 * SHORT
_MOST_RUNS = 40


def check_opaque_columns(table: Evidence) -> None:
    """Ask if a field is missing or in doubt, and such a column looks like it."""
    opaque = table.free(lambda column: column.filled and column.is_scalar and table.is_opaque(column), shared=True)
    own = [column for column in opaque if not column.shared]
    chosen = table.chosen.keys()
    is_estimated = not {"tokens", "total_tokens", "answer_tokens"} & chosen
    graded_by_gold = "gold" in chosen and "correct" not in chosen
    long_texts = [each for each in own if each.is_text and each.length > _LONG]
    looks = {
        "answer": _rival_replies(long_texts, table),
        "tokens": [each for each in own if is_estimated and looks_like_a_count(each)],
        "trace": long_texts if is_estimated else [],
        "correct": [each for each in own if each.is_flag and not graded_by_gold],
        "run": [each for each in opaque if "model" not in chosen and each.is_text and _may_name_runs(each)],
    }
    asked = [
        offers(field, [*found, *filter(None, [table.chosen.get(field)])], optional=True)
        for field, found in looks.items()
        if found and _is_in_doubt(field, table)
    ]
    if asked:
        raise InputError(f"{table.place}: some columns have names that say nothing. {' '.join(asked)}")


def _rival_replies(long_texts: list[Column], table: Evidence) -> list[Column]:
    reply, gold = table.chosen.get("answer"), table.chosen.get("gold")
    if reply is None:
        return []
    if table.is_opaque(reply):  # its values spoke for it, so only a name can speak against it
        return table.usual("answer", lambda each: each.length > _LONG)
    rivals = [each for each in long_texts if each.length > reply.length]
    # A long `solution` is the gold only if nothing else is. Otherwise it may be the reply.
    other_golds = table.free(lambda each: each.filled and each.length < SHORT and table.is_opaque(each))
    return [*rivals, gold] if gold and gold.hint == "vague" and gold.length > _LONG and other_golds else rivals


def _is_in_doubt(field: str, table: Evidence) -> bool:
    """It has no column, or one whose name hardly speaks for it."""
    if (column := table.chosen.get(field)) is None or field in table.options.mapping:
        return table.is_open(field)
    return field == "correct" and grade_hint(column.path) == 3 or field == "answer" and column.hint != "reply"


def looks_like_a_count(column: Column) -> bool:
    numbers = sorted(column.known_numbers)
    if not column.is_whole or numbers[0] < 0 or not 1 < numbers[-1] < 1e7:
        return False
    numbers_rows = len(column.distinct) > max(0.5 * (numbers[-1] - numbers[0]), 5) and numbers[0] <= 1
    return not numbers_rows and (len(column.distinct) > 5 or numbers[-1] > 50)


def _may_name_runs(column: Column) -> bool:
    return column.is_label and 1 < len(column.distinct) <= min(_MOST_RUNS, len(column.filled) / 3)
