"""Findings on tokens that do no work: loops, gibberish, copies of the prompt, and runaway calls."""

import numpy as np
import polars as pl

from thinkcost.analyse.closing import can_be_closed, close_at_loop
from thinkcost.analyse.effects import Effect, stopping
from thinkcost.analyse.runs import Run
from thinkcost.analyse.waste import copied_tokens, runaways, wasteful_loops
from thinkcost.diagnose.bottlenecks import COPYING, DEGENERATE, GIBBERISH, LOOPS, RUNAWAY, Bottlenecks, Check
from thinkcost.diagnose.cap_advice import CapAdvice
from thinkcost.diagnose.finding import Finding, about_lost, estimated, longest_examples
from thinkcost.diagnose.thinking_advice import effect_text
from thinkcost.numerals import percent, value_text, with_interval
from thinkcost.wording import count, listing

_STOP_LOOPS = "Stop each loop as it starts, and retry"
_CLOSE_LOOPS = "The model often answers well despite a loop, so close its reasoning there and let it answer"


def degenerate(run: Run, found: Bottlenecks) -> list[Finding]:
    findings = []
    for measure, build in ((LOOPS, _loops), (GIBBERISH, _gibberish), (COPYING, _copying)):
        if check := found.applying(measure):
            findings.append(finding := build(run, check, found))
            finding.close = check.close
    return findings


def guard_effect(run: Run) -> Effect:
    return stopping(run, run.looping, run.numbers("guard_tokens"))


def _loops(run: Run, check: Check, found: Bottlenecks) -> Finding:
    loops, effect, service = wasteful_loops(run), guard_effect(run), run.service
    among = f", and explain {(loops & run.cut).sum():,} of its {count(run.cut.sum(), 'cut')}" if run.cut.any() else ""
    evidence = (
        f"Loops hold {with_interval(check.estimate, '%')} of the {estimated(run)}tokens. "
        f"They are in {loops.sum():,} of {count(len(loops), 'response')}{among}.{about_lost(run, loops)}"
    )
    summary = f"{value_text(check.estimate, '%')} in loops"
    saved = value_text(effect.saving, "%")
    noun, good = "correct answer" if run.judged.any() else "completed response", int((run.looping & run.good).sum())
    lost = count(good, noun) if good else f"no {noun}"
    rest = "" if found.needs_higher_cap else " More room would only make the loops longer."
    if service.against_loops:
        rest += f" To prevent them, test {service.against_loops}."
    elif service.has_sampling_settings:
        rest += " To prevent them, check that you sample as the model's makers advise."
    options = [f"--extra {service.against_loops}"] if service.against_loops else []
    finding = Finding(DEGENERATE, evidence, "", summary, examples=longest_examples(run, loops))
    if (loops <= run.where(pl.col("cut_by") == "guard")).all():
        finding.remedy = finding.action = f"A guard already stopped each of them.{rest}"
    elif effect.pays(run):
        finding.remedy = f"{_STOP_LOOPS}: LoopGuard would have saved {saved} of the tokens and lost {lost}.{rest}"
        finding.summary += f"; LoopGuard saves {saved}, loses {count(good, 'answer')}"
        finding.action = f"{_STOP_LOOPS}.{rest}"
        finding.saving, finding.loss = effect
        options.insert(0, "--guard")
    elif can_be_closed(run) and (closed := close_at_loop(run)).effect.pays(run):
        finding.remedy = f"{_CLOSE_LOOPS}. By our estimate, that {effect_text(closed, run)}.{rest}"
        finding.summary += f"; closing saves about {value_text(closed.saving, '%')}"
        finding.action = f"{_CLOSE_LOOPS}.{rest}"
        finding.saving, finding.loss = closed.effect
    else:
        finding.remedy = f"Ending a response at its loop does not pay here: it saves {saved} and loses {lost}.{rest}"
        finding.action = f"Ending a response at its loop does not pay here.{rest}"
    finding.run_options = " ".join(options) or None
    return finding


def _gibberish(run: Run, check: Check, found: Bottlenecks) -> Finding:
    responses = f"{run.gibberish.sum():,} of {count(len(run.cut), 'response')}"
    remedy = "More room will not help. " + (
        "The model may have collapsed in training: compare it with an earlier step."
        if run.rows["step"].count()
        else "Check for a high temperature or penalty, and for a damaged model or chat template."
    )
    return Finding(
        DEGENERATE,
        f"{responses} end in gibberish. They hold {with_interval(check.estimate, '%')} of the {estimated(run)}tokens.",
        remedy,
        f"{responses} end in gibberish, with {value_text(check.estimate, '%')} of the tokens",
        remedy,
        examples=longest_examples(run, run.gibberish),
    )


def _copying(run: Run, check: Check, found: Bottlenecks) -> Finding:
    action = "Check the chat template, or tell the model not to restate the problem."
    return Finding(
        DEGENERATE,
        f"About {with_interval(check.estimate, '%')} of the tokens restate the prompt.",
        f"{action} That saves at most those tokens, and the log cannot show what it would lose.",
        f"about {value_text(check.estimate, '%')} of the tokens restate the prompt",
        action,
        saving=check.estimate,
        examples=longest_examples(run, copied_tokens(run) > check.threshold * run.tokens),
        run_options='--system "Do not restate the problem."',
    )


def runaway(run: Run, cap: CapAdvice, least_share: float) -> Finding | None:
    """`cap` is the advice on the cap, which leaves such calls out."""
    far_longer = runaways(run)
    share = run.items.ratio(run.tokens * far_longer, run.tokens).value
    if not far_longer.any() or share < least_share:
        return None
    examples, longest = longest_examples(run, far_longer), np.nanmax(run.tokens)
    calls = "One response holds" if far_longer.sum() == 1 else f"{far_longer.sum():,} responses hold"
    held = f"{calls} {percent(share)} of the {estimated(run)}tokens"
    evidence = (
        f"{held}: {listing(example.item for example in examples)}, with {'' if len(examples) == 1 else 'up to '}"
        f"{longest:,.0f}. The median is {np.nanmedian(run.tokens):,.0f}."
    )
    past_budget = run.rows.filter(far_longer, pl.col("reasoning_tokens") > 2 * pl.col("thinking_budget"))
    if past_budget.height:
        evidence += f" The thinking budget of {past_budget['thinking_budget'][0]:,} did not stop it."
    summary = f"{held.lower()} ({examples[0].item})"
    if cap.cap and cap.cap < longest and cap.effect.pays(run):
        action = "Set a cap that the other responses fit under."
        return Finding(
            RUNAWAY, evidence, cap.text, f"{summary}; {cap.brief}", action, *cap.effect, examples, cap.options
        )
    action = "Read it before you trust the mean: it may be a fault of the server, or an item of another kind."
    return Finding(RUNAWAY, evidence, action, summary, action, examples=examples)
