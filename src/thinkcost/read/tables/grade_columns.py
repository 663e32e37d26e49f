"""Which column is the grade. A reward, a confidence or a mark is not one."""

from statistics import fmean

from thinkcost.read import values
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.endings import is_named_as_success
from thinkcost.read.tables.evidence import SHORT, Evidence, ends_with_value, known_rows
from thinkcost.read.tables.hints import grade_hint

_VAGUE = 2  # from this hint on, a name says only "score", not "right or wrong"


def choose_grade(table: Evidence) -> None:
    if not table.is_open("correct"):
        return
    hints = {column: hint for column in table.free() if (hint := _hint(column)) is not None and column.is_scalar}
    named = sorted(filter(lambda column: column.filled, hints), key=lambda column: (hints[column], len(column.path)))
    marks = [column for column in named if column.is_numeric and not column.is_flag]
    if table.options.pass_mark is not None and marks:
        _choose_marks(marks, table)
    elif grades := [column for column in named if _is_grade(column, hints[column], table)]:
        _choose_among([column for column in grades if hints[column] == hints[grades[0]]], grades, table)
    elif not _choose_by_agreement(named, table):
        table.take_first("correct", [each for each in table.usual("correct") if not each.filled and each.rank < _VAGUE])
        _note_unused([each for each in named if each.is_numeric and each is not table.chosen.get("error")], table)


def _hint(column: Column) -> int | None:
    """Values such as "pass" and "fail" say as much as a name."""
    words = set(map(values.verdict, column.distinct)) - values.NOT_RIGHT.keys() if column.length < 20 else set()
    hint = grade_hint(column.path)
    says_so = words - {"right"} and words <= values.RIGHT_OR_WRONG.keys()  # "right" alone may be a side
    return 1 if says_so and hint != 0 else hint


def _is_grade(column: Column, hint: int, table: Evidence) -> bool:
    scores = column.known_numbers
    if not column.is_numeric:  # under the surest name, a bad cell is reported rather than passed over
        has_strays = bool(scores) and set(scores) <= {0, 1} and len(column.distinct) <= 4
        return hint == 0 and len(column.distinct) <= 3 or has_strays and not any(map(str.isdecimal, column.distinct))
    if min(scores) < -1 or max(scores) > 1:
        return False
    # A partial score now and then leaves it a grade. Scores that are seldom 0 or 1 measure something else.
    is_plain = fmean(score in (-1, 1) or 0 <= score <= 0.1 for score in scores) >= 0.8
    if hint and not (is_plain and (1 in scores or set(scores) <= {0, -1})):
        return False
    return hint < _VAGUE or not (_tells_of_requests(column, table) or _contradicts_gold(column, table))


def _tells_of_requests(column: Column, table: Evidence) -> bool:
    """`success` and `ok` often say only that the request went through. Then most false rows have no output."""
    return is_named_as_success(column) and fmean(_false_rows_have_output(column, table) or [0]) < 0.5


def _false_rows_have_output(flag: Column, table: Evidence) -> list[bool]:
    rows = zip(flag.numbers, *(each.labels for each in table.outputs), strict=True)
    return [not {None, "0"} & set(outputs) for score, *outputs in rows if score == 0]


def _agreement(column: Column, table: Evidence) -> list[tuple[float, bool]]:
    """For each row, its value, and whether its reply seems to give the gold answer."""
    reply, gold = table.extract or table.reply, table.chosen.get("gold")
    if not reply or not gold or gold.length > SHORT:
        return []
    rows = list(zip(column.numbers, reply.labels, gold.first_labels, strict=True))[:300]
    return [(score, ends_with_value(text or "", right)) for score, text, right in rows if score is not None and right]


def _contradicts_gold(column: Column, table: Evidence) -> bool:
    """Only numbers can be found in a reply surely enough to tell."""
    rows = _agreement(column, table) if "gold" in table.chosen and table.chosen["gold"].is_numeric else []
    full, others = ([seems for score, seems in rows if (score == 1) == side] for side in (True, False))
    return fmean(full) < 0.4 and len(full) >= 5 if full else len(others) >= 5 and fmean(others) > 0.6


