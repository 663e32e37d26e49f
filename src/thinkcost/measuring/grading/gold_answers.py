"""Read a gold answer: which answers it accepts, and the kind of each."""

import functools
import re
from typing import Literal, NamedTuple

import msgspec

from thinkcost.measuring.grading.final_answers import MAX_STATEMENT_CHARS, answer_statements, head_and_tail
from thinkcost.measuring.grading.notation import PROSE_WORD, formula_and_unit, plain, words

Kind = Literal["choice", "boolean", "formula", "text"]
BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}
_MAX_WORDS = 8  # a longer text has too many correct wordings

_CHOICES = re.compile(r"\(?([A-Z]|[a-d]|(?<=\()[e-j])\)?|([A-J](?:, ?[A-J])+)")
_LABELLED = re.compile(r"\(?([A-J])[).:] (.+)")
_CODE = re.compile(r"```|==|;$|^(?:def|return|import|assert|lambda|SELECT) |^[a-z_.]{4,}(?<!sqrt)\(.*\)$")
_JSON_OBJECT = re.compile(r"""\[?\s*\{\s*["']""")
_RUBRIC = re.compile(r"(?i)\b(?:should|must)\b.* ")
# Dates, times, ranges, versions and chemical formulas, which would be misread as arithmetic.
_NOT_ARITHMETIC = re.compile(r"\d+(?:[-:]\d+)+(?: ?[AaPp]\.?[Mm]\.?)?|\d+(?:[/.]\d+){2,}|[A-Za-z]+-?\d[A-Za-z\d]*")


class AcceptedAnswer(NamedTuple):
    kind: Kind
    text: str


@functools.lru_cache(1024)
def accepted_answers(gold: str) -> tuple[AcceptedAnswer, ...]:
    """Each answer that counts as correct. Empty if our rules cannot use this gold, such as code or a rubric."""
    return tuple(answer for alternative in _alternatives(gold.strip()) for answer in _read(alternative))


def _alternatives(gold: str) -> list[str]:
    if not gold.startswith("["):
        return [gold]
    try:  # some harnesses write a Python list, in single quotes
        return msgspec.json.decode(gold if '"' in gold else gold.replace("'", '"'), type=list[str])
    except msgspec.DecodeError, UnicodeError:
        return [gold]


def _read(gold: str) -> list[AcceptedAnswer]:
    """A gold may be a worked solution. Then only its final answer counts."""
    if _JSON_OBJECT.match(gold):
        return []
    solution = head_and_tail(gold)
    if statement := next(answer_statements(solution), None):
        answers = _classify(statement.text)
        at_end = not solution[statement.end :].strip(" .")
        if statement.enclosed or (at_end and all(answer.kind != "text" for answer in answers)):
            return answers
    return _classify(solution)


def _classify(gold: str) -> list[AcceptedAnswer]:
    if len(gold) > MAX_STATEMENT_CHARS or ("\n" in gold and r"\begin" not in gold) or _CODE.search(gold):
        return []
    text = plain(gold)
    if choices := _CHOICES.fullmatch(text):
        return [AcceptedAnswer("choice", "".join(sorted(re.findall("[A-Z]", choices[0].upper()))))]
    if labelled := _LABELLED.fullmatch(text):  # "B. Paris" accepts both B and Paris
        return [AcceptedAnswer("choice", labelled[1]), *_classify(labelled[2])]
    if text.lower() in BOOLEANS:
        return [AcceptedAnswer("boolean", text.lower())]
    formula = formula_and_unit(text)[0]
    mathematical = re.search(r"[\d\\+^=<>]|\b[a-z] ?[-/*] ?[a-z]\b|^-?[a-z]$", formula)
    if mathematical and not PROSE_WORD.search(formula) and not _NOT_ARITHMETIC.fullmatch(text) and text[-1] != "+":
        return [AcceptedAnswer("formula", text)]
    if not text or len(words(text)) > _MAX_WORDS or _RUBRIC.search(text):
        return []
    return [AcceptedAnswer("text", text)]
