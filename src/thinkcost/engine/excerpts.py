"""A bounded choice of responses whose texts are kept for showing."""

import polars as pl

from thinkcost.schema import TABLE_MARK, TEXTS, Texts

_MOST = 500
_MOST_BYTES = 64 << 20
_KIND = ("run", "model", "group", "finish", "correct", "looping", "near_miss", "unanswered")


class Excerpts:
    """Of the `wanted` responses, the costliest of each kind in each run, then the next, while there is room."""

    def __init__(self, wanted: pl.Expr | None) -> None:
        self.wanted = wanted
        self.texts: Texts = {}
        self._kept: list[pl.DataFrame] = []

    def offer(self, batch: pl.DataFrame, first_position: int) -> None:
        if self.wanted is None or TABLE_MARK in batch.columns:
            return
        positions = self._choose([_candidates(batch, first_position, self.wanted)])
        new = [position for position in positions if position not in self.texts]
        rows = batch[list(TEXTS)][[position - first_position for position in new]].cast(pl.Binary).rows()
        self.texts.update(zip(new, rows, strict=True))

    def merge(self, other: "Excerpts") -> None:
        if other.texts:
            self.texts |= other.texts
            self._choose(other._kept)

    def forget(self, positions: range) -> None:
        self._kept = [kept.remove(pl.col("position").is_between(positions[0], positions[-1])) for kept in self._kept]
        self.texts = {position: text for position, text in self.texts.items() if position not in positions}

    def _choose(self, candidates: list[pl.DataFrame]) -> list[int]:
        turn, weight = pl.int_range(pl.len()), pl.col("weight")
        kept = (
            pl.concat([*self._kept, *candidates])
            .lazy()
            .unique("position")
            .sort(-pl.col("size"), "position")
            .with_columns(turn=turn.over(*_KIND, "file"))
            .sort("turn", maintain_order=True)
            .with_columns(turn=turn.over(*_KIND))
            .sort("turn", maintain_order=True)
            .head(_MOST)
            .filter(weight.cum_sum() < _MOST_BYTES)
            .drop("turn")
            .collect(engine="in-memory")
        )
        positions = kept["position"].to_list()
        self._kept, self.texts = [kept], {place: self.texts[place] for place in positions if place in self.texts}
        return positions


def _candidates(measured: pl.DataFrame, first_position: int, wanted: pl.Expr) -> pl.DataFrame:
    weight = pl.sum_horizontal(pl.col(*TEXTS).str.len_bytes().cast(pl.Int64))
    return measured.select(
        *_KIND[:-1],
        "file",
        unanswered=pl.col("ending").is_in(["empty", "unclosed"]),
        position=pl.int_range(pl.len()) + first_position,
        size=pl.coalesce("tokens", "text_tokens", 0),
        weight=weight,
        wanted=wanted & pl.any_horizontal(pl.col(*TEXTS).is_not_null()) & (weight < _MOST_BYTES // 4),
    ).filter("wanted")
