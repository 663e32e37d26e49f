"""Evidence and remedy for loops, cuts and wrong answers."""

import polars as pl

from thinkcost.analyse.cap_search import HigherCap, higher_cap
from thinkcost.analyse.replay import guard_replay
from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import CORRECTNESS, DEGENERATE, TRUNCATION, Bottlenecks
from thinkcost.diagnose.cap_advice import about_higher
from thinkcost.diagnose.finding import Finding, longest_examples
from thinkcost.numerals import percent, points, value_text, with_interval
from thinkcost.wording import count


def degenerate(run: Run, figures: Figures, found: Bottlenecks) -> Finding:
    traces = figures.traces
    assert traces is not None
    if not found.applies("loop share"):
        return Finding(
            DEGENERATE,
            f"{with_interval(traces.prompt_copying, '%')} of a trace's word 4-grams are copied from the prompt.",
            "Check the chat template, tell the model not to restate the problem, or try another model. "
            f"That could save up to {value_text(traces.prompt_copying, '%')} of the tokens.",
            longest_examples(run, run.numbers("prompt_copying") > found.threshold("prompt copying")),
            '--system "Do not restate the problem."',
        )
    cuts, guard = figures.outcomes["cut"], guard_replay(run)
    among = f", and explain {traces.looping_cut:,} of its {count(cuts, 'cut')}" if cuts else ""
    evidence = (
        f"Loops hold {with_interval(traces.loop_share, '%')} of the {_estimated(figures)}tokens. "
        f"They are in {traces.looping:,} of {count(len(run.cut), 'response')}{among}."
    )
    remedy = "Stop each loop as it starts, and retry"
    if guard.tokens_saved and figures.total_tokens:
        lost = "" if guard.correct_lost is None else f" and lost {count(guard.correct_lost, 'correct answer')}"
        remedy += (
            f": LoopGuard would have saved {percent(guard.tokens_saved / figures.total_tokens)} of the tokens{lost}"
        )
    remedy += ". To prevent loops, try the model's recommended temperature, a repetition penalty, or another prompt."
    if not found.needs_higher_cap:
        remedy += " More room would only make the loops longer."
    return Finding(
        DEGENERATE, evidence, remedy, longest_examples(run, run.looping), "--guard --extra frequency_penalty=0.3"
    )


def truncation(run: Run, figures: Figures, found: Bottlenecks) -> Finding:
    cuts = run.cut & ~run.looping
    share = run.items.ratio(run.tokens * cuts, run.tokens).value
    verb = "was" if cuts.sum() == 1 else "were"
    if run.where(pl.col("cut_uncertain"))[cuts].sum() > cuts.sum() / 2:
        verb += " probably"
    evidence = f"{cuts.sum():,} of {count(len(cuts), 'response')} {verb} cut"
    if run.cut_length:
        evidence += f" at {_estimated(figures)}{run.cut_length:,} tokens"
    if figures.traces:
        evidence += " without looping"
    if share > 0:
        evidence += f", using {percent(share)} of the tokens"
    evidence += f". Completion is {with_interval(figures.completion, '%')}."
    examples = longest_examples(run, cuts)
    if not found.needs_higher_cap:
        remedy = "Fix the loops first, then measure again: these may be loops that were too short to detect."
        return Finding(TRUNCATION, evidence, remedy, examples)
    higher = higher_cap(run)
    remedy = about_higher(higher, run)
    if higher and higher.gain and not higher.pays:
        remedy += " Read the cut responses for loops"
        remedy += "." if CORRECTNESS in found.gains else ", or ask for a shorter style."
    return Finding(TRUNCATION, evidence, remedy, examples, _cap_options(higher, found))


def _cap_options(higher: HigherCap | None, found: Bottlenecks) -> str | None:
    if higher is None:
        return None
    if higher.pays:
        return f"--max-tokens {higher.cap}" + (" --guard" if DEGENERATE in found.gains else "")
    return "--only-cut --guard" + ("" if higher.gain else f" --max-tokens {2 * higher.cap}")


def correctness(run: Run, figures: Figures, found: Bottlenecks) -> Finding:
    judged = run.judged
    missed = judged & ~run.correct
    near = missed & run.where(pl.col("near_miss"))
    unanswered, refused = (missed & run.where(pl.col("outcome") == outcome) for outcome in ("no_answer", "refused"))
    evidence = (
        f"{run.correct.sum():,} of {judged.sum():,} completed responses are correct: "
        f"{with_interval(figures.conditional_correctness, '%')}."
    )
    if found.applies("near misses"):
        return Finding(
            CORRECTNESS,
            f"{evidence} But {near.sum():,} of those graded wrong give the gold answer in a slightly different form.",
            "The fault is in the answer format or the grader, not the model. Fix that first, or use --regrade: "
            f"they would make it {percent((run.correct | near).sum() / judged.sum())}.",
            longest_examples(run, near),
        )
    gain = f"Accuracy could gain up to {points(round(missed.sum() / judged.sum() * (~run.cut).mean(), 2))}."
    if unanswered.sum() > missed.sum() / 2:
        return Finding(
            CORRECTNESS,
            f"{evidence} {unanswered.sum():,} of the other {missed.sum():,} end with no final answer.",
            f"State the answer format, show an example of it, and check the stop sequences. {gain}",
            longest_examples(run, unanswered),
            '--system "End with your final answer in the format asked for."',
        )
    if refused.sum() > missed.sum() / 2:
        return Finding(
            CORRECTNESS,
            f"{evidence} {refused.sum():,} of the other {missed.sum():,} were refused or filtered.",
            f"Reword the prompt, or change the provider's filter settings. {gain}",
            longest_examples(run, refused),
        )
    # More effort means longer reasoning, which a run that loops or is cut has no room for.
    if TRUNCATION in found.gains or DEGENERATE in found.gains:
        remedy, options = "Try worked examples or a stronger model.", '--system "WORKED EXAMPLES"'
    else:
        remedy, options = "Try worked examples, more reasoning effort or a stronger model.", "--reasoning-effort high"
    return Finding(CORRECTNESS, evidence, f"{remedy} {gain}", longest_examples(run, missed), options)


def _estimated(figures: Figures) -> str:
    return "(estimated) " if figures.tokens_estimated else ""
