"""Replay closing the reasoning early, so that the model must answer: at a budget, a repeated claim or a loop.

A model that is made to answer mostly gives its last claim. Where it has made none, the log shows only a range.
"""

from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.cap_search import round_caps, safe_cap
from thinkcost.analyse.claim_list import ClaimList, claim_list, trace_tokens
from thinkcost.analyse.effects import Effect
from thinkcost.analyse.intervals import Array, Estimate, Mask, Quantity, gap_interval, interval, proportion
from thinkcost.analyse.runs import Run
from thinkcost.analyse.waste import runaways

_DERIVED_HOLDS = 0.8  # the chance that a model answers with a value that it has derived, but not yet called the answer
_MOST_WITHOUT_CLAIM = 0.9  # of all responses; with more, there is no estimate
_SHORTEST_MEAN = 300  # tokens; shorter traces get no curve by default


class Chances(NamedTuple):
    """That each response ends well: with a correct answer or, where there are no grades, with its final answer."""

    least: Array
    likely: Array
    most: Array


class Closed(msgspec.Struct, kw_only=True):
    """A run with its reasoning closed early. With no grades, `same_answer` takes the place of `accuracy`."""

    closed: int  # responses
    without_claim: int  # those of them that had made no claim yet
    accuracy: Estimate | None
    same_answer: Estimate | None
    mean_tokens: Estimate | None
    saving: Estimate | None
    loss: Estimate | None
    most_loss: float | None  # in this log, if every response with no stated claim goes wrong

    @property
    def effect(self) -> Effect:
        return Effect(self.saving, self.loss)


def has_claims(run: Run) -> bool:
    """Whether enough traces show their answer to say what closing them would do."""
    found = run.rows["answer_reached"].count()
    return bool(run.rows["claims"].count()) and bool(found >= (~run.cut).sum() / 2) and not run.has_episodes


def can_be_closed(run: Run) -> bool:
    """Whether the run also has its reasoning apart from its replies, so that a server could close it."""
    return has_claims(run) and run.rows["reasoning_tokens"].gt(0).sum() >= run.rows.height / 2


def close_at(run: Run, limit: Array | int) -> Closed:
    """`limit` is in tokens of reasoning, for all responses or for each; NaN leaves a response as it is."""
    reasoning = run.numbers("reasoning_tokens")
    thinking = np.where(reasoning > 0, reasoning, trace_tokens(run))
    limits = np.broadcast_to(np.asarray(limit, float), thinking.shape)
    closed = thinking > limits
    replies = run.tokens - np.minimum(thinking, run.tokens)
    finished = replies[~run.cut & ~np.isnan(replies)]
    usual_reply = float(np.median(finished)) if len(finished) else 0.0
    tokens = np.where(closed, limits + np.where(run.cut, usual_reply, replies), run.tokens)
    claims = claim_list(run)
    # Derived claims of the gold answer are left out. No other value is looked for so, and they would favour it.
    last = claims.last(len(closed), (claims.tokens <= limits[claims.response]) & (claims.is_stated | claims.is_final))
    without_claim = closed & (last < 0)
    outcome, loss, most_loss = _outcome(run, _chances(run, claims, closed, last, limits / np.maximum(thinking, 1)))
    if without_claim.mean() > _MOST_WITHOUT_CLAIM:
        outcome = loss = most_loss = None
    saved = interval(run.items.ratio(run.tokens - tokens, run.tokens), most=1)
    return Closed(
        closed=int(closed.sum()),
        without_claim=int(without_claim.sum()),
        accuracy=outcome if run.judged.any() else None,
        same_answer=None if run.judged.any() else outcome,
        mean_tokens=interval(run.items.mean(tokens), least=0),
        saving=saved,
        loss=loss,
        most_loss=most_loss,
    )


def _ends_well(run: Run) -> Mask:
    return run.correct if run.judged.any() else ~run.cut


