"""Decide whether two formulas are equal. The quick, sure cases are here, and the rest go to algebra."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from thinkcost.measuring.grading.notation import has_variables, without_separators

Algebra = Callable[[str, str, float], bool | None]

_ASSIGNMENT = re.compile(r"(\\?[A-Za-z]+(?:_\{?\w+\}?)?(?:\([\w, ]+\))?|\([a-z, ]+\)) ?(?:=|\\in\b|\\approx) ?(.+)")
# "p+q = 329+43 = 372" gives 372. With a comma, as in "x = 1, y = 2", there are several results.
_WORKED_RESULT = re.compile(r"(?:[^,;<>!(]|\([^()]*\)|,\d{3})+= ?([^=]+)")
_DECIMAL_COMMA = re.compile(r"-?(?:\d+,(?:\d\d?|\d{4,})|0,\d+)")
_NUMBER_WITH_BASE = re.compile(r"([0-9A-F.]+)_\{?(\d+)\}?")
_NUMBER_SEQUENCE = re.compile(r"[\d.]+(?: [\d.]+)+")
_LONG_DECIMAL = re.compile(r"-?[0-9]*\.(0*[1-9][0-9]{5,11})[0-9]*")
_DECIMAL = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_FRACTION = re.compile(rf"({_DECIMAL})(?:/({_DECIMAL}))?")


def equal_formulas(given: str, gold: str, algebra: Algebra) -> bool | None:
    """None if neither these rules nor `algebra` can tell."""
    rounded = given.partition(r"\approx")[2]
    if rounded and _number(gold) is not None and _number(rounded) == _number(gold):
        return True  # the gold is the rounded side of "10/3 ≈ 3.33"
    given, gold = _last_step(given), _last_step(gold)
    if not has_variables(gold) and "=" not in gold and (worked := _WORKED_RESULT.fullmatch(given)):
        given = worked[1]
    (given_name, given_value), (gold_name, gold_value) = _split_assignment(given), _split_assignment(gold)
    if "=" not in given_value + gold_value and (given_name == gold_name or not given_name or not gold_name):
        given, gold = given_value, gold_value
    if given.endswith("%") == gold.endswith("%"):
        return _equal_values(given.rstrip("% "), gold.rstrip("% "), algebra)
    # Replies give 25% for a gold of 25 as often as for a gold of 0.25.
    as_percent = _equal_values(given.rstrip("% "), gold.rstrip("% "), algebra)
    return as_percent or _equal_values(_percent_as_fraction(given), _percent_as_fraction(gold), algebra)


def _equal_values(given: str, gold: str, algebra: Algebra) -> bool | None:
    given, gold = without_separators(given), without_separators(gold)
    # "3,5" is a list, unless the other side is one number.
    if _DECIMAL_COMMA.fullmatch(given) and _number(gold) is not None:
        given = given.replace(",", ".")
    elif _DECIMAL_COMMA.fullmatch(gold) and _number(given) is not None:
        gold = gold.replace(",", ".")
    if _compact(given) == _compact(gold):
        return True
    if _NUMBER_SEQUENCE.fullmatch(given) or _NUMBER_SEQUENCE.fullmatch(gold):
        return False  # algebra would read "1 2 3" as one number
    given_base, gold_base = _NUMBER_WITH_BASE.fullmatch(given), _NUMBER_WITH_BASE.fullmatch(gold)
    if given_base and gold_base:
        return given_base.groups() == gold_base.groups()
    if given_base or gold_base:  # the question names the base, so either side may leave it out
        return (given_base[1] if given_base else given) == (gold_base[1] if gold_base else gold)
    # A number with six or more significant decimals was probably rounded in its last place.
    places = [len(decimal[1]) for decimal in map(_LONG_DECIMAL.fullmatch, (given, gold)) if decimal]
    tolerance = 0.99 * 10 ** -min(places) if places else 0
    given_number, gold_number = _number(given), _number(gold)
    if given_number is None or gold_number is None:
        return algebra(given, gold, tolerance)
    return abs(given_number - gold_number) <= tolerance


@lru_cache(maxsize=1024)
def _number(formula: str) -> Fraction | None:
    r"""The exact value of a plain number or fraction, such as 1.5e3, 1.5*10^{3}, 3/4 or \frac{3}{4}."""
    formula = re.sub(r"\*10\^[{(]?([-+]?\d+)[})]?$", r"e\1", re.sub(r"^10\^", "1*10^", _compact(formula)))
    formula = re.sub(r"^(-?)\\frac\{([^{}/]+)\}\{([^{}/]+)\}$", r"\1\2/\3", formula)
    found = _FRACTION.fullmatch(formula)
    if found and (denominator := Fraction(found[2] or 1)):
        return Fraction(found[1]) / denominator
    return None


def _percent_as_fraction(formula: str) -> str:
    return rf"\frac{{{without_separators(formula.rstrip('% '))}}}{{100}}" if formula.endswith("%") else formula


def _split_assignment(formula: str) -> tuple[str, str]:
    """Split "x = 5" into name and value. Any other formula has an empty name."""
    assignment = _ASSIGNMENT.fullmatch(formula)
    if assignment and assignment[1] != r"\pi":
        return assignment[1].replace(" ", ""), assignment[2]
    return "", formula


def _last_step(formula: str) -> str:
    r"""The result of a calculation: 5 from "2 + 3 = 5", and the exact side of "\sqrt{2} \approx 1.41"."""
    name, value = _split_assignment(formula)
    *steps, last = value.partition(r"\approx")[0].split("=")
    if any(map(has_variables, steps)):
        return formula  # an equation, or several assignments
    return f"{name}={last.strip()}" if name else last.strip()


def _compact(formula: str) -> str:
    """Remove the spaces, braces and leading plus sign that change nothing."""
    return re.sub(r"(?<!\d) | (?!\d)|^\+", "", re.sub(r"(?<=[_^])\{(\w)\}", r"\1", formula))
