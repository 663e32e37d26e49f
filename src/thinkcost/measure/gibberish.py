"""Find texts that collapse into gibberish: words with no sentences, no common words and no phrases."""

import re
from collections import Counter
from itertools import pairwise

import polars as pl

_TAIL, _FEWEST_WORDS = 2000, 150  # characters that are read, and the words needed in them
_PAUSE = r"[.,;:!?।؟،]\s|[。，、\n]"
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_]+")  # in scripts with no spaces, one character
# Real traces in ten languages have values above 0.009 for the first, and almost all above 0.02 for the second.
_SAME_WORD_CHANCE, _REPEATED_PAIRS = 0.006, 0.02


def with_gibberish(batch: pl.DataFrame) -> pl.DataFrame:
    """Only a text that breaks off is read. A loop is a fault of its own."""
    has_reply = pl.col("ending").is_in(["word", "other"])
    breaks_off = has_reply | pl.col("ending").is_in(["empty", "unclosed"]) & (pl.col("thinking_ending") == "midway")
    text = pl.when(breaks_off & ~pl.col("looping")).then(pl.when(has_reply).then("answer").otherwise("trace"))
    tails = batch.select(pl.when(text.str.len_bytes() > _TAIL / 2).then(text).str.tail(_TAIL)).to_series()
    rows = (tails.str.count_matches(_PAUSE) < tails.str.len_chars() / 100).arg_true()
    found = [row for row, tail in zip(rows, tails.gather(rows), strict=True) if is_gibberish(tail)]
    return batch.with_columns(gibberish=pl.int_range(pl.len()).is_in(found))


def is_gibberish(text: str) -> bool:
    words = _WORD.findall(text.lower())
    if len(words) < _FEWEST_WORDS:
        return False
    same = sum(times * (times - 1) for times in Counter(words).values()) / (len(words) * (len(words) - 1))
    return same < _SAME_WORD_CHANCE and 1 - len(set(pairwise(words))) / (len(words) - 1) < _REPEATED_PAIRS