def _chances(run: Run, claims: ClaimList, closed: Mask, last: np.ndarray, progress: Array) -> Chances:
    """`last` is the index of each response's last claim before its limit, and `progress` the share of its trace."""
    as_logged = _ends_well(run).astype(float)
    by_claim = np.where(claims.is_final[last] & ~run.cut, as_logged, claims.is_gold[last])
    is_stated = claims.is_stated[last]
    claimed = Chances(
        least=by_claim * is_stated * (as_logged + run.cut),
        likely=by_claim * np.where(is_stated, 1, _DERIVED_HOLDS),
        most=np.maximum(by_claim, as_logged),
    )
    # With no claim yet, the nearer a trace is to its first one, the likelier the model is to give that answer.
    first = claims.first(len(closed))
    needed = np.where(first >= 0, claims.tokens[first] / np.maximum(trace_tokens(run), 1), 1)
    nearness = np.sqrt(np.nan_to_num(progress / np.maximum(needed, 1e-9)).clip(0, 1))
    usual = as_logged[~run.cut].mean() if (~run.cut).any() else 0.5
    unclaimed = Chances(
        np.zeros(len(closed)), as_logged * nearness * _DERIVED_HOLDS, np.where(run.cut, usual, as_logged)
    )
    return Chances(
        *(
            np.where(closed, np.where(last >= 0, with_claim, without), as_logged)
            for with_claim, without in zip(claimed, unclaimed, strict=True)
        )
    )


def _outcome(run: Run, chances: Chances) -> tuple[Estimate | None, Estimate | None, float | None]:
    """The share that ends well, the loss, and the most loss. An interval runs from the worst case to the best."""
    if not has_claims(run):
        return None, None, None
    counted = run.graded | run.cut if run.judged.any() else None
    now = run.items.rate(_ends_well(run), counted)
    shares = [run.items.rate(each, counted) for each in chances]

    def spanning(low: Estimate | None, likely: Quantity, high: Estimate | None) -> Estimate | None:
        return low and high and Estimate(likely.value, low.low, high.high)

    least, likely, most = shares
    loss = spanning(gap_interval(now - most), now - likely, gap_interval(now - least))
    return spanning(proportion(least), likely, proportion(most)), loss, (now - least).known


def close_at_repeat(run: Run, times: int) -> Closed:
    """Once the same value is stated that many times in a row. Derived claims need hindsight, so they do not count."""
    claims = claim_list(run)
    stated = np.flatnonzero(claims.is_stated)
    earlier, later = stated[: max(len(stated) - times + 1, 0)], stated[times - 1 :]
    is_repeat = np.zeros(len(claims.value), bool)
    same = [claims.value[stated[back : back + len(later)]] == claims.value[later] for back in range(times - 1)]
    is_repeat[later] = np.all(same, axis=0) & (claims.response[earlier] == claims.response[later])
    return close_at(run, claims.tokens[claims.first(run.rows.height, is_repeat)])


def close_at_loop(run: Run) -> Closed:
    return close_at(run, run.numbers("guard_tokens"))


def default_budgets(run: Run) -> list[int]:
    tokens = trace_tokens(run)
    tokens = tokens[tokens > 0]
    if not can_be_closed(run) or not len(tokens) or tokens.mean() < _SHORTEST_MEAN:
        return []
    return round_caps(tokens, int(tokens.max()))[-7:]


def safe_budget(run: Run, max_loss: float) -> int | None:
    """The smallest budget by which nearly all good responses have stated their final answer for good.

    A cut response that stated the gold answer counts as good, since a budget lets it answer.
    """
    claims, thinking = claim_list(run), trace_tokens(run)
    responses = len(thinking)
    last_other = claims.last(responses, ~claims.is_final)
    settled = claims.first(responses, claims.is_stated & (np.arange(len(claims.value)) > last_other[claims.response]))
    gold = claims.first(responses, claims.is_stated & claims.is_gold)
    decisive = np.where(run.cut, gold, settled)
    needed = np.nan_to_num(np.where(decisive >= 0, claims.tokens[decisive], thinking))
    protected = run.good & ~(runaways(run) & (settled < 0)) | run.cut & (gold >= 0)
    budget = safe_cap(needed, protected, run.items.count, max_loss)
    if budget and run.cap:  # the reply must still fit under the cap
        replies = run.rows.select(pl.col("reply_tokens").filter(pl.col("outcome") != "cut").quantile(0.99)).item()
        budget = min(budget, int((run.cap - (replies or 0)) // 10 * 10))
    return budget if budget and 0 < budget < np.nanmax(thinking) else None
