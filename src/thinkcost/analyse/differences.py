"""How one run differs from a baseline."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.anatomy import parts
from thinkcost.analyse.bill import cost_change
from thinkcost.analyse.contest import FAILED, UNGRADED, Contest, price_ratio
from thinkcost.analyse.decomposition import Factors, factors, loop_share, trace_means
from thinkcost.analyse.intervals import Estimate, Quantity, gap_interval, interval, ratio_interval, student
from thinkcost.analyse.pairing import Pair, names_items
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
    mean_cost: float | None
    mean_calls: float | None  # null unless responses have several
    input_per_call: float | None
    output_per_call: float | None
    cache_share: float | None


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
    positions: tuple[int, int]  # in the table of responses, of one from each run


class Missing(msgspec.Struct):
    """Results that are missing, and what they could mean. Pairs are the baseline's count, then the run's."""

    requests: tuple[int, int]
    failed: tuple[int, int]
    ungraded: tuple[int, int]
    uncounted: tuple[int, int]  # responses with no token count, and with no cost
    unpriced: tuple[int, int]
    failure_difference: Estimate | None
    worst_accuracy: Estimate | None  # these three are differences, as `Contest` defines them
    charged_accuracy: Estimate | None
    best_accuracy: Estimate | None
    worst_token_ratio: Estimate | None
    worst_cost_ratio: Estimate | None


class Difference(msgspec.Struct):
    name: str
    baseline: str
    paired_items: int
    paired_by: str | None
    unpaired_items: tuple[int, int]  # only in the baseline, only in the run
    names_items: bool  # whether both runs have ids or prompts
    prompts_differ: int  # ids that both runs have, but with different prompts
    coverage: float  # the share of the baseline's items that both runs have a response to
    missing: Missing | None
    confidence: float
    tokens_estimated: bool
    before: Side
    after: Side
    accuracy_difference: Estimate | None
    completion_difference: Estimate | None
    token_ratio: Estimate | None
    cost_ratio: Estimate | None
    cost_split: dict[str, Estimate | None] | None  # the change in cost as a share of the baseline's, by cause
    input_ratio: Estimate | None
    all_tokens_ratio: Estimate | None  # input and output, weighed by their usual prices
    log_ratio: LogRatio
    tokens_per_extra_correct: float | None
    items_needed: int | None  # to detect an accuracy difference of this size with 80% power
    length_split: LengthSplit | None
    anatomy_split: dict[str, Estimate | None] | None  # the change in mean tokens, by part
    trace_differences: dict[str, Estimate | None] | None
    at_lower_cap: AtLowerCap | None
    retry: Retry | None
    gained: int | None
    lost: int | None
    examples: dict[str, list[ItemChange]]


def difference(contest: Contest, alpha: float) -> Difference:
    base, other, requested = contest.base, contest.other, contest.requested
    paired = _graded_alike(contest.answered)
    old, new = factors(paired.base), factors(paired.other)
    gain, extra_tokens = new.accuracy - old.accuracy, (new.mean_tokens - old.mean_tokens).value
    changes = _item_changes(paired)
    flips = paired.key is not None and not math.isnan(gain.value)
    return Difference(
        name=other.name,
        baseline=base.name,
        paired_items=paired.shared,
        paired_by=requested.key and requested.key.removesuffix("_id"),
        unpaired_items=(requested.only_base, requested.only_other),
        names_items=names_items(base) and names_items(other),
        prompts_differ=contest.match.prompts_differ,
        coverage=paired.shared / max(requested.shared + requested.only_base, 1),
        missing=_missing(contest, alpha),
        confidence=1 - alpha,
        tokens_estimated=any(run.rows["tokens_estimated"].any() for run in (base, other)),
        before=_side(paired.base, old),
        after=_side(paired.other, new),
        accuracy_difference=gap_interval(gain, alpha),
        completion_difference=gap_interval(new.completion - old.completion, alpha),
        token_ratio=ratio_interval(price_ratio(paired, "tokens"), alpha),
        cost_ratio=ratio_interval(price_ratio(paired, "cost"), alpha) if contest.unit == "cost" else None,
        cost_split=_cost_split(paired, alpha) if contest.unit == "cost" else None,
        input_ratio=ratio_interval(price_ratio(paired, "input_tokens"), alpha),
        all_tokens_ratio=ratio_interval(price_ratio(paired, "all_tokens"), alpha),
        log_ratio=_log_ratio(old, new, alpha),
        tokens_per_extra_correct=extra_tokens / gain.value if gain.value > 1e-12 and extra_tokens > 0 else None,
        items_needed=_items_needed(gain, alpha) if paired.key else None,
        length_split=_length_split(paired, new.mean_tokens - old.mean_tokens, alpha),
        anatomy_split=_anatomy_split(paired, alpha),
        trace_differences=_trace_differences(paired, alpha),
        at_lower_cap=_at_lower_cap(paired, alpha),
        retry=retry_counts(other),
        gained=len(changes["gained"]) if flips else None,
        lost=len(changes["lost"]) if flips else None,
        examples={kind: _examples(paired, order[:_EXAMPLES]) for kind, order in changes.items()},
    )


def _cost_split(paired: Pair, alpha: float) -> dict[str, Estimate | None] | None:
    ratio = price_ratio(paired, "cost")
    return None if ratio.known is None else cost_change(paired, replace(ratio, value=ratio.value - 1), alpha)


def _missing(contest: Contest, alpha: float) -> Missing | None:
    failed, (base, other) = contest.counts(FAILED), contest.requested.runs
    is_graded = contest.base.graded.any() and contest.other.graded.any()
    ungraded = contest.counts(UNGRADED) if is_graded else (0, 0)
    uncounted, unpriced = (
        contest.counts(pl.col(name).is_null() & ~FAILED) if base.rows[name].sum() and other.rows[name].sum() else (0, 0)
        for name in ("tokens", "cost")
    )
    if not any(failed + ungraded + uncounted + unpriced) and not (
        contest.requested.key and contest.requested.only_base
    ):
        return None
    return Missing(
        requests=(base.rows.height, other.rows.height),
        failed=failed,
        ungraded=ungraded,
        uncounted=uncounted,
        unpriced=unpriced,
        failure_difference=gap_interval(contest.failure_gap, alpha),
        worst_accuracy=gap_interval(contest.worst_gap, alpha) if is_graded else None,
        charged_accuracy=gap_interval(contest.charged_gap, alpha) if is_graded else None,
        best_accuracy=gap_interval(contest.best_gap, alpha) if is_graded else None,
        worst_token_ratio=ratio_interval(price_ratio(contest.at_worst, "tokens"), alpha),
        worst_cost_ratio=ratio_interval(price_ratio(contest.at_worst, "cost"), alpha),
    )


def _items_needed(gain: Quantity, alpha: float) -> int | None:
    """How many items would show a difference of this size with 80% power. None if these items already do."""
    seen = gap_interval(gain, alpha)
    if seen is None or abs(gain.value) < 1e-9 or not seen.allows(0):
        return None
    items = gain.items + 1
    while True:
        fewer = gain.items / items
        more = Quantity(gain.value, gain.influence * math.sqrt(fewer), items, items, gain.step * fewer)
        # 0.84 is the normal quantile for 80% power.
        if (student(max(items - 1, 2), alpha) + 0.84) * more.error + more.step / 2 <= abs(gain.value):
            return items
        items = math.ceil(1.03 * items)


def _lacks_grade(run: Run) -> np.ndarray:
    """For each item, whether it has completed responses and none of them is graded."""
    return (run.item_means(~run.cut) > 0) & (run.item_means(run.judged) == 0)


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


def _side(run: Run, run_factors: Factors) -> Side:
    looping = int(run.looping.sum()) if run.traced else None
    values = {name: factor.known for name, factor in run_factors._asdict().items()}
    calls, read = run.numbers("calls"), run.numbers("input_tokens")
    return Side(
        **values,
        correct=int(run.correct.sum()),
        responses=len(run.cut),
        looping=looping,
        cap=run.cap,
        mean_cost=run.items.mean(run.numbers("cost")).known,
        mean_calls=run.items.mean(calls).known if run.has_episodes else None,
        input_per_call=run.items.ratio(read, calls).known,
        output_per_call=run.items.ratio(run.tokens, calls).known,
        cache_share=run.items.ratio(run.numbers("cached_tokens"), read).known,
    )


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


def _anatomy_split(paired: Pair, alpha: float) -> dict[str, Estimate | None] | None:
    if not all(run.rows["tokens_after_answer"].count() for run in paired.runs):
        return None
    old, new = ({name: run.items.mean(part) for name, part in parts(run).items()} for run in paired.runs)
    return {name: interval(new[name] - old[name], alpha=alpha) for name in old}


def _trace_differences(paired: Pair, alpha: float) -> dict[str, Estimate | None] | None:
    old, new = (trace_means(run) | {"loop_share": loop_share(run)} for run in paired.runs)
    gaps = {name: gap_interval(new[name] - old[name], alpha) for name in old}
    return gaps if any(gaps.values()) else None


def _at_lower_cap(paired: Pair, alpha: float) -> AtLowerCap | None:
    """If the caps differ, compare the runs again with both cut at the lower one."""
    caps = [run.cap for run in paired.runs]
    # A run with no known cap had a higher one if it wrote past the other's.
    reached = [cap or np.nanmax(run.tokens, initial=0) for cap, run in zip(caps, paired.runs, strict=True)]
    lower = min(filter(None, caps), default=None)
    estimated = any(run.rows["tokens_estimated"].all() and not run.rows["max_tokens"].count() for run in paired.runs)
    if lower is None or estimated or any(run.no_replay for run in paired.runs) or max(reached) <= 1.01 * lower:
        return None
    old, new = (factors(replay(run, lower)) for run in paired.runs)
    return AtLowerCap(
        lower,
        (old.accuracy.known, new.accuracy.known),
        gap_interval(new.accuracy - old.accuracy, alpha),
        ratio_interval(new.mean_tokens / old.mean_tokens, alpha),
    )


def retry_counts(run: Run) -> Retry | None:
    if not run.rows["retry_of"].count():
        return None
    longer = run.where(pl.col("tokens") > pl.col("retry_cap"))
    counts = (int((kind & side).sum()) for kind in (~run.cut, run.correct) for side in (longer, ~longer))
    return Retry(run.rows["retry_of"].drop_nulls()[0], len(longer), *counts)


def _item_changes(paired: Pair) -> dict[str, np.ndarray]:
    """Items that became mostly right, mostly wrong, or longer; those that grew most come first."""
    if paired.key is None:
        return dict.fromkeys(["gained", "lost", "grew"], np.array([], int))
    was, now = (run.item_means(np.where(run.graded | run.cut, run.correct, np.nan)) for run in paired.runs)
    growth = paired.other.item_means(paired.other.tokens) - paired.base.item_means(paired.base.tokens)
    order = np.argsort(-growth, kind="stable")
    kinds = {"gained": (was <= 0.5) & (now > 0.5), "lost": (was > 0.5) & (now <= 0.5), "grew": growth > 0}
    return {kind: order[where[order]] for kind, where in kinds.items()}


def _examples(paired: Pair, items: np.ndarray) -> list[ItemChange]:
    changes = []
    for item in items:
        old, new = (run.items.index == item for run in paired.runs)
        tokens = float(paired.base.tokens[old].mean()), float(paired.other.tokens[new].mean())
        if not math.isnan(sum(tokens)):
            before, after = _typical(paired.base, old), _typical(paired.other, new)
            changes.append(ItemChange(label_of(after), tokens, (before["position"], after["position"])))
    return changes


def _typical(run: Run, of_item: np.ndarray) -> dict:
    """A response with the grade that most of the item's samples have."""
    agrees = run.correct == (run.correct[of_item].mean() > 0.5)
    return run.rows.row(int((of_item & agrees).argmax()), named=True)
