from typing import Any
import polars as pl
from thinkcost.engine.local import measure_source
from thinkcost.read.options import ReadOptions


def load(source: Any, map: Any = None) -> pl.DataFrame:
    return measure_source(source, ReadOptions(mapping=map or {}, extras=True)).table
