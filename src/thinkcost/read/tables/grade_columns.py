"""Which column is the grade. A reward, a confidence or a mark is not one."""

from statistics import fmean

from thinkcost.read import values
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence, ends_with_value, option
from thinkcost.read.tables.hints import grade_hint

_SURE = 2  # a hint below this says "right or wrong", not just "score"


def choose_grade(table: Evidence, names_tell: bool) -> None:
    """`names_tell` is false for a table whose names have said nothing so far."""
    if not table.is_open("correct"):
        return
    hinted = {each: hint for each in table.free() if (hint := _hint(each)) is not None and each.is_scalar}
    candidates = sorted(hinted, key=lambda column: (not column.filled, hinted[column], len(column.path)))
    if table.options.pass_mark is not None:
        _choose_marks([each for each in candidates if each.is_numeric and not each.is_flag], table)
        if "correct" in table.chosen:
            return
    grades = [each for each in candidates if each.filled and _is_grade(each, hinted[each], table)]
    if grades:
        _choose_among([each for each in grades if hinted[each] == hinted[grades[0]]], grades, table)
        return
    flags = table.free(lambda each: each.is_numeric and len(set(each.known_numbers)) == 2 and not each.usual)
    for column in flags:
        if meanings := _meanings_by_agreement(column, table, 0.8 if column in hinted else 0.95):
            table.take("correct", column, meanings=meanings)
            return
    table.take("correct", *[each for each in table.usual("correct") if not each.filled and each.rank < _SURE][:1])
    unexplained = [each for each in flags if each.is_flag and each not in hinted and _depends_on_response(each, table)]
    if unexplained and not names_tell:
        raise table.question("correct", unexplained, optional=True)
    _note_unused(
        [each for each in candidates if each.is_numeric and (len(each.distinct) > 1 or len(each.cells) == 1)],
        unexplained,
        table,
    )


def _hint(column: Column) -> int | None:
    says_so = column.distinct and {label.strip().lower() for label in column.distinct} <= values.RIGHT_OR_WRONG.keys()
    named = grade_hint(column.path)
    return min(named if named is not None else 1, 1) if says_so and column.distinct != {"right"} else named


def _is_grade(column: Column, hint: int, table: Evidence) -> bool:
    if not column.is_numeric:  # a bad cell under the surest name is reported, not passed over
        return (
            hint == 0
            and len(column.distinct) <= 3
            or hint < _SURE
            and column.known_numbers != []
            and set(column.known_numbers) <= {0, 1}
            and len(column.distinct) <= 4
        )
    scores = column.known_numbers
    if min(scores) < -1 or max(scores) > 1:
        return False
    if hint == 0:
        return True
    # A partial score now and then leaves it a grade. Scores that are seldom 0 or 1 measure something else.
    plain = fmean(score in (-1, 1) or 0 <= score <= 0.1 for score in scores)
    if plain < 0.8 or 1 not in scores and not set(scores) <= {0, -1}:
        return False
    return hint < _SURE or not (_tells_of_requests(column, table) or _contradicts_gold(column, table))


def _tells_of_requests(column: Column, table: Evidence) -> bool:
    """`success` and `ok` often say only that the request went through."""
    if not column.words & {"success", "successful", "ok"} or "rate" in column.words:
        return False
    outputs = [each for each in (table.reply, table.chosen.get("tokens")) if each]
    rows = zip(column.numbers, *(each.labels for each in outputs), strict=True)
    return not any(score == 0 and all(output not in (None, "0") for output in rest) for score, *rest in rows)


def _agreement(column: Column, table: Evidence) -> list[tuple[float, bool]]:
    """For each row, its value and whether its reply seems to give the gold answer."""
    reply, gold = table.extract or table.reply, table.chosen.get("gold")
    if not reply or not gold or gold.length > 40:
        return []
    rows = zip(column.numbers, reply.labels, gold.labels, strict=True)
    return [(score, ends_with_value(text or "", right)) for score, text, right in rows if score is not None and right][
        :300
    ]


