"""Advice on the cap. `report` and `budget` both use it, so they agree."""

from typing import NamedTuple

import numpy as np
import polars as pl

from thinkcost.analyse.cap_search import HigherCap, LowerCap, higher_cap, lower_cap
from thinkcost.analyse.contest import amounts
from thinkcost.analyse.effects import Effect, stopping
from thinkcost.analyse.forecast import SMALL_CAP
from thinkcost.analyse.runs import Run
from thinkcost.analyse.waste import runaways
from thinkcost.diagnose.bottlenecks import DEGENERATE, Bottlenecks
from thinkcost.diagnose.finding import longest_examples
from thinkcost.numerals import percent, points, value_text, with_interval
from thinkcost.wording import count, listing

_LEAST_SAVING = 0.005  # a cap that saves less is only a protection against a very long response
_NO_COUNTS = "Without token counts, no cap can be advised."


class CapAdvice(NamedTuple):
    text: str
    cap: int | None = None  # the one to set
    brief: str = ""  # the change and its effect in a few words
    effect: Effect = Effect()
    options: str | None = None  # of `thinkcost run`

    def is_worth_saying(self, run: Run) -> bool:
        """In a report, where the cap is not the question. Where input is most of the bill, a cap saves little."""
        generated = run.items.ratio(run.tokens, amounts(run, "all_tokens")).known or 1
        is_lower = self.effect.saving is not None and self.effect.saving.value > 0
        return (self.effect.worth or 0) * (generated if is_lower else 1) >= 0.1


class CapSearch(NamedTuple):
    advice: CapAdvice
    lower: LowerCap | None
    higher: HigherCap | None


def search_caps(run: Run, found: Bottlenecks, max_loss: float) -> CapSearch:
    if not run.rows["tokens"].count():
        return CapSearch(CapAdvice(_NO_COUNTS), None, None)
    higher = higher_cap(run) if found.needs_higher_cap or DEGENERATE not in found.gains else None
    # Even if the run is not truncation-bound, raise a cap that clearly loses more than `max_loss`.
    loses_too_much = higher and higher.pays and higher.gain and higher.gain.is_above(max_loss)
    more_room = about_higher(higher, run) if found.needs_higher_cap or loses_too_much else None
    # A lower cap is no answer to cuts, unless the forecast shows that they would not finish anyway.
    if more_room and (more_room.cap or not higher or not higher.gain or higher.gain.value >= 0.01):
        return CapSearch(more_room, None, higher)
    if run.no_replay:
        return CapSearch(CapAdvice(f"No cap can be advised, because {run.no_replay}."), None, higher)
    lower = lower_cap(run, max_loss)
    advice = _about_lower(lower, run, max_loss)
    return CapSearch(advice._replace(text=f"{more_room.text} {advice.text}") if more_room else advice, lower, higher)


def setting(run: Run) -> str:
    """The cap's name in the run's harness or service, in brackets; empty if it is not known."""
    names = run.rows["cap_name"].drop_nulls().unique()
    name = names[0] if len(names) == 1 else run.service.cap_name
    return f" ({name})" if name else ""


def _about_lower(lower: LowerCap | None, run: Run, max_loss: float) -> CapAdvice:
    if lower is None:
        return CapAdvice("The sample is too small to say which cap is safe.")
    if lower.cap == run.cap:
        return CapAdvice(f"Keep the cap of {lower.cap:,}: this log does not show that a lower one is safe.", lower.cap)
    loss = f"{points(lower.loss)} of" if lower.loss else "no"
    saves = lower.saving >= _LEAST_SAVING
    if saves:
        text = f"A cap of {lower.cap:,}{setting(run)} saves {percent(lower.saving)} of the tokens"
    else:
        text = "This log shows no safe cap that saves tokens. "
        text += f"A cap of {lower.cap:,}{setting(run)} would stop a very long response,"
    text += f" and loses {loss} {lower.of} in this log."
    if (far_longer := runaways(run) & (run.tokens > lower.cap)).any():
        named = listing(example.item for example in longest_examples(run, far_longer))
        text += f" It cuts {count(int(far_longer.sum()), 'runaway call')} on purpose: {named}."
    bound = max_loss if lower.promised else lower.loss_bound
    text += f" With this model and new items of these kinds, it loses at most {points(bound)} (95% confidence)."
    if not lower.promised and run.items.count < lower.items_needed:
        text += f" The sample is too small to promise {points(max_loss)}: that needs {lower.items_needed:,} items."
    if run.caps.asked and (run.cap or np.inf) > run.caps.asked:
        text += f" The server did not apply the cap of {run.caps.asked:,}, so check that it applies this one."
    brief = f"a cap of {lower.cap:,} saves {percent(lower.saving)} of the tokens, and loses {loss} {lower.of}"
    effect = stopping(run, run.tokens > lower.cap, lower.cap)
    return CapAdvice(text, lower.cap, brief, effect, f"--max-tokens {lower.cap}" if saves else None)


