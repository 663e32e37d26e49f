"""Find the calls with no token count whose text leaves out the reasoning. Their tokens cannot be estimated."""

import polars as pl

from thinkcost.schema import IS_LAST_CALL
from thinkcost.vocabulary import reasoning_style, summarises

# Mean lengths of a run's replies, in tokens.
_FEW_TOKENS = 8  # only an answer, which may have been taken from a longer text
_SHORT = 100  # too short to hold any working
_LONG = 1000  # longer than the summary that a reasoning model writes after its reasoning
_MANY_EMPTY = 0.05


def with_hidden_evidence(calls: pl.DataFrame) -> pl.DataFrame:
    """Add `hidden_evidence`, which names the first sign that applies."""
    failed = pl.col("finish").eq_missing("error")
    uncounted = pl.col("tokens").is_null() & ~(pl.col("reasoning_tokens") > 0).fill_null(False) & ~failed
    if not calls.select(uncounted.any()).item():
        return calls.with_columns(hidden_evidence=pl.lit(None, pl.String))

    models, model = calls["model"].drop_nulls().unique(), pl.col("model")
    style = model.replace_strict({name: reasoning_style(name) for name in models}, default=None, return_dtype=pl.String)
    shows_summary = model.is_in([name for name in models if summarises(name)])
    has_trace, marked = pl.col("has_trace"), pl.col("trace_kind").eq_missing("hidden")

    # The replies tell something only in a run that has no counts and no traces at all.
    is_reply = pl.col("text_tokens").is_not_null() & ~failed & pl.col("finish").ne_missing("tool") & IS_LAST_CALL
    only_replies = (is_reply.any() & ~has_trace.any() & ~(pl.col("tokens") > 0).any()).over("run")
    length = pl.col("text_tokens").filter(is_reply).mean().over("run")
    empty_share = (pl.col("text_tokens") == 0).filter(is_reply).mean().over("run")
    shows_reasoning = (pl.col("thinks_aloud").filter(is_reply).mean().over("run") >= 0.25) | (length >= _LONG)
    must_reason = (style == "always") | (pl.col("thinking_budget") > 0)
    signs = {
        "log": marked | ~has_trace & marked.any().over("run"),
        "model": (style == "hidden") & (~has_trace | shows_summary)
        | only_replies & ~shows_reasoning & (must_reason | (style == "optional") & (length < _SHORT)),
        "empty_replies": only_replies & (empty_share >= _MANY_EMPTY) & (length < _SHORT),
        "short_replies": only_replies & (length <= _FEW_TOKENS),
    }
    evidence = pl.coalesce(pl.when(applies).then(pl.lit(name)) for name, applies in signs.items())
    return calls.with_columns(hidden_evidence=pl.when(uncounted).then(evidence))
