"""Peers are runs on mostly the same items. They give each other a reference length and a workload."""

from dataclasses import replace

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Quantity
from thinkcost.analyse.pairing import match_items
from thinkcost.analyse.runs import Run


def _key(peers: list[Run]) -> str | None:
    """The column that pairs the items of these runs."""
    answering = [run for run in peers if run.rows.height]
    return match_items(*answering[:2]).key if len(answering) > 1 else None


def _correct_lengths(peers: list[Run], key: str) -> pl.DataFrame:
    lengths = (
        run.rows.select(key, "tokens", peer=pl.lit(place)).filter(run.correct) for place, run in enumerate(peers)
    )
    return pl.concat(lengths).drop_nulls()


def _by_item(run: Run, values: pl.DataFrame, key: str) -> pl.Series:
    return run.rows.select(key).join(values, on=key, how="left", maintain_order="left")["tokens"].cast(pl.Float64)


def verbosity_against_peers(peers: list[Run]) -> dict[str, Quantity]:
    """Each run's verbosity score. An item's reference is the shortest correct response to it in any run."""
    if (key := _key(peers)) is None:
        return {}
    tried = pl.concat(run.rows[key].unique() for run in peers)
    shared = pl.col(key).is_in(tried.filter(tried.is_duplicated()).implode())
    shortest = _correct_lengths(peers, key).filter(shared).group_by(key).agg(pl.min("tokens"))
    return {
        run.name: run.items.ratio(_by_item(run, shortest, key).to_numpy(), np.where(run.correct, run.tokens, 0))
        for run in peers
    }


def with_peer_workload(peers: list[Run]) -> list[Run]:
    """An item's workload is the median length of the other runs' correct responses to it."""
    key = _key(peers) if len(peers) >= 3 else None
    if key is None:
        return [replace(run, rows=run.rows.with_columns(workload=pl.lit(None, pl.Float64))) for run in peers]
    lengths = _correct_lengths(peers, key)
    medians = (
        lengths.filter(pl.col("peer") != place).group_by(key).agg(pl.median("tokens")) for place in range(len(peers))
    )
    return [
        replace(run, rows=run.rows.with_columns(workload=_by_item(run, median, key)))
        for run, median in zip(peers, medians, strict=True)
    ]
