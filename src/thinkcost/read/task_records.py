"""A row's whole record as one cell, since a task can say more about its request than the fields do."""

import base64
import json
from typing import Any

import polars as pl

from thinkcost.read.containers.blocks import Rows

RECORD = "record"  # the column that a batch of tasks has in addition


def record_cells(rows: Rows) -> list[str]:
    """As JSON, with bytes in base64."""
    records = _without_nulls(rows.to_dicts()) if isinstance(rows, pl.DataFrame) else rows
    return [json.dumps(record, ensure_ascii=False, default=_as_text) for record in records]


def _without_nulls(value: Any) -> Any:
    """A frame gives each object the keys of all the others, such as the parameters of other rows' tools."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
