"""Whether two formulas are the same answer: numbers, expressions, tuples, intervals and sets."""

import functools
import re

from thinkcost.measure.grading.arithmetic import equal, evaluate
from thinkcost.measure.grading.notation import has_variables, ungrouped

_NAMED = re.compile(r"(\\?[A-Za-z]+(?:_\{?\w+\}?)?(?:\([\w, ]+\))?|\([a-z, ]+\)) ?(?:=|\\in\b|\\approx) ?(.+)")
_IN_BASE = re.compile(r"([0-9A-F.]+)_\{?(\d+)\}?")
_LONG_DECIMAL = re.compile(r"-?[0-9]*\.(0*[1-9][0-9]{5,11})[0-9]*")
_PUNCTUATION = re.compile(r"[(\[{]|[)\]}]|,|&|\\cup|\\cr")


@functools.lru_cache(4096)
def same_formula(given: str, gold: str) -> bool | None:
    """None where only computer algebra could tell."""
    if _squeezed(given) == _squeezed(gold):
        return True
    if re.fullmatch(r"-?\d+\.\d+", gold) and re.fullmatch(r"-?\d+,\d+", ungrouped(given)):
        given = given.replace(",", ".")  # a decimal comma
    (given_brackets, givens), (gold_brackets, golds) = _members(given), _members(gold)
    if len(givens) == len(golds) == 1:
        return _same_value(givens[0], golds[0])
    brackets = {given_brackets, gold_brackets} - {"", "{}"}
    if len(givens) != len(golds) or len(brackets) > 1:
        # An inequality or a set in words may still be the same interval.
        return None if re.search(r"[<>|]|\\(?:[lgn]e|mid|setminus|mathbb)", given + gold) else False
    if brackets:
        return _all([same_formula(*pair) for pair in zip(givens, golds, strict=True)])
    pairs = [[same_formula(one, other) for other in golds] for one in givens]
    return _all([_any(list(line)) for line in (*pairs, *zip(*pairs, strict=True))])


def _same_value(given: str, gold: str) -> bool | None:
    (given_name, given), (gold_name, gold) = _named(given), _named(gold)
    if given_name and gold_name and given_name != gold_name:
        return None
    if given_name or gold_name:
        return same_formula(given, gold)
    given_base, gold_base = _IN_BASE.fullmatch(given), _IN_BASE.fullmatch(gold)
    if given_base and gold_base:
        return given_base.groups() == gold_base.groups()
    if given_base or gold_base:
        return (given_base[1] if given_base else given) == (gold_base[1] if gold_base else gold)
    if given.endswith("%") != gold.endswith("%"):  # 25% is given for a gold of 25 as often as for 0.25
        shares = [f"({side[:-1]})/100" if side.endswith("%") else side for side in (given, gold)]
        return _same_value(given.rstrip("%"), gold.rstrip("%")) or _same_value(*shares)
    given, gold = ungrouped(given.rstrip("% ")), ungrouped(gold.rstrip("% "))
    if any(re.fullmatch(r"[\d.]+(?: [\d.]+)+", side) for side in (given, gold)):
        return given == gold  # a sequence, which math-verify would add up
    left, right = evaluate(given), evaluate(gold)
    if left is None or right is None:
        return _squeezed(given) == _squeezed(gold) or None
    # Six or more significant decimals stand for any number within their last place.
    places = [len(decimal[1]) for decimal in map(_LONG_DECIMAL.fullmatch, (given, gold)) if decimal]
    return equal(left, right, within=0.99 * 10 ** -min(places) if places else 0)


def _named(formula: str) -> tuple[str, str]:
    """Split "x = 5" into name and value."""
    named = _NAMED.fullmatch(formula)
    if named and named[1] != r"\pi":
        return named[1].replace(" ", ""), named[2]
    return "", formula


def result(formula: str) -> str:
    r"""The end of a calculation: 5 from "2 + 3 = 5", and the exact side of "\sqrt{2} \approx 1.41"."""
    name, rest = _named(formula)
    *steps, last = rest.partition(r"\approx")[0].split("=")
    if any(map(has_variables, steps)):
        return formula  # an equation, or several named values
    return f"{name}={last.strip()}" if name else last.strip()


def _members(formula: str) -> tuple[str, list[str]]:
    """The brackets around a tuple, interval, matrix or set, and what it holds. A lone value holds itself."""
    if ungrouped(formula) != formula:
        return "", [formula]
    members = _split(formula)
    if len(members) > 1:
        return "", [signed for member in members for signed in _both_signs(member)]
    if formula.startswith(r"\{") and formula.endswith(r"\}"):
        return "{}", _members(formula[2:-2].strip())[1]
    if formula[:1] in "([{" and formula[-1:] in ")]}" and len(members := _split(formula[1:-1])) > 1:
        return formula[0] + formula[-1], members
    name, value = _named(formula)
    return _members(value) if name and "," in value else ("", _both_signs(formula))


def _split(formula: str) -> list[str]:
    members, depth, start = [], 0, 0
    for mark in _PUNCTUATION.finditer(formula):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0:
            return [formula]
        if depth == 0 and mark[0] not in ")]}":
            members.append(formula[start : mark.start()].strip())
            start = mark.end()
    return [*members, formula[start:].strip()]


def _both_signs(formula: str) -> list[str]:
    return [formula.replace(r"\pm", sign) for sign in "+-"] if r"\pm" in formula else [formula]


def _squeezed(formula: str) -> str:
    return re.sub(r"(?<!\d) | (?!\d)", "", re.sub(r"(?<=[_^])\{(\w)\}", r"\1", formula))


def _all(answers: list[bool | None]) -> bool | None:
    return False if False in answers else None if None in answers else True


def _any(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers else False
