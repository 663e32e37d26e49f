"""The data for the charts of one run. It stays small, however large the run is."""

from typing import Any

import numpy as np
import polars as pl

from thinkcost.analyse.runs import KIND, KINDS, Run

_BINS = 28


def length_bins(run: Run) -> list[dict[str, Any]]:
    """A stacked histogram of lengths on a log scale. Each row is one kind in one bin, drawn from `below` to `top`."""
    rows = run.rows.select("tokens", kind=KIND).filter(pl.col("tokens") > 0)
    if rows.is_empty():
        return []
    tokens = rows["tokens"].to_numpy()
    edges = np.geomspace(min(tokens.min(), tokens.max() / 2), tokens.max(), _BINS + 1)
    bins = rows.with_columns(bin=np.searchsorted(edges[1:-1], tokens)).group_by("bin", "kind").agg(responses=pl.len())
    order = pl.col("kind").cast(pl.Enum(KINDS))
    stacked = bins.sort("bin", order).with_columns(top=pl.col("responses").cum_sum().over("bin"))
    index = stacked["bin"].to_numpy()
    below = pl.col("top") - pl.col("responses")
    return stacked.with_columns(start=edges[index], end=edges[index + 1], below=below).to_dicts()


def workload_points(run: Run, most: int) -> list[dict[str, Any]]:
    rows = run.rows.select("workload", "tokens", kind=KIND).drop_nulls()
    return rows.sample(min(most, rows.height), seed=0).to_dicts()
