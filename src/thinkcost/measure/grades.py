"""Each response's grade: the log's own, or else ours."""

from collections.abc import Callable
from functools import cache
from typing import Any

import polars as pl

from thinkcost.measure.grading import Grade, grade, near_miss


def with_grades(batch: pl.DataFrame, regrade: bool) -> pl.DataFrame:
    logged = pl.col("correct")
    gradable = pl.col("gold").is_not_null() & pl.col("answer").is_not_null() & pl.col("finish").ne_missing("error")
    batch = batch.with_columns(
        ours=_apply(
            lambda reply, gold: grade(reply, gold).grade, batch, gradable & (logged.is_null() | regrade), pl.String
        )
    )
    decided = pl.col("ours").is_in([Grade.CORRECT, Grade.WRONG, Grade.NO_ANSWER]).fill_null(False)
    marked_wrong = gradable & ~decided & ~logged & (pl.col("answer") != "")
    return batch.with_columns(
        correct=pl.when(decided).then(pl.col("ours") == Grade.CORRECT).otherwise(logged),
        partial=pl.col("partial").fill_null(False) & ~decided,
        grader=pl.when(decided)
        .then(pl.lit("thinkcost"))
        .when(logged.is_not_null())
        .then(pl.lit("log"))
        .otherwise("ours"),
        unreadable=pl.col("ours").eq_missing(Grade.NO_ANSWER),
        near_miss=_apply(near_miss, batch, marked_wrong, pl.Boolean).fill_null(False),
    ).drop("ours")


def _apply(judge: Callable[[str, str], Any], batch: pl.DataFrame, where: pl.Expr, kind: Any) -> pl.Series:
    """Once for each distinct answer and gold among those rows; null elsewhere."""
    rows = batch.select(where).to_series().arg_true()
    once = cache(judge)
    verdicts = pl.Series([once(*pair) for pair in batch["answer", "gold"][rows].iter_rows()], dtype=kind)
    return verdicts.clear(batch.height).scatter(rows, verdicts)
