"""The verdict: the result of a comparison in a few plain sentences."""

from thinkcost.analyse.differences import Difference
from thinkcost.analyse.intervals import Estimate
from thinkcost.diagnose.bottlenecks import TRUNCATION
from thinkcost.diagnose.gate import ENOUGH_COVERAGE
from thinkcost.diagnose.run_notes import about_retry
from thinkcost.numerals import percent, rounded, value_text, with_interval
from thinkcost.wording import count


def verdict(change: Difference, profiles: tuple[str | None, str | None]) -> str:
    if change.retry:
        return about_retry(change.retry)
    sentences = [f"Against {change.baseline}, {change.name} {_tokens(change)} and {_accuracy(change)}."]
    if change.coverage < ENOUGH_COVERAGE:
        sentences.append(
            f"Only {percent(change.coverage)} of the responses were compared. "
            "The others failed, or have no pair or no grade."
        )
    gain, split = change.accuracy_difference, change.length_split
    unsure = gain is not None and gain.allows(0)
    if unsure and change.items_needed and gain and abs(gain.value) >= 0.005:
        sentences.append(
            f"The data cannot tell whether that is real; about {rounded(change.items_needed)} items would."
        )
    if change.tokens_per_extra_correct:
        lead = "If it is, each" if unsure else "Each"
        sentences.append(f"{lead} extra correct answer costs about {rounded(change.tokens_per_extra_correct)} tokens.")
    if split and any(term and not term.allows(0) for term in (split.overhead, split.coupling)):
        overhead, coupling, rest = (
            value_text(term, "tokens", "+") for term in (split.overhead, split.coupling, split.rest)
        )
        sentences.append(
            f"Of the change in tokens per response, {overhead} is overhead, {coupling} is coupling, and {rest} "
            "comes from wrong and cut responses."
        )
    if change.cost_ratio:
        sentences.append(f"In money it costs {with_interval(change.cost_ratio, '×')} as much.")
    if conclusion := _conclusion(gain, change.cost_ratio or change.token_ratio):
        sentences.append(conclusion)
    if profiles.count(TRUNCATION) == 1:
        held = (change.baseline, change.name)[profiles.index(TRUNCATION)]
        sentences.append(f"Only {held} is held back by cuts, so see `budget` before you choose.")
    return " ".join(sentences)


def _tokens(change: Difference) -> str:
    ratio, noun = change.token_ratio, "estimated tokens" if change.tokens_estimated else "tokens"
    if ratio is None:
        return "has no token counts to compare"
    if ratio.value >= 2:
        return f"uses {with_interval(ratio, '×').replace('×', ' times')} the {noun}"
    if abs(ratio.value - 1) < 0.005:
        return f"uses the same number of {noun}"
    span = (
        f" ({ratio.low - 1:+.0%} to {ratio.high - 1:+.0%})" if ratio.low is not None and ratio.high is not None else ""
    )
    noise = ", which is within noise," if ratio.allows(1) else ""
    return f"uses {abs(ratio.value - 1):.0%} {'more' if ratio.value > 1 else 'fewer'} {noun}{span}{noise}"


def _accuracy(change: Difference) -> str:
    gain, before, after = change.accuracy_difference, change.before, change.after
    if gain is None:
        done = change.completion_difference
        return "has no grades to compare" + (
            f"; its completion changes by {with_interval(done, 'points', '+')}" if done else ""
        )
    extra = after.correct - before.correct
    if abs(gain.value) < 1e-12:
        return f"is as accurate: {with_interval(gain, 'points', '+')}"
    if before.responses == after.responses and abs(extra / after.responses - gain.value) < 1e-9:
        answers = count(abs(extra), "more correct answer" if extra > 0 else "fewer correct answer")
        text = f"gets {answers} in {after.responses:,}"
    else:
        text = f"is {'more' if gain.value > 0 else 'less'} accurate"
    return f"{text}: {with_interval(gain, 'points', '+')}" + (", which is within noise" if gain.allows(0) else "")


def _conclusion(gain: Estimate | None, price: Estimate | None) -> str | None:
    if gain is None or price is None:
        return None
    better = 0 if gain.allows(0) else 1 if gain.value > 0 else -1
    costs_more = 0 if price.allows(1) else 1 if price.value > 1 else -1
    return {
        (0, 1): "The extra cost is clear; a gain is not.",
        (0, -1): "The saving is real, and no loss of accuracy shows.",
        (1, 1): "The gain is more than noise, and so is the extra cost.",
        (1, 0): "It is the better run.",
        (1, -1): "It is the better run in both accuracy and cost.",
        (-1, 0): "It is the worse run.",
        (-1, 1): "It is the worse run in both accuracy and cost.",
        (-1, -1): "It costs less, but it is less accurate.",
    }.get((better, costs_more))
