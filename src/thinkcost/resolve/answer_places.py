"""From places in a trace to tokens, once a response's count and outcome are known."""

from typing import Any

import numpy as np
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
    figures = responses.select(
        LAST_CALL.alias("last_call"),
        in_trace.alias("in_trace"),
        pl.col("loop_tokens").fill_null(0),
        *("loop_start", "trace_characters", "answer_reached", "reached_share"),
    ).cast(pl.Float64)
    after, reply = (
        pl.lit(pl.Series(each, nan_to_null=True)).cast(pl.Int64)
        for each in after_and_reply(*(column.to_numpy() for column in figures))
    )
    return responses.with_columns(
        pl.when(has_answer).then(pl.col("answer_reached", "answer_settled")),
        tokens_after_answer=pl.when(has_answer).then(after),
        reply_tokens=reply,
        lost_answer=pl.when(is_full & (pl.col("outcome") != "ungraded")).then(
            pl.col("claimed_gold") & pl.col("outcome").is_in(["wrong", "no_answer", "cut"])
        ),
        claims=pl.when(is_full).then("claims"),
    )


def after_and_reply(
    tokens: Any, in_trace: Any, loops: Any, loop_start: Any, characters: Any, reached: Any, reached_share: Any
) -> tuple[Any, Any]:
    """The tokens after the answer, and those of the reply. It takes numbers or arrays, with NaN for unknown."""
    loops_in_reply = loops * ((in_trace == 0) | (loop_start >= characters))
    reply = np.round(np.clip(tokens - in_trace - loops_in_reply, 0, tokens - loops))
    loops_after = (loops - loops_in_reply) * (loop_start >= reached)
    return np.round(np.clip(in_trace * (1 - reached_share) - loops_after, 0, tokens - loops - reply)), reply
