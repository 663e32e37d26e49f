"""What the grader can say."""

from enum import StrEnum
from typing import NamedTuple


class Grade(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"  # no final answer in a readable form
    UNDECIDED = "undecided"  # no rule can judge it, or math-verify ran out of time
    NEEDS_MATH = "needs_math"  # only math-verify could tell, and it is not installed


class Graded(NamedTuple):
    grade: Grade
    answer: str | None  # the final answer as the reply gives it, at most 200 characters


def verdict(same: bool) -> Grade:
    return Grade.CORRECT if same else Grade.WRONG
