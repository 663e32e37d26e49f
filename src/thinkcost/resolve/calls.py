"""Each call's tokens and loops, and from calls to their responses."""

import polars as pl

from thinkcost.schema import IS_LAST_CALL, SUMMED, TRACE_MEASURES
from thinkcost.vocabulary import OUT_OF_ROOM, finish_meaning

RESPONSE = (pl.col("call") == 0).cum_sum().cast(pl.Int64) - 1  # numbers the responses, whose calls stand together


def with_tokens(calls: pl.DataFrame) -> pl.DataFrame:
    tokens = pl.col("tokens")
    # Where some calls are counted, the text of the others need not be all that they generated.
    counted = (tokens > 0).any()
    estimate = tokens.is_null() & ~(counted.over("run") | counted.over("file")) & pl.col("finish").ne_missing("error")
    # A cut call ran to its cap, even if the server forgot to count it.
    at_cap = (pl.col("finish") == "cut") & (tokens.is_null() | (tokens == 0) & counted.over("run"))
    guess = pl.coalesce(pl.when(at_cap).then("max_tokens"), pl.when(estimate).then("text_tokens"))
    return calls.with_columns(
        tokens=guess.fill_null(tokens),
        tokens_estimated=pl.col("tokens_estimated").fill_null(False) | guess.is_not_null(),
    )


def with_loops(calls: pl.DataFrame) -> pl.DataFrame:
    """Turn shares of the text into tokens, and drop the measures of runs whose traces prove to be summaries."""
    tokens, full = pl.col("tokens"), pl.col("trace_kind").eq_missing("full")
    summaries = (pl.col("text_is_short").filter(full).mean().over("run") > 0.5).fill_null(False)
    stopped = pl.col("finish").eq_missing("guard")
    in_loops = pl.when("looping").then((pl.col("loop_share") * tokens).round()).when(~stopped).then(0 * tokens)
    calls = calls.with_columns(
        trace_kind=pl.when(summaries & full).then(pl.lit("hidden")).otherwise("trace_kind"),
        loop_tokens=in_loops.cast(pl.Int64),
        guard_tokens=(pl.col("guard_share") * tokens).round().cast(pl.Int64),
    )
    return calls.with_columns(pl.when(full).then(pl.col(*TRACE_MEASURES))).with_columns(
        looping=pl.when(stopped).then(True).otherwise("looping"),
        loops_to_the_end=(full & pl.col("loops_to_the_end")).fill_null(False),
    )


def responses_of(calls: pl.DataFrame) -> pl.DataFrame:
    """A response has the sums of its calls' counts and costs, its first call's time, and the rest from its last."""
    last = calls.with_columns(last_call_tokens=pl.lit(None, pl.Int64), earlier_cuts=pl.lit(None, pl.Int64))
    if (calls["calls"] > 1).any():
        tokens, several = pl.col("tokens"), pl.len() > 1
        sums = calls.group_by(RESPONSE.alias("response"), maintain_order=True).agg(
            *(pl.when(pl.col(name).count() > 0).then(pl.sum(name)) for name in SUMMED),
            pl.first("time"),
            tokens_estimated=pl.col("tokens_estimated").any() | tokens.has_nulls() & (tokens.count() > 0),
            last_call_tokens=pl.when(several).then(tokens.last()),
            earlier_cuts=pl.when(several).then(
                (pl.col("finish").is_in(OUT_OF_ROOM) & ~IS_LAST_CALL).sum().cast(pl.Int64)
            ),
            guard_tokens=pl.last("guard_tokens") + tokens.sum() - tokens.last(),
        )
        last = last.filter(IS_LAST_CALL).with_columns(sums.drop("response"))
    meanings = {reason: finish_meaning(reason) for reason in last["end_reason"].drop_nulls().unique()}
    return last.with_columns(
        finish_reason=pl.coalesce("end_reason", "finish_reason"),
        finish=pl.col("end_reason").replace_strict(meanings, default=pl.col("finish"), return_dtype=pl.String),
    )
