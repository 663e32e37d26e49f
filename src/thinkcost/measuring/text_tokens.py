"""What a call's text shows about its tokens. Whether the text is all that was generated is decided later."""

from typing import Any

import polars as pl

from thinkcost.measuring.counting import count_tokens, estimate_tokens

_SAMPLE = 2000  # characters that tell how dense in tokens a text is
_BYTES_FOR_A_TOKEN = 2.5
_OPENING = 400  # characters in which reasoning shows its usual words
_THINKING_ALOUD = r"(?:^|[.?!\n] ?)(?:(?:Okay|Alright|Wait|Hmm|But wait)[,.]|Let me |I need to |We need )|嗯"


def size_of(column: str) -> pl.Expr:
    """A text's length in bytes, which costs nothing to find. A missing text has 0."""
    return pl.col(column).str.len_bytes().fill_null(0).cast(pl.Int64)


def is_short_for(tokens: Any, size: Any, estimate: Any) -> Any:
    """Digits take a token for every byte or two, so few bytes alone do not show that text is missing."""
    return (size < _BYTES_FOR_A_TOKEN * tokens) & (tokens > 2 * estimate + 20)


def with_text_tokens(batch: pl.DataFrame, tokenizer: str | None) -> pl.DataFrame:
    """Add these columns:

    text_tokens: the tokens of the text, where the log has no count
    tokenized: a tokenizer counted them, so they are no estimate
    trace_share: the part of the call's tokens that is in its trace
    text_is_short: the log's count is far more than the text holds
    has_trace: there is a trace, or a summary of one
    thinks_aloud: a reply with no count begins like reasoning
    """
    tokens, size = pl.col("tokens"), size_of("trace") + size_of("answer")
    has_text = pl.col("trace").is_not_null() | pl.col("answer").is_not_null()
    uncounted = batch.select(pl.when(tokens.is_null()).then(pl.col("trace", "answer")))
    trace, answer = (
        pl.lit(count_tokens(text, tokenizer) if tokenizer else estimate_tokens(text)).fill_null(0) for text in uncounted
    )
    reasoning = pl.when(pl.col("reasoning_tokens") > 0).then("reasoning_tokens").otherwise(trace)
    # With no reply in the log, nothing shows how much of a logged count went to the reply.
    share_of_count = pl.when(pl.col("answer").is_not_null()).then(size_of("trace") / size)
    share = pl.when(tokens.is_null()).then(trace / (trace + answer).clip(1)).otherwise(share_of_count)
    main = pl.when(size_of("trace") > 0).then("trace").otherwise("answer")
    sample = batch.select(pl.when(size < _BYTES_FOR_A_TOKEN * tokens).then(main).str.tail(_SAMPLE)).to_series()
    shown = size * pl.lit(estimate_tokens(sample) / sample.str.len_bytes().clip(1))
    return batch.with_columns(
        text_tokens=pl.when(has_text & tokens.is_null()).then(reasoning + answer),
        tokenized=pl.lit(bool(tokenizer)),
        trace_share=pl.when(size_of("trace") > 0).then(share),
        text_is_short=pl.when(has_text & (tokens > 0)).then(is_short_for(tokens, size, shown).fill_null(False)),
        thinks_aloud=uncounted["answer"].str.head(_OPENING).str.contains(_THINKING_ALOUD),
        has_trace=size_of("trace") > 0,
    )