def _contradicts_gold(column: Column, table: Evidence) -> bool:
    rows = _agreement(column, table)
    full, other = ([seems for score, seems in rows if (score == 1) == side] for side in (True, False))
    simple = "gold" in table.chosen and table.chosen["gold"].is_numeric
    return simple and (len(full) >= 5 and fmean(full) < 0.4 or not full and len(other) >= 5 and fmean(other) > 0.6)


def _meanings_by_agreement(column: Column, table: Evidence, least: float) -> dict[str, float | None]:
    """For a column with two values, which means correct; empty if neither goes with the gold answer."""
    rows = _agreement(column, table)
    for right in set(column.known_numbers) if len(rows) >= 10 else ():
        if fmean((score == right) == seems for score, seems in rows) >= least and len({seems for _, seems in rows}) > 1:
            others = [seems for score, seems in rows if score != right]
            if others and fmean(others) <= 0.5 and (not column.is_flag or right == 1):
                pairs = zip(column.labels, column.numbers, strict=True)
                return {label: float(score == right) for label, score in pairs if label and score is not None}
    return {}


def _choose_among(equals: list[Column], grades: list[Column], table: Evidence) -> None:
    first = equals[0]
    rivals = [each for each in equals[1:] if any(a != b for a, b in _both(first, each))]
    one_for_each_kind = rivals and all(not (a == b == 1) for each in rivals for a, b in _both(first, each))
    if one_for_each_kind and all(each.words & first.words for each in rivals):
        table.take("correct", first, *rivals, combine="max")
        return
    usual = [each for each in [first, *rivals] if each.usual == "correct"]
    if rivals and len(usual) != 1:
        agreeing = {
            each: fmean([(a == 1) == b for a, b in _agreement(each, table)] or [0]) for each in [first, *rivals]
        }
        *_, second, best = sorted(agreeing, key=agreeing.__getitem__)
        if agreeing[best] < max(0.85, agreeing[second] + 0.05):
            raise table.question("correct", [first, *rivals], "several columns hold grades, and they disagree")
        usual = [best]
    chosen = usual[0] if rivals else first
    strays = {
        label: None for label, score in zip(chosen.labels, chosen.numbers, strict=True) if label and score is None
    }
    spare = [each for each in grades if each is not chosen and table.is_apart(chosen, each)]
    table.take("correct", chosen, *spare, meanings={} if chosen.usual == "correct" and not chosen.rank else strays)
    table.note_unused("correct", [each for each in [first, *rivals] if each is not chosen])


def _both(first: Column, second: Column) -> list[tuple[float, float]]:
    return [(a, b) for a, b in zip(first.numbers, second.numbers, strict=True) if a is not None and b is not None]


def _choose_marks(marks: list[Column], table: Evidence) -> None:
    usual = [each for each in marks if each.usual == "correct"]
    if len(usual or marks) > 1:
        raise table.question("correct", marks, "several columns could hold the marks that --pass-mark is for")
    table.take("correct", *(usual or marks))


def _depends_on_response(flag: Column, table: Evidence) -> bool:
    """A flag that is fixed for each item, or for each model, describes that and not the response."""
    models = table.chosen["model"].labels if "model" in table.chosen else []
    return flag.varies_within(table.items) != 0 and not (models and flag.varies_within(models) == 0)


def _note_unused(scores: list[Column], flags: list[Column], table: Evidence) -> None:
    if "correct" in table.chosen and table.chosen["correct"].filled:
        return
    for column in scores[:1] if len(scores) == 1 else ():
        low, high = min(column.known_numbers), max(column.known_numbers)
        how = option("correct", column) if column.is_flag else "--pass-mark SCORE"
        table.note_unused("correct", [column], f"It runs from {low:g} to {high:g}. To grade by it, add {how}.")
    if len(scores) > 1:
        table.note_unused("correct", scores, "To grade by one, add --map correct=COLUMN --pass-mark SCORE.")
    if "gold" not in table.chosen:
        table.note_unused("correct", flags)
        shared = [
            each for each in table.free(lambda each: each.is_flag and grade_hint(each.path) == 0, True) if each.shared
        ]
        table.note_unused("correct", shared, "It stands for several responses together.")
