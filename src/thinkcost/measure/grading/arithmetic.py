"""Compute the value of a formula in LaTeX or plain text. Rational numbers stay exact.

Each variable stands for a fixed, irregular number, so two forms of one polynomial get one value.
"""

import cmath
import functools
import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from thinkcost.measure.grading.notation import FUNCTIONS

Value = Fraction | float | complex

_TOKEN = re.compile(
    rf"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{{1,3}}(?![0-9]))?|\\?(?:{FUNCTIONS})(?!h)|\\[a-zA-Z]+|\S"
)
_CONSTANTS: dict[str, Value] = {r"\pi": math.pi, r"\infty": math.inf, "e": math.e, "i": 1j}
_FUNCTIONS: dict[str, Callable[[Any], complex]] = {
    "sin": cmath.sin,
    "cos": cmath.cos,
    "tan": cmath.tan,
    "cot": lambda x: 1 / cmath.tan(x),
    "sec": lambda x: 1 / cmath.cos(x),
    "csc": lambda x: 1 / cmath.sin(x),
    "ln": cmath.log,
    "exp": cmath.exp,
}
_GREEK = (r"\theta", r"\alpha", r"\beta", r"\lambda", r"\omega")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_MOST_BITS = 50_000  # keeps a tower of powers from running for ever


@functools.lru_cache(4096)
def evaluate(formula: str) -> Value | None:
    """The formula's value, or None if it uses notation that is not known here or is too large to compute."""
    tokens = ["", *reversed(_TOKEN.findall(formula))]  # a stack, with "" for the end
    try:
        value = _sum(tokens)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
        return None
    return value if tokens == [""] and value == value else None


def equal(left: Value, right: Value, within: float) -> bool:
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return abs(left - right) <= within
    try:
        return cmath.isclose(left, right, rel_tol=1e-11, abs_tol=within if left and right else 1e-14)
    except OverflowError:
        return False


def _sum(tokens: list[str]) -> Value:
    value = _product(tokens)
    while tokens[-1] in ("+", "-"):
        value += _product(tokens)
    return value


def _product(tokens: list[str]) -> Value:
    value = _signed(tokens)
    while tokens[-1] not in ("", "+", "-", *_CLOSERS.values()):
        if tokens[-1][0].isdigit():
            raise ValueError("a number follows without an operator")
        operator = tokens.pop() if tokens[-1] in ("*", "/") else "*"
        value = value * _signed(tokens) if operator == "*" else value / _signed(tokens)
    return value


def _signed(tokens: list[str]) -> Value:
    if tokens[-1] in ("+", "-"):
        return -_signed(tokens) if tokens.pop() == "-" else _signed(tokens)
    value = _atom(tokens)
    if tokens[-1] == "!":
        tokens.pop()
        value = Fraction(math.factorial(_count(value)))
    if tokens[-1] == "^":
        tokens.pop()
        return _power(value, _atom(tokens) if tokens[-1] == "{" else _signed(tokens))
    return value


def _atom(tokens: list[str]) -> Value:
    token = tokens.pop()
    if token in _CLOSERS:
        value = _sum(tokens)
        if tokens.pop() != _CLOSERS[token]:
            raise ValueError("unbalanced brackets")
        return value
    if token == r"\frac":
        return _argument(tokens) / _argument(tokens)
    if token == r"\binom":
        return Fraction(math.comb(_count(_argument(tokens)), _count(_argument(tokens))))
    if token == r"\sqrt":
        degree: Any = _atom(tokens) if tokens[-1] == "[" else 2
        radicand: Any = _atom(tokens)
        if degree % 2 == 1 and radicand < 0:
            return -((-radicand) ** (1 / degree))
        return radicand ** (1 / degree)
    if function := _FUNCTIONS.get(token.lstrip("\\")):
        return _applied(function, tokens)
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    if (len(token) == 1 and token.isalpha()) or token in _GREEK:
        return Fraction(pow(sum(map(ord, token)), 7, 100_003) + 100_003, 76_543)
    return Fraction(token)


def _applied(function: Callable[[Any], complex], tokens: list[str]) -> Value:
    r"""A function of what follows it: \sin(x), \sin 2x or \sin^2 x."""
    power = _count(_argument(tokens)) if tokens[-1] == "^" and tokens.pop() else 1
    if tokens[-1] in _CLOSERS:
        return function(_atom(tokens)) ** power
    argument = _signed(tokens)
    while tokens[-1] in _GREEK or tokens[-1] == r"\pi" or (len(tokens[-1]) == 1 and tokens[-1].isalpha()):
        argument *= _signed(tokens)
    return function(argument) ** power


def _argument(tokens: list[str]) -> Value:
    r"""Without braces an argument is one digit, as in \frac12."""
    if tokens[-1].isdigit() and len(tokens[-1]) > 1:
        digits = tokens.pop()
        tokens += [digits[1:], digits[0]]
    return _atom(tokens)


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        bits = max(abs(base.numerator), base.denominator).bit_length()
        if bits * abs(exponent) > _MOST_BITS:
            raise OverflowError
    return base**exponent


def _count(value: Value) -> int:
    if not isinstance(value, Fraction) or value.denominator != 1 or not 0 <= value <= 3000:
        raise ValueError("not a small whole number")
    return int(value)
