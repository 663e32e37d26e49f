"""Token counts for logs that have none: from a tokenizer, or estimated from the text."""

import functools
import string
import threading
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from thinkcost.errors import InputError, require

_LETTERS = string.ascii_letters.encode()
_DIGITS = string.digits.encode()
_MARKS = string.punctuation.encode()
_ANY = bytes(range(256))


def _other_than(some: bytes) -> bytes:
    return _ANY.translate(None, some)


# Tokenizers cut text where the kind of character changes, so each cost is that of one byte after another.
# name: (hundredths of a token, the byte before, the byte). benchmarks/token_estimate.py fits the first four.
COSTS = {
    "word": (90, _other_than(_LETTERS), _LETTERS),
    "digit": (93, _ANY, _DIGITS),  # some tokenizers take one digit at a time, others three
    "punctuation": (81, _other_than(_MARKS), _MARKS),
    "more punctuation": (30, _MARKS, _MARKS),  # "}{" and "\\)" are single tokens
    "lone space": (100, b" ", _DIGITS),  # a space joins a word, but not a number
    "line break": (100, _other_than(_MARKS + b"\n"), b"\n"),  # it joins a full stop
    "length": (2, _ANY, _LETTERS + b" \n"),  # long words and long runs are split
    "indent": (70, b"\n", b" \t"),
    # Beyond ASCII, a character's first byte in UTF-8 tells its script.
    "accented letter": (100, _ANY, _ANY[0xC2:0xCE]),
    "Greek, Cyrillic, Hebrew or Arabic": (38, _ANY, _ANY[0xCE:0xE0]),
    "Indic or Thai": (50, _ANY, b"\xe0\xe1"),
    "symbol or emoji": (100, _ANY, b"\xe2" + _ANY[0xF0:]),
    "Chinese, Japanese or Korean": (68, _ANY, _ANY[0xE3:0xF0]),
}

_loading = threading.Lock()


def estimate_tokens(texts: pl.Series) -> pl.Series:
    """Estimate each text's tokens from its words, digits, punctuation and script. Null stays null."""
    known = texts.cast(pl.String).drop_nulls()
    if known.is_empty():
        return texts.cast(pl.Int64)
    tokens = pl.Series(texts.name, (total_costs(known, _table()) + 50) // 100).clip(known.str.len_bytes().clip(0, 1))
    return tokens.clear(len(texts)).scatter(texts.is_not_null().arg_true(), tokens)


def cost_table(costs: list[tuple[int, bytes, bytes]]) -> np.ndarray:
    """The cost of each pair of bytes, read as one little-endian number."""
    table = np.zeros((256, 256), np.uint8)
    for cost, before, byte in costs:
        table[np.ix_(list(byte), list(before))] += cost
    return table.ravel()


def total_costs(texts: pl.Series, table: np.ndarray) -> np.ndarray:
    joined = b"\0" + texts.str.join("\0").cast(pl.Binary).item() + b"\0"
    pairs: np.ndarray = np.ndarray(len(joined) - 1, "<u2", joined, strides=(1,))  # each overlaps the next
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64) + 1
    return np.add.reduceat(table[pairs], lengths.cumsum() - lengths, dtype=np.int64)


@functools.cache
def _table() -> np.ndarray:
    return cost_table(list(COSTS.values()))


def count_tokens(texts: pl.Series, tokenizer: str) -> pl.Series:
    """Count each text's tokens with a Hugging Face tokenizer: a hub name, a tokenizer.json or its folder."""
    with _loading:
        loaded = _load(tokenizer)
    texts = texts.cast(pl.String)
    encodings = loaded.encode_batch(
        texts.fill_null("").to_list(), add_special_tokens=False, padding=None, truncation=None
    )
    return pl.Series(texts.name, list(map(len, encodings)), pl.Int64).set(texts.is_null(), None)


@functools.cache
def _load(name: str) -> Any:
    tokenizers = require("tokenizers", "tokenizers")
    path = Path(name).expanduser()
    if path.is_dir():
        path /= "tokenizer.json"
    try:
        if path.suffix == ".json" or path.exists():
            return tokenizers.Tokenizer.from_file(str(path)).compile()
        return tokenizers.Tokenizer.from_pretrained(name).compile()
    except Exception as error:  # the hub, the file system and the parser each raise their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot load the tokenizer '{name}': {cause}. Give --tokenizer the name of a model on the "
            "Hugging Face Hub (set HF_TOKEN for a gated one), a tokenizer.json, or a folder that holds one."
        ) from None
