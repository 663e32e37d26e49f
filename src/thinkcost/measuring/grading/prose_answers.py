"""Find a choice, a yes or no, or a formula inside a sentence."""

import re

from thinkcost.measuring.grading import languages
from thinkcost.measuring.grading.final_answers import MAX_STATEMENT_CHARS, first_sentence, sentences
from thinkcost.measuring.grading.notation import PROSE_WORD, formula_and_unit, plain

# With one of these words, a value in the sentence may not be the answer.
NOT_ASSERTED = re.compile(
    r"(?i)\b(?:not|cannot|never|neither|if|whether|maybe|perhaps|might|could(?= be| also)|try|suppose|assume|let|check"
    r"|wrong|incorrect|eliminated?|ruled? out|unable|(?<!\d )(?:more|less|greater|fewer) than(?! [a-z]{3})"
    rf"|or (?:more|less|fewer)|root of|squared|cubed|negative \d+|step \d+)\b|n't\b|\?|{languages.NOT}"
)
# Words that only restate the question: "So the number of boxes that are not red" before "is 3", or "Let me solve it".
_RESTATED_QUESTION = re.compile(
    r"(?i)^(?:(?:so|thus|therefore|hence),? )?the (?!.*\b(?:answer|option|choice|wrong|incorrect|if|whether)\b)"
    r"[^,;]* (?:that|who|which|you) [^,;]*(?= is )|^let(?: me|'s) (?:solve|calculate|compute)\D*"
)
_REJECTED_OPTION = re.compile(r", not (?:option )?\(?[A-J]\)?\.?$")  # "B is correct, not A"
_CLAUSE_END = re.compile(r",? (?:because|since|which|as|so|where|not|i\.e\.)\b|; | — |(?<![,=+*/-]) \((?=[^()]*\)$)")

_LETTER = rf"(?:(?i:(?:the |la |l'|a |die )?(?:{languages.OPTION}) ?|la ))?[(\[【「]?([A-Z])[)\]】」]?"
_FIRST_CHOICE = re.compile(
    rf"(?![AI] (?!(?:is|as|and|or|because|since|und|oder|ist|et|ou|est|y|o|es)\b)[a-z]){_LETTER}"
    r"(?![0-9A-Za-zÀ-ɏ_'+#^=-]|\.[A-Za-z]\b)"
)
_NEXT_CHOICE = re.compile(
    rf"(?:,? (?:and|or|and/or|&|und|oder|et|ou|y|o|e|dan|atau|и|или) |, ?|/| | ?[和或と] ?){_LETTER}"
    r"(?=$|[,./。和或とで]| (?:and|or|are|[A-Z])\b)"
)
_NAMED_CHOICE = re.compile(
    r"(?i:option|choice) \(?([A-J])\b|\(([A-J])\)"
    r"|(?:\bis|'s|\bbe|choose|pick|select|go with|go for|I think|选) ?([A-J])(?:$|[).:,。]| here| because| since)"
    r"|(?:or|and) ([A-J])\b|\b([A-J]) (?:or|and)\b"
)
_CAPITAL = re.compile(r"(?<![A-Za-zÀ-ɏ\d\\_^°'-])(?!I\b|A (?!is|ist|est|es\b)[a-z])[A-J](?![A-Za-zÀ-ɏ\d_^'(=+#-])")
# An option's letter does not follow a noun, as the letters in "vitamin C" and "point B" do.
_BEFORE_CHOICE = re.compile(
    rf"(?i)(?:^|[^a-z ]|\b(?:{languages.OPTION}|so|thus|therefore|hence|that|think|believe|only|makes|making|is|be"
    r"|answer|antwort|also|ist|donc|est|la|es|é|è|adalah)) ?$"
)
_PRAISE = re.compile(languages.RIGHT, re.IGNORECASE)
_LABEL = re.compile(r"^[-*# ]*\(?([A-J])[).:]", re.MULTILINE)
_LEADING_BOOLEAN = re.compile(r"(?ai)(yes|no|true|false)(?:$|[.,:;!]| [-—(]| because| since)(?! ?(?:or|and) no)")
_FOREIGN_BOOLEAN = re.compile(rf"(?i)(?:(?P<yes>{languages.YES})|(?P<no>{languages.NO}))(?:$|[.,!。])")
_TRAILING_BOOLEAN = re.compile(r"(?ai)(?:\bis|'s|,|\bso) (yes|no|true|false)$")

