"""A bounded choice of responses whose texts are kept for showing."""

from typing import NamedTuple

import polars as pl

from thinkcost.schema import IS_LAST_CALL, POSITION, TEXTS

_MOST, _MOST_BYTES = 500, 64 << 20
_ALWAYS = 3  # of each kind that a shard keeps however small its share, since a finding names that many
_KIND = ("run", "model", "step", "group", "finish", "correct", "looping", "near_miss", "unanswered")


class Excerpts(NamedTuple):
    wanted: pl.Expr
    total_size: int  # of all the shards

    def best(self, candidates: list[pl.DataFrame], size: int | None = None) -> pl.DataFrame:
        """The longest of each kind in each run, then the next, while there is room. A shard gets room by its `size`."""
        turn, weight = pl.int_range(pl.len()), pl.col("weight")
        share = min(1.0, 2 * size / self.total_size) if size else 1.0
        in_share = (turn < share * _MOST) & (weight.cum_sum() < share * _MOST_BYTES)
        return (
            pl.concat(candidates)
            .lazy()
            .sort(-pl.col("size"), POSITION)
            .with_columns(turn=turn.over(*_KIND, "file"))
            .sort("turn", maintain_order=True)
            .with_columns(turn=turn.over(*_KIND))
            .sort("turn", maintain_order=True)
            .head(_MOST)
            .filter(weight.cum_sum() < _MOST_BYTES, in_share | (pl.col("turn") < _ALWAYS))
            .drop("turn")
            .collect(engine="in-memory")
            .with_columns(pl.col(*TEXTS) + "")  # a copy, which lets go of the batch's texts
        )

    def bounded(self, candidates: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """Choosing copies the texts, so it waits until there are twice too many."""
        too_many = sum(each["weight"].sum() for each in candidates) > 2 * _MOST_BYTES
        return [self.best(candidates)] if too_many else candidates


def excerpts_of(measured: pl.DataFrame, first_position: int, wanted: pl.Expr) -> pl.DataFrame:
    weight = pl.sum_horizontal(pl.col(*TEXTS).str.len_bytes().cast(pl.Int64))
    return measured.select(
        *_KIND[:-1],
        *TEXTS,
        "file",
        (pl.int_range(pl.len()) + first_position).alias(POSITION),
        unanswered=pl.col("ending").is_in(["empty", "unclosed"]),
        size=pl.coalesce("tokens", "text_tokens", 0),
        weight=weight,
        wanted=wanted & IS_LAST_CALL & pl.any_horizontal(pl.col(*TEXTS).is_not_null()) & (weight < _MOST_BYTES // 4),
    ).filter("wanted")
