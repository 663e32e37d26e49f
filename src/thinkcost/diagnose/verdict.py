"""A comparison in a few sentences that a manager can read."""

from thinkcost import numerals as n
from thinkcost.analyse.differences import Difference
from thinkcost.analyse.intervals import Estimate
from thinkcost.diagnose.bottlenecks import TRUNCATION
from thinkcost.diagnose.gate import ENOUGH_COVERAGE
from thinkcost.diagnose.run_notes import about_retry
from thinkcost.wording import count


def verdict(change: Difference, profiles: tuple[str | None, str | None]) -> str:
    if change.retry:
        return about_retry(change.retry)
    sentences = [f"Against {change.baseline}, {change.name} {_tokens(change)} and {_accuracy(change)}."]
    if change.coverage < ENOUGH_COVERAGE:
        sentences.append(
            f"That rests on {n.percent(change.coverage)} of the responses: the rest failed, or lack a pair or a grade."
        )
    gain, split, ratio = change.accuracy_difference, change.length_split, change.token_ratio
    unsure = gain is not None and gain.straddles(0)
    if unsure and change.items_needed and gain and abs(gain.value) >= 0.005:
        sentences.append(
            f"The data cannot tell whether that is real; about {n.rounded(change.items_needed)} items would."
        )
    if change.tokens_per_extra_correct:
        lead = "If it is, each" if unsure else "Each"
        sentences.append(
            f"{lead} extra correct answer costs about {n.rounded(change.tokens_per_extra_correct)} tokens."
        )
    if split and any(part and not part.straddles(0) for part in (split.overhead, split.coupling)):
        overhead, coupling, rest = (
            n.value(part, "tokens", "+") for part in (split.overhead, split.coupling, split.rest)
        )
        sentences.append(
            f"Of the change in tokens per response, {overhead} is overhead, {coupling} is coupling, and {rest} "
            "comes from wrong and cut responses."
        )
    if change.cost_ratio:
        sentences.append(f"In money it costs {n.ranged(change.cost_ratio, '×')} as much.")
    sentences += _conclusion(gain, change.cost_ratio or ratio)
    if profiles.count(TRUNCATION) == 1:
        held = (change.baseline, change.name)[profiles.index(TRUNCATION)]
        sentences.append(f"Only {held} is held back by cuts, so see `budget` before you choose.")
    return " ".join(sentences)


def _tokens(change: Difference) -> str:
    ratio, noun = change.token_ratio, "estimated tokens" if change.tokens_estimated else "tokens"
    if ratio is None:
        return "has no token counts to compare"
    if ratio.value >= 2:
        return f"uses {n.ranged(ratio, '×').replace('×', ' times')} the {noun}"
    if abs(ratio.value - 1) < 0.005:
        return f"uses the same number of {noun}"
    span = (
        f" ({ratio.low - 1:+.0%} to {ratio.high - 1:+.0%})" if ratio.low is not None and ratio.high is not None else ""
    )
    noise = ", which is within noise," if ratio.straddles(1) else ""
    return f"uses {abs(ratio.value - 1):.0%} {'more' if ratio.value > 1 else 'fewer'} {noun}{span}{noise}"


def _accuracy(change: Difference) -> str:
    gain, before, after = change.accuracy_difference, change.before, change.after
    if gain is None:
        done = change.completion_difference
        return "has no grades to compare" + (
            f"; its completion changes by {n.ranged(done, 'points', '+')}" if done else ""
        )
    extra = after.correct - before.correct
    if abs(gain.value) < 1e-12:
        return f"is as accurate: {n.ranged(gain, 'points', '+')}"
    if before.responses == after.responses and abs(extra / after.responses - gain.value) < 1e-9:
        said = (
            "gets "
            + count(abs(extra), f"{'more' if extra > 0 else 'fewer'} correct answer")
            + f" in {after.responses:,}"
        )
    else:
        said = f"is {'more' if gain.value > 0 else 'less'} accurate"
    return f"{said}: {n.ranged(gain, 'points', '+')}" + (", which is within noise" if gain.straddles(0) else "")


def _conclusion(gain: Estimate | None, price: Estimate | None) -> list[str]:
    if gain is None or price is None:
        return []
    better = 0 if gain.straddles(0) else 1 if gain.value > 0 else -1
    dearer = 0 if price.straddles(1) else 1 if price.value > 1 else -1
    said = {
        (0, 1): "The extra cost is clear; a gain is not.",
        (0, -1): "The saving is real, and no loss of accuracy shows.",
        (1, 1): "The gain is more than noise, and so is its price.",
        (1, 0): "It is the better run.",
        (1, -1): "It is the better run on both counts.",
        (-1, 0): "It is the worse run.",
        (-1, 1): "It is the worse run on both counts.",
        (-1, -1): "The saving is paid for in accuracy.",
    }.get((better, dearer))
    return [said] if said else []
