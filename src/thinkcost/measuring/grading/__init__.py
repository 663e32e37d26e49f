"""Grade a reply against a gold answer by fixed rules. Start reading at `grader`."""

from thinkcost.measuring.grading.final_answers import has_final_answer
from thinkcost.measuring.grading.grader import Grade, Graded, final_answer_of, grade, near_miss

__all__ = ["Grade", "Graded", "final_answer_of", "grade", "has_final_answer", "near_miss"]