def about_higher(higher: HigherCap | None, run: Run) -> CapAdvice:
    if higher is None:
        return CapAdvice(_why_no_higher_cap(run))
    if higher.gain is None or higher.token_increase is None:
        return _trial(higher, run)
    gain = (
        f"{with_interval(higher.gain, 'points', '+')} of {higher.of} for {percent(higher.token_increase)} more tokens"
    )
    if not higher.pays and higher.gain.value >= 0.01 and higher.effect.pays(run):
        text = f"The log cannot tell whether a higher cap pays: at {higher.cap:,} the forecast is {gain}. "
        text += f"Try that cap{setting(run)} on the cut items."
        return CapAdvice(text, options=f"--only-cut --guard --max-tokens {higher.cap}")
    if not higher.pays:
        longest = np.nanmax(run.tokens[~run.cut], initial=0)
        gap = f"No response finished above {longest:,.0f} tokens. " if 0 < longest < 0.8 * (run.cap or 0) else ""
        text = f"{gap}A higher cap is unlikely to pay off: at {higher.cap:,} the forecast is {gain}."
        return CapAdvice(text)
    if higher.cap == run.cap:
        change = f"Give the requests with a cap of {run.caps.cut_length:,} the {higher.cap:,} that others have"
    else:
        change = f"Raise the cap to {higher.cap:,}"
    unchecked = (
        "" if loops_are_known(run) else " This assumes that cut responses do not loop, which the log cannot show."
    )
    brief = (
        f"forecast at {higher.cap:,}: {value_text(higher.gain, 'points', '+')} points "
        f"for {percent(higher.token_increase)} more tokens"
    )
    text = f"{change}{setting(run)}: the forecast is {gain}.{unchecked}{_about_server_limit(run)}"
    return CapAdvice(text, higher.cap, brief, higher.effect, f"--max-tokens {higher.cap}")


def loops_are_known(run: Run) -> bool:
    """Whether the cut responses have traces. A harness may blank exactly those."""
    return run.rows["looping"].filter(run.cut).count() >= 0.9 * int(run.cut.sum())


def _trial(higher: HigherCap, run: Run) -> CapAdvice:
    """With no forecast, a small cap is raised anyway, since that can cost little. A large one needs a test first."""
    cut_length = run.caps.cut_length or 0
    cap = higher.cap if cut_length >= SMALL_CAP else max(2 * higher.cap, 1024)
    lead, options = f"There is no forecast, because {higher.declined}.", f"--only-cut --guard --max-tokens {cap}"
    if cut_length < SMALL_CAP:
        text = f"Raise the cap to {cap:,}{setting(run)}, and measure again. {lead}"
        return CapAdvice(text + _about_server_limit(run), cap, options=options)
    text = f"{lead} Try a cap of {cap:,}{setting(run)} on a few of the cut items, and see whether they finish."
    return CapAdvice(text + _about_server_limit(run), options=options)


def _why_no_higher_cap(run: Run) -> str:
    if run.where(pl.col("cut_by") == "thinking").sum() > run.cut.sum() / 2:
        return (
            "They stopped while thinking, before any cap, so a higher cap will not help. "
            "Check the stop sequences and the chat template, or retry them."
        )
    if not run.rows["tokens"].count():
        return f"{_NO_COUNTS} Log the usage and the finish reason, to see whether the cap cut these responses."
    if run.where(pl.col("cut_by") == "context").any():
        return "The context window cut these responses, not the cap. Use a shorter prompt or a larger window."
    return "The log does not show which cap cut them, if any, so there is no forecast. Read a few of them."


def _about_server_limit(run: Run) -> str:
    asked, real = run.rows["max_tokens"].filter(run.cut_by_cap).drop_nulls(), run.caps.cut_length
    if real and len(asked) and (asked > 1.05 * real).all():
        return f" The requests asked for {min(asked):,}, but the server cut them at {real:,}. Raise its own limit."
    return ""
