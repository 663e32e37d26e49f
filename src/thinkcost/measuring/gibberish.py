"""Find texts that collapse into gibberish: random characters, or words that do not recur as in any language."""

import re
from collections import Counter
from itertools import pairwise

import polars as pl

from thinkcost.measuring.compression import compression

_TAIL, _FEWEST_BYTES, _FEWEST_WORDS = 4000, 1000, 150
_SURELY_TEXT, _SURELY_RANDOM = 0.44, 0.7  # compressions
# Real traces in ten languages have values above 0.009 for the first, and almost all above 0.02 for the second.
_SAME_WORD_CHANCE, _REPEATED_PAIRS = 0.006, 0.02
_PAUSE = re.compile(r"[.,;:!?।؟،]\s|[。，、\n]")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_]+")  # in scripts with no spaces, one character
# Languages with many word endings, such as Finnish, Turkish and Korean, have few common words. These are their letters.
_MANY_ENDINGS = re.compile("[äöüõą-ž\u0400-\u06ff\u0900-\u0dff가-힣]")


def with_gibberish(batch: pl.DataFrame) -> pl.DataFrame:
    """Only a text that breaks off is read. A loop is a fault of its own."""
    ending, cut = pl.col("ending"), pl.col("finish") == "cut"
    in_reply = ending.is_in(["word", "other"]) | (ending == "sentence") & cut
    in_trace = ending.is_in(["empty", "unclosed"]) & ((pl.col("thinking_ending") == "midway") | cut)
    found = []
    for name, wanted in ("answer", in_reply), ("trace", in_trace):
        texts, is_long = batch[name], pl.col(name).str.len_bytes() > _FEWEST_BYTES
        rows = batch.select(wanted & is_long & ~pl.col("looping")).to_series().arg_true()
        found += [row for row in rows if is_gibberish(texts[row][-_TAIL:])]
    return batch.with_columns(gibberish=pl.int_range(pl.len()).is_in(found))


def is_gibberish(text: str) -> bool:
    ratio = compression(text.encode())
    if not _SURELY_TEXT < ratio < _SURELY_RANDOM:
        return ratio >= _SURELY_RANDOM
    words, pauses = _WORD.findall(text.lower()), len(_PAUSE.findall(text))
    is_list = pauses > len(words) / 4
    may_be_prose = pauses > len(text) / 100 and len(_MANY_ENDINGS.findall(text)) > len(text) / 200
    if len(words) < _FEWEST_WORDS or is_list or may_be_prose:
        return False
    same = sum(times * (times - 1) for times in Counter(words).values()) / (len(words) * (len(words) - 1))
    return same < _SAME_WORD_CHANCE and 1 - len(set(pairwise(words))) / (len(words) - 1) < _REPEATED_PAIRS
