"""From measured rows to the table of responses: the decisions that need the whole run."""

import polars as pl

from thinkcost.measure.cuts import with_cuts
from thinkcost.measure.identity import name_runs, with_true_items
from thinkcost.schema import EXTRA, LAST_CALL, TABLE, TABLE_MARK, TABLE_VERSION, TRACE_MEASURES
from thinkcost.wording import count


def settle(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    # A framework's span repeats the usage of the client's span inside it.
    calls = rows.remove(pl.col("span").is_in(pl.col("inside").drop_nulls().implode()))
    table, notes = name_runs(calls)
    if wrappers := rows.height - calls.height:
        notes.append(f"Left out {count(wrappers, 'span')} around another of the same model call.")
    table = with_true_items(table)
    table = _with_outcomes(with_cuts(_with_loops(_with_grades(_with_tokens(table)))))
    return table.with_columns(pl.lit(TABLE_VERSION, pl.Int64).alias(TABLE_MARK))[
        [*TABLE, *(name for name in table.columns if name.startswith(EXTRA))]
    ], notes


def _with_tokens(table: pl.DataFrame) -> pl.DataFrame:
    tokens = pl.col("tokens")
    # Where some responses are counted, the text of the others need not be all that they generated.
    counted = (tokens > 0).any()
    estimate = tokens.is_null() & ~(counted.over("run") | counted.over("file")) & pl.col("finish").ne_missing("error")
    # A cut response ran to its cap, even if the server forgot to count it.
    at_cap = (pl.col("finish") == "cut") & (tokens.is_null() | (tokens == 0) & counted.over("run"))
    guess = pl.coalesce(pl.when(at_cap).then("max_tokens"), pl.when(estimate).then("text_tokens"))
    return table.with_columns(
        tokens=guess.fill_null(tokens),
        tokens_estimated=pl.col("tokens_estimated").fill_null(False) | guess.is_not_null(),
    )


def _with_grades(table: pl.DataFrame) -> pl.DataFrame:
    # If we can judge no answer, the empty ones alone must not make the run 0% correct.
    judged = (pl.col("correct").is_not_null() & ~pl.col("unreadable")).any().over("run")
    unjudgeable = ~judged & pl.col("grader").is_in(["undecided", "needs_math"]).any().over("run")
    # Correct responses with no text at all: the log has dropped its replies.
    textless = (pl.col("ending").eq_missing("empty").all() & pl.col("correct").any()).over("run")
    return table.with_columns(correct=pl.when(~unjudgeable).then("correct"), ending=pl.when(~textless).then("ending"))


def _with_loops(table: pl.DataFrame) -> pl.DataFrame:
    tokens, full = pl.col("tokens"), pl.col("trace_kind").eq_missing("full")
    summaries = (pl.col("text_is_short").filter(full).mean().over("run") > 0.5).fill_null(False)
    stopped = pl.col("finish").eq_missing("guard")
    table = table.with_columns(
        trace_kind=pl.when(summaries & full).then(pl.lit("hidden")).otherwise("trace_kind"),
        loop_tokens=pl.when("looping")
        .then((pl.col("loop_share") * LAST_CALL).round())
        .when(~stopped)
        .then(0 * tokens)
        .cast(pl.Int64),
        guard_tokens=(tokens - (1 - pl.col("guard_share")) * LAST_CALL).round().cast(pl.Int64),
    )
    return table.with_columns(pl.when(full).then(pl.col(*TRACE_MEASURES))).with_columns(
        looping=pl.when(stopped).then(True).otherwise("looping"),
        loops_to_the_end=(full & pl.col("loops_to_the_end")).fill_null(False),
    )


def _with_outcomes(table: pl.DataFrame) -> pl.DataFrame:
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
