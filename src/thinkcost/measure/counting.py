"""Token counts for logs that have none: from a tokenizer, or estimated from the text."""

import functools
import threading
from pathlib import Path
from typing import Any

import polars as pl

from thinkcost.errors import InputError, require

_loading = threading.Lock()


def estimate_tokens(texts: pl.Series) -> pl.Series:
    """Estimate each text's tokens without a tokenizer."""
    return (texts.cast(pl.String).str.len_bytes() / 3.5).ceil().cast(pl.Int64)


def count_tokens(texts: pl.Series, tokenizer: str) -> pl.Series:
    """Count each text's tokens with a Hugging Face tokenizer: a hub name, a tokenizer.json or its folder."""
    with _loading:
        loaded = _load(tokenizer)
    texts = texts.cast(pl.String)
    encodings = loaded.encode_batch_fast(texts.fill_null("").to_list(), add_special_tokens=False)
    return pl.Series(texts.name, map(len, encodings), pl.Int64).set(texts.is_null(), None)


@functools.cache
def _load(name: str) -> Any:
    tokenizers = require("tokenizers", "tokenizers")
    path = Path(name).expanduser()
    if path.is_dir():
        path /= "tokenizer.json"
    try:
        if path.suffix == ".json" or path.exists():
            tokenizer = tokenizers.Tokenizer.from_file(str(path))
        else:
            tokenizer = tokenizers.Tokenizer.from_pretrained(name)
    except Exception as error:  # the library raises plain Exception
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load the tokenizer '{name}': {cause}. Give --tokenizer the name of a model on the "
            "Hugging Face Hub (set HF_TOKEN for a gated one), a tokenizer.json, or a folder that holds one."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
