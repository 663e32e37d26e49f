"""Choose a reply's final answer, and compare it with the gold answer."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from thinkcost.measuring.grading import languages
from thinkcost.measuring.grading import prose_answers as prose
from thinkcost.measuring.grading.algebra import equal_by_algebra
from thinkcost.measuring.grading.final_answers import (
    CONCLUDES,
    MAX_STATEMENT_CHARS,
    Statement,
    answer_statements,
    correction_after,
    head_and_tail,
    is_bare_answer,
    last_sentence,
    without_closing_remarks,
)
from thinkcost.measuring.grading.formula_equality import Algebra, equal_formulas
from thinkcost.measuring.grading.gold_answers import BOOLEANS, Kind, accepted_answers
from thinkcost.measuring.grading.missing_answers import gives_no_answer, says_none
from thinkcost.measuring.grading.notation import formula_and_unit, has_variables, plain, without_separators, words


class Grade(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    UNDECIDED = "undecided"  # we cannot read the reply or use the gold, or math-verify ran out of time
    NO_ANSWER = "no_answer"  # the reply is empty, breaks off, or says that it has no answer


class Graded(NamedTuple):
    grade: Grade
    answer: str | None  # the final answer as the reply gives it, at most 200 characters


_MAX_ANSWER_CHARS = 200
_MOST_WORDS = 5  # of an answer that no gold answer describes
_GRADE_IF_EQUAL = {True: Grade.CORRECT, False: Grade.WRONG, None: Grade.UNDECIDED}
_BEST_FIRST = [Grade.CORRECT, Grade.UNDECIDED, Grade.WRONG, Grade.NO_ANSWER]
# After an answer in a box, "the answer is consistent" or "the answer is approximately 1.41" is only a remark.
_REMARK = re.compile(r"(?!yes|no\b|true|false|option)[^\W\dA-Z_]{2}|.*(?:approx|≈)")
_DENIAL = re.compile(r"(?i)(?:not|neither)\b(?! enough)")
_X_IS_Y = re.compile(r"(?:(?:So|Thus|Therefore),? )?([^,]+?)(?: is| are| was| were|'s) ([^,]+)")
_SEVERAL_VALUES = re.compile(r",|\\pm|\\begin")
_WHOLE_NUMBER = re.compile("[1-9][0-9]*")
_OPTION_LETTER = re.compile(r"\(?[A-J]\)?")


def grade(reply: str, gold: str) -> Graded:
    """Grade a reply, without its reasoning. If `gold` is a JSON array of strings, each of them is correct."""
    return _grade(reply, gold, equal_by_algebra)


def near_miss(reply: str, gold: str) -> bool:
    """Whether a reply that its log graded wrong gives the gold answer in another form. For speed, no algebra."""
    return _grade(reply, gold, lambda *formulas: None).grade is Grade.CORRECT


def final_answer_of(reply: str, gold: str | None) -> str | None:
    """None for an open-ended reply or for code. A gold answer only tells what kind of answer to look for."""
    if _WHOLE_NUMBER.fullmatch(reply):
        return reply[:_MAX_ANSWER_CHARS]
    statement = next(answer_statements(ending := head_and_tail(reply)), None)
    if statement and "```" not in ending[statement.end :] and (statement.enclosed or is_bare_answer(statement.text)):
        answer: str | None = statement.text
    elif gold and accepted_answers(gold):
        answer = _grade(reply, gold, lambda *formulas: None).answer
    else:
        answer = None if "```" in ending else _answer_without_gold(ending, statement)
    if not answer and (letter := re.search(r"(?:^|\n|=> ?)([A-J])$", ending)):
        answer = letter[1]
    return (answer or "").strip(' \n*"').removesuffix(".")[:_MAX_ANSWER_CHARS] or None


def _answer_without_gold(reply: str, statement: Statement | None) -> str | None:
    """In prose, "the answer is" is often only a way of speaking. So words count only where they end the reply."""
    if statement:
        answer = prose.main_clause(statement.text)
        if prose.is_formula(answer) or prose.leading_choice(answer):
            return answer
        ends_reply = len(reply) - statement.end < 5 and len(words(answer)) <= _MOST_WORDS
        return _only_formula(answer) or (answer if ends_reply else None)
    if is_bare_answer(last_line := reply.rpartition("\n")[2]):
        return last_line
    sentence = last_sentence(reply)
    follows_a_calculation = CONCLUDES.match(sentence) and "=" in reply
    return _only_formula(sentence) if follows_a_calculation else None


def _only_formula(sentence: str) -> str | None:
    formulas = prose.candidate_formulas(prose.asserted(sentence))
    return formulas[0] if len(formulas) == 1 else None


def _grade(reply: str, gold: str, algebra: Algebra) -> Graded:
    reply = head_and_tail(reply)
    if results := [_Grader(kind, text, algebra, reply).grade() for kind, text in accepted_answers(gold)]:
        best, answer = min(results, key=lambda result: _BEST_FIRST.index(result.grade))
    else:
        best, answer = Grade.UNDECIDED, next((statement.text for statement in answer_statements(reply)), None)
    return Graded(best, (answer or "").strip(' \n*"').removesuffix(".")[:_MAX_ANSWER_CHARS] or None)


@dataclass
class _Grader:
    """Grades text against one accepted answer. A method returns None if its text has no answer of the right kind."""

    kind: Kind
    gold: str
    algebra: Algebra
    reply: str

    def grade(self) -> Graded:
        """The last answer statement that we can read decides."""
        reply = self.reply
        for statement in answer_statements(reply):
            if not statement.enclosed and _DENIAL.match(statement.text):
                return self._conclusion(reply[statement.end :]) or self._nothing_read()
            if not statement.enclosed and (self.kind == "text" or _REMARK.match(statement.text)):
                statement = next((other for other in answer_statements(reply) if other.enclosed), statement)
            result = self._statement(statement.text)
            if not result and says_none(plain(statement.text)):
                return Graded(Grade.WRONG, statement.text) if statement.enclosed else Graded(Grade.NO_ANSWER, None)
            if result or statement.enclosed:
                result = self._unless_worked_on(result, statement) if result else self._unread(statement.text)
                return self._apply_correction(result, correction_after(reply, statement.end))
        result = self._unmarked_answer(reply) if reply else None
        return result if result and result != (Grade.UNDECIDED, None) else self._nothing_read()

    def _unread(self, answer: str) -> Graded:
        """Words in a box may spell out a number or name an option. They are wrong only in place of a formula."""
        needs_formula = self.kind == "formula" and has_variables(formula_and_unit(self.gold)[0])
        return Graded(Grade.WRONG if needs_formula and not re.search(r"\d", answer) else Grade.UNDECIDED, answer)

    def _unless_worked_on(self, result: Graded, statement: Statement) -> Graded:
        """The word "Answer" may head a whole solution, whose first sentence is only the first step."""
        rest = self.reply[statement.end :]
        if statement.enclosed or self.kind != "formula" or not re.search(r"\d", rest.partition("\n")[2]):
            return result
        if prose.is_formula(prose.main_clause(statement.text)) or not (concluded := self._conclusion(rest)):
            return result
        if concluded.grade is result.grade:
            return result
        is_solution = len(rest) > 200 and CONCLUDES.match(last_sentence(rest))
        return concluded if is_solution else Graded(Grade.UNDECIDED, None)

    def _nothing_read(self) -> Graded:
        return Graded(Grade.NO_ANSWER if gives_no_answer(self.reply) else Grade.UNDECIDED, None)

    def _apply_correction(self, result: Graded, correction: str | None) -> Graded:
        if correction is None:
            return result
        if corrected := self._conclusion(correction):
            return corrected
        return Graded(Grade.UNDECIDED, None) if result.grade is Grade.CORRECT else result

    def _unmarked_answer(self, reply: str) -> Graded | None:
        """With no answer statement, try the whole reply, its last line, its first paragraph and its last sentence."""
        first_paragraph = reply[:MAX_STATEMENT_CHARS].partition("\n\n")[0]
        last_line = reply[-MAX_STATEMENT_CHARS:].rpartition("\n")[2]
        if last_line == reply:
            text = plain(reply)
            short = len(words(text)) <= len(words(self.gold)) + 2 and not _X_IS_Y.fullmatch(text)
            if (self.kind == "text" and short) or (self.kind == "formula" and prose.is_formula(text)):
                return self._statement(reply)
        if is_bare_answer(last_line) or (self.kind == "text" and words(plain(last_line)) == words(self.gold)):
            return self._statement(last_line)
        result = None
        if self.kind == "choice" and (label := prose.only_option_label(reply)):
            result = self._choice(label)
        elif self.kind == "boolean" or is_bare_answer(first_paragraph):
            result = self._statement(first_paragraph)
        reviews_options = self.kind == "choice" and prose.ends_going_through_options(reply)
        if not result and not reviews_options and (concluded := self._conclusion(reply)):
            return concluded
        if not result and not gives_no_answer(reply):
            if self.kind == "choice":
                result = self._choice(prose.only_praised_choice(reply))
            elif self.kind == "formula":
                result = self._conclusion(without_closing_remarks(reply))
        return self._apply_correction(result, correction_after(reply, 0)) if result else None

    def _statement(self, statement: str) -> Graded | None:
        """Grade words that the reply gives as its answer."""
        text = plain(statement)
        if self.kind == "choice":
            return self._choice(text if text == self.gold else prose.leading_choice(text)) or self._sentence(statement)
        if self.kind == "boolean":
            return self._boolean(prose.leading_boolean(text)) or self._sentence(statement)
        if self.kind == "text":
            compared = _compare_text(text, self.gold)
            return None if compared is Grade.WRONG and says_none(text) else Graded(compared, statement)
        if _OPTION_LETTER.fullmatch(text) and not has_variables(formula_and_unit(self.gold)[0]):
            return Graded(Grade.UNDECIDED, statement)  # the gold is an option's index or its value
        labelled = re.fullmatch(r"\(?[A-E][).:] (.*\d.*)", text)
        for formula in (labelled[1] if labelled else text, prose.main_clause(statement)):
            if prose.is_formula(formula) and not re.search(r"\d \([^,]*\)$", formula):  # not "42 (6 * 7)"
                return Graded(self._compare_formula(formula), statement if formula == text else formula)
        return self._sentence(last_sentence(statement))

    def _conclusion(self, text: str) -> Graded | None:
        sentence = last_sentence(text)
        if self.kind == "text" and sentence != text and not CONCLUDES.match(sentence):
            return None
        return self._sentence(sentence)

    def _sentence(self, sentence: str) -> Graded | None:
        """Grade a sentence of prose that may contain the answer."""
        whole, sentence = sentence, prose.asserted(sentence)
        if not sentence:
            return None
        if self.kind == "choice":
            return self._choice(prose.only_choice(plain(sentence)))
        if self.kind == "boolean":
            return self._boolean(prose.trailing_boolean(plain(sentence)))
        if self.kind == "text":
            sides = _X_IS_Y.fullmatch(plain(whole))
            return self._subject_or_predicate(sides[1], sides[2]) if sides else None
        formulas = prose.candidate_formulas(sentence)
        if len(formulas) > 1:  # the others are taken from the question: "9 * 2 = 18. She makes $18 in 2 days."
            result = prose.last_result(self.reply)
            formulas = [formula for formula in formulas if plain(formula) == result] or formulas
        grades = {self._compare_formula(plain(formula)) for formula in formulas}
        if not grades:
            return None
        may_be_parts = len(formulas) > 1 and _SEVERAL_VALUES.search(without_separators(self.gold))
        shared_grade = grades.pop() if len(grades) == 1 and not may_be_parts else Grade.UNDECIDED
        return Graded(shared_grade, formulas[0] if len(set(formulas)) == 1 else None)

    def _subject_or_predicate(self, subject: str, predicate: str) -> Graded:
        subject_grade, predicate_grade = _compare_text(subject, self.gold), _compare_text(predicate, self.gold)
        if subject_grade is Grade.WRONG or predicate_grade is Grade.CORRECT:
            return Graded(predicate_grade, predicate)
        # "Paris is the capital" gives Paris as the answer. "Paris is smaller" may not.
        if predicate.startswith("the ") and predicate_grade is Grade.WRONG:
            return Graded(subject_grade, subject)
        return Graded(Grade.UNDECIDED, None)

    def _choice(self, letters: str | None) -> Graded | None:
        return Graded(_GRADE_IF_EQUAL[letters == self.gold], letters) if letters else None

    def _boolean(self, word: str | None) -> Graded | None:
        return Graded(_GRADE_IF_EQUAL[BOOLEANS[word.lower()] == BOOLEANS[self.gold]], word) if word else None

    def _compare_formula(self, text: str) -> Grade:
        if _WHOLE_NUMBER.fullmatch(text) and _WHOLE_NUMBER.fullmatch(self.gold):  # the usual case, and quick to see
            return _GRADE_IF_EQUAL[text == self.gold]
        other = languages.other_reading(text, self.reply)
        grades = {self._compare_reading(reading) for reading in (text, other) if reading is not None}
        return next(grade for grade in (Grade.CORRECT, Grade.WRONG, Grade.UNDECIDED) if grade in grades)

    def _compare_reading(self, text: str) -> Grade:
        (given, given_unit), (gold, gold_unit) = formula_and_unit(text), formula_and_unit(self.gold)
        short, long = sorted((given_unit, gold_unit), key=len)
        abbreviated = len(long) > 3 and long[:1] == short[:1]  # "m" for "meters"
        if short and short != long and not abbreviated:
            return Grade.UNDECIDED  # we do not convert units
        unscaled, scales = re.subn(r"(?<=\d)e(3|6|9|12)$", "", given)
        if scales and equal_formulas(unscaled, gold, self.algebra):
            return Grade.UNDECIDED  # the question may ask how many millions
        return _GRADE_IF_EQUAL[equal_formulas(given, gold, self.algebra)]


def _compare_text(given: str, gold: str) -> Grade:
    gold_words = words(gold)
    if gold_words in (words(given), words(prose.main_clause(given)), words(re.sub(r"^\(?[A-J][).] ", "", given))):
        return Grade.CORRECT
    if re.fullmatch("[A-J]{2,}", gold) and (letters := prose.leading_choice(given)):
        return _GRADE_IF_EQUAL[letters == gold]
    # A longer or shorter name may be the same answer. An option's letter may stand for the gold text.
    fewer, more = sorted((set(gold_words), set(words(given))), key=len)
    unclear = (fewer and fewer < more) or (not gold.isupper() and _OPTION_LETTER.fullmatch(given))
    return Grade.UNDECIDED if unclear and not prose.NOT_ASSERTED.search(given) else Grade.WRONG
