"""Derived claims of an answer in words: sentences that conclude with those words."""

import re
from itertools import islice

from thinkcost.measuring.claims.sentences import CONCLUDING, Search, concludes, has_any, is_option_line, text_between
from thinkcost.measuring.grading import languages
from thinkcost.measuring.traces import sentences_with

_MOST_TRIED = 200
_CUES = tuple(sorted(filter(str.isascii, CONCLUDING), key=len))
_WORD = re.compile(r"\b(?!(?:[Tt]he|and|are|was|for|with|that|has)\b)[^\W_]{3,}|\d+")
_DOUBTS = frozenset(
    [
        "if",
        "whether",
        "unless",
        "suppose",
        "need",
        "check",
        "see",
        "determine",
        "or",
        "no",
        "not",
        "could",
        "might",
        "question",
    ]
)
_FOREIGN_DOUBT = re.compile(f"(?i){languages.NOT}|{languages.IF}")


def first_conclusion(search: Search, text: str, rivals: list[str]) -> int | None:
    """A sentence must have all the words of `text`, or its last two if none of the other options has those."""
    words = _WORD.findall(text)
    if not words:
        return None
    ending = " ".join(words[-2:])
    has_own_ending = len(words) > 3 and ending in text and ending not in "\n".join(rivals)
    # Without its first letter, a word is found at the start of a sentence too.
    wanted = (ending,) if has_own_ending else tuple([word[word.islower() :] for word in words])
    trace = search.trace
    for begin, end in islice(sentences_with(trace, search.start, search.end, wanted, _CUES), _MOST_TRIED):
        sentence = text_between(trace, begin, end)
        if not concludes(sentence) or _doubts(sentence) and not _doubts(text) or is_option_line(trace, begin):
            continue
        if has_own_ending or _says(sentence, words, rivals):
            return end
    return None


def _doubts(sentence: str) -> bool:
    is_foreign = not sentence.isascii() and _FOREIGN_DOUBT.search(sentence) is not None
    return "n't" in sentence or has_any(sentence, _DOUBTS) or is_foreign


def _says(sentence: str, words: list[str], rivals: list[str]) -> bool:
    """It has the words, and not also those of a longer option."""
    sentence = sentence.lower()
    if not _has(sentence, words):
        return False
    others = [_WORD.findall(rival) for rival in rivals if words[-1] in rival and rival.count(" ") >= len(words)]
    return not any(len(other) > len(words) and _has(sentence, other) for other in others)


def _has(sentence: str, words: list[str]) -> bool:
    """All the words, with the first one first."""
    rest = sentence[sentence.find(words[0].lower()) :]
    return all(map(rest.__contains__, map(str.lower, words)))
