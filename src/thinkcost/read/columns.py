"""Which column of a table holds which field."""

import re
from collections.abc import Collection
from functools import lru_cache

from thinkcost.errors import InputError, NoSuchColumn, NotALog
from thinkcost.read import values
from thinkcost.read.batches import PARSERS
from thinkcost.read.cells import Cells, Rows, as_list, column, either, names_of
from thinkcost.read.log import Log
from thinkcost.read.names import ALIASES, LOOSE_REPLIES, names_for, plain
from thinkcost.read.options import ReadOptions
from thinkcost.schema import EXTRA, TABLE
from thinkcost.wording import listing, nearest

Found = dict[str, tuple[str, Cells]]  # field -> its column's name and cells

_SECRET = re.compile(r"key$|secret|passw|auth|bearer|credential|cookie|url$|(?<!first)token$")


def find_fields(rows: Rows, wanted: Collection[str], options: ReadOptions, log: Log) -> Found:
    """The user's columns, and for the other wanted fields those with a usual name."""
    log.columns |= dict.fromkeys(names_of(rows))
    names = tuple(log.columns)
    found: Found = {}
    for field, path in options.asked.items():
        if (cells := column(rows, names, path)) is not None:
            found[field] = path, cells
    for field, tiers in _candidates(names, tuple(options.asked.items()), options.tasks).items():
        if field in wanted and field not in options.mapping:
            for paths in tiers:
                rivals = [(path, column(rows, names, path)) for path in paths]
                if usable := [
                    (path, cells) for path, cells in rivals if cells is not None and _fits(field, path, cells, log)
                ]:
                    loose = field == "answer" and plain(paths[0]) in LOOSE_REPLIES
                    found[field] = _reply(usable, log) if loose else _agreed(field, usable, log.name)
                    break
    return found


def _reply(rivals: list[tuple[str, Cells]], log: Log) -> tuple[str, Cells]:
    """Of a whole reply and an answer taken from it, the longer. Among short ones, `answer` is likeliest the gold."""
    for path, cells in rivals:
        log.verdicts.setdefault(path, (max(_longest(cells), 40), plain(path) != "answer"))
    return max(rivals, key=lambda rival: log.verdicts[rival[0]])


@lru_cache(maxsize=256)
def _candidates(names: tuple[str, ...], asked: tuple[tuple[str, str], ...], tasks: bool) -> dict[str, list[list[str]]]:
    aliases = ALIASES
    if tasks and not any(plain(name) in ("tokens", "outputtokens", "finishreason", "trace") for name in names):
        aliases = ALIASES | {"gold": (*ALIASES["gold"], "answer"), "answer": ()}
    # The gold is not also the reply, nor a run's label the prompt; but an item's id may well be its prompt.
    labels = {path for field, path in asked if field in ("run", "group") and plain(path) in names_for("prompt")}
    taken = labels | {path for field, path in asked if field not in ("run", "group", "model", "item", "workload")}
    free = [name for name in names if name not in taken]
    if any(plain(name) in names_for("model") for name in free):  # beside a model, it numbers repeats or calls
        free = [name for name in free if plain(name) != "runid"]
    heads = {plain(name) for name in free}

    def spellings(alias: str) -> list[str]:
        nested = [alias] if "." in alias and plain(alias.partition(".")[0]) in heads else []
        return [name for name in free if plain(name) == plain(alias)] or nested

    tiers = {
        field: [list(dict.fromkeys(path for alias in tier.split() for path in spellings(alias))) for tier in tiers]
        for field, tiers in aliases.items()
    }
    return {field: [tier for tier in found if tier] for field, found in tiers.items() if any(found)}


def _fits(field: str, path: str, cells: Cells, log: Log) -> bool:
    """`"reasoning": true` is no trace, and `"response": {...}` no reply."""
    first = next((cell for cell in as_list(cells[:50]) if cell is not None), None)
    if plain(path) == "runid":  # tracing tools give each call its own
        sample = as_list(cells[:500])
        return log.verdicts.setdefault(path, len(set(map(str, sample))) <= len(sample) / 2)
    if field == "trace":
        return first is None or isinstance(first, str | list)
    return field == "error" or not isinstance(first, dict)


def _agreed(field: str, rivals: list[tuple[str, Cells]], place: str) -> tuple[str, Cells]:
    name, cells = rivals[0]
    for other, others in rivals[1:]:
        try:
            left, right = (PARSERS[field](values.as_series(side)) for side in (cells, others))
            differ = (left != right).any()
        except values.BadCell:
            differ = as_list(cells) != as_list(others)
        if differ:
            raise InputError(
                f"{place}: columns {name!r} and {other!r} could both be the {field}, and they disagree. "
                f"Choose with --map {field}={name} or --map {field}={other}."
            )
        cells = either(cells, others)
    return name, cells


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
    seen = f"The columns are: {listing((name[:40] for name in names_of(rows)), 40)}."
    if options.tasks:
        if "prompt" not in found:
            raise NotALog(f"{place}: no column of prompts. {seen} Name it with --map prompt=COLUMN.")
    elif not ("tokens" in found or {"total_tokens", "input_tokens"} <= set(found)):
        if "total_tokens" in found and len(found) > 1:
            total = found["total_tokens"][0]
            raise (InputError if {"answer", "trace", "correct"} & set(found) else NotALog)(
                f"{place}: {total!r} may or may not include the prompt. If it does not, use "
                f"--map tokens={total}; if it does, add --map input_tokens=COLUMN. {seen}"
            )
        if {"answer_tokens", "reasoning_tokens"} <= set(found) or _has_replies(found, rows, options):
            return
        check_asked(
            {field: path for field, path in options.mapping.items() if field not in found},
            names_of(rows),
            place,
            NotALog,
        )
        raise NotALog(
            f"{place}: not a known log, and no column of token counts or replies. {seen} "
            "Name one with --map tokens=COLUMN or --map answer=COLUMN."
        )


def _has_replies(found: Found, rows: Rows, options: ReadOptions) -> bool:
    """Short texts under `answer` are a data set's gold, unless the rows are graded and hold no other text."""
    if "trace" in found or "answer" not in found:
        return "trace" in found
    name, cells = found["answer"]
    if "answer" in options.mapping or plain(name) != "answer" or _longest(cells) > 40:
        return True
    names = names_of(rows)
    others = (column(rows, names, other) for other in set(names) - {source for source, _ in found.values()})
    return bool({"gold", "correct", "model"} & set(found)) and all(_longest(each) < 200 for each in others)


def _longest(cells: Cells | None) -> int:
    return 0 if cells is None else max(len(str(cell)) for cell in as_list(cells[:200]))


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


def extra_columns(rows: Rows, found: Found) -> dict[str, Cells]:
    """The other short columns, so that a saved table can still serve --by and --workload."""
    names = names_of(rows)
    used = {source for field, (source, _) in found.items() if field not in ("workload", "group")}
    columns: dict[str, Cells] = {}
    paths = [name for name in names if name and name not in used and name not in TABLE]
    for path in paths:  # grows as it goes
        cells = column(rows, names, path)
        assert cells is not None
        kinds = set(map(type, cells if isinstance(cells, list) else cells.drop_nulls().head(1).to_list()))
        if dict in kinds and path in ("meta", "metadata", "doc", "vars", "settings"):
            keys = dict.fromkeys(key for cell in as_list(cells) if isinstance(cell, dict) for key in cell)
            paths += [f"{path}.{key}" for key in keys if "." not in key]
        elif not kinds & {dict, list} and not _SECRET.search(plain(path)):
            columns[EXTRA + path] = cells
    return columns
