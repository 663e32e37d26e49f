"""Grade a final reply against a gold answer, deterministically.

`claims` finds what a reply gives as its answer and `gold` what kind of answer is wanted. `judge` compares the
two: by `notation` and `arithmetic` where it can, and by `symbolic` (math-verify) where it cannot.
"""

from thinkcost.measure.grading.claims import has_final_answer
from thinkcost.measure.grading.judge import grade, near_miss
from thinkcost.measure.grading.verdict import Grade, Graded

__all__ = ["Grade", "Graded", "grade", "has_final_answer", "near_miss"]
