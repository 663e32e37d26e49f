"""The columns that come from a trace's claims: where the answer is reached and settled, and the claims in short."""

import polars as pl

from thinkcost.measuring.compression import WINDOW, compression
from thinkcost.schema import IN_EPISODE

SHORTEST_TRACE, SHORTEST_REPLY = 40, 300  # bytes; a shorter one has no reasoning
_IS_FULL = pl.col("trace_kind").eq_missing("full") & ~IN_EPISODE  # an agent's result is what it did, not what it claims
_IN_TRACE = _IS_FULL & pl.col("has_trace") & (pl.col("trace").str.len_bytes() >= SHORTEST_TRACE)
_IN_REPLY = _IS_FULL & ~pl.col("has_trace") & (pl.col("answer").str.len_bytes() >= SHORTEST_REPLY)
MAY_CLAIM = _IN_TRACE | _IN_REPLY
_COLUMNS = {
    "answer_reached": pl.Int64,
    "answer_settled": pl.Int64,
    "reached_share": pl.Float64,
    "trace_characters": pl.Int64,
    "claimed_gold": pl.Boolean,
    "claims": pl.String,
}
_NOT_READ = (None,) * len(_COLUMNS)


def with_claims(batch: pl.DataFrame) -> pl.DataFrame:
    wanted = batch.select(
        trace=_IN_TRACE,
        answer=_IN_REPLY,
        # Past the guard's stop, a loop that never ends has nothing new.
        read=pl.when("loops_to_the_end").then("guard_share").fill_null(1),
    )
    if not wanted["trace"].any() and not wanted["answer"].any():
        return batch.with_columns(pl.lit(None, kind).alias(name) for name, kind in _COLUMNS.items())
    from thinkcost.measuring.claims.rows import questions_of, row_of  # it loads the kernel

    questions, shares, measured = questions_of(batch), wanted["read"].to_list(), [_NOT_READ] * batch.height
    for name in ("trace", "answer"):  # each by itself, since one column of both would copy the texts
        texts = batch[name].cast(pl.Binary)
        for row in wanted[name].arg_true().to_list():
            measured[row] = row_of(texts[row], shares[row], questions[row])
    columns = zip(_COLUMNS.items(), zip(*measured, strict=True), strict=True)
    return batch.with_columns(pl.Series(name, cells, kind) for (name, kind), cells in columns)


def with_compression(batch: pl.DataFrame, wanted: bool) -> pl.DataFrame:
    """Of the same texts that are read for claims."""
    if not wanted:
        return batch.with_columns(compression=pl.lit(None, pl.Float64))
    trace, reply = (pl.col(name).cast(pl.Binary).bin.tail(WINDOW) for name in ("trace", "answer"))
    ends = batch.select(pl.when(_IN_TRACE).then(trace).when(_IN_REPLY).then(reply)).to_series().to_list()
    return batch.with_columns(pl.Series("compression", [compression(end) if end else None for end in ends], pl.Float64))
