"""Which columns say how a response ended: a finish reason, a flag for cuts, or an error."""

from statistics import fmean, median

from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence, known_rows
from thinkcost.read.tables.hints import NOT_A_GRADE, is_judges
from thinkcost.vocabulary import OUT_OF_ROOM, finish_meaning, word_set

_CUT = word_set("truncated truncation trunc clipped capped cutoff cut overflow overlong incomplete")
_MET = word_set("hit reached exceeded at over")
_LIMIT = word_set("cap limit max budget length ceiling")
_NOT_THE_REPLY = word_set("prompt input context thinking reasoning")
_ERROR = word_set("error err exception")
_OF_AN_ERROR = _ERROR | word_set("message msg code type text api request is has")
_FAILED = word_set("error errored timeout exception api_error rate_limited")  # as a status; "failed" may be a grade


def choose_endings(table: Evidence) -> None:
    table.take_first("finish_reason", sorted(table.free(_holds_reasons), key=_reason_rank))
    table.take_first("completed", table.usual("completed", lambda column: column.is_flag))
    flags = table.free(lambda column: _is_named_as_cut(column) and _marks_long_replies(column, table))
    table.take_first("truncated", flags or [each for each in table.usual("truncated") if not each.filled])
    errors = sorted(
        table.free(_holds_errors), key=lambda each: (not each.filled, each.is_numeric, each.usual != "error")
    )
    table.take_first("error", errors)
    for status in table.free(lambda column: "status" in column.words and column.is_label):
        fine = {label for label in status.distinct if label.lower() not in _FAILED}
        if fine != status.distinct and table.is_open("error"):
            table.take("error", status, meanings=dict.fromkeys(fine))
    # It may be the grade too. Only a row that also has no output counts as a failed request.
    for success in table.free(lambda each: is_named_as_success(each) and each.is_flag and 0 in each.known_numbers):
        rows = zip(success.labels, success.numbers, strict=True)
        meanings = {label: None if went_well else "failed" for label, went_well in rows if label}
        if table.is_open("error"):
            table.take("error", success, meanings=meanings, reserve=False)


def is_named_as_success(column: Column) -> bool:
    return (
        bool(column.words & {"success", "successful", "ok"})
        and "rate" not in column.words
        and not column.words & NOT_A_GRADE
    )


def _holds_reasons(column: Column) -> bool:
    if is_judges(column.path) or not column.is_scalar or column.length > SHORT or column.is_numeric:
        return False
    meanings = [finish_meaning(label) for label in column.labels if label]
    if column.usual == "finish_reason" or "reason" in column.words and column.words & {"finish", "stop", "done"}:
        return column.usual == "finish_reason" and not column.rank or not meanings or any(meanings)
    # "completed" and "failed" are also what a job's status says.
    telling = {label.lower() for label in column.distinct} & {"stop", "length", "end_turn", "max_tokens", "eos"}
    return bool(telling) and fmean(map(bool, meanings)) >= 0.9 and column.hint not in ("gold", "reply")


def _reason_rank(column: Column) -> tuple[bool, int, bool, int]:
    """A gateway gives its own word and the provider's. The one that tells of more cuts knows more."""
    cuts = sum(finish_meaning(label) in OUT_OF_ROOM for label in column.labels)
    return not column.filled, -cuts, column.usual != "finish_reason", column.rank


def _is_named_as_cut(column: Column) -> bool:
    named = column.words & _CUT or column.words & _MET and column.words & _LIMIT
    return bool(named) and column.is_flag and not column.words & _NOT_THE_REPLY


def _marks_long_replies(flag: Column, table: Evidence) -> bool:
    if "tokens" not in table.chosen or flag.usual == "truncated":
        return True
    rows = known_rows(flag, table.chosen["tokens"])
    cut, whole = ([count for is_set, count in rows if is_set == side] for side in (1, 0))
    return not cut or not whole or max(cut) >= median(whole)


def _holds_errors(column: Column) -> bool:
    """`abs_error` is a distance from the right answer, and so is an `error` of 0.37."""
    named = column.words & _ERROR and column.words <= _OF_AN_ERROR and not is_judges(column.path)
    return bool(named) and (column.is_flag or column.is_whole or not column.is_numeric)
