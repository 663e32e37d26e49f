"""Derived claims of a number or a formula: sentences whose calculation ends in it."""

import re
from collections.abc import Iterator
from heapq import merge

from thinkcost.measuring.claims.sentences import (
    Search,
    concludes,
    has_any,
    is_conditional,
    is_option_line,
    text_between,
)
from thinkcost.measuring.claims.values import number_of, squeezed
from thinkcost.measuring.grading import languages
from thinkcost.measuring.traces import sentence_around

_OTHER_ZEROS = "٠۰०০๐０"  # Arabic, Persian, Devanagari, Bengali, Thai and full-width digits
_NEAR = 250  # bytes after a result in which the trace must take it up
_RESULT_BEFORE = re.compile(
    rf"(?:=|≈|approx|\b(?:is|are|be|equals?|gives?(?: us)?|get|of|'s|total)|{languages.IS}|等于|得到?)"
    r"(?: approximately| about| exactly| just| only)?[\s:$*(\[{\\]*(?:boxed\{)?$"
)
_GOES_ON = re.compile(
    rf"[\s%$)\\]*(?:[-+*/^×÷=<>]\s*[\d(\\$a-z]|cdot|div\b|sqrt|pi\b|frac|[√π!_]|\}}\{{|{languages.OPERATORS})|[a-z(]\b"
)
_ASSIGNED = re.compile(r"(?<![^\s($])[A-Za-z]\w? ?= ?$")
_TRYING = frozenset(
    [
        "try",
        "trying",
        "let",
        "let's",
        "test",
        "testing",
        "check",
        "checking",
        "for",
        "next",
        "case",
        "if",
        "when",
        "suppose",
        "take",
    ]
)
_CHECKS = re.compile(
    rf"\bBut\b|(?i:\b(?:wait|hmm|check|verify|confirm|make sure|answer)\b|{languages.WAIT}|{languages.ANSWER_WORDS})"
)
_NUMERAL = re.compile(
    r"(?:(?<![\w)}] )(?<![\w)}])[-−])?(?<![\d_^/])\d+(?:(?:[.,]|\{,\}|,\\!|\\,)\d+|[ \u00a0\u202f]\d{3}(?!\d))*"
)


def first_result(search: Search, value: str, prompt: str) -> int | None:
    """A fraction may also be written as a decimal, and a decimal as a fraction."""
    spellings = {value}
    if (number := number_of(value)) and number.denominator > 1 and 1000 % number.denominator == 0:
        spellings |= {str(number), f"{float(number):.3f}".rstrip("0")}
    return min(filter(None, (next(_results(search, each, prompt), None) for each in spellings)), default=None)


def _results(search: Search, value: str, prompt: str) -> Iterator[int]:
    """The commoner a number is, the more signs it needs: that the trace concludes with it, repeats it, or checks it."""
    is_given = _holds(languages.with_ascii_digits(prompt), value)
    digits = re.sub(r"\D", "", value).lstrip("0")
    is_rare = not is_given and (len(digits) >= 4 or len(digits.rstrip("0")) == 3)
    is_one_digit = len(value.lstrip("-")) == 1
    trace, end = search.trace, search.start
    for place in _places(search, value):
        if place < end:
            continue
        begin, end = sentence_around(trace, place)
        sentence = languages.with_ascii_digits(text_between(trace, begin, end))
        if not _ends_in(sentence, value, is_rare, is_given) or is_option_line(trace, begin):
            continue
        after = languages.with_ascii_digits(text_between(trace, end, end + _NEAR))
        concluded, repeated, checked = concludes(sentence), _holds(after, value), bool(_CHECKS.search(after, 0, 120))
        restated = repeated and concludes(after[:20])
        if not search.is_final:
            is_claim = concluded and checked and not (is_one_digit or is_given or is_conditional(sentence))
        elif is_given:
            is_claim = concluded and checked or restated
        else:
            is_claim = is_rare or checked or (restated if is_one_digit else repeated or concluded and "=" in sentence)
        if is_claim or search.is_final and len(after) < 40:
            yield end


def _places(search: Search, value: str) -> Iterator[int]:
    """Of a part of the value that every notation has: its last digits, in any script, or else a word."""
    if not (digits := max(re.findall(r"\d+", value), key=len, default="")[-3:]):
        return search.places_of(max(re.findall(r"[a-z]+|.", value), key=len).encode())
    trace = search.trace
    size = len(digits)
    places = search.places_of(digits.encode())
    if value.isdecimal():
        places = (place for place in places if not trace[place + size : place + size + 1].isdigit())
    zeros = "" if trace[:2000].isascii() else _OTHER_ZEROS
    others = ("".join(chr(ord(zero) + int(digit)) for digit in digits) for zero in zeros)
    return merge(places, *(search.places_of(each.encode()) for each in others))


def _spans(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a number stands in a text, in any notation."""
    for found in _NUMERAL.finditer(text):
        if value in _readings(found[0]):
            yield found.span()


def _readings(numeral: str) -> tuple[str, ...]:
    """With a decimal point, and with a decimal comma."""
    if numeral.isdecimal():
        return (numeral,)
    english, other = squeezed(numeral), re.sub(r"[.\s]", "", numeral).replace(",", ".")
    return tuple(each.rstrip("0").removesuffix(".") if "." in each else each for each in (english, other))


def _is_plain_number(value: str) -> bool:
    return "/" not in value and number_of(value) is not None


def _holds(text: str, value: str) -> bool:
    if _is_plain_number(value):
        return next(_spans(text, value), None) is not None
    return value in squeezed(text)


def _is_tried(sentence: str, begin: int, end: int) -> bool:
    """Whether the number is only a case, as in "try n = 5" or "n = 5: no"."""
    if not _ASSIGNED.search(sentence, max(begin - 8, 0), begin):
        return False
    return has_any(sentence[:begin], _TRYING) or sentence[end:].lstrip(" $\\)*").startswith(":")


def _ends_in(sentence: str, value: str, is_rare: bool, is_given: bool) -> bool:
    """Whether the value is where a sentence's calculation ends, and not a step in it."""
    if not _is_plain_number(value):
        before, found, after = squeezed(sentence).rpartition(value)
        return bool(found and not re.search(r"[\d+/^-]$", before) and not re.match(r"[\d+/^-]|\.\d", after))
    for begin, end in _spans(sentence, value):
        if _is_tried(sentence, begin, end) or sentence.endswith("}{", 0, begin):
            continue
        if _GOES_ON.match(sentence, end) or "=" in sentence[end:] and not is_rare:
            continue
        if is_rare or _RESULT_BEFORE.search(sentence, max(begin - 30, 0), begin):
            return True
        # In any language, a calculation in words has its result last. A number from the prompt may only be quoted.
        is_last_of_several = len(_NUMERAL.findall(sentence, 0, begin)) >= 2 and not _NUMERAL.search(sentence, end)
        is_operand = re.search(r"[-+*/×^=<>] ?$", sentence[:begin])
        if not is_given and not is_operand and (is_last_of_several or concludes(sentence[:begin])):
            return True
    return False
