"""The log's own short columns, which join the table so that a saved one can still serve --by and --workload."""

from collections.abc import Collection, Sequence

from thinkcost.read.cells import Cells, ColumnPath, as_list, column, names_of
from thinkcost.read.containers.blocks import Rows
from thinkcost.read.names import is_secret
from thinkcost.schema import EXTRA, EXTRA_CHARACTERS

_OPENED = ("meta", "metadata", "doc", "vars", "settings")  # objects whose keys become columns
_TOO_LONG = "…" * (EXTRA_CHARACTERS + 1)  # a column with such a cell is dropped once all rows are known


def own_columns(rows: Rows, used: Collection[ColumnPath], levels: Sequence[str] = ()) -> dict[str, Cells]:
    """`levels` name the columns that hold nested entries. An entry's keys count as the row's own."""
    paths: list[ColumnPath] = [(name,) for name in names_of(rows) if name]
    paths.sort(key=lambda path: levels.index(path[0]) if path[0] in levels else -1)
    columns: dict[str, Cells] = {}
    while paths:
        path = paths.pop(0)
        name = ".".join(path[path[0] in levels and len(path) > 1 :])
        if path in used or is_secret(path[-1]):
            continue
        cells = column(rows, path)
        if (
            not isinstance(cells, list)
            and not cells.dtype.is_nested()
            or {dict, list}.isdisjoint(map(type, as_list(cells)))
        ):
            columns[EXTRA + name] = cells
        elif name in _OPENED or len(path) == 1 and name in levels:
            keys = dict.fromkeys(key for cell in as_list(cells) if isinstance(cell, dict) for key in cell)
            paths += [(*path, key) for key in keys]
        else:
            columns[EXTRA + name] = [_TOO_LONG if isinstance(cell, dict | list) else cell for cell in as_list(cells)]
    return columns