_DIGITS = r"(?:\d{1,3}(?: \d{3})+(?![\d/])|\d+)(?:[,.]\d+)*|\.\d+"
_SUFFIX = rf" ?%| (?:thousand|[mb]illion)\b| ?(?i:{languages.SCALE})(?:\d{{4}}|\d[千천])?"
_NUMBER = rf"\$?(?:{_DIGITS})(?:(?: \d+)?/\d+|e-?\d+|\^\d+)?(?:{_SUFFIX})?"
# Mathematics without LaTeX, such as "6 − 5i", "6√2" or "200/π", is one formula and not several numbers.
_TERM = rf"(?:{_NUMBER}|√\d+|π)(?:√\d+|π|[ixyn]\b|[²³])*"
_EXPRESSION = rf"(?<![A-Za-z\d.^_/-])[-−]?{_TERM}(?:(?: [-−–+×*] |[/+×]){_TERM})*"
_LATEX = r"\\\(.+?\\\)|\\\[.+?\\\]|\$\$.+?\$\$|(?<!\\)\$(?: [^$]+ |[^$ ](?:[^$]*[^$ \\])?)\$(?!\d)"
_FORMULA = re.compile(rf"{_LATEX}|{_EXPRESSION}(?![\d:])")
_BEFORE_RESULT = re.compile(r"(?:=|≈|\b(?:is|are|be|equals?|gives|get|equal to))(?: approximately| about)?[ :*]*$")


def asserted(sentence: str) -> str:
    """The part of a sentence that may state an answer, or "" if the sentence denies or only supposes it."""
    sentence = _REJECTED_OPTION.sub("", _RESTATED_QUESTION.sub("", sentence))
    return "" if NOT_ASSERTED.search(sentence) else sentence


def leading_choice(text: str) -> str | None:
    """The letters at the start of the text, sorted: "B" from "(B) Paris", "AC" from "C and A"."""
    if (label := re.fullmatch(r"\(?(\w)(?:\).*)?", text)) and label[1] in languages.OPTION_LETTERS:
        return languages.OPTION_LETTERS[label[1]]
    if lower := re.fullmatch(r"\(?([a-z])(?:\).*)?", text):
        return lower[1].upper()
    if not (found := _FIRST_CHOICE.match(text)):
        return None
    letters, end = {found[1]}, found.end()
    while found := _NEXT_CHOICE.match(text, end):
        letters.add(found[1])
        end = found.end()
    denied = re.match(rf" is (?:not|wrong|incorrect)|[^,.。()]{{0,6}}?(?:{languages.NOT})", text[end:])
    return None if denied and text[end - 1] != ")" else "".join(sorted(letters))


def only_choice(sentence: str) -> str | None:
    """The option that a sentence names, unless it names several."""
    letters = {"".join(found) for found in _NAMED_CHOICE.findall(sentence)}
    letters.update(praised_choices(sentence))
    return letters.pop() if len(letters) == 1 else None


def praised_choices(sentence: str) -> set[str]:
    """The letters in a sentence that calls something right, as in "the second option, B, is right"."""
    if not _PRAISE.search(sentence):
        return set()
    capitals = [*_CAPITAL.finditer(sentence)]
    is_choice = any(_BEFORE_CHOICE.search(sentence[: capital.start()][-20:]) for capital in capitals)
    return {capital[0] for capital in capitals} if is_choice else set()


def ends_going_through_options(reply: str) -> bool:
    """Whether the last sentence only takes its turn, as in "Option A fits. Option B is too small." """
    *earlier, last = sentences(reply)
    return bool(re.match(r"\W*(?:Option|Choice) \(?[A-J]\b", last)) and any(map(only_choice, earlier))


def only_praised_choice(reply: str) -> str | None:
    """The option that a reply calls right in any sentence, unless it calls several so."""
    praising = (plain(sentence) for sentence in sentences(reply) if _PRAISE.search(sentence))
    letters = {letter for sentence in praising for letter in praised_choices(asserted(sentence))}
    return letters.pop() if len(letters) == 1 else None


def only_option_label(reply: str) -> str | None:
    """The letter of a first or last line such as "B) Paris", unless several options are listed."""
    labels = set(_LABEL.findall(reply))
    on_first_or_last_line = _LABEL.match(reply) or _LABEL.match(reply.rpartition("\n")[2])
    return labels.pop() if on_first_or_last_line and len(labels) == 1 else None


def leading_boolean(text: str) -> str | None:
    if foreign := _FOREIGN_BOOLEAN.match(text):
        return foreign.lastgroup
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
    return not PROSE_WORD.search(formula) and not re.search(r"(?:^| )(?:(?:is|of|to|in|at) |[A-Za-z][a-z] \d)", formula)


def last_result(text: str) -> str | None:
    """The value after the last "=" near the end of a text."""
    _, equals, rest = text[-MAX_STATEMENT_CHARS:].rpartition("=")
    result = _FORMULA.match(plain(rest.partition("\n")[0])) if equals else None
    return result[0] if result else None


def candidate_formulas(sentence: str) -> list[str]:
    """The formulas in a sentence that may be its answer. Prefer bold ones, and a last one after "=" or "is"."""
    found = list(_FORMULA.finditer(sentence))
    bold = [match for match in found if sentence.count("**", 0, match.start()) % 2]
    found = bold or found
    results = [match for match in found if _BEFORE_RESULT.search(sentence[: match.start()][-30:])]
    if results and results[-1] is found[-1]:
        found = found[-1:]
    return [match[0] for match in found]
