"""A trace's claims in order, and where its final answer is reached and settled."""

import re
from bisect import insort
from typing import NamedTuple

from thinkcost.measuring.claims.conclusions import first_conclusion
from thinkcost.measuring.claims.options import Options
from thinkcost.measuring.claims.results import first_result
from thinkcost.measuring.claims.sentences import Search
from thinkcost.measuring.claims.stated import stated_claims
from thinkcost.measuring.claims.values import are_equal, number_of, value_of
from thinkcost.measuring.grading.gold_answers import accepted_answers

_HAS_MATHEMATICS = re.compile(r"[\d^+/]|sqrt|pi\b")


class Question(NamedTuple):
    prompt: str  # its end
    options: Options
    final_answer: str | None
    gold: str | None
    correct: bool | None


class Claim(NamedTuple):
    place: int
    value: str
    is_stated: bool


class Timeline(NamedTuple):
    claims: list[Claim]
    final: str | None  # these two are values
    gold: str | None

    @property
    def reached(self) -> int | None:
        return next((claim.place for claim in self.claims if claim.value == self.final), None)

    @property
    def settled(self) -> int | None:
        """The first claim of the final answer after which no other value is claimed."""
        place = None
        for claim in reversed(self.claims):
            if claim.value != self.final:
                break
            place = claim.place
        return place


def timeline_of(trace: bytes, question: Question) -> Timeline:
    options = question.options
    final, gold = _values(question, options)
    if options and not (final or gold):  # the answers are not among the choices, so the list is something else
        final, gold = _values(question, options := {})
    known = [value for value in dict.fromkeys([final, gold]) if value]
    stated = stated_claims(trace, options, final)
    claims = [Claim(place, value, True) for place, spelled in stated if (value := _as_known(spelled, known))]

    def add_derived(value: str, start: int) -> None:
        """Before the next claim of that value, if there is one."""
        end = next((claim.place for claim in claims if claim.value == value and claim.place > start), len(trace) + 1)
        place = _first_derived(Search(trace, start, end, value == final), value, options, question.prompt)
        if place is not None and start < place < end and place not in (claim.place for claim in claims):
            insort(claims, Claim(place, value, False))

    if gold and gold != final and not options and number_of(gold) is not None:
        add_derived(gold, 0)
    if final:
        add_derived(final, 0)
        if others := [claim.place for claim in claims if claim.value != final]:
            add_derived(final, others[-1])
    return Timeline(claims, final, gold)


def _first_derived(search: Search, value: str, options: Options, prompt: str) -> int | None:
    text = options.get(value, value)
    if _HAS_MATHEMATICS.search(text):
        spelled = value_of(text) if options else value
        if spelled and " " not in spelled and _HAS_MATHEMATICS.search(spelled):
            return first_result(search, spelled, prompt)
    if not options and (value.isupper() or value in ("yes", "no")):  # these are in every sentence
        return None
    return first_conclusion(search, text, [other for label, other in options.items() if label != value])


def _values(question: Question, options: Options) -> tuple[str | None, str | None]:
    """The final and the gold value. The response's grade decides whether they are the same."""
    final = value_of(question.final_answer, options) if question.final_answer else None
    if question.correct and final:
        return final, final
    accepted = accepted_answers(question.gold) if question.gold else ()
    gold = value_of(accepted[0].text, options) if accepted else None
    if final and gold and are_equal(final, gold) is not False and _start(final) == _start(gold):
        return final, None  # it may be the gold answer in a notation that the log's grader did not take
    return final, None if final and gold and are_equal(final, gold) else gold


def _start(value: str) -> str:
    """Its first two digits, if it has any."""
    return re.sub(r"\D", "", value)[:2] or value


def _as_known(value: str, known: list[str]) -> str | None:
    """A known value's own spelling, or another value. None if we cannot tell that it differs from the known ones."""
    if value in known:
        return value
    verdicts = [are_equal(value, each) for each in known]
    if True in verdicts:
        return known[verdicts.index(True)]
    return value if False in verdicts or not known and " " not in value else None
