"""The cap that a run really had, which need not be the one that it asked for."""

from typing import NamedTuple

import polars as pl

from thinkcost.schema import LAST_CALL

CUT_BY_CAP = (pl.col("outcome") == "cut") & (pl.col("cut_by") == "cap") & (pl.col("tokens") > 0)
_ESTIMATED, _ASKED = pl.col("tokens_estimated"), pl.col("max_tokens")


class CapInUse(NamedTuple):
    cap: int | None  # the highest, if responses had different caps
    cut_length: int | None  # where most cuts are
    asked: int | None  # set only if the server applied another cap, or none


def cap_in_use(rows: pl.DataFrame) -> CapInUse:
    finished = LAST_CALL.filter(pl.col("outcome") != "cut")
    longest, longest_finished, asked = rows.select(
        LAST_CALL.filter(~_ESTIMATED).max().fill_null(0).alias("longest"),
        finished.quantile(0.98, "higher").fill_null(0).alias("finished"),
        _ASKED.max(),
    ).row(0)
    cuts = rows.filter(CUT_BY_CAP)
    length = _cut_length(cuts, longest_finished)
    cap: int | None
    if length and longest <= 1.05 * length and (not asked or cuts["max_tokens"].max() in (asked, None)):
        cap = length
    elif asked and longest <= 1.01 * asked:
        cap = asked
    else:
        cap = _cut_length(cuts.filter(0.95 * longest <= LAST_CALL), longest_finished)
    applied = asked and cap and abs(cap - asked) <= 0.05 * asked
    return CapInUse(cap, length, None if applied else asked)


def _cut_length(cuts: pl.DataFrame, longest_finished: float) -> int | None:
    """One cut shows a cap only if it is at the cap asked for, or at a round number."""
    if cuts.is_empty():
        return None
    as_asked = _ASKED.is_not_null() & (_ESTIMATED | ((LAST_CALL - _ASKED).abs() <= 0.01 * _ASKED))
    cuts = cuts.select(
        "tokens_estimated", as_asked=as_asked, length=pl.when(as_asked).then(_ASKED).otherwise(LAST_CALL)
    )
    length = int(cuts.select(pl.col("length").quantile(0.5, "higher")).item())
    near = cuts.filter((pl.col("length") - length).abs() <= length * pl.when(_ESTIMATED).then(0.25).otherwise(0.02))
    if near.height < cuts.height / 4:
        return None
    if near["as_asked"].any():
        return length
    if near["tokens_estimated"].all():
        return length if near.height >= 3 and longest_finished <= 1.5 * length else None
    is_round = any((length + short) % unit == 0 for short in (0, 1) for unit in (128, 500))
    return length if near.height >= 2 or is_round else None
