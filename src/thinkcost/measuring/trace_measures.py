"""Choose the text that holds each call's reasoning, and measure it."""

import polars as pl

from thinkcost.measuring.actions import may_loop
from thinkcost.measuring.text_tokens import size_of
from thinkcost.schema import IN_EPISODE, TRACE_MEASURES

LOOPING_REPLY = 500  # bytes from which a reply that follows a trace is searched for loops too


def with_trace_measures(batch: pl.DataFrame) -> pl.DataFrame:
    """Loops are given as shares of the text. They become tokens later, when every token count is known."""
    if not batch["action"].count():
        return _with_measures(batch)
    # Outside an episode, tool arguments that may have run away are read as the reply.
    size = pl.col("action").str.len_bytes()
    ran_away = ~IN_EPISODE & (size > size_of("answer")) & (may_loop(size) | pl.col("finish").eq_missing("guard"))
    read = batch.with_columns(
        answer=pl.when(ran_away).then("action").otherwise("answer"),
        text_is_short=pl.col("text_is_short") & ~ran_away.fill_null(False),
    )
    return _with_measures(read).with_columns(batch["answer"])


def _with_measures(batch: pl.DataFrame) -> pl.DataFrame:
    has_trace = pl.col("has_trace")
    counts_exceed_text = (pl.col("reasoning_tokens") > 0) | pl.col("text_is_short")
    hidden = pl.col("reasoning_hidden").fill_null(False) | (~has_trace & counts_exceed_text.fill_null(False))
    kind = pl.when(hidden).then(pl.lit("hidden")).when(has_trace | (size_of("answer") > 0)).then(pl.lit("full"))
    batch = batch.with_columns(
        trace_kind=pl.when(pl.col("ending").is_not_null() | pl.col("reasoning_hidden")).then(kind)
    )
    full = (pl.col("trace_kind") == "full") & (~IN_EPISODE | may_loop(size_of("trace") + size_of("answer")))
    traces, replies = batch.select(
        pl.when(full).then(pl.when(has_trace).then("trace").otherwise("answer")).alias("traces"),
        pl.when(full & has_trace & (size_of("answer") > LOOPING_REPLY)).then("answer").alias("replies"),
    )
    if traces.null_count() == len(traces):
        shares = {"loop_share": pl.Float64, "guard_share": pl.Float64, "loops_to_the_end": pl.Boolean}
        return batch.with_columns(pl.lit(None, kind).alias(name) for name, kind in (TRACE_MEASURES | shares).items())

    from thinkcost.measuring.traces import measure_traces

    parts = batch.select(pl.when(has_trace).then(pl.lit("reasoning"))).to_series().to_list()
    measures = measure_traces(traces, batch["prompt"], parts)
    after = batch.select(pl.when(has_trace & pl.lit(measures["looping"])).then("answer").str.len_chars()).to_series()
    measures = measures.with_columns(pl.col("characters") + after.fill_null(0))
    if replies.null_count() < len(replies):
        of_replies = measure_traces(replies, batch["prompt"].set(replies.is_null(), None), ["reply"] * len(replies))
        measures = _with_loops_of_replies(measures, of_replies, traces)
    characters = pl.col("characters")
    return batch.hstack(
        measures.with_columns(
            loop_share=pl.col("loop_chars") / characters,
            guard_share=pl.col("loop_stop") / characters,
            loops_to_the_end=pl.col("loop_end") >= characters,
            loop_tokens=pl.lit(None, pl.Int64),
            guard_tokens=pl.lit(None, pl.Int64),
        ).drop("loop_stop", "loop_end", "loop_chars", "characters")
    )


def _with_loops_of_replies(of_trace: pl.DataFrame, of_reply: pl.DataFrame, traces: pl.Series) -> pl.DataFrame:
    """Add the loops that are in the reply. Their positions count from the start of the trace."""
    rows = (of_reply["looping"] & ~of_trace["looping"]).arg_true()
    if rows.is_empty():
        return of_trace
    before = traces.gather(rows).str.len_chars()
    loops = of_reply[rows].select(
        "looping", "loop_text", "loop_chars", pl.col("loop_start", "loop_stop", "loop_end", "characters") + before
    )
    return of_trace.with_columns(of_trace[loop.name].scatter(rows, loop) for loop in loops)