def _choose_by_agreement(named: list[Column], table: Evidence) -> bool:
    """A column with two values is the grade if one of them goes with the gold answer, as 1 does among 1 and 2."""
    for column in table.free(lambda each: each.is_numeric and len(set(each.known_numbers)) == 2 and not each.usual):
        rows = _agreement(column, table)
        for right in ({1} if column.is_flag else set(column.known_numbers)) if len(rows) >= 10 else ():
            agrees = fmean((score == right) == seems for score, seems in rows) >= (0.8 if column in named else 0.95)
            if agrees and fmean([seems for score, seems in rows if score != right] or [1]) <= 0.5:
                pairs = zip(column.labels, column.numbers, strict=True)
                table.take(
                    "correct", column, meanings={label: float(score == right) for label, score in pairs if label}
                )
                return True
    return False


def _choose_among(equals: list[Column], grades: list[Column], table: Evidence) -> None:
    """`equals` are those of the `grades` whose names are the surest."""
    equals = [each for each in equals if 1 in each.known_numbers] or equals  # a test that none can pass
    first = equals[0]
    rivals = [first, *(each for each in equals[1:] if any(a != b for a, b in known_rows(first, each)))]
    never_both = all(not a == b == 1 for each in rivals[1:] for a, b in known_rows(first, each))
    if len(rivals) > 1 and never_both and all(each.words & first.words for each in rivals):
        table.take("correct", *rivals, combine="max")  # one for each kind of question
        return
    best = _surest(rivals, table)
    strays = [label for label, score in zip(best.labels, best.numbers, strict=True) if label and score is None]
    meanings = {} if best.usual == "correct" and not best.rank else dict.fromkeys(strays)
    table.take("correct", best, *(each for each in grades if not best.beside(each)), meanings=meanings)
    table.note_unused("correct", [each for each in rivals if each is not best])


def _surest(rivals: list[Column], table: Evidence) -> Column:
    usual = [column for column in rivals if column.usual == "correct" and "exact" not in column.words]
    if len(rivals) == 1 or len(usual) == 1:
        return (usual or rivals)[0]
    agreeing = {each: fmean([(a == 1) == b for a, b in _agreement(each, table)] or [0]) for each in rivals}
    *_, second, best = sorted(rivals, key=agreeing.__getitem__)
    if agreeing[best] < max(0.85, agreeing[second] + 0.05):
        raise table.question("correct", rivals, "several columns hold grades, and they disagree")
    return best


def _choose_marks(marks: list[Column], table: Evidence) -> None:
    usual = [column for column in marks if column.usual == "correct"]
    if len(usual or marks) > 1:
        raise table.question("correct", marks, "several columns could hold the marks that --pass-mark is for")
    [column] = usual or marks
    strays = [label for label, score in zip(column.labels, column.numbers, strict=True) if label and score is None]
    table.take("correct", column, meanings=dict.fromkeys(strays))


def _note_unused(scores: list[Column], table: Evidence) -> None:
    scores = [column for column in scores if len(column.distinct) > 1 or len(column.cells) == 1 or column.is_flag]
    if len(scores) > 1:
        table.note_unused("correct", scores, "To grade by one, add --map correct=COLUMN --pass-mark SCORE.")
    for column in scores if len(scores) == 1 else ():
        low, high = min(column.known_numbers), max(column.known_numbers)
        table.note_unused(
            "correct",
            scores,
            "" if column.is_flag else f"It runs from {low:g} to {high:g}. To grade by it, add --pass-mark SCORE.",
        )
    if "gold" not in table.chosen:
        table.note_unused("correct", table.free(lambda each: each not in scores and _may_be_outcome(each, table)))
        shared = table.free(lambda each: each.shared and each.is_flag and grade_hint(each.path) == 0, shared=True)
        table.note_unused("correct", shared, "It stands for several responses together.")


def _may_be_outcome(column: Column, table: Evidence) -> bool:
    """A flag that is fixed for each item, or for each model, describes that and not the response."""
    if not column.is_flag or len(set(column.known_numbers)) < 2 or column.usual or column.hint:
        return False
    if column is table.chosen.get("error"):
        return False
    models = table.chosen["model"].labels if "model" in table.chosen else [None] * len(column.cells)
    return column.varies_within(table.items) != 0 and column.varies_within(models) != 0
