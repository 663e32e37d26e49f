"""Trace measures for a batch of responses."""

import re
from collections import Counter

import polars as pl

from thinkcost.measure.traces.guard import LoopGuard

SCHEMA = pl.Schema(
    {
        "grounding": pl.Float64,
        "repetition": pl.Float64,
        "prompt_copying": pl.Float64,
        "looping": pl.Boolean,
        "loop_start": pl.Int64,
        "loop_stop": pl.Int64,
        "loop_end": pl.Int64,
        "loop_text": pl.String,
    }
)


def needs_compiling() -> bool:
    return False


def measure_traces(traces: pl.Series, prompts: pl.Series) -> pl.DataFrame:
    return pl.DataFrame([_measure(t, p or "") for t, p in zip(traces, prompts, strict=True)], SCHEMA)


def _grams(text: str) -> Counter:
    words = text.split()
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def _measure(trace: str | None, prompt: str) -> dict:
    row: dict = dict.fromkeys(SCHEMA)
    if not trace:
        return row
    if grams := _grams(trace):
        row["repetition"] = sum(count > 1 for count in grams.values()) / len(grams)
        row["prompt_copying"] = len(grams.keys() & _grams(prompt)) / len(grams) if prompt else None
    if elements := set(re.findall(r"\d+|[A-Z]\w+", prompt)):
        row["grounding"] = sum(element in trace for element in elements) / len(elements)
    guard = LoopGuard()
    row["looping"] = guard.feed(trace)
    if guard.looping:
        row.update(loop_start=guard.loop_start, loop_stop=guard.loop_stop, loop_end=len(trace))
        row["loop_text"] = trace[: guard.loop_stop][-200:]
    return row
