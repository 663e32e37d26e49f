"""Read a choice, a yes or no, or a formula out of the words in which a reply gives it."""

import re

from thinkcost.measure.grading.claims import first_sentence
from thinkcost.measure.grading.gold import TRUTH
from thinkcost.measure.grading.notation import WORD, plain, quantity

DOUBT = re.compile(
    r"(?i)\b(?:not|cannot|never|neither|if|whether|maybe|perhaps|might|could|try|suppose|assume|let|check"
    r"|wrong|incorrect|eliminated?|ruled? out|unable|(?:more|less|greater|fewer) than"
    r"|or (?:more|less|fewer)|root of|squared|cubed|negative \d+|step \d+)\b|n't\b|\?|不是"
)
_ASIDE = re.compile(r",? (?:because|since|which|as|so|where|not|i\.e\.)\b|; | — |(?<![,=+*/-]) \((?=[^()]*\)$)")

_LETTER = r"(?:(?i:option|choice|letter) )?[(\[]?([A-Z])[)\]]?"
_FIRST_CHOICE = re.compile(rf"(?![AI] (?!(?:is|as|and|or|because|since)\b)[a-z]){_LETTER}(?![\w'+^=-]|\.\w)")
_NEXT_CHOICE = re.compile(rf"(?:,? (?:and|or|and/or|&) |, ?|/| ){_LETTER}(?=$|[,./]| (?:and|or|are|[A-Z])\b)")
_NAMED_CHOICE = re.compile(
    r"(?i:option|choice) \(?([A-J])\b|\(([A-J])\)"
    r"|(?:\bis|'s|\bbe|choose|pick|select|go with|选) ?([A-J])(?:$|[).:,])"
    r"|\b([A-J]) is (?:the )?(?:correct|right|best)|(?:or|and) ([A-J])\b|\b([A-J]) (?:or|and)\b"
)
_LABEL = re.compile(r"^[-*# ]*\(?([A-J])[).:]", re.MULTILINE)
_FIRST_TRUTH = re.compile(r"(?ai)(yes|no|true|false)(?:$|[.,:;!]| [-—(]| because| since)(?! ?(?:or|and) no)")
_LAST_TRUTH = re.compile(r"(?ai)(?:\bis|'s|,|\bso) (yes|no|true|false)$")

_NUMBER = r"(?<![A-Za-z\d.^_/-])[-−]?\$?(?:\d+(?:[,.]\d+)*|\.\d+)(?:(?: \d+)?/\d+|e-?\d+|\^\d+)?(?:%| [mb]illion)?"
_SPAN = r"\\\(.+?\\\)|\\\[.+?\\\]|\$\$.+?\$\$|(?<!\\)\$(?: [^$]+ |[^$ ](?:[^$]*[^$ \\])?)\$(?!\d)"
_QUANTITY = re.compile(rf"{_SPAN}|{_NUMBER}(?![\d:])")
_BEFORE_RESULT = re.compile(r"(?:=|≈|\b(?:is|are|be|equals?|gives|get|equal to))(?: approximately| about)?[ :*]*$")


def choice(statement: str) -> str | None:
    """The letters that a statement opens with, in order: "B" from "(B) Paris", "AC" from "C and A"."""
    text = plain(statement)
    if lower := re.fullmatch(r"\(?([a-z])(?:\).*)?", text):
        return lower[1].upper()
    if not (found := _FIRST_CHOICE.match(text)):
        return None
    letters, end = {found[1]}, found.end()
    while found := _NEXT_CHOICE.match(text, end):
        letters.add(found[1])
        end = found.end()
    return None if re.match(r" is (?:not|wrong|incorrect)", text[end:]) else "".join(sorted(letters))


def choice_in(sentence: str) -> str | None:
    """The one option that a sentence names."""
    letters = {"".join(found) for found in _NAMED_CHOICE.findall(plain(sentence))}
    return letters.pop() if len(letters) == 1 else None


def lone_label(reply: str) -> str | None:
    """The letter of a first or last line such as "B) Paris", unless several options are listed."""
    labels = set(_LABEL.findall(reply))
    outer = _LABEL.match(reply) or _LABEL.match(reply.rpartition("\n")[2])
    return labels.pop() if outer and len(labels) == 1 else None


def truth(statement: str) -> bool | None:
    found = _FIRST_TRUTH.match(plain(statement))
    return TRUTH[found[1].casefold()] if found else None


def truth_in(sentence: str) -> bool | None:
    found = _LAST_TRUTH.search(plain(sentence))
    return TRUTH[found[1].casefold()] if found else None


def main_clause(statement: str) -> str:
    """A statement without the reason or the aside that follows it."""
    return _ASIDE.split(plain(first_sentence(statement)), maxsplit=1)[0].strip()


def is_formula(text: str) -> bool:
    formula = quantity(text)[0]
    return bool(formula) and not WORD.search(formula) and not re.search(r"(?:^| )(?:is|of|to|in|at) ", formula)


def formulas_in(sentence: str) -> list[str]:
    """The quantity that a sentence arrives at, or all that it names when none stands out."""
    found = list(_QUANTITY.finditer(sentence))
    bold = [match for match in found if sentence.count("**", 0, match.start()) % 2]
    found = bold or found
    results = [match for match in found if _BEFORE_RESULT.search(sentence[: match.start()][-30:])]
    if results and results[-1] is found[-1]:
        found = found[-1:]
    return [plain(match[0]) for match in found]
