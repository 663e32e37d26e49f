"""A bounded choice of responses whose texts are kept for showing."""

import polars as pl

from thinkcost.schema import TEXTS

_MOST = 500
_MOST_BYTES = 64 << 20
_KIND = ("run", "model", "group", "finish", "correct", "looping", "near_miss", "unanswered")


def costliest(candidates: pl.DataFrame) -> pl.DataFrame:
    """The costliest of each kind in each run, then the next costliest, and so on while there is room."""
    turn = pl.int_range(pl.len())
    ordered = (
        candidates.sort("size", descending=True, maintain_order=True)
        .with_columns(turn=turn.over(*_KIND, "file"))
        .sort("turn", maintain_order=True)
        .with_columns(turn=turn.over(*_KIND))
        .sort("turn", maintain_order=True)
        .head(_MOST)
    )
    weight = pl.sum_horizontal(pl.col(*TEXTS).str.len_bytes().cast(pl.Int64))
    kept = ordered.filter(weight < _MOST_BYTES // 4).filter(weight.cum_sum() < _MOST_BYTES).drop("turn")
    # A copy, as a slice of text would keep its whole batch in memory.
    return kept.with_columns(pl.col(*TEXTS) + "")


def candidates(measured: pl.DataFrame, first_position: int) -> pl.DataFrame:
    return measured.select(
        *_KIND[:-1],
        "file",
        "row",
        "item",
        *TEXTS,
        unanswered=pl.col("ending").is_in(["empty", "unclosed"]),
        position=pl.int_range(pl.len()) + first_position,
        size=pl.coalesce("tokens", "text_tokens", 0),
    ).filter(pl.any_horizontal(pl.col(*TEXTS).is_not_null()))
