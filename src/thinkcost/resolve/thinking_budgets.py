"""Find the traces that reached a thinking budget. The model then had to answer, so these are not cuts."""

import numpy as np
import polars as pl

_SMALLEST = 100  # tokens; below this, equal lengths are common
_CLOSE = 0.98  # a counted trace stops this close to its budget
_ROUGHLY = 0.75  # and an estimated one this close
_BANDS_BELOW = 14  # of 2% each, with which a heap is compared

_length, _ending = pl.col("reasoning_tokens"), pl.col("thinking_ending")


def with_thinking_budgets(calls: pl.DataFrame) -> pl.DataFrame:
    """Add `at_thinking_budget`. It is null where the length of the reasoning is unknown."""
    if not calls["reasoning_tokens"].count():
        return calls.with_columns(at_thinking_budget=pl.lit(None, pl.Boolean))
    # Without a reply, equal lengths show the cap on all tokens.
    answered = ~pl.col("ending").is_in(["empty", "unclosed"]).fill_null(False)
    answered &= ~(pl.col("ending").is_null() & (pl.col("finish").eq_missing("cut") | (_length >= pl.col("tokens"))))
    traces = calls.select(
        "run",
        "thinking_budget",
        "reasoning_tokens",
        "reasoning_estimated",
        forced=_ending.eq_missing("forced") & (_length >= _SMALLEST),
        broke_off=_ending.is_in(["forced", "midway"]).fill_null(False),
        answered=answered & (_length >= _SMALLEST),
    )
    heaps = {
        run: _heap(lengths.to_numpy())
        for run, lengths in _lengths_by_run(traces.filter("answered", ~pl.col("reasoning_estimated")))
    }
    counted_heap = pl.col("run").replace_strict(heaps, default=None, return_dtype=pl.Int64)
    budget = pl.coalesce(counted_heap, "thinking_budget", _budget_from_endings())
    reached = (
        pl.col("forced")
        | (_length >= _CLOSE * pl.col("budget"))
        | pl.col("reasoning_estimated") & pl.col("broke_off") & (_length >= _ROUGHLY * pl.col("budget"))
    )
    reached = pl.when(_length.is_not_null()).then(reached.fill_null(False))
    return calls.with_columns(traces.with_columns(budget=budget).select(at_thinking_budget=reached))


def _lengths_by_run(traces: pl.DataFrame) -> list[tuple[str, pl.Series]]:
    return list(zip(*traces.group_by("run").agg(_length.sort()), strict=True))


def _heap(lengths: np.ndarray) -> int | None:
    """The length at which sorted counts pile up: far more stand there than just below, and almost none go further."""
    ends = np.searchsorted(lengths, lengths, "right")
    sizes = ends - np.searchsorted(lengths, _CLOSE * lengths)
    top = int(np.argmax(np.where(len(lengths) - ends <= sizes / 5, sizes, 0)))
    length = lengths[top]
    below = lengths[(lengths >= (1 - (_BANDS_BELOW + 1) * (1 - _CLOSE)) * length) & (lengths < _CLOSE * length)]
    # Some providers count in steps of 64, so only the bands that can hold a count are compared.
    usual = len(below) / min(_BANDS_BELOW, len(np.unique(below))) if len(below) else 0.75
    return int(length) if sizes[top] >= 4 * usual else None


def _budget_from_endings() -> pl.Expr:
    """Estimated lengths are too rough to form a heap. But a budget ends the longest traces in mid-sentence."""
    answered, broke_off = pl.col("answered"), pl.col("broke_off")
    long = _length >= _ROUGHLY * _length.filter(answered).max()
    stopped = answered & long & broke_off
    only_the_long_break_off = (
        (stopped.sum() >= 3)
        & (broke_off.filter(answered & long).mean() >= 0.6)
        & (broke_off.filter(answered & ~long).mean().fill_null(0) <= 0.2)
    )
    from_breaks = pl.when(only_the_long_break_off).then(_length.filter(stopped).median())
    return pl.coalesce(_length.filter("forced").median(), from_breaks).over("run")
