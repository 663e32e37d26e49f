"""The finding on responses that were cut while they still made progress."""

import polars as pl

from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import TRUNCATION, Bottlenecks
from thinkcost.diagnose.cap_advice import about_higher, loops_are_known, search_caps, setting
from thinkcost.diagnose.finding import Finding, about_lost, estimated, longest_examples
from thinkcost.diagnose.thinking_advice import budget_advice
from thinkcost.numerals import percent
from thinkcost.wording import count


def truncation(run: Run, found: Bottlenecks, max_loss: float) -> Finding:
    cuts = run.cut & ~run.stuck
    share = run.items.ratio(run.tokens * cuts, run.tokens).value
    verb = "was" if cuts.sum() == 1 else "were"
    if run.where(pl.col("cut_uncertain"))[cuts].sum() > cuts.sum() / 2:
        verb += " probably"
    at = run.caps.cut_length
    is_one_cap = at and (run.rows["tokens_estimated"].any() or (abs(run.tokens[cuts] - at) <= 0.05 * at).mean() >= 0.8)
    length = f" at {estimated(run)}{at:,}" if is_one_cap else ""
    summary = f"{cuts.sum():,} of {len(cuts):,} cut{length}"
    evidence = f"{cuts.sum():,} of {count(len(cuts), 'response')} {verb} cut{length}{' tokens' if length else ''}"
    if loops_are_known(run):
        evidence += " without looping"
    evidence += f", using {percent(share)} of the tokens." if share > 0 else "."
    evidence += about_lost(run, cuts)
    examples = longest_examples(run, cuts)
    if not found.needs_higher_cap:
        remedy = "Fix the degenerate responses first, then measure again: these may be the same fault, cut earlier."
        return Finding(TRUNCATION, evidence, remedy, summary, remedy, examples=examples)
    advice, lower, higher = search_caps(run, found, max_loss)
    if better := budget_advice(run, advice, max_loss):
        action = "Set a thinking budget, so that the model answers before the cap."
        summary += f"; {better.brief}"
        return Finding(
            TRUNCATION, evidence, better.text, summary, action, *better.closed.effect, examples, better.options
        )
    if lower and not advice.is_worth_saying(run):
        advice = about_higher(higher, run)
    action = advice.text
    if advice.brief:
        summary += f"; {advice.brief}"
        action = "Lower the cap: more room is unlikely to help." if lower else f"Raise the cap{setting(run)}."
    return Finding(TRUNCATION, evidence, advice.text, summary, action, *advice.effect, examples, advice.options)
