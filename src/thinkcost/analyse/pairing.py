"""Find the runs that answer the same items, and match their responses by item."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Items
from thinkcost.analyse.runs import Run, numbered


class Pair(NamedTuple):
    """Two runs with one numbering of items. If they share any items, only those are kept."""

    base: Run
    other: Run
    key: str | None  # the column that paired them
    shared: int
    only_base: int
    only_other: int

    @property
    def runs(self) -> tuple[Run, Run]:
        return self.base, self.other


def pair(base: Run, other: Run) -> Pair:
    key = pairing_key(base.rows, other.rows)
    if key is None:
        count = base.items.count + other.items.count
        left, right = Items(base.items.index, count), Items(other.items.index + base.items.count, count)
        return Pair(
            replace(base, items=left), replace(other, items=right), None, 0, base.items.count, other.items.count
        )
    keys = [run.rows[key].hash().to_numpy() for run in (base, other)]
    joint = numbered(np.concatenate(keys))
    sides = np.split(joint.index, [len(keys[0])])
    seen = [np.bincount(side[run.rows[key].is_not_null().to_numpy()], minlength=joint.count) > 0
            for side, run in zip(sides, (base, other), strict=True)]  # fmt: skip
    both = seen[0] & seen[1]
    shared, renumbered = int(both.sum()), np.cumsum(both) - 1
    first, second = (
        run.only(both[side], Items(renumbered[side[both[side]]], shared))
        for side, run in zip(sides, (base, other), strict=True)
    )
    left_out = (len(np.unique(run.items.index[~both[side]])) for side, run in zip(sides, (base, other), strict=True))
    return Pair(first, second, key, shared, next(left_out), next(left_out))


def pairing_key(base: pl.DataFrame, other: pl.DataFrame) -> str | None:
    return _pairing(base, other)[0]


def _pairing(base: pl.DataFrame, other: pl.DataFrame) -> tuple[str | None, int]:
    """The column that pairs two runs, and how many of its values they share."""
    by_item = _joined(base, other, "item")
    ids_fit = by_item.height and not _ids_collide(by_item)
    if ids_fit and (by_item["prompt_id"] == by_item["prompt_id_right"]).sum() >= by_item.height / 2:
        return "item", by_item.height
    prompts = _joined(base, other, "prompt_id").height if base["prompt_id"].count() else 0
    # If the runs have the same prompts under different ids, the ids are only row numbers.
    if ids_fit and prompts < by_item.height / 2:
        return "item", by_item.height
    return "prompt_id" if prompts else None, prompts


def _joined(base: pl.DataFrame, other: pl.DataFrame, key: str) -> pl.DataFrame:
    columns = dict.fromkeys([key, "gold", "prompt_id"])
    left, right = (rows.select(*columns).drop_nulls(key).unique(key, keep="first") for rows in (base, other))
    return left.join(right, on=key)


def _ids_collide(overlap: pl.DataFrame) -> bool:
    """Whether equal ids name different items, as when two benchmarks both count from 0. Gold answers show it."""
    gold, other = pl.col("gold"), pl.col("gold_right")
    same_number = gold.cast(pl.Float64, strict=False) == other.cast(pl.Float64, strict=False)
    agree = (gold == other) | same_number.fill_null(False)
    same_prompt = pl.col("prompt_id").eq(pl.col("prompt_id_right")).fill_null(False)
    # Shuffling the choices changes the gold letter, so trust an id that is more than a number.
    shuffled = (gold.str.len_chars() == 1) & ~pl.col("item").str.contains(r"^\d+$")
    agreement = overlap.select(
        (agree | same_prompt | shuffled).filter(gold.is_not_null() & other.is_not_null()).mean()
    ).item()
    return agreement is not None and agreement < 0.6


def item_overlap(first: Run, second: Run) -> float:
    """The share of the larger run's items that both runs were given. Two runs that name no items count as 1."""
    left, right = (pl.concat([run.rows, run.errors]) for run in (first, second))
    if not left["item"].count() or not right["item"].count():
        return float(left["item"].count() == right["item"].count())
    key, shared = _pairing(left, right)
    return shared / max(rows[key].drop_nulls().n_unique() for rows in (left, right)) if key else 0.0


def item_sets(runs: list[Run], overlap: Callable[[Run, Run], float], least: float) -> list[list[Run]]:
    """Put each run in the first set of its group whose first run overlaps with it by `least` or more."""
    sets: list[list[Run]] = []
    by_group: dict[str | None, list[list[Run]]] = {}
    for run in runs:
        group_sets = by_group.setdefault(run.group, [])
        # Only the latest sets are tried, so that many unrelated runs do not take quadratic time.
        match = next((each for each in group_sets[-20:] if overlap(each[0], run) >= least), None)
        if match is None:
            match = []
            group_sets.append(match)
            sets.append(match)
        match.append(run)
    return sets
