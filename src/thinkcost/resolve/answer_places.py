"""From places in a trace to tokens, once a response's count and outcome are known."""

import polars as pl

from thinkcost.schema import LAST_CALL


def with_answer_places(responses: pl.DataFrame) -> pl.DataFrame:
    """Tokens are taken to be spread evenly over a trace. Those in loops are neither after the answer nor the reply."""
    is_full, is_cut = pl.col("trace_kind").eq_missing("full"), pl.col("outcome") == "cut"
    has_answer = is_full & ~is_cut & pl.col("reached_share").is_not_null()
    reasoning = pl.when((pl.col("reasoning_tokens") > 0) & pl.col("last_call_tokens").is_null()).then(
        "reasoning_tokens"
    )
    in_trace = pl.coalesce(
        reasoning.clip(upper_bound=LAST_CALL),
        pl.when(is_full & pl.col("has_trace")).then(pl.col("trace_share").fill_null(1) * LAST_CALL),
        # With no separate reasoning, a reply that works toward an answer is the trace.
        pl.when(is_full).then(pl.when(has_answer | is_cut).then(LAST_CALL).otherwise(0)),
    )
    loops, loop_start = pl.col("loop_tokens").fill_null(0), pl.col("loop_start")
    in_reply = (in_trace == 0) | (loop_start >= pl.col("trace_characters")).fill_null(False)
    reply = (LAST_CALL - in_trace - loops * in_reply).clip(0, LAST_CALL - loops).round().cast(pl.Int64)
    loops_after = loops * (~in_reply & (loop_start >= pl.col("answer_reached")).fill_null(False))
    after = (in_trace * (1 - pl.col("reached_share")) - loops_after).clip(0, LAST_CALL - loops - reply)
    return responses.with_columns(
        pl.when(has_answer).then(pl.col("answer_reached", "answer_settled")),
        tokens_after_answer=pl.when(has_answer).then(after.round().cast(pl.Int64)),
        reply_tokens=reply,
        lost_answer=pl.when(is_full & (pl.col("outcome") != "ungraded")).then(
            pl.col("claimed_gold") & pl.col("outcome").is_in(["wrong", "no_answer", "cut"])
        ),
        claims=pl.when(is_full).then("claims"),
    )
