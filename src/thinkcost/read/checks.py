"""Refusing a table whose columns do not say enough, with a message that names the fix."""

from collections.abc import Collection

from thinkcost.errors import InputError, NoSuchColumn, NotALog
from thinkcost.read.cells import Rows, column, names_of
from thinkcost.read.columns import Found, longest
from thinkcost.read.names import plain
from thinkcost.read.options import ReadOptions
from thinkcost.wording import listing, nearest


def check_asked(
    missing: dict[str, str], names: Collection[str], place: str, fault: type[InputError] = NoSuchColumn
) -> None:
    for field, path in missing.items():
        option = {"group": "--by", "workload": "--workload"}.get(field, f"--map {field}")
        raise fault(
            f"{place}: there is no column {path!r}, which {option} names.{nearest(path, list(names))} "
            f"The columns are: {listing(names, 40)}."
        )


def check_enough(found: Found, rows: Rows, options: ReadOptions, place: str) -> None:
    """A log needs tokens or text to count; tasks need prompts."""
    if options.tasks:
        if "prompt" not in found:
            raise NotALog(f"{place}: no column of prompts. {_seen(rows)} Name it with --map prompt=COLUMN.")
    elif not ("tokens" in found or {"total_tokens", "input_tokens"} <= set(found)):
        if "total_tokens" in found and len(found) > 1:
            total = found["total_tokens"][0]
            raise (InputError if {"answer", "trace", "correct"} & set(found) else NotALog)(
                f"{place}: {total!r} may or may not include the prompt. If it does not, use "
                f"--map tokens={total}; if it does, add --map input_tokens=COLUMN. {_seen(rows)}"
            )
        if {"answer_tokens", "reasoning_tokens"} <= set(found) or _has_replies(found, rows, options):
            return
        missing = {field: path for field, path in options.mapping.items() if field not in found}
        check_asked(missing, names_of(rows), place, NotALog)
        raise NotALog(
            f"{place}: not a known log, and no column of token counts or replies. {_seen(rows)} "
            "Name one with --map tokens=COLUMN or --map answer=COLUMN."
        )


def _seen(rows: Rows) -> str:
    return f"The columns are: {listing((name[:40] for name in names_of(rows)), 40)}."


def _has_replies(found: Found, rows: Rows, options: ReadOptions) -> bool:
    """Short texts under `answer` are a data set's gold, unless the rows are graded and hold no other text."""
    if "trace" in found or "answer" not in found:
        return "trace" in found
    name, cells = found["answer"]
    if "answer" in options.mapping or plain(name) != "answer" or longest(cells) > 40:
        return True
    names = names_of(rows)
    others = (column(rows, names, other) for other in set(names) - {source for source, _ in found.values()})
    return bool({"gold", "correct", "model"} & set(found)) and all(longest(each) < 200 for each in others)


def check_gold(found: Found, rows: Rows, options: ReadOptions, place: str) -> None:
    """Beside a reply, `answer` is the gold in some logs and the extracted answer in others."""
    name = next((name for name in names_of(rows) if plain(name) == "answer"), None)
    used = {source for source, _ in found.values()}
    if name and name not in used and not {"gold", "correct"} & set(found) and "answer" not in options.mapping:
        reply = found["answer"][0] if "answer" in found else "COLUMN"
        raise InputError(
            f"{place}: column {name!r} could be the gold answer or the model's own. "
            f"For the gold use --map gold={name}; to leave it out, --map answer={reply}."
        )
