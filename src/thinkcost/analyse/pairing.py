"""Which runs answer the same items, and which responses answer the same one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Items
from thinkcost.analyse.runs import Run, numbered

# Shares of the larger run's items that two runs need in common: to be ranked, and to serve as each other's reference.
SAME_ITEMS, PEERS = 0.9, 0.5


class Pair(NamedTuple):
    """Two runs with one numbering of items, and cut down to the shared ones if there are any."""

    base: Run
    other: Run
    key: str | None  # the column that paired them
    shared: int
    only_base: int
    only_other: int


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
    by_item = _overlap(base, other, "item")
    ids_fit = by_item.height and not _other_problems(by_item)
    if ids_fit and (by_item["prompt_id"] == by_item["prompt_id_right"]).sum() >= by_item.height / 2:
        return "item", by_item.height
    prompts = _overlap(base, other, "prompt_id").height if base["prompt_id"].count() else 0
    # If the same prompts stand under other ids, the ids only number the rows.
    if ids_fit and prompts < by_item.height / 2:
        return "item", by_item.height
    return "prompt_id" if prompts else None, prompts


def _overlap(base: pl.DataFrame, other: pl.DataFrame, key: str) -> pl.DataFrame:
    columns = dict.fromkeys([key, "gold", "prompt_id"])
    left, right = (rows.select(*columns).drop_nulls(key).unique(key, keep="first") for rows in (base, other))
    return left.join(right, on=key)


def _other_problems(overlap: pl.DataFrame) -> bool:
    """Two data sets both number their items from 0; their gold answers tell them apart."""
    gold, other = pl.col("gold"), pl.col("gold_right")
    agree = (gold == other) | (gold.cast(pl.Float64, strict=False) == other.cast(pl.Float64, strict=False)).fill_null(
        False
    )
    same_prompt = pl.col("prompt_id").eq(pl.col("prompt_id_right")).fill_null(False)
    # Shuffled choices change the gold letter of a well-named item.
    shuffled = (gold.str.len_chars() == 1) & ~pl.col("item").str.contains(r"^\d+$")
    agreement = overlap.select(
        (agree | same_prompt | shuffled).filter(gold.is_not_null() & other.is_not_null()).mean()
    ).item()
    return agreement is not None and agreement < 0.6


def item_sets(runs: list[Run], share: float) -> list[list[Run]]:
    """Runs that were given the same items. Runs that name no items are taken to be alike."""
    sets: list[list[Run]] = []
    tried = {run.name: pl.concat([run.rows, run.errors]) for run in runs} if len(runs) > 1 else {}
    by_group: dict[str | None, list[list[Run]]] = {}
    for run in runs:
        rivals = by_group.setdefault(run.group, [])
        home = next((each for each in rivals[-20:] if _same_items(tried[each[0].name], tried[run.name], share)), None)
        if home is None:
            home = []
            rivals.append(home)
            sets.append(home)
        home.append(run)
    return sets


def _same_items(first: pl.DataFrame, second: pl.DataFrame, share: float) -> bool:
    if not first["item"].count() or not second["item"].count():
        return first["item"].count() == second["item"].count()
    key, shared = _pairing(first, second)
    return key is not None and shared >= share * max(rows[key].drop_nulls().n_unique() for rows in (first, second))
