"""Decide which statement is a reply's final answer, and compare it with the gold answer."""

import re
from collections.abc import Callable

from thinkcost.measure.grading import readings, symbolic
from thinkcost.measure.grading.claims import LONGEST, claims, conclusion, excerpt, is_short_answer, revision
from thinkcost.measure.grading.formulas import result, same_formula
from thinkcost.measure.grading.gold import TRUTH, Gold, accepted
from thinkcost.measure.grading.notation import plain, quantity, words
from thinkcost.measure.grading.verdict import Grade, Graded, verdict

Algebra = Callable[[str, str], Grade]
_BEST_FIRST = [Grade.CORRECT, Grade.NEEDS_MATH, Grade.WRONG, Grade.UNDECIDED, Grade.NO_ANSWER]
# After an answer in a box, "the answer is consistent" or "approximately 1.41" is only a remark on it.
_REMARK = re.compile(r"(?!yes|no\b|true|false|option)[a-z]{2}|.*(?:approx|≈)")
_COPULA = re.compile(r"(?:(?:So|Thus|Therefore),? )?([^,]+?)(?: is| are| was| were|'s) ([^,]+)")


def grade(reply: str, gold: str) -> Graded:
    """Grade a final reply, without its reasoning. A JSON array of strings as gold lists alternatives."""
    last = next(claims(excerpt(reply)), None)
    return Graded(_grade(reply, gold, symbolic.compare), last.text[:200] if last else None)


def near_miss(reply: str, gold: str) -> bool:
    """Whether a reply that its log graded wrong gives the gold answer after all, in another form."""
    return _grade(reply, gold, lambda given, wanted: Grade.UNDECIDED) is Grade.CORRECT


def _grade(answer: str, gold: str, algebra: Algebra) -> Grade:
    reply = excerpt(answer)
    grades = [_judge(reply, wanted, algebra) for wanted in accepted(gold)]
    return min(grades, key=_BEST_FIRST.index, default=Grade.UNDECIDED)


def _judge(reply: str, gold: Gold, algebra: Algebra) -> Grade:
    """The last explicit answer that can be read decides. Failing one, the conclusion does."""
    for claim in claims(reply):
        if not claim.enclosed and re.match(r"(?i)(?:not|neither)\b(?! enough)", claim.text):
            return _concluded(reply[claim.end :], gold, algebra) or Grade.NO_ANSWER
        if not claim.enclosed and (gold.kind == "text" or _REMARK.match(claim.text)):
            claim = next((other for other in claims(reply) if other.enclosed), claim)
        stated = _stated(claim.text, gold, algebra)
        if stated or claim.enclosed:
            return _unless_revised(stated or Grade.WRONG, revision(reply, claim.end), gold, algebra)
    if not reply:
        return Grade.NO_ANSWER
    return _implicit(reply, gold, algebra) or (Grade.UNDECIDED if gold.kind == "text" else Grade.NO_ANSWER)


def _unless_revised(stated: Grade, revised: str | None, gold: Gold, algebra: Algebra) -> Grade:
    if revised is None:
        return stated
    return _concluded(revised, gold, algebra) or (Grade.UNDECIDED if stated is Grade.CORRECT else stated)


def _implicit(reply: str, gold: Gold, algebra: Algebra) -> Grade | None:
    """A reply with no explicit answer may be the answer alone, end in it, open with it, or conclude it."""
    opening, last_line = reply[:LONGEST].partition("\n\n")[0], reply[-LONGEST:].rpartition("\n")[2]
    if last_line == reply:
        text = plain(reply)
        brief = len(words(text)) <= len(words(gold.text)) + 2 and not _COPULA.fullmatch(text)
        if (gold.kind == "text" and brief) or (gold.kind == "formula" and readings.is_formula(text)):
            return _stated(reply, gold, algebra)
    if is_short_answer(last_line) or (gold.kind == "text" and words(plain(last_line)) == words(gold.text)):
        return _stated(last_line, gold, algebra)
    first: Grade | None = None
    if gold.kind == "choice" and (label := readings.lone_label(reply)):
        first = verdict(label == gold.text)
    elif gold.kind == "truth" or is_short_answer(opening):
        first = _stated(opening, gold, algebra)
    if first:
        return _unless_revised(first, revision(reply, 0), gold, algebra)
    return _concluded(reply, gold, algebra)


