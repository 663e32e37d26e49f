"""Read a gold answer: which answers it accepts, and of what kind."""

import functools
import re
from typing import Literal, NamedTuple

import msgspec

from thinkcost.measure.grading.claims import LONGEST, claims, excerpt
from thinkcost.measure.grading.notation import WORD, plain, quantity, words

Kind = Literal["choice", "truth", "formula", "text"]
TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_MOST_WORDS = 8  # a longer text can be right in too many wordings

_CHOICES = re.compile(r"\(?([A-Z]|[a-d]|(?<=\()[e-j])\)?|([A-J](?:, ?[A-J])+)")
_LABELLED = re.compile(r"\(?([A-J])[).:] (.+)")
_CODE = re.compile(r"```|==|;$|^(?:def|return|import|assert|lambda|SELECT) |^[a-z_.]{4,}(?<!sqrt)\(.*\)$")
_RECORD = re.compile(r"""\[?\s*\{\s*["']""")
_RUBRIC = re.compile(r"(?i)\b(?:should|must)\b.* ")
# Dates, times, ranges, versions and chemical formulas, which would be misread as arithmetic.
_CODE_NUMBER = re.compile(r"\d+(?:[-:]\d+)+(?: ?[AaPp]\.?[Mm]\.?)?|\d+(?:[/.]\d+){2,}|[A-Za-z]+-?\d[A-Za-z\d]*")


class Gold(NamedTuple):
    kind: Kind
    text: str


@functools.lru_cache(1024)
def accepted(gold: str) -> tuple[Gold, ...]:
    """Each answer that counts as correct. There is none for a gold that no rule can judge by."""
    return tuple(answer for alternative in _alternatives(gold.strip()) for answer in _read(alternative))


def _alternatives(gold: str) -> list[str]:
    if not gold.startswith("["):
        return [gold]
    try:  # some harnesses write a Python list, in single quotes
        return msgspec.json.decode(gold if '"' in gold else gold.replace("'", '"'), type=list[str])
    except (msgspec.DecodeError, UnicodeError):
        return [gold]


def _read(gold: str) -> list[Gold]:
    if _RECORD.match(gold):
        return []
    solution = excerpt(gold)
    if claim := next(claims(solution), None):
        answers = _classify(claim.text)
        at_end = not solution[claim.end :].strip(" .")
        if claim.enclosed or (at_end and all(answer.kind != "text" for answer in answers)):
            return answers
    return _classify(solution)


def _classify(gold: str) -> list[Gold]:
    if len(gold) > LONGEST or ("\n" in gold and r"\begin" not in gold) or _CODE.search(gold):
        return []
    text = plain(gold)
    if choices := _CHOICES.fullmatch(text):
        return [Gold("choice", "".join(sorted(re.findall("[A-Z]", choices[0].upper()))))]
    if labelled := _LABELLED.fullmatch(text):
        return [Gold("choice", labelled[1]), *_classify(labelled[2])]
    if text.lower() in TRUTH:
        return [Gold("truth", text.lower())]
    formula = quantity(text)[0]
    mathematical = re.search(r"[\d\\+^=<>]|\b[a-z] ?[-/*] ?[a-z]\b|^-?[a-z]$", formula)
    if mathematical and not WORD.search(formula) and not _CODE_NUMBER.fullmatch(text) and text[-1] != "+":
        return [Gold("formula", text)]
    if not text or len(words(text)) > _MOST_WORDS or _RUBRIC.search(text):
        return []
    return [Gold("text", text)]
