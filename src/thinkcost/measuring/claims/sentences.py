"""Where to look for a claim, and what the words of a sentence tell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import find

from thinkcost.measuring.grading import languages

_MOST_TRIED = 2000  # places, so that a trace that is full of one digit takes bounded time
CONCLUDING = frozenset(languages.THEREFORE.split())
_UNSPACED = re.compile("|".join(word for word in CONCLUDING if max(word) > "\u0900"))
_CONDITIONS = frozenset(["if", "whether", "unless", "suppose", "assuming", "wenn", "falls", "si", "если"])
_FOREIGN_IF = re.compile(languages.IF)
_OPTION_LINE = re.compile(rb"[\s*-]*(?:Option )?\(?[A-J][.):]")


class Search(NamedTuple):
    """The part of a trace in which to look for a derived claim."""

    trace: bytes
    start: int
    end: int
    is_final: bool  # the response ends with this value. For any other, the signs of a claim must be stronger

    def places_of(self, text: bytes) -> Iterator[int]:
        place = self.start
        for _ in range(_MOST_TRIED):
            if (place := find(self.trace, text, place, self.end)) < 0:
                return
            yield place
            place += len(text)


def text_between(trace: bytes, start: int, end: int) -> str:
    return trace[start:end].decode(errors="ignore")


def has_any(sentence: str, words: frozenset[str]) -> bool:
    """This is several times as fast as a pattern."""
    return not words.isdisjoint(sentence.lower().replace(",", " ").replace("(", " ").split())


def concludes(sentence: str) -> bool:
    """Whether it has a word such as "therefore"."""
    return has_any(sentence, CONCLUDING) or not sentence.isascii() and bool(_UNSPACED.search(sentence))


def is_conditional(sentence: str) -> bool:
    if has_any(sentence, _CONDITIONS) or sentence.lstrip(" *").startswith(("In that", "In this")):  # "In that case"
        return True
    return not sentence.isascii() and bool(_FOREIGN_IF.search(sentence))


def is_option_line(trace: bytes, place: int) -> bool:
    return bool(_OPTION_LINE.match(trace, trace.rfind(b"\n", max(place - 200, 0), place + 1) + 1))
