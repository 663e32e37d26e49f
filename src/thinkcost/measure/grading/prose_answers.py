"""Find a choice, a yes or no, or a formula inside a sentence."""

import re

from thinkcost.measure.grading.final_answers import first_sentence
from thinkcost.measure.grading.notation import PROSE_WORD, formula_and_unit, plain

# With one of these words, a value in the sentence may not be the answer.
NOT_ASSERTED = re.compile(
    r"(?i)\b(?:not|cannot|never|neither|if|whether|maybe|perhaps|might|could|try|suppose|assume|let|check"
    r"|wrong|incorrect|eliminated?|ruled? out|unable|(?:more|less|greater|fewer) than"
    r"|or (?:more|less|fewer)|root of|squared|cubed|negative \d+|step \d+)\b|n't\b|\?|不是"
)
_CLAUSE_END = re.compile(r",? (?:because|since|which|as|so|where|not|i\.e\.)\b|; | — |(?<![,=+*/-]) \((?=[^()]*\)$)")

_LETTER = r"(?:(?i:option|choice|letter) )?[(\[]?([A-Z])[)\]]?"
_FIRST_CHOICE = re.compile(rf"(?![AI] (?!(?:is|as|and|or|because|since)\b)[a-z]){_LETTER}(?![\w'+^=-]|\.\w)")
_NEXT_CHOICE = re.compile(rf"(?:,? (?:and|or|and/or|&) |, ?|/| ){_LETTER}(?=$|[,./]| (?:and|or|are|[A-Z])\b)")
_NAMED_CHOICE = re.compile(
    r"(?i:option|choice) \(?([A-J])\b|\(([A-J])\)"
    r"|(?:\bis|'s|\bbe|choose|pick|select|go with|选) ?([A-J])(?:$|[).:,])"
    r"|\b([A-J]) is (?:the )?(?:correct|right|best)|(?:or|and) ([A-J])\b|\b([A-J]) (?:or|and)\b"
)
_LABEL = re.compile(r"^[-*# ]*\(?([A-J])[).:]", re.MULTILINE)
_LEADING_BOOLEAN = re.compile(r"(?ai)(yes|no|true|false)(?:$|[.,:;!]| [-—(]| because| since)(?! ?(?:or|and) no)")
_TRAILING_BOOLEAN = re.compile(r"(?ai)(?:\bis|'s|,|\bso) (yes|no|true|false)$")

_NUMBER = r"(?<![A-Za-z\d.^_/-])[-−]?\$?(?:\d+(?:[,.]\d+)*|\.\d+)(?:(?: \d+)?/\d+|e-?\d+|\^\d+)?(?:%| [mb]illion)?"
_LATEX = r"\\\(.+?\\\)|\\\[.+?\\\]|\$\$.+?\$\$|(?<!\\)\$(?: [^$]+ |[^$ ](?:[^$]*[^$ \\])?)\$(?!\d)"
_FORMULA = re.compile(rf"{_LATEX}|{_NUMBER}(?![\d:])")
_BEFORE_RESULT = re.compile(r"(?:=|≈|\b(?:is|are|be|equals?|gives|get|equal to))(?: approximately| about)?[ :*]*$")


def leading_choice(text: str) -> str | None:
    """The letters at the start of the text, sorted: "B" from "(B) Paris", "AC" from "C and A"."""
    if lower := re.fullmatch(r"\(?([a-z])(?:\).*)?", text):
        return lower[1].upper()
    if not (found := _FIRST_CHOICE.match(text)):
        return None
    letters, end = {found[1]}, found.end()
    while found := _NEXT_CHOICE.match(text, end):
        letters.add(found[1])
        end = found.end()
    return None if re.match(r" is (?:not|wrong|incorrect)", text[end:]) else "".join(sorted(letters))


def only_choice(sentence: str) -> str | None:
    """The option that a sentence names, unless it names several."""
    letters = {"".join(found) for found in _NAMED_CHOICE.findall(sentence)}
    return letters.pop() if len(letters) == 1 else None


def only_option_label(reply: str) -> str | None:
    """The letter of a first or last line such as "B) Paris", unless several options are listed."""
    labels = set(_LABEL.findall(reply))
    on_first_or_last_line = _LABEL.match(reply) or _LABEL.match(reply.rpartition("\n")[2])
    return labels.pop() if on_first_or_last_line and len(labels) == 1 else None


def leading_boolean(text: str) -> str | None:
    found = _LEADING_BOOLEAN.match(text)
    return found[1] if found else None


def trailing_boolean(sentence: str) -> str | None:
    found = _TRAILING_BOOLEAN.search(sentence)
    return found[1] if found else None


def main_clause(statement: str) -> str:
    """A statement without the reason or remark that follows it."""
    return _CLAUSE_END.split(plain(first_sentence(statement)), maxsplit=1)[0].strip()


def is_formula(text: str) -> bool:
    formula = formula_and_unit(text)[0]
    if not re.search(r"\w", formula) or re.match("</?[A-Za-z]{2}", formula):  # only punctuation, or a tag
        return False
    return not PROSE_WORD.search(formula) and not re.search(r"(?:^| )(?:is|of|to|in|at) ", formula)


def candidate_formulas(sentence: str) -> list[str]:
    """The formulas in a sentence that may be its answer. Prefer bold ones, and a last one after "=" or "is"."""
    found = list(_FORMULA.finditer(sentence))
    bold = [match for match in found if sentence.count("**", 0, match.start()) % 2]
    found = bold or found
    results = [match for match in found if _BEFORE_RESULT.search(sentence[: match.start()][-30:])]
    if results and results[-1] is found[-1]:
        found = found[-1:]
    return [match[0] for match in found]
