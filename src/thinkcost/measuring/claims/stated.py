"""Stated claims: sentences that call a value the answer."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from thinkcost.measuring.claims.options import Options
from thinkcost.measuring.claims.sentences import is_conditional, text_between
from thinkcost.measuring.claims.values import is_in_passing, value_of
from thinkcost.measuring.grading import languages
from thinkcost.measuring.grading.final_answers import answer_statements
from thinkcost.measuring.traces import sentence_around

# One of these is in every stated claim. A word with a capital form is given without its first letter.
_CUES = ["nswer", "NSWER", "\\boxed", "go with"]
# "Answer" with none of the words or signs after it that a claim has.
_NO_CLAIM = re.compile(rb"nswer(?! (?:is|are|[wsc]h?ould|m[auie]|will|seems|appears|has|to|for|=)|[:*>\"'}=\n])")
_FOREIGN_CUES = [form for word in languages.ANSWER_WORDS.split("|") for form in {word, word.capitalize()}]
_TAIL = 2000  # bytes
# With such words, a sentence that names a single option chooses it. The first list is what is searched for.
_CHOOSING = [
    "correct",
    "best ",
    "likely",
    "closest",
    "match",
    "onclusion",
    "ecision:",
    "onfirms",
    "only one",
    "onfident",
]
_CHOOSES = re.compile(
    r"(?i)\b(?:correct|best|closest|match(?:es|ing)?|conclusion|decision:|confirms|only one|confident|most likely)"
    rf"|likely [A-J]\b|{languages.RIGHT}"
)
_LETTER = re.compile(
    r"(?<![\w.'’^_\\$°/-])(?<!\w\()(?:(?!I\b|A [a-z])|(?<=[Oo]ption )|(?=[AI] (?:is|seems|as|matches)\b|I[.,)*\"]))"
    r"([A-J])(?![\w'’^(:-]|\.\w|\)? ?=)"
)
_REJECTS = re.compile(
    rf"(?i)\b(?:not|no|incorrect|unlikely|wrong|less|check|let|than|why|or|but)\b|n't\b|\?|{languages.NOT}"
)

_HEDGE = re.compile(
    r"(?:nswer|NSWER) (?i:(?:(?:might|may|could|would|should|must) (?:\w+ly |still |also |just )?be"
    r"|(?:seems|appears|has) to be|is(?: \w+ly| indeed| still)?)\b(?: indeed| still)?)"
)
_QUOTES_PROMPT = re.compile("(?:elect|hoose) the (?:correct|best|right) answer")
_OPENS = re.compile(rb"(?:[:\[]|nswer|<(?:answer|ANSWER)>|\$\$| is| be)\**\s*$")


def _finder(words: list[str]) -> BytesAhoCorasick:
    return BytesAhoCorasick([word.encode() for word in words], MatchKind.LeftmostFirst)


_ENGLISH, _CHOICES = _finder(_CUES), _finder(_CHOOSING)
# In two lists, since a search for over 64 words is several times slower.
_FOREIGN = [_finder([word for word in _FOREIGN_CUES if word.isascii() == side]) for side in (True, False)]


def _cues_in(trace: bytes, has_letters: bool) -> list[int]:
    """The places where a stated claim may be."""
    found = _ENGLISH.find_matches_as_indexes(trace)
    tail = trace[-_TAIL:]
    for foreign in _FOREIGN[: 1 if tail.isascii() else 2]:
        if foreign.find_matches_as_indexes(tail):  # most traces are spared the whole search
            found += foreign.find_matches_as_indexes(trace)
    if has_letters:
        found += _CHOICES.find_matches_as_indexes(trace)
    return sorted([start for _, start, _ in found])


def stated_claims(trace: bytes, options: Options, final: str | None) -> Iterator[tuple[int, str]]:
    """The place and the value of each. A number in passing counts only if it is the `final` one."""
    has_letters = "A" in options
    end = 0
    for cue in _cues_in(trace, has_letters):
        if cue < end or not has_letters and _NO_CLAIM.match(trace, cue):
            continue
        start, end = sentence_around(trace, cue)
        for _ in range(3):  # after "Final answer:", the value may be some lines further down
            if end == len(trace) or not _OPENS.search(trace, max(end - 10, start), end):
                break
            end = sentence_around(trace, end + 4 - len(trace[end : end + 4].ljust(4).lstrip()))[1]
        answer = _answer_in(text_between(trace, start, end), has_letters)
        if answer and (value := value_of(answer, options)) and (value == final or options or not is_in_passing(answer)):
            yield end, value


@lru_cache(4096)
def _answer_in(sentence: str, has_letters: bool) -> str | None:
    if is_conditional(sentence) or _QUOTES_PROMPT.search(sentence):
        return None
    direct = _HEDGE.sub("nswer is", sentence.replace("go with", "answer is"))
    for hedge, plainly in languages.WOULD_BE.items() if "nswer" not in sentence else ():
        direct = direct.replace(hedge, plainly)
    if statement := next(answer_statements(languages.with_ascii_digits(direct)), None):
        return statement.text
    letters = set(_LETTER.findall(sentence)) if has_letters else ()
    return min(letters) if len(letters) == 1 and _CHOOSES.search(sentence) and not _REJECTS.search(sentence) else None
