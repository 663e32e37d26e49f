"""Grade a reply against a gold answer by fixed rules. Start reading at `grader`."""

from thinkcost.measure.grading.final_answers import has_final_answer
from thinkcost.measure.grading.grader import Grade, Graded, grade, near_miss

__all__ = ["Grade", "Graded", "grade", "has_final_answer", "near_miss"]
