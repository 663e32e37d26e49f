"""Tokens that do no work: loops, gibberish, copies of the prompt, and single calls that run away."""

import numpy as np
import polars as pl

from thinkcost.analyse.intervals import Array, Mask
from thinkcost.analyse.runs import Run

_RUNAWAY_TIMES, _MOST_RUNAWAYS = 4, 5
_SHORT_GOLD = 100  # characters


def wasteful_loops(run: Run) -> Mask:
    """A reply that repeats itself and then ends may be what was asked for, such as the rows of a table."""
    in_reasoning = pl.col("guard_tokens") <= pl.col("reasoning_tokens")
    return run.looping & (run.cut | run.where(in_reasoning | (pl.col("outcome") == "no_answer")))


def loop_tokens(run: Run) -> Array:
    return run.numbers("loop_tokens") * wasteful_loops(run)


def copied_tokens(run: Run) -> Array:
    """The tokens that restate the prompt. Where the task may be to edit it, or there is no prompt, none count."""
    reasoning = pl.col("reasoning_tokens").fill_null(0)
    copied = pl.col("prompt_copying") * pl.when(reasoning > 0).then(reasoning).otherwise("tokens")
    has_short_gold = pl.col("gold").str.len_chars() < _SHORT_GOLD
    has_short_reply = (pl.col("tokens") - reasoning < copied / 2) & (pl.col("outcome") != "cut")
    is_no_edit = has_short_gold | has_short_reply & (pl.col("gold").is_null())
    return run.rows.select(pl.when(is_no_edit).then(copied).fill_null(0)).to_series().to_numpy()


def runaways(run: Run) -> Mask:
    """The few responses that are several times as long as all the others of their benchmark."""
    tokens, found = np.nan_to_num(run.tokens), np.zeros(len(run.tokens), bool)
    for places in run.benchmarks:
        own = tokens[places]
        most = min(max(_MOST_RUNAWAYS, len(own) // 500), int((own > 0).sum()) // 10)
        if most:
            longest = -np.sort(np.partition(-own, most)[: most + 1])
            gaps = np.flatnonzero(longest[:-1] >= _RUNAWAY_TIMES * longest[1:])
            found[places] = own >= (longest[gaps[-1]] if len(gaps) else np.inf)
    return found
