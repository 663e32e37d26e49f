"""Results as flat tables, and tables as files."""

import io
from typing import Any

import polars as pl

from thinkcost.spreadsheet import to_cells
from thinkcost.wording import visible

_ENDS = {"value": "", "low": "_low", "high": "_high"}


def flat(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """An estimate becomes three columns. A nested object becomes columns with dotted names."""
    cells = [dict(_cells(row, "")) for row in rows]
    names = dict.fromkeys(name for row in sorted(cells, key=len, reverse=True) for name in row)
    parents = {name.rsplit(".", depth)[0] for name in names for depth in range(1, name.count(".") + 1)}
    return pl.DataFrame({name: [row.get(name) for row in cells] for name in names if name not in parents}, strict=False)


def _cells(value: Any, path: str) -> list[tuple[str, Any]]:
    if isinstance(value, dict) and value.keys() == _ENDS.keys():
        return [(path + suffix, value[end]) for end, suffix in _ENDS.items()]
    if isinstance(value, dict | list):
        inner = value.items() if isinstance(value, dict) else enumerate(value)
        return [cell for key, each in inner if key != "examples" for cell in _cells(each, f"{path}.{key}".lstrip("."))]
    return [(path, value)]


def table_bytes(frame: pl.DataFrame, form: str) -> bytes:
    buffer = io.BytesIO()
    if form == "csv":
        to_cells(frame).write_csv(buffer)
    elif form == "parquet":
        frame.write_parquet(buffer)
    else:
        return visible(frame.write_ndjson()).encode()  # `visible` writes valid JSON escapes
    return buffer.getvalue()
