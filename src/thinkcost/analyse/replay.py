"""A run as it would have been under a lower cap, or under LoopGuard."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Mask
from thinkcost.analyse.runs import Run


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


def cap_in_use(run: Run) -> int | None:
    """Where responses were really cut; failing that, the highest cap asked for, if it held."""
    cut = cut_by_cap(run)
    asked = run.numbers("max_tokens")
    highest = float(np.nanmax(asked)) if not np.isnan(asked).all() else None
    if cut.any():
        lengths = np.where(np.isnan(last := run.numbers("last_call_tokens")), run.tokens, last)
        real = float(np.quantile(lengths[cut], 0.5, method="higher"))
        estimated = run.rows["tokens_estimated"].any()
        return int(highest if highest and (estimated or 0.99 * highest <= real <= 1.01 * highest) else real)
    return int(highest) if highest and not (run.tokens > 1.01 * highest).any() else None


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
