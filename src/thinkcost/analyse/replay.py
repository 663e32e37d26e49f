"""A run as it would have been under a lower cap, or under LoopGuard."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse.runs import Run


def replay(run: Run, cap: int) -> Run:
    """Cut every longer response at the cap. A loop that could only be detected after the cap no longer counts."""
    over, removed = pl.col("tokens") > cap, pl.col("tokens") - cap
    undetected = over & (pl.col("guard_tokens") > cap)
    rows = run.rows.with_columns(
        outcome=pl.when(over).then(pl.lit("cut")).otherwise("outcome"),
        cut_by=pl.when(over).then(pl.lit("cap")).otherwise("cut_by"),
        tokens=pl.col("tokens").clip(upper_bound=cap),
        looping=pl.when(undetected).then(False).otherwise("looping"),
        loop_tokens=pl.when(undetected).then(0).otherwise(pl.col("loop_tokens") - removed.clip(0)).clip(0),
    )
    return replace(run, rows=rows)


class GuardReplay(msgspec.Struct):
    stopped: int | None
    tokens_saved: int | None
    correct_lost: int | None


def guard_replay(run: Run) -> GuardReplay:
    if not run.traced:
        return GuardReplay(None, None, None)
    saved = np.nansum((run.tokens - run.numbers("guard_tokens"))[run.looping])
    correct_lost = int((run.looping & run.correct).sum()) if run.graded.any() else None
    return GuardReplay(int(run.looping.sum()), int(saved), correct_lost)
