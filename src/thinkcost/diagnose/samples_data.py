"""The result of `samples`: accuracy against tokens for each strategy, and how to spend a budget of tokens."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from thinkcost.analyse.cap_search import round_caps
from thinkcost.analyse.contest import FEWEST_ITEMS
from thinkcost.analyse.intervals import Array, Estimate, Items, Quantity, gap_interval, interval, proportion
from thinkcost.analyse.runs import Run
from thinkcost.analyse.sampling import (
    MOST_REPLAYED,
    Gain,
    Samples,
    Strategy,
    checked_choice,
    gains,
    pass_at,
    samples_of,
)
from thinkcost.diagnose.merged_notes import merged
from thinkcost.numerals import percent, rounded, value_text, with_interval
from thinkcost.wording import count, listing

_GET_MORE = (
    "To get more, add `--samples 8` and a temperature above 0 to `thinkcost run`, or use your harness's repeats "
    "(`--epochs` in Inspect). Files or folders named seed_0, seed_1 and so on are samples of one run."
)
_METHOD = (
    "Tokens are all that an item's samples generate. Shortest-of-k starts k together, and abandons the others when "
    "one finishes. pass@k needs a verifier to pick the right sample, so it is never advised."
)
_CHECKED = (
    "The advice is the cheapest strategy within half a point of the most accurate. The best of many looks too good, "
    "so each gain in points is measured on items that the choice was not made on."
)
_FEW_CUT, _SMALL_GAIN = 0.05, 0.005


class Point(msgspec.Struct):
    name: str
    k: int
    cap: int | None
    accuracy: Estimate | None
    mean_tokens: Estimate | None


class AtTokens(msgspec.Struct):
    """The best use of some tokens for an item. Each gain is from items that the choice was not made on."""

    tokens: int
    longer: Point | None  # the most accurate at the run's own lengths
    more: Point | None  # several samples under a lower cap
    more_gains: Estimate | None  # over `longer`
    best: Point | None  # `longer`, unless `more` is clearly better
    best_gains: Estimate | None  # over one sample


class RunSamples(msgspec.Struct):
    name: str
    items: int
    samples: int  # that nearly every item has
    tokens_estimated: bool
    advice: str
    strategies: list[Point] = []
    capped: list[Point] = []
    budgets: list[AtTokens] = []


class SamplesData(msgspec.Struct):
    schema: int
    notes: list[str]
    runs: list[RunSamples]


class _Choice(NamedTuple):
    point: Point
    accuracy: Quantity


def make_samples(runs: list[Run], ks: Sequence[int], tokens: int | None, notes: list[str]) -> SamplesData:
    results, run_notes = [], {}
    for run in runs:
        samples = samples_of(run)
        results.append(_run_samples(run, samples, ks, tokens))
        run_notes[run.name] = list(_notes(run, samples, ks)) if samples else []
    method = [_METHOD] if any(run.samples > 1 and run.strategies for run in results) else []
    method += [_CHECKED] if any(run.budgets for run in results) else []
    return SamplesData(1, [*notes, *merged(run_notes), *method], results)


def _run_samples(run: Run, samples: Samples | None, asked: Sequence[int], tokens: int | None) -> RunSamples:
    estimated = bool(run.rows["tokens_estimated"].any())
    if not samples:
        advice = "No response has a grade, so the log cannot show what samples gain. Give --map correct=COLUMN or gold."
        return RunSamples(run.name, run.items.count, run.rows.height // max(run.items.count, 1), estimated, advice)
    most = samples.usual_count
    usual = [*(1 << power for power in range(most.bit_length())), most]
    ks = sorted({1, *(k for k in asked or usual if k <= most)})
    options = gains(samples, ks, _lower_caps(run) if samples.has_tokens and most > 1 else [])
    points = [
        _point(strategy, gain, samples)
        for strategy, gain in options.items()
        if strategy.k in ks or strategy.name == "vote"
    ]
    result = RunSamples(run.name, len(samples.counts), most, estimated, "")
    result.strategies, result.capped = ([each for each in points if bool(each.cap) == side] for side in (False, True))
    if most == 1:
        result.advice = f"{_why_one(run, samples)} {_GET_MORE}"
    elif not samples.has_tokens:
        result.advice = "The log has no token counts, so it cannot weigh what samples gain against what they cost."
    elif not samples.correct.any():
        result.advice = "No sample is correct, so no choice among them can help."
    elif result.items < FEWEST_ITEMS:
        result.advice = f"{count(result.items, 'item')} cannot show which strategy is best."
    else:
        one = options[Strategy("pass", 1)].tokens.mean()
        usual_times = min(16, 1 << (most // 2).bit_length() - 1) if most > 3 else most  # so that there can be more
        ladder = [_round_up(times * one) for times in (1, min(4, usual_times), usual_times, min(most, 64))]
        tokens = tokens or _round_up(usual_times * one)
        budgets = {budget: _at_tokens(budget, options, samples) for budget in sorted({*ladder, tokens})}
        result.budgets, result.advice = list(budgets.values()), _advice(run, budgets[tokens], points[0])
    return result


def _why_one(run: Run, samples: Samples) -> str:
    if not run.rows["item"].count():
        return "Nothing shows which responses answer the same item. If some do, give --map item=COLUMN."
    if several := int((samples.counts > 1).sum()):
        return f"Only {several:,} of {count(len(samples.counts), 'item')} have more than one sample."
    return "Each item has one sample, so the log cannot show what more would gain."


def _round_up(tokens: float) -> int:
    unit = 10 ** max(len(str(int(tokens))) - 2, 0)
    return math.ceil(tokens / unit) * unit


def _lower_caps(run: Run) -> list[int]:
    tokens = run.tokens[~run.cut & (run.tokens > 0)]
    if run.no_replay or not len(tokens):
        return []
    return [cap for cap in round_caps(tokens, int(tokens.max())) if _FEW_CUT <= (tokens > cap).mean() <= 0.9][-3:]


def _rate(by_item: Array, samples: Samples, k: int = 1) -> Quantity:
    rate = Items(np.arange(len(by_item)), len(by_item)).rate(by_item)
    responses = max(len(by_item), int(samples.counts.sum()) // k)
    return replace(rate, responses=responses, step=1 / (responses + 2))


def _point(strategy: Strategy, gain: Gain, samples: Samples) -> Point:
    tokens = interval(Items(np.arange(len(gain.tokens)), len(gain.tokens)).mean(gain.tokens), least=0)
    return Point(*strategy, proportion(_rate(gain.accuracy, samples, strategy.k)), tokens)


def _at_tokens(budget: int, options: dict[Strategy, Gain], samples: Samples) -> AtTokens:
    fitting = {each: gain for each, gain in options.items() if each.name != "pass" and gain.tokens.mean() <= budget}
    at_full_length = {each: gain for each, gain in fitting.items() if not each.cap}
    most = {each.name: each.k for each in sorted(at_full_length, key=lambda each: each.k)}
    # A cap counts only where it buys more samples.
    capped = {each: gain for each, gain in fitting.items() if each.cap and each.k > most.get(each.name, 0)}

    def choice(among: dict[Strategy, Gain]) -> _Choice | None:
        if not among:
            return None
        strategy, checked = checked_choice(among)
        return _Choice(_point(strategy, among[strategy], samples), _rate(checked, samples))

    longer, more = choice(at_full_length), choice(capped)
    gap = gap_interval(more.accuracy - longer.accuracy) if longer and more else None
    best = more if not longer or gap and gap.is_above(0) else longer
    one = _rate(pass_at(1, samples.counts, samples.correct), samples)
    gain = gap_interval(best.accuracy - one) if best else None
    first, second, advised = (each.point if each else None for each in (longer, more, best))
    return AtTokens(budget, first, second, gap, advised, gain)


def label(point: Point) -> str:
    names = {"pass": "pass@{}", "majority": "majority of {}", "shortest": "shortest of {}", "vote": "Vote(most={})"}
    name = "one sample" if point.k == 1 else names[point.name].format(point.k)
    return f"{name}, cap {point.cap:,}" if point.cap else name


def _advice(run: Run, at: AtTokens, one: Point) -> str:
    text, best, gain = f"Longer, or more, with {at.tokens:,} tokens for an item? ", at.best, at.best_gains
    if not best or not gain:
        return f"{text}Nothing that was tried fits. `thinkcost budget` shows one sample under lower caps."
    if gap := at.more_gains:
        answers = {
            "More": gap.is_above(0),
            "Longer": gap.is_below(0),
            "It hardly matters": gap.is_above(-0.02) and gap.is_below(0.02),
        }
        answer = next(filter(answers.get, answers), "The data cannot tell")
        text += f"{answer}: more samples under a lower cap change accuracy by {with_interval(gap, 'points', '+')}. "
    elif at.longer:
        text += "The log cannot show that, as no cap that was tried buys more of its samples. "
    own, single = (
        f"{value_text(each.accuracy, '%')} at {value_text(each.mean_tokens, 'tokens')}" for each in (best, one)
    )
    figures = f"{own} tokens, against {single} for one sample. Checked on other items, it differs by "
    figures += with_interval(gain, "points", "+")
    if gain.is_above(0) and best.k > 1 or not at.longer:
        text += f"Use {label(best)}: {figures}."
    elif best.k == 1 or gain.value < _SMALL_GAIN:
        text += "Keep one sample: nothing else that fits shows a gain."
    else:
        text += f"No strategy is sure to beat one sample. The likeliest is {label(best)}: {figures}."
    if (cut := float(run.cut_by_cap.mean())) >= _FEW_CUT:
        text += f" But {percent(cut)} of the samples were cut, and this log cannot show what a higher cap gives. "
        text += "`thinkcost budget` forecasts it."
    return text


def _notes(run: Run, samples: Samples, asked: Sequence[int]) -> Iterator[str]:
    most = samples.usual_count
    if run.errors.height:
        yield f"Left out {count(run.errors.height, 'failed request')}."
    if samples.left_out:
        yield f"Left out {count(samples.left_out, 'response')} with no grade or no token count."
    if too_many := [k for k in asked if k > most]:
        yield f"No figures for k = {listing(too_many)}: the items have {count(most, 'sample')}."
    if most == 1:
        return
    if most > MOST_REPLAYED:
        yield f"Only pass@k uses more than {MOST_REPLAYED} samples of an item."
    if more := int((samples.counts >= 2 * most).sum()):
        yield f"{count(more, 'item')} had {2 * most} or more samples, but k stops at what nine items in ten have."
    if fewer := int((samples.counts < most).sum()):
        yield f"{count(fewer, 'item')} had fewer than {most} samples, so the figures for a high k may be a little low."
    if not samples.can_vote:
        yield "No vote was replayed: that needs short final answers, as from --map final_answer=COLUMN."
    elif samples.unread:
        yield f"{count(samples.unread, 'response')} had no short final answer, and so no vote."
    if run.rows["tokens_estimated"].any():
        yield "Token counts are estimates from the text."
    if (read := np.nansum(run.numbers("input_tokens"))) > np.nansum(run.tokens) > 0:
        yield f"Each sample also reads about {rounded(read / run.rows.height)} tokens, which these figures leave out."
