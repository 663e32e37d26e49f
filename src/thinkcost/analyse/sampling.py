"""What each way of using several samples gives on each item: pass@k exactly, and the others by replay."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thinkcost.analyse.intervals import Array, Mask
from thinkcost.analyse.runs import Run
from thinkcost.measuring.vote import MOST_SAMPLES, answer_key, is_decided, weight_of

Name = Literal["pass", "majority", "shortest", "vote"]
Places = NDArray[np.intp]

MOST_REPLAYED = 256  # samples of one item
_MOST_WHEN_CAPPED = 64
_DRAWS, _FEWEST_DRAWS, _MOST_DRAWS = 24_000, 8, 5040  # for a run; and for each of its items
_CELLS = 4_000_000  # in the draws that are held at once
_MOSTLY = 0.9
_FOLDS = 10


class Strategy(NamedTuple):
    name: Name
    k: int  # for the vote, the most samples that it may take
    cap: int | None = None  # lower than the run's own


class Gain(NamedTuple):
    """By item, on average over the draws."""

    accuracy: Array
    tokens: Array


class Pool(NamedTuple):
    """Samples, with a row for each item. Short rows end in absent ones, which give and cost nothing."""

    present: Mask
    tokens: Array
    correct: Array
    finished: Mask  # with an answer, even if we cannot read it
    answer: Places  # numbered from 1 within the item; 0 for none
    answer_correct: Array  # the share of the samples with that answer that are correct

    def capped(self, cap: int) -> Pool:
        fits = self.tokens <= cap
        return self._replace(
            tokens=np.minimum(self.tokens, cap),
            correct=self.correct * fits,
            finished=self.finished & fits,
            answer=self.answer * fits,
        )


class Samples(NamedTuple):
    """Those of one run that can be used."""

    pool: Pool
    counts: Places  # these two are by item, and include the samples past `MOST_REPLAYED`
    correct: Places
    usual_count: int  # nearly every item has this many
    left_out: int
    unread: int  # finished, and with no final answer that can vote
    has_tokens: bool

    @property
    def can_vote(self) -> bool:
        pool = self.pool
        is_read = pool.answer > 0
        return bool(
            is_read.sum() > 0.5 * pool.finished.sum() and (pool.correct * is_read).sum() >= _MOSTLY * pool.correct.sum()
        )


def samples_of(run: Run) -> Samples | None:
    has_tokens = run.rows["tokens"].count() >= _MOSTLY * run.rows.height
    rows = run.rows.filter((run.graded | run.cut) & ~(np.isnan(run.tokens) & has_tokens))
    if not run.graded.any() or rows.is_empty():
        return None
    keys = {answer: answer_key(answer) or None for answer in rows["final_answer"].drop_nulls().unique()}
    finished = pl.col("outcome").is_in(["correct", "wrong"])
    rows = (
        rows.select(
            item=pl.col("item").fill_null(pl.col("position").cast(pl.String)).rank("dense") - 1,
            tokens=pl.col("tokens").cast(pl.Float64) if has_tokens else pl.lit(np.nan),
            correct=(pl.col("outcome") == "correct").cast(pl.Float64),
            finished=finished,
            answer=pl.when(finished).then(
                pl.col("final_answer").replace_strict(keys, default=None, return_dtype=pl.String)
            ),
        )
        .sort(pl.all())  # so that the order of the log changes nothing
        .sample(fraction=1, shuffle=True, seed=0)
    )
    item = rows["item"].to_numpy().astype(np.intp)
    counts = np.bincount(item)
    usual = int(np.quantile(counts, 1 - _MOSTLY, method="higher"))
    kept = rows.with_columns(place=pl.int_range(pl.len()).over("item")).filter(
        pl.col("place") < min(4 * usual, MOST_REPLAYED)
    )
    return Samples(
        pool=_pool(kept),
        counts=counts,
        correct=np.bincount(item, rows["correct"].to_numpy()).astype(np.intp),
        usual_count=usual,
        left_out=run.rows.height - rows.height,
        unread=rows.filter("finished")["answer"].null_count(),
        has_tokens=has_tokens,
    )


def _pool(rows: pl.DataFrame) -> Pool:
    rows = rows.with_columns(
        present=True,
        answer=pl.col("answer").rank("dense").over("item").fill_null(0).cast(pl.Int64),
        answer_correct=pl.col("correct").mean().over("item", "answer"),
    )
    item, place = rows["item"].to_numpy(), rows["place"].to_numpy()
    grids = []
    for name in Pool._fields:
        cells = rows[name].to_numpy()
        grids.append(np.zeros((item.max() + 1, place.max() + 1), cells.dtype))
        grids[-1][item, place] = cells
    return Pool(*grids)


def pass_at(k: int, counts: Places, correct: Places) -> Array:
    """The unbiased estimator of Chen et al. (2021). An item with fewer than k samples uses all that it has."""
    all_wrong = np.ones(len(counts))
    for drawn in range(k):
        all_wrong *= np.where(
            drawn < counts, np.maximum(counts - correct - drawn, 0) / np.maximum(counts - drawn, 1), 1
        )
    return 1 - all_wrong


def gains(samples: Samples, ks: Sequence[int], caps: Sequence[int]) -> dict[Strategy, Gain]:
    pool = samples.pool
    means = pool.tokens.sum(axis=1) / pool.present.sum(axis=1)
    exact = {
        Strategy("pass", k): Gain(pass_at(k, samples.counts, samples.correct), means * np.minimum(k, samples.counts))
        for k in ks
    }
    parts: dict[Strategy, list[Gain]] = {}
    for items, orders in _draws(pool.present):
        some = Pool._make(grid[items] for grid in pool)
        for cap in None, *caps:
            # A cap may buy only half as many samples again.
            wanted = sorted({*ks, *(k * 3 // 2 for k in ks)})
            wanted = [k for k in wanted if k <= min(samples.usual_count, _MOST_WHEN_CAPPED if cap else MOST_REPLAYED)]
            # Large pools take most of the time, and under a cap they only need to show which way is better.
            own = (
                orders[:_MOST_WHEN_CAPPED, :, : orders.shape[2] // 3 + 1].copy() if cap and len(orders) > 32 else orders
            )
            for name, k, gain in _replays(some.capped(cap) if cap else some, own, wanted, samples):
                parts.setdefault(Strategy(name, k, cap), []).append(gain)
    return exact | {strategy: Gain(*map(np.concatenate, zip(*own, strict=True))) for strategy, own in parts.items()}


def _draws(present: Mask) -> Iterator[tuple[slice, Places]]:
    """Some items at a time, and orders of their samples by turn, item and draw. Few samples get every order."""
    items, width = present.shape
    draws = int(np.clip(_DRAWS // items, _FEWEST_DRAWS, _MOST_DRAWS))
    every = np.array(list(permutations(range(width))), float) if math.factorial(width) <= max(draws, 120) else None
    draws = min(draws, 1000) if every is None else len(every)
    random, step = np.random.default_rng(0), max(1, _CELLS // (draws * width))
    for start in range(0, items, step):
        absent = ~present[start : start + step, None, :]
        keys = random.random((len(absent), draws, width), np.float32) if every is None else every / width
        orders = (keys + absent).argsort(axis=2) + width * np.arange(len(absent))[:, None, None]
        yield slice(start, start + step), np.ascontiguousarray(orders.transpose(2, 0, 1))


def _replays(pool: Pool, orders: Places, ks: list[int], samples: Samples) -> Iterator[tuple[Name, int, Gain]]:
    counts = pool.present.sum(axis=1)
    one = Gain(pool.correct.sum(axis=1) / counts, pool.tokens.sum(axis=1) / counts)
    if samples.can_vote:
        for k, accuracy in _majorities(pool, orders, ks):
            yield "majority", k, Gain(accuracy if k > 1 else one.accuracy, one.tokens * np.minimum(k, counts))
    if samples.has_tokens:
        for k, gain in _shortest(pool, orders, ks):
            yield "shortest", k, gain if k > 1 else one
    if samples.can_vote and samples.has_tokens and (most := min(MOST_SAMPLES, samples.usual_count)) > 2:
        yield "vote", most, _vote(pool, orders, most)


class _Tally:
    """The weights of the answers in every draw, as samples come in. Of equal ones, the first to get there leads."""

    def __init__(self, pool: Pool, shape: tuple[int, ...]) -> None:
        answers = int(pool.answer.max()) + 1
        self._pool, self._totals = pool, np.zeros(math.prod(shape) * answers)
        self._starts = answers * np.arange(math.prod(shape)).reshape(shape)
        self._leader = np.zeros(shape, np.intp)
        self.first, self.second, self.correct = (np.zeros(shape) for _ in range(3))

    def add(self, drawn: Places, weights: Array | Mask) -> None:
        answer = self._pool.answer.take(drawn)
        total = self._totals.take(places := self._starts + answer) + weights
        self._totals.put(places, total)
        overtakes = total > self.first
        np.maximum(self.second, np.minimum(total, self.first) * (answer != self._leader), out=self.second)
        np.maximum(self.first, total, out=self.first)
        np.putmask(self._leader, overtakes, answer)
        np.putmask(self.correct, overtakes, self._pool.answer_correct.take(drawn))


def _majorities(pool: Pool, orders: Places, ks: list[int]) -> Iterator[tuple[int, Array]]:
    tally, votes = _Tally(pool, orders[0].shape), pool.answer > 0
    for k, drawn in enumerate(orders[: max(ks, default=0)], 1):
        tally.add(drawn, votes.take(drawn))
        if k in ks:
            yield k, tally.correct.mean(axis=1)


def _vote(pool: Pool, orders: Places, most: int) -> Gain:
    tally, weights = _Tally(pool, orders[0].shape), weight_of(pool.tokens) * (pool.answer > 0)
    total, votes, spent, correct = (np.zeros(orders[0].shape) for _ in range(4))
    is_open = np.ones(orders[0].shape, bool)
    for samples, drawn in enumerate(orders[:most], 1):
        tally.add(drawn, weight := weights.take(drawn))
        total, votes, spent = total + weight, votes + (weight > 0), spent + is_open * pool.tokens.take(drawn)
        np.putmask(correct, is_open, tally.correct)
        is_open &= ~is_decided(tally.first - tally.second, total, votes, samples, most)
    return Gain(correct.mean(axis=1), spent.mean(axis=1))


def _shortest(pool: Pool, orders: Places, ks: list[int]) -> Iterator[tuple[int, Gain]]:
    """All k start together, and the others are abandoned when the first one finishes with an answer."""
    lengths = np.where(pool.finished, pool.tokens, np.inf)
    least, correct = np.full(orders[0].shape, np.inf), np.zeros(orders[0].shape)
    tokens = pool.tokens.astype(np.float32).take(orders[: max(ks, default=0)])
    for k, drawn in enumerate(orders[: len(tokens)], 1):
        np.putmask(correct, (length := lengths.take(drawn)) < least, pool.correct.take(drawn))
        np.minimum(least, length, out=least)
        if k in ks:
            spent = np.minimum(tokens[:k], least.astype(np.float32)).sum(axis=0, dtype=float)
            yield k, Gain(correct.mean(axis=1), spent.mean(axis=1))


def checked_choice(options: dict[Strategy, Gain]) -> tuple[Strategy, Array]:
    """The strategy to use; and by item, the accuracy of the one that is chosen without that item's fold."""
    strategies = sorted(options, key=lambda each: options[each].tokens.mean())
    accuracies = np.stack([options[each].accuracy for each in strategies])

    def best(items: Mask) -> int:
        """The cheapest that is within half a point of the most accurate."""
        means = accuracies[:, items].mean(axis=1)
        return int(np.argmax(means >= means.max() - 0.005))

    places = np.arange(accuracies.shape[1])
    fold = places % _FOLDS
    chosen = np.array([best(fold != each) for each in range(min(_FOLDS, len(places)))])
    return strategies[best(places >= 0)], accuracies[chosen[fold], places]
