"""Each response's grade and outcome, given what its whole run shows."""

import polars as pl

from thinkcost.resolve.cuts import with_cuts


def with_outcomes(responses: pl.DataFrame) -> pl.DataFrame:
    return _with_outcome(with_cuts(_with_usable_grades(responses)))


def _with_usable_grades(table: pl.DataFrame) -> pl.DataFrame:
    # If our grader can decide no answer, the empty ones alone must not make the run 0% correct.
    decided = (pl.col("correct").is_not_null() & ~pl.col("unreadable")).any().over("run")
    undecidable = ~decided & (pl.col("grader") == "undecided").any().over("run")
    # Correct responses with no text at all: the log has dropped its replies.
    textless = (pl.col("ending").eq_missing("empty").all() & pl.col("correct").any()).over("run")
    return table.with_columns(correct=pl.when(~undecidable).then("correct"), ending=pl.when(~textless).then("ending"))


def _with_outcome(table: pl.DataFrame) -> pl.DataFrame:
    finish, correct = pl.col("finish"), pl.col("correct")
    silent = pl.col("empty") & finish.ne_missing("tool") | pl.col("unreadable") | finish.eq_missing("garbled")
    rules = {
        "error": finish == "error",
        "cut": pl.col("cut"),
        "refused": finish == "refused",
        "correct": correct,
        "no_answer": silent,
        "wrong": ~correct,
        "ungraded": pl.lit(True),
    }
    outcome = pl.coalesce(pl.when(applies).then(pl.lit(name)) for name, applies in rules.items())
    nothing_finished = pl.col("cut") & pl.col("outcome").is_in(["cut", "error"]).all().over("run")
    return table.with_columns(outcome=outcome).with_columns(
        completed=pl.when(pl.col("outcome") != "error").then(~pl.col("cut")),
        # Beside graded runs, one that finished nothing has nothing right, though no grader saw it.
        correct=pl.when(nothing_finished & correct.is_not_null().any())
        .then(correct.fill_null(False))
        .otherwise(correct),
    )
