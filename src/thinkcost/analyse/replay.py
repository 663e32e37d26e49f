"""A run as it would have been under a lower cap, or under LoopGuard."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Mask
from thinkcost.analyse.runs import Run
from thinkcost.schema import LAST_CALL


def replay(run: Run, cap: int) -> Run:
    """A longer response becomes cut, at the cap's cost. A loop that has not shown by then is not known."""
    over, lost = pl.col("tokens") > cap, pl.col("tokens") - cap
    unseen = over & (pl.col("guard_tokens") > cap)
    rows = run.rows.with_columns(
        outcome=pl.when(over).then(pl.lit("cut")).otherwise("outcome"),
        cut_by=pl.when(over).then(pl.lit("cap")).otherwise("cut_by"),
        tokens=pl.col("tokens").clip(upper_bound=cap),
        looping=pl.when(unseen).then(False).otherwise("looping"),
        loop_tokens=pl.when(unseen).then(0).otherwise(pl.col("loop_tokens") - lost.clip(0)).clip(0),
    )
    return replace(run, rows=rows)


def cut_by_cap(run: Run) -> Mask:
    return run.cut & run.where(pl.col("cut_by") == "cap") & (run.tokens > 0)


def cut_length(run: Run) -> int | None:
    """Where the cap really cut responses, which need not be the cap asked for."""
    cut = run.rows.filter(cut_by_cap(run))
    if cut.is_empty():
        return None
    length, asked = LAST_CALL, pl.col("max_tokens")
    as_asked = pl.col("tokens_estimated") | ((length - asked).abs() <= 0.01 * asked)
    return int(cut.select(pl.when(as_asked).then(asked).fill_null(length).quantile(0.5, "higher")).item())


def cap_in_use(run: Run) -> int | None:
    """The cap that cut; or else, and where some responses had more room, the highest that is known to hold."""
    lengths = run.rows.select(LAST_CALL.filter(~pl.col("tokens_estimated")))
    longest, asked = lengths.max().item() or 0, run.rows.select(pl.max("max_tokens")).item()
    cut = cut_length(run)
    if cut and longest <= 1.05 * cut:
        return cut
    return asked if asked and longest <= 1.01 * asked else longest if cut else None


class GuardReplay(msgspec.Struct):
    stopped: int | None
    tokens_saved: int | None
    correct_lost: int | None


def guard_replay(run: Run) -> GuardReplay:
    if not run.rows["looping"].count():
        return GuardReplay(None, None, None)
    saved = np.nansum((run.tokens - run.numbers("guard_tokens"))[run.looping])
    lost = int((run.looping & run.correct).sum()) if run.graded.any() else None
    return GuardReplay(int(run.looping.sum()), int(saved), lost)
