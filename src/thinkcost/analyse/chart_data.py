"""What the charts of one run show, small enough to embed whatever the run's size."""

from typing import Any

import numpy as np
import polars as pl

from thinkcost.analyse.runs import Run

_BINS = 28
_outcome = pl.col("outcome")
KIND = (
    pl.when(pl.col("looping"))
    .then(pl.lit("looping"))
    .when(_outcome.is_in(["no_answer", "refused"]))
    .then(pl.lit("wrong"))
    .otherwise(_outcome)
)


def length_bins(run: Run) -> list[dict[str, Any]]:
    """Responses by length, on a log scale, and by kind; `below` is the count of the kinds stacked under it."""
    rows = run.rows.select("tokens", kind=KIND).filter(pl.col("tokens") > 0)
    if rows.is_empty():
        return []
    tokens = rows["tokens"].to_numpy()
    edges = np.geomspace(min(tokens.min(), tokens.max() / 2), tokens.max(), _BINS + 1)
    bins = rows.with_columns(bin=np.searchsorted(edges[1:-1], tokens)).group_by("bin", "kind").agg(responses=pl.len())
    order = pl.col("kind").cast(pl.Enum(["correct", "ungraded", "wrong", "cut", "looping"]))
    stacked = bins.sort("bin", order).with_columns(top=pl.col("responses").cum_sum().over("bin"))
    return [
        row
        | {
            "start": float(edges[row["bin"]]),
            "end": float(edges[row["bin"] + 1]),
            "below": row["top"] - row["responses"],
        }
        for row in stacked.to_dicts()
    ]


def workload_points(run: Run, most: int) -> list[dict[str, Any]]:
    rows = run.rows.select("workload", "tokens", kind=KIND).drop_nulls()
    return rows.sample(min(most, rows.height), seed=0).to_dicts()