def _stated(statement: str, gold: Gold, algebra: Algebra) -> Grade | None:
    """Judge words that were given as the answer. None if they hold no answer of the gold's kind."""
    if gold.kind == "choice":
        together = plain(statement) == gold.text
        letters = gold.text if together else readings.choice(statement)
        return verdict(letters == gold.text) if letters else _sentence(statement, gold, algebra)
    if gold.kind == "truth":
        value = readings.truth(statement)
        return _sentence(statement, gold, algebra) if value is None else verdict(value == TRUTH[gold.text])
    text = plain(statement)
    if gold.kind == "text":
        return _text(text, gold.text)
    if re.fullmatch(r"\d", gold.text) and re.fullmatch(r"\(?[A-J]\)?", text):
        return Grade.UNDECIDED  # the gold is an option's index, counted from 0 or from 1
    labelled = re.fullmatch(r"\(?[A-E][).:] (.*\d.*)", text)
    for formula in (labelled[1] if labelled else text, readings.main_clause(statement)):
        if readings.is_formula(formula) and not re.search(r"\d \([^,]*\)$", formula):
            return _formula(formula, gold.text, algebra)
    return _sentence(conclusion(statement), gold, algebra)


def _concluded(reply: str, gold: Gold, algebra: Algebra) -> Grade | None:
    sentence = conclusion(reply)
    if gold.kind == "text" and sentence != reply and not re.match("So|Thus|Therefore", sentence):
        return None
    return _sentence(sentence, gold, algebra)


def _sentence(sentence: str, gold: Gold, algebra: Algebra) -> Grade | None:
    """Judge a sentence of prose that may name the answer."""
    if readings.DOUBT.search(sentence):
        return None
    if gold.kind == "choice":
        letter = readings.choice_in(sentence)
        return verdict(letter == gold.text) if letter else None
    if gold.kind == "truth":
        value = readings.truth_in(sentence)
        return None if value is None else verdict(value == TRUTH[gold.text])
    if gold.kind == "text":
        sides = _COPULA.fullmatch(plain(sentence))
        if not sides:
            return None
        subject, predicate = (_text(side, gold.text) for side in sides.groups())
        if subject is Grade.WRONG or predicate is Grade.CORRECT:
            return predicate
        # "Paris is the capital" names an answer. "Paris is smaller" need not.
        return subject if sides[2].startswith("the ") and predicate is Grade.WRONG else Grade.UNDECIDED
    grades = {_formula(formula, gold.text, algebra) for formula in readings.formulas_in(sentence)}
    if len(grades) > 1:  # the gold is one of several quantities, and none stands out
        return Grade.UNDECIDED
    return grades.pop() if grades else None


def _text(given: str, gold: str) -> Grade:
    wanted = words(gold)
    if wanted in (words(given), words(readings.main_clause(given)), words(re.sub(r"^\(?[A-J][).] ", "", given))):
        return Grade.CORRECT
    if re.fullmatch("[A-J]{2,}", gold) and (letters := readings.choice(given)):
        return verdict(letters == gold)
    # A longer or shorter name may be the same answer or another. An option's letter says nothing of its text.
    fewer, more = sorted((set(wanted), set(words(given))), key=len)
    unclear = (fewer and fewer < more) or (len(gold) > 3 and re.fullmatch(r"\(?[A-J]\)?", given))
    return Grade.UNDECIDED if unclear and not readings.DOUBT.search(given) else Grade.WRONG


def _formula(given: str, gold: str, algebra: Algebra) -> Grade:
    (given, given_unit), (gold, gold_unit) = quantity(given), quantity(gold)
    short, long = sorted((given_unit, gold_unit), key=len)
    if short and short != long and not (len(long) > 3 and long[0] == short[0]):
        return Grade.UNDECIDED  # units are not converted
    given = result(given)
    same = same_formula(given, result(gold))
    return algebra(given, gold) if same is None else verdict(same)
