"""Advice on the cap. `report` and `budget` both use it, so they agree."""

from typing import NamedTuple

import numpy as np
import polars as pl

from thinkcost.analyse.cap_search import HigherCap, LowerCap, higher_cap, lower_cap
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import DEGENERATE, Bottlenecks
from thinkcost.numerals import percent, points, with_interval

LEAST_SAVING = 0.005  # a cap that saves less is only a protection against a very long response
_NO_COUNTS = "Without token counts, no cap can be advised."


class CapAdvice(NamedTuple):
    cap: int | None
    text: str
    lower: LowerCap | None
    higher: HigherCap | None


def cap_advice(run: Run, found: Bottlenecks, max_loss: float) -> CapAdvice:
    if not run.rows["tokens"].count():
        return CapAdvice(None, _NO_COUNTS, None, None)
    higher = higher_cap(run) if found.needs_higher_cap or DEGENERATE not in found.gains else None
    # Even if the run is not truncation-bound, raise a cap that clearly loses more than `max_loss`.
    loses_too_much = higher and higher.gain and (higher.gain.low or 0) > max_loss
    if higher and higher.pays and (found.needs_higher_cap or loses_too_much):
        return CapAdvice(higher.cap, about_higher(higher, run), None, higher)
    if found.needs_higher_cap and not (higher and higher.gain):
        return CapAdvice(None, about_higher(higher, run), None, higher)
    lower = lower_cap(run, max_loss)
    text = _about_lower(lower, run, max_loss)
    if found.needs_higher_cap:
        text = f"{about_higher(higher, run)} {text}"
    return CapAdvice(lower.cap if lower else None, text, lower, higher)


def _about_lower(lower: LowerCap | None, run: Run, max_loss: float) -> str:
    if lower is None:
        return "The sample is too small to say which cap is safe."
    if lower.cap == run.cap:
        return f"Keep the cap of {lower.cap:,}: this log does not show that a lower one is safe."
    loss = f"{points(lower.loss)} of" if lower.loss else "no"
    if lower.saving < LEAST_SAVING:
        text = "This log shows no safe cap that saves tokens. "
        text += f"A cap of {lower.cap:,} would stop a very long response, and loses {loss} {lower.of} in this log"
    else:
        text = f"A cap of {lower.cap:,} saves {percent(lower.saving)} of the tokens"
        text += f" and loses {loss} {lower.of} in this log"
    if lower.promised:
        return f"{text} (on new items at most {points(max_loss)}, with 95% confidence)."
    return (
        f"{text}. On new items it could lose up to {points(lower.loss_bound)}. The sample is too small to "
        f"promise at most {points(max_loss)}: that needs {lower.items_needed:,} items."
    )


def about_higher(higher: HigherCap | None, run: Run) -> str:
    if higher is None:
        if run.where(pl.col("cut_by") == "thinking").sum() > run.cut.sum() / 2:
            return (
                "They stopped while thinking, before any cap, so a higher cap will not help. "
                "Check the stop sequences and the chat template, or retry them."
            )
        if not run.rows["tokens"].count():
            return f"{_NO_COUNTS} Log the usage and the finish reason, to see whether the cap cut these responses."
        if run.where(pl.col("cut_by") == "context").any():
            return "The context window cut these responses, not the cap. Use a shorter prompt or a larger window."
        return "The log does not show that the cap cut them, so there is no forecast. Read a few of them."
    if higher.gain is None or higher.token_increase is None:
        return (
            f"Too few responses finished for a forecast. Try a cap of {2 * higher.cap:,} on a few "
            "of the cut items, and see whether they finish."
        )
    price = f"{percent(higher.token_increase)} more tokens"
    if higher.pays:
        warning = "" if run.traced else " This assumes no loops. The log has no traces to check that."
        return (
            f"Raise the cap to {higher.cap:,}: the forecast is {with_interval(higher.gain, 'points', '+')} of "
            f"{higher.of} for {price}.{warning}{_about_server_limit(run)}"
        )
    longest = np.nanmax(run.tokens[~run.cut], initial=0)
    gap = f"No response finished above {longest:,.0f} tokens. " if 0 < longest < 0.8 * (run.cap or 0) else ""
    return (
        f"{gap}A higher cap is unlikely to pay off: at {higher.cap:,} the forecast is "
        f"{with_interval(higher.gain, 'points', '+')} of {higher.of} for {price}."
    )


def _about_server_limit(run: Run) -> str:
    asked, real = run.rows["max_tokens"].filter(run.cut_by_cap).drop_nulls(), run.cut_length
    if real and len(asked) and (asked > 1.05 * real).all():
        return f" The requests already asked for {min(asked):,}, so raise the server's own limit."
    return ""
