"""Which column of a table holds which field."""

import re
from collections.abc import Collection
from functools import lru_cache

from thinkcost.errors import InputError
from thinkcost.read import values
from thinkcost.read.batches import PARSERS
from thinkcost.read.cells import Cells, Rows, as_list, column, either, names_of
from thinkcost.read.log import Log
from thinkcost.read.names import ALIASES, LOOSE_REPLIES, names_for, plain
from thinkcost.read.options import ReadOptions
from thinkcost.schema import EXTRA, TABLE

Column = tuple[str, Cells]  # its name and cells
Found = dict[str, Column]  # by field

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
            usable = [some for paths in tiers if (some := _usable(field, paths, rows, names, log))]
            if usable:
                loose = field == "answer" and plain(usable[0][0][0]) in LOOSE_REPLIES
                name, cells = _reply(usable[0], log) if loose else _agreed(field, usable[0], log.name)
                log.verdicts.setdefault(field, name)
                others = [rival for some in usable[not loose :] for rival in some if rival[0] != name]
                found[field] = name, _filled(name, cells, others, rows, log)
    return found


def _usable(field: str, paths: list[str], rows: Rows, names: tuple[str, ...], log: Log) -> list[Column]:
    rivals = ((path, column(rows, names, path)) for path in paths)
    return [(path, cells) for path, cells in rivals if cells is not None and _fits(field, path, cells, log)]


def _reply(rivals: list[Column], log: Log) -> Column:
    """Of a whole reply and an answer taken from it, the longer. Among short ones, `answer` is likeliest the gold."""
    cells = dict(rivals)
    longer = max(cells, key=lambda path: (max(longest(cells[path]), 40), plain(path) != "answer"))
    chosen = log.verdicts.setdefault(f"reply among {sorted(cells)}", longer)
    return chosen, cells[chosen]


def _filled(name: str, cells: Cells, others: list[Column], rows: Rows, log: Log) -> Cells:
    """Joined logs can have two names for one field. Two that ever stand in one row are two things."""
    if not isinstance(rows, list) or name not in log.columns:
        return cells
    for other, spare in others:
        beside = f"{other} beside {name}"
        if log.verdicts.get(beside):
            continue
        with_other = [row for row, cell in zip(rows, spare, strict=True) if cell is not None]
        if with_other and not log.verdicts.setdefault(beside, any(name in row for row in with_other)):
            cells = [
                own if name in row else cell for row, own, cell in zip(rows, cells, either(cells, spare), strict=True)
            ]
            log.note(f"Where a row has no {name!r}, its {other!r} is taken.")
    return cells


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
    if plain(path) == "runid":  # tracing tools give each call its own
        fits = len(set(map(str, sample := as_list(cells[:500])))) <= len(sample) / 2
    elif (first := next((cell for cell in as_list(cells[:50]) if cell is not None), None)) is None:
        return log.verdicts.get(f"{path} fits {field}", True)
    else:
        fits = isinstance(first, str | list) if field == "trace" else field == "error" or not isinstance(first, dict)
    return log.verdicts.setdefault(f"{path} fits {field}", fits)


def _agreed(field: str, rivals: list[Column], place: str) -> Column:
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


def longest(cells: Cells | None) -> int:
    return 0 if cells is None else max(len(str(cell)) for cell in as_list(cells[:200]))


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
