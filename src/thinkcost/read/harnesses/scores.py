"""Grades out of a harness's scores, and gold answers out of its targets."""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from thinkcost.read.log import Log
from thinkcost.read.response import Response

# Metrics that say whether an answer is right, from 0 to 1. A task that has one of the first few, which
# extract the answer, often reports a literal match too.
CORRECTNESS = (
    "math_verify",
    "chain_of_thought_correctness",
    "math_equiv_chain_of_thought",
    "math_equiv",
    "final_number_exact_match",
    "omni_math_accuracy",
    "ifeval_strict_accuracy",
    "prompt_level_strict_acc",
    "extractive_match",
    "acc",
    "accuracy",
    "correct",
    "is_correct",
    "exact_match",
    "em",
    "quasi_exact_match",
    "qem",
    "pass@1",
)
_SHOW_THE_SCALE = 500
_WORDS = {"c": True, "yes": True, "true": True, "p": 0.5, "i": False, "n": False, "no": False, "false": False}


def main_metric(names: Collection[str]) -> str | None:
    return next((name for name in CORRECTNESS if name in names), next(iter(names), None))


def score(value: Any) -> bool | float | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in _WORDS:
        return _WORDS[value.lower()]
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def on_unit_scale(responses: Iterable[Response], log: Log) -> Iterator[Response]:
    """A 1 is full marks only if no score lies outside 0 to 1. The first responses show which scale it is."""
    placed = ((log.line, response) for response in responses)
    first = list(islice(placed, _SHOW_THE_SCALE))
    other_scale = any(not 0 <= (response.correct or 0) <= 1 for _, response in first)
    if other_scale:
        log.note("Scores that do not run from 0 to 1 are not grades. Name a grade with --map correct=COLUMN.")
    for log.line, response in chain(first, placed):  # noqa: B020
        if other_scale:
            response.correct = response.gold = None
        yield response


def gold(target: Any) -> str | list[str] | None:
    """None for a target that is no answer, such as a category or a set of tests."""
    if isinstance(target, str):
        return target.rpartition("\n#### ")[2].strip() or None  # GSM8K's targets are worked solutions
    if isinstance(target, list):
        return [text for each in target if isinstance(text := gold(each), str)] or None
    return str(target) if isinstance(target, int | float) else None
