"""How one run differs from a baseline."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.decomposition import Factors, factors, loop_share, mean_cost, trace_means
from thinkcost.analyse.intervals import Estimate, Quantity, interval, ratio_interval, student
from thinkcost.analyse.pairing import Pair, pair
from thinkcost.analyse.replay import replay
from thinkcost.analyse.runs import Run, label_of
from thinkcost.analyse.workload import fit_line

_EXAMPLES = 5


class Side(msgspec.Struct):
    """One run, on the items that were compared."""

    completion: float | None
    conditional_correctness: float | None
    accuracy: float | None
    mean_tokens: float | None
    correct: int
    responses: int
    looping: int | None
    cap: int | None


class LogRatio(msgspec.Struct):
    completion: Estimate | None
    conditional_correctness: Estimate | None
    length: Estimate | None
    total: Estimate | None


class LengthSplit(msgspec.Struct):
    """The change in mean tokens. The line is fitted to correct responses, so `rest` comes from the others."""

    overhead: Estimate | None
    coupling: Estimate | None
    rest: Estimate | None


class AtLowerCap(msgspec.Struct):
    cap: int
    accuracy: tuple[float | None, float | None]  # the baseline's, and the run's
    accuracy_difference: Estimate | None
    token_ratio: Estimate | None


class Retry(msgspec.Struct):
    """For a run that repeats cut items: which responses needed the higher cap, and which only a second try."""

    of: str
    responses: int
    finished_by_cap: int
    finished_by_retry: int
    correct_by_cap: int
    correct_by_retry: int


class ItemChange(msgspec.Struct):
    item: str
    tokens: tuple[float, float]


class Difference(msgspec.Struct):
    name: str
    baseline: str
    paired_items: int
    paired_by: str | None
    unpaired_items: tuple[int, int]  # only in the baseline, only in the run
    coverage: float  # the share of the baseline's responses (unpaired: of the run's) that could be compared
    confidence: float
    tokens_estimated: bool
    before: Side
    after: Side
    accuracy_difference: Estimate | None
    completion_difference: Estimate | None
    token_ratio: Estimate | None
    cost_ratio: Estimate | None
    log_ratio: LogRatio
    tokens_per_extra_correct: float | None
    items_needed: int | None  # to detect an accuracy difference of this size with 80% power
    length_split: LengthSplit | None
    trace_differences: dict[str, Estimate | None] | None
    at_lower_cap: AtLowerCap | None
    retry: Retry | None
    gained: int | None
    lost: int | None
    examples: dict[str, list[ItemChange]]


def difference(base: Run, other: Run, alpha: float) -> Difference:
    paired = _graded_alike(pair(base, other))
    old, new = factors(paired.base), factors(paired.other)
    gain, extra_tokens = new.accuracy - old.accuracy, (new.mean_tokens - old.mean_tokens).value
    changes = _item_changes(paired)
    flips = paired.key is not None and not math.isnan(gain.value)
    items = paired.shared or min(paired.only_base, paired.only_other)
    detectable = (student(10**6, alpha) + 0.84) * gain.error  # 0.84 is the normal quantile for 80% power
    return Difference(
        name=other.name,
        baseline=base.name,
        paired_items=paired.shared,
        paired_by=paired.key and paired.key.removesuffix("_id"),
        unpaired_items=(paired.only_base, paired.only_other),
        coverage=_coverage(base, other, paired),
        confidence=1 - alpha,
        tokens_estimated=any(run.rows["tokens_estimated"].any() for run in (base, other)),
        before=_side(paired.base, old),
        after=_side(paired.other, new),
        accuracy_difference=_rate_difference(gain, alpha),
        completion_difference=_rate_difference(new.completion - old.completion, alpha),
        token_ratio=ratio_interval(new.mean_tokens / old.mean_tokens, alpha),
        cost_ratio=ratio_interval(mean_cost(paired.other) / mean_cost(paired.base), alpha),
        log_ratio=_log_ratio(old, new, alpha),
        tokens_per_extra_correct=extra_tokens / gain.value if gain.value > 1e-12 and extra_tokens > 0 else None,
        items_needed=math.ceil(items * (detectable / gain.value) ** 2) if abs(gain.value) > 1e-12 else None,
        length_split=_length_split(paired, new.mean_tokens - old.mean_tokens, alpha),
        trace_differences=_trace_differences(paired, alpha),
        at_lower_cap=_at_lower_cap(paired, alpha),
        retry=retry_counts(other),
        gained=len(changes["gained"]) if flips else None,
        lost=len(changes["lost"]) if flips else None,
        examples={kind: _examples(paired, order[:_EXAMPLES]) for kind, order in changes.items()},
    )


def _lacks_grade(run: Run) -> np.ndarray:
    """For each item, whether it has completed responses and none of them is graded."""
    return (_item_means(run, ~run.cut) > 0) & (_item_means(run, run.judged) == 0)


def _graded_alike(paired: Pair) -> Pair:
    """If only one run has a grade for an item, treat the item as ungraded in both."""
    if not (paired.key and paired.base.graded.any() and paired.other.graded.any()):
        return paired
    lacking = _lacks_grade(paired.base) | _lacks_grade(paired.other)

    def ungraded(run: Run) -> Run:
        kept = pl.lit(pl.Series(~lacking[run.items.index] | run.cut))
        outcome = pl.when(kept).then("outcome").otherwise(pl.lit("ungraded"))
        return replace(run, rows=run.rows.with_columns(correct=pl.when(kept).then("correct"), outcome=outcome))

    return paired._replace(base=ungraded(paired.base), other=ungraded(paired.other)) if lacking.any() else paired


def _coverage(base: Run, other: Run, paired: Pair) -> float:
    def usable(run: Run) -> int:
        return int((run.graded | run.cut).sum()) if base.graded.any() and other.graded.any() else len(run.cut)

    if paired.key:
        return usable(paired.base) / max(usable(base), 1)
    return usable(other) / (len(other.cut) + other.errors.height)


def _rate_difference(gap: Quantity, alpha: float) -> Estimate | None:
    return interval(gap, -1, 1, alpha, skewed=False)


def _side(run: Run, run_factors: Factors) -> Side:
    looping = int(run.looping.sum()) if run.traced else None
    values = {name: factor.known for name, factor in run_factors._asdict().items()}
    return Side(**values, correct=int(run.correct.sum()), responses=len(run.cut), looping=looping, cap=run.cap)


def _log_ratio(old: Factors, new: Factors, alpha: float) -> LogRatio:
    # The total is computed separately, so that a test can check that the three terms add up to it.
    total = (new.accuracy / new.mean_tokens).log() - (old.accuracy / old.mean_tokens).log()
    return LogRatio(
        interval((new.completion / old.completion).log(), alpha=alpha, skewed=False),
        interval((new.conditional_correctness / old.conditional_correctness).log(), alpha=alpha, skewed=False),
        interval((old.mean_tokens / new.mean_tokens).log(), alpha=alpha),
        interval(total, alpha=alpha),
    )


def _length_split(paired: Pair, change: Quantity, alpha: float) -> LengthSplit | None:
    old, new = fit_line(paired.base), fit_line(paired.other)
    if not old or not new:
        return None
    size = float(np.nanmean(np.concatenate([run.numbers("workload") for run in paired.runs])))
    overhead, coupling = new.terms[0] - old.terms[0], (new.terms[1] - old.terms[1]).times(size)
    return LengthSplit(*(interval(term, alpha=alpha) for term in (overhead, coupling, change - overhead - coupling)))


def _trace_differences(paired: Pair, alpha: float) -> dict[str, Estimate | None] | None:
    old, new = (trace_means(run) | {"loop_share": loop_share(run)} for run in paired.runs)
    gaps = {name: _rate_difference(new[name] - old[name], alpha) for name in old}
    return gaps if any(gaps.values()) else None


def _at_lower_cap(paired: Pair, alpha: float) -> AtLowerCap | None:
    """If the caps differ, compare the runs again with both cut at the lower one."""
    caps = [run.cap for run in paired.runs]
    # A run with no known cap had a higher one if it wrote past the other's.
    reached = [cap or np.nanmax(run.tokens, initial=0) for cap, run in zip(caps, paired.runs, strict=True)]
    lower = min(filter(None, caps), default=None)
    estimated = any(run.rows["tokens_estimated"].all() and not run.rows["max_tokens"].count() for run in paired.runs)
    if lower is None or estimated or max(reached) <= 1.01 * lower:
        return None
    old, new = (factors(replay(run, lower)) for run in paired.runs)
    return AtLowerCap(
        lower,
        (old.accuracy.known, new.accuracy.known),
        _rate_difference(new.accuracy - old.accuracy, alpha),
        ratio_interval(new.mean_tokens / old.mean_tokens, alpha),
    )


def retry_counts(run: Run) -> Retry | None:
    if not run.rows["retry_of"].count():
        return None
    longer = run.where(pl.col("tokens") > pl.col("retry_cap"))
    counts = (int((kind & side).sum()) for kind in (~run.cut, run.correct) for side in (longer, ~longer))
    return Retry(run.rows["retry_of"].drop_nulls()[0], len(longer), *counts)


def _item_means(run: Run, values: np.ndarray) -> np.ndarray:
    return np.bincount(run.items.index, values, run.items.count) / np.bincount(run.items.index)


def _item_changes(paired: Pair) -> dict[str, np.ndarray]:
    """Items that became mostly right, mostly wrong, or longer; those that grew most come first."""
    if paired.key is None:
        return dict.fromkeys(["gained", "lost", "grew"], np.array([], int))
    was, now = (_item_means(run, np.where(run.graded | run.cut, run.correct, np.nan)) for run in paired.runs)
    growth = _item_means(paired.other, paired.other.tokens) - _item_means(paired.base, paired.base.tokens)
    order = np.argsort(-growth, kind="stable")
    kinds = {"gained": (was <= 0.5) & (now > 0.5), "lost": (was > 0.5) & (now <= 0.5), "grew": growth > 0}
    return {kind: order[where[order]] for kind, where in kinds.items()}


def _examples(paired: Pair, items: np.ndarray) -> list[ItemChange]:
    changes = []
    for item in items:
        old, new = (run.items.index == item for run in paired.runs)
        tokens = float(paired.base.tokens[old].mean()), float(paired.other.tokens[new].mean())
        if not math.isnan(sum(tokens)):
            changes.append(ItemChange(label_of(paired.other.rows.row(int(new.argmax()), named=True)), tokens))
    return changes
