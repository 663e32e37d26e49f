"""Grades out of a harness's scores, and gold answers out of its targets."""

import math
from collections.abc import Collection
from typing import Any

# Metrics that say whether an answer is right, from 0 to 1. Those that extract the answer come first,
# because a task often reports a literal match beside them.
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
    except TypeError, ValueError:
        return None
    return number if math.isfinite(number) else None


def gold(target: Any) -> str | list[str] | None:
    """None for a target that is no answer, such as a category or a set of tests."""
    if isinstance(target, str):
        return target.rpartition("\n#### ")[2].strip() or None  # GSM8K's targets are worked solutions
    if isinstance(target, list):
        return [text for each in target if isinstance(text := gold(each), str)] or None
    return str(target) if isinstance(target, int | float) else None
