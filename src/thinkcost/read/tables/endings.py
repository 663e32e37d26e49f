"""Which columns say how a response ended: a finish reason, a flag for cuts, or an error."""

from statistics import fmean, median

from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence
from thinkcost.read.tables.hints import is_judges, text_hint
from thinkcost.vocabulary import OUT_OF_ROOM, finish_meaning

_CUT = {"truncated", "truncation", "trunc", "clipped", "capped", "cutoff", "cut", "overflow", "overlong", "incomplete"}
_MET = {"hit", "reached", "exceeded", "at", "over"}
_LIMIT = {"cap", "limit", "max", "budget", "length", "ceiling"}
_FAILED = {"error", "errored", "timeout", "exception", "api_error", "rate_limited"}


def choose_endings(table: Evidence) -> None:
    table.take_first("finish_reason", sorted(table.free(_holds_reasons), key=_reason_rank))
    table.take_first("completed", table.usual("completed", lambda column: column.is_flag))
    flags = table.free(lambda each: each.is_flag and (each.words & _CUT or each.words & _MET and each.words & _LIMIT))
    flags = [each for each in flags if _marks_long_replies(each, table)]
    table.take_first("truncated", flags or [each for each in table.usual("truncated") if not each.filled])
    _choose_error(table)


def _holds_reasons(column: Column) -> bool:
    if is_judges(column.path) or not column.is_scalar or column.length > 40:
        return False
    meanings = [finish_meaning(label) for label in column.labels if label]
    named = column.usual == "finish_reason" or "reason" in column.words and column.words & {"finish", "stop", "done"}
    if named and not column.is_numeric:
        return column.usual == "finish_reason" and not column.rank or not meanings or any(meanings)
    # "completed" and "failed" are also what a job's status says.
    telling = {label.lower() for label in column.distinct} & {"stop", "length", "end_turn", "max_tokens", "eos"}
    return bool(telling) and fmean(map(bool, meanings)) >= 0.9 and not text_hint(column.path) in ("gold", "reply")  # noqa: E713


def _reason_rank(column: Column) -> tuple[bool, int, bool, int]:
    """A gateway gives its own word and the provider's. The one that tells of more cuts knows more."""
    cuts = sum(finish_meaning(label) in OUT_OF_ROOM for label in column.labels)
    return not column.filled, -cuts, column.usual != "finish_reason", column.rank


def _marks_long_replies(flag: Column, table: Evidence) -> bool:
    """It may be the prompt that was truncated."""
    if flag.words & {"prompt", "input", "context", "thinking", "reasoning"}:
        return False
    count = table.chosen.get("tokens")
    if count is None or flag.usual == "truncated":
        return True
    rows = [(on, size) for on, size in zip(flag.numbers, count.numbers, strict=True) if size]
    cut, whole = ([size for on, size in rows if on == side] for side in (1, 0))
    return not cut or not whole or median(cut) >= median(whole)


def _choose_error(table: Evidence) -> None:
    about_errors = {
        "error",
        "err",
        "exception",
        "message",
        "msg",
        "code",
        "type",
        "api",
        "is",
        "has",
        "request",
        "text",
    }
    errors = table.free(
        lambda each: (
            text_hint(each.path) in ("error", "about")
            and each.words & {"error", "err", "exception"}
            and each.words <= about_errors
        )
    )
    errors = [each for each in errors if each.is_flag or each.is_whole or not each.is_numeric]
    table.take_first(
        "error", sorted(errors, key=lambda column: (not column.filled, column.is_numeric, column.usual != "error"))
    )
    if table.is_open("error"):
        for status in table.free(
            lambda each: "status" in each.words and _FAILED & {label.lower() for label in each.distinct}
        )[:1]:
            table.take(
                "error", status, meanings={label: None for label in status.distinct if label.lower() not in _FAILED}
            )
