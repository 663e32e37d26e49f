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


# Pairs of letters that are at least five times as common in other languages as in English. Vocabularies are
# mostly English, so a word tends to be cut there. "a:jz" stands for "aj" and "az".
_FOREIGN_PAIRS = (
    "a:ajz b:hi d:hn e:hjkuz g:y i:hijkuw j:aeint k:acklortuy l:gjm m:hl n:j o:jz r:jz s:kvz t:knz u:jkouz v:nou "
    "w:uy y:adfkrtw z:aimnou"
)

# Tokenizers cut text where the kind of character changes, so each cost is that of one byte after another.
# name: (hundredths of a token, the byte before, the byte). benchmarks/token_estimate.py fits the first four.
COSTS = {
    "word": (86, _other_than(_LETTERS), _LETTERS),
    "digit": (93, _ANY, _DIGITS),  # some tokenizers take one digit at a time, others three
    "punctuation": (81, _other_than(_MARKS), _MARKS),
    "more punctuation": (30, _MARKS, _MARKS),  # "}{" and "\\)" are single tokens
    "lone space": (100, b" ", _DIGITS),  # a space joins a word, but not a number
    "line break": (100, _other_than(_MARKS + b"\n"), b"\n"),  # it joins a full stop
    "length": (2, _ANY, _LETTERS + b" \n"),  # long words and long runs are split
    "indent": (70, b"\n", b" \t"),
    # The rest follow Qwen's tokenizer. Beyond ASCII, a character's first two bytes in UTF-8 tell its script.
    **{pairs: (180, pairs[0].encode(), pairs[2:].encode()) for pairs in _FOREIGN_PAIRS.split()},
    "final a, i or u": (25, b"aiu", b" ,."),
    "western accent": (120, _ANY, b"\xc2\xc3"),
    "other accent": (43, _ANY, _ANY[0xC4:0xCE]),
    "Vietnamese": (-140, b"\xe1", b"\xba\xbb"),  # whole syllables are tokens, so its accents cut no words
    "Greek": (102, _ANY, b"\xce\xcf"),
    "Cyrillic": (38, _ANY, b"\xd0\xd1"),
    # A letter that Russian or Arabic lacks marks a language with far fewer tokens of its own.
    "Ukrainian or Serbian letter": (310, b"\xd1", _ANY[0x92:0xA0]),
    "other Cyrillic letter": (310, _ANY, b"\xd2\xd3"),
    "Persian or Urdu letter": (173, _ANY, _ANY[0xDA:0xE0]),
    "Armenian": (115, _ANY, _ANY[0xD4:0xD7]),
    "Hebrew or Arabic": (44, _ANY, _ANY[0xD7:0xDA]),
    "Devanagari": (113, b"\xe0", b"\xa4\xa5"),
    "Bengali": (127, b"\xe0", b"\xa6\xa7"),
    "other Indic": (150, b"\xe0", _ANY[0xA8:0xB8] + _ANY[0xBA:0xC0]),
    "Thai": (58, b"\xe0", b"\xb8\xb9"),
    "Georgian and others": (113, b"\xe1", _ANY[0x80:0xB8]),
    "symbol or emoji": (100, _ANY, b"\xe2" + _ANY[0xF0:]),
    "Chinese or Japanese": (65, _ANY, _ANY[0xE3:0xEA] + b"\xee\xef"),
    "Korean": (78, _ANY, _ANY[0xEA:0xEE]),
}

_loading = threading.Lock()


def estimate_tokens(texts: pl.Series) -> pl.Series:
    """Estimate each text's tokens from its words, digits, punctuation and script. Null stays null."""
    known = texts.cast(pl.String).drop_nulls()
    if known.is_empty():
        return texts.cast(pl.Int64)
    tokens = pl.Series(texts.name, (total_costs(known, _table()) + 50) // 100).clip(known.str.len_bytes().clip(0, 1))
    return tokens.clear(len(texts)).scatter(texts.is_not_null().arg_true(), tokens)


def estimate_one(text: bytes) -> int:
    return max((int(_costs_of_bytes(text, _table()).sum(dtype=np.int64)) + 50) // 100, bool(text))


def cost_table(costs: list[tuple[int, bytes, bytes]]) -> np.ndarray:
    """The cost of each pair of bytes, read as one little-endian number."""
    table = np.zeros((256, 256), np.int16)
    for cost, before, byte in costs:
        table[np.ix_(list(byte), list(before))] += cost
    return table.ravel()


def total_costs(texts: pl.Series, table: np.ndarray) -> np.ndarray:
    costs = _costs_of_bytes(texts.str.join("\0").cast(pl.Binary).item(), table)
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64) + 1
    return np.add.reduceat(costs, lengths.cumsum() - lengths, dtype=np.int64)


def _costs_of_bytes(text: bytes, table: np.ndarray) -> np.ndarray:
    return table.take(np.ndarray(len(text) + 1, "<u2", b"\0%b\0" % text, strides=(1,)))  # each pair overlaps the next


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
