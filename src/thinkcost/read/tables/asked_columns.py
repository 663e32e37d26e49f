"""Finding the columns that the user has named."""

from functools import reduce

from thinkcost.read.cells import child, names_of
from thinkcost.read.names import ends_with_name, plain
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence
from thinkcost.read.tables.levels import Nested

_CHAT_TEXTS = {"answer": "reply", "trace": "reasoning"}  # what a list of chat messages means as each field


def take_asked(table: Evidence, nested: Nested) -> list[str]:
    """Gives the fields whose column is missing."""
    missing = []
    for field, asked in table.options.asked.items():
        if column := _named(asked, field, table.columns) or _at_path(asked, nested):
            table.take(field, column, reserve=not _may_serve_again(column, field))
        else:
            missing.append(field)
    table.reply = table.chosen.get("answer")
    return missing


def _named(asked: str, field: str, columns: list[Column]) -> Column | None:
    """The end of a path will do, so that `score` finds `results.samples.score`."""
    exact = [column for column in columns if column.name == asked]
    fitting = [column for column in columns if ends_with_name(column.path, asked)]
    fitting.sort(key=lambda column: (column.shared, plain(column.name) != plain(asked)))
    inner = (_CHAT_TEXTS.get(field, "prompt"), "0")
    inside = [column for column in columns if column.path[-1] in inner and ends_with_name(column.path[:-1], asked)]
    own = [column for column in exact + fitting if not column.shared]
    return next(
        iter((own if field in _CHAT_TEXTS or field in ("tokens", "correct") else []) + exact + fitting + inside), None
    )


def _at_path(asked: str, nested: Nested) -> Column | None:
    """For a path that leads into a list or a provider's response, from the row or from any level in it."""
    steps = asked.replace("[]", "").replace("[", ".").replace("]", "").split(".")
    names = {plain(name): name for name in names_of(nested.rows)}
    paths = [
        (names[key], *steps[end:]) for end in range(len(steps), 0, -1) if (key := plain("".join(steps[:end]))) in names
    ]
    paths += [(name, *steps) for level in reversed(nested.nesting) for name in level.names]
    columns = (Column(path, [reduce(child, path, row) for row in nested.rows]) for path in paths)
    return next((column for column in columns if column.filled), None)


def _may_serve_again(column: Column, field: str) -> bool:
    """An item's id may well be its prompt. But the gold is not also the reply, nor a run's name the prompt."""
    if field in ("run", "group"):
        return column.usual not in ("prompt", "step")
    return field in ("item", "model", "workload")
