"""Short ids for texts, by which later steps can tell equal ones without holding them."""

import hashlib

import polars as pl

_ENDS = 200  # characters at each end of a reply, which are enough to tell it from others


def prompt_id(prompt: str) -> str:
    """It is stored in tables, so it must never change."""
    lines = prompt.replace("\r\n", "\n") if "\r" in prompt else prompt
    return hashlib.sha1(lines.strip().encode(), usedforsecurity=False).hexdigest()[:12]


def with_text_ids(batch: pl.DataFrame) -> pl.DataFrame:
    prompts = batch["prompt"].drop_nulls().unique()
    ids = [prompt_id(text) if text else None for text in prompts]
    texts = [pl.col(name).fill_null("") for name in ("trace", "answer")]
    ends = pl.concat_str(end(_ENDS) for text in texts for end in (text.str.head, text.str.tail))
    for space in " \t\r\n":  # one at a time is several times as fast as a pattern
        ends = ends.str.replace_all(space, "", literal=True)
    has_text = pl.sum_horizontal(text.str.len_bytes() for text in texts) > 0
    return batch.with_columns(
        prompt_id=pl.col("prompt").replace_strict(prompts, ids, default=None, return_dtype=pl.String),
        reply_id=pl.when(has_text).then(ends.hash()),
    )
