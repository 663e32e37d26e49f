"""Grade a final reply against a gold answer, deterministically."""

import re
from enum import StrEnum

_FINAL = re.compile(r"(?:<answer>|\\boxed\{|answer is |answer: ?)([^<}\n]{1,200})", re.IGNORECASE)


class Grade(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    UNDECIDED = "undecided"
    NEEDS_MATH = "needs_math"


def _final(answer: str) -> str:
    found = _FINAL.findall(answer[-2000:])
    return (found[-1] if found else answer if len(answer) < 20 else "").strip(" .\n")


def grade(answer: str, gold: str) -> Grade:
    if not _final(answer):
        return Grade.NO_ANSWER
    return Grade.CORRECT if near_miss(answer, gold) else Grade.WRONG


def near_miss(answer: str, gold: str) -> bool:
    return _final(answer) == gold.strip()


def has_final_answer(answer: str) -> bool:
    return bool(_final(answer[-200:]))
