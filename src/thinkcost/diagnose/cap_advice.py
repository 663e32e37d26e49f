"""What to say about a cap. The report's findings and `budget` say the same."""

from typing import NamedTuple

import numpy as np
import polars as pl

from thinkcost import numerals as n
from thinkcost.analyse.cap_search import HigherCap, LowerCap, higher_cap, lower_cap
from thinkcost.analyse.replay import cap_in_use, cut_by_cap, cut_length
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import DEGENERATE, Bottlenecks

LEAST_SAVING = 0.005  # a cap that saves less only bounds a runaway response


class CapAdvice(NamedTuple):
    cap: int | None
    text: str
    lower: LowerCap | None
    higher: HigherCap | None


def cap_advice(run: Run, found: Bottlenecks, max_loss: float) -> CapAdvice:
    higher = higher_cap(run) if found.wants_room or DEGENERATE not in found.gains else None
    # Short of truncation-bound, a cap must rise if it surely costs more than a lower one would be allowed to.
    costly = higher and higher.gain and (higher.gain.low or 0) > max_loss
    if higher and higher.pays and (found.wants_room or costly):
        return CapAdvice(higher.cap, about_higher(higher, run), None, higher)
    if found.wants_room and not (higher and higher.gain):
        return CapAdvice(None, about_higher(higher, run), None, higher)
    lower = lower_cap(run, max_loss)
    texts = [about_higher(higher, run)] * found.wants_room + [_about_lower(lower, run, max_loss)]
    return CapAdvice(lower.cap if lower else None, " ".join(texts), lower, higher)


def _about_lower(lower: LowerCap | None, run: Run, max_loss: float) -> str:
    if lower is None:
        return "The sample is too small to say which cap is safe."
    if lower.cap == cap_in_use(run):
        return f"Keep the cap of {lower.cap:,}: this log shows no lower one to be safe."
    loss = f"{n.points(lower.loss)} of" if lower.loss else "no"
    if lower.saving < LEAST_SAVING:
        said = "This log shows no safe cap that saves tokens. "
        said += f"A cap of {lower.cap:,} would bound a runaway response, and loses {loss} {lower.of} here"
    else:
        said = f"A cap of {lower.cap:,} saves {n.percent(lower.saving)} of the tokens and loses {loss} {lower.of} here"
    if lower.promised:
        return f"{said} (on new items at most {n.points(max_loss)}, with 95% confidence)."
    return (
        f"{said}. On new items it could lose up to {n.points(lower.loss_bound)}: the sample is too small to "
        f"promise {n.points(max_loss)}, which takes {lower.items_needed:,} items."
    )


def about_higher(higher: HigherCap | None, run: Run) -> str:
    if higher is None:
        if run.where(pl.col("cut_by") == "context").any():
            return "The context window ended these, not the cap: use a shorter prompt or a larger window."
        return "The log does not show that the cap cut them, so nothing can be forecast. Read a few."
    if higher.gain is None or higher.token_increase is None:
        return (
            f"Too small a share of the responses finished for a forecast. Try a cap of {2 * higher.cap:,} on a few "
            "of the cut items, and see whether they finish."
        )
    price = f"{n.percent(higher.token_increase)} more tokens"
    if higher.pays:
        unseen = "" if run.rows["looping"].count() else " That holds unless they loop, which only traces can show."
        return (
            f"Raise the cap to {higher.cap:,}: the forecast is {n.ranged(higher.gain, 'points', '+')} of "
            f"{higher.of} for {price}.{unseen}{_overruled(run)}"
        )
    longest = np.nanmax(run.tokens[~run.cut], initial=0)
    gap = f"No response finished above {longest:,.0f} tokens. " if 0 < longest < 0.8 * (cap_in_use(run) or 0) else ""
    return (
        f"{gap}More room is unlikely to pay: at {higher.cap:,} the forecast is "
        f"{n.ranged(higher.gain, 'points', '+')} of {higher.of} for {price}."
    )


def _overruled(run: Run) -> str:
    asked, real = run.rows["max_tokens"].filter(cut_by_cap(run)).drop_nulls(), cut_length(run)
    if real and len(asked) and (asked > 1.05 * real).all():
        return f" The requests asked for {min(asked):,} already, so it is the server's limit that must rise."
    return ""
