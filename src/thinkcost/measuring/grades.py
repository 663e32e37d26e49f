"""Each response's grade: the log's own, or else ours."""

from collections.abc import Callable
from functools import cache
from typing import Any

import polars as pl

from thinkcost.measuring.grading import Grade, final_answer_of, grade, near_miss
from thinkcost.schema import EXTRA_CHARACTERS
from thinkcost.vocabulary import OUT_OF_ROOM


def with_grades(batch: pl.DataFrame, regrade: bool) -> pl.DataFrame:
    score, ours = pl.col("score"), pl.col("ours")
    logged = score == 1
    gradable = pl.col("gold").is_not_null() & pl.col("answer").is_not_null() & pl.col("finish").ne_missing("error")
    rows, graded = _applied(grade, batch, gradable & (score.is_null() | regrade))
    # Where we cannot read the reply, the answer that the log took from it may do.
    for place, (gold, taken) in enumerate(batch["gold", "final_answer"][rows].iter_rows()):
        if taken and graded[place].grade in (Grade.UNDECIDED, Grade.NO_ANSWER):
            graded[place] = grade(taken, gold)
    found = _spread([each.answer for each in graded], pl.String, rows, batch)
    batch = batch.with_columns(
        ours=_spread([each.grade for each in graded], pl.String, rows, batch),
        final_answer=pl.coalesce(found, pl.col("final_answer").str.head(EXTRA_CHARACTERS)),
    )
    decided = ours.is_in([Grade.CORRECT, Grade.WRONG, Grade.NO_ANSWER]).fill_null(False)
    rows, near = _applied(near_miss, batch, gradable & ~decided & ~logged & (pl.col("answer") != ""))
    return batch.with_columns(
        correct=pl.when(decided).then(ours == Grade.CORRECT).otherwise(logged),
        partial=((score > 0) & (score < 1)).fill_null(False) & ~decided,
        grader=pl.when(decided).then(pl.lit("thinkcost")).when(score.is_not_null()).then(pl.lit("log")).otherwise(ours),
        unreadable=ours.eq_missing(Grade.NO_ANSWER),
        near_miss=_spread(near, pl.Boolean, rows, batch).fill_null(False),
    ).drop("ours")


def with_final_answers(batch: pl.DataFrame, wanted: pl.Expr) -> pl.DataFrame:
    """For the `wanted` replies that we did not grade, and whose log names no final answer."""
    unread = pl.col("final_answer").is_null() & pl.col("grader").ne_missing("thinkcost") & (pl.col("answer") != "")
    rows, found = _applied(
        final_answer_of, batch, wanted & unread & ~pl.col("finish").is_in(OUT_OF_ROOM).fill_null(False)
    )
    return batch.with_columns(pl.col("final_answer").fill_null(_spread(found, pl.String, rows, batch)))


def _applied(function: Callable[[str, str], Any], batch: pl.DataFrame, where: pl.Expr) -> tuple[pl.Series, list[Any]]:
    """The rows where a condition holds, and the function's result for each one's answer and gold."""
    rows, once = batch.select(where).to_series().arg_true(), cache(function)
    return rows, [once(answer, gold) for answer, gold in batch["answer", "gold"][rows].iter_rows()]


def _spread(results: list[Any], kind: Any, rows: pl.Series, batch: pl.DataFrame) -> pl.Series:
    column = pl.Series(results, dtype=kind)
    return column.clear(batch.height).scatter(rows, column)
