"""The script that `algebra` starts. For each line [seconds, given, gold, tolerance] it prints true, false or null."""

import faulthandler
import functools
import json
import re
import sys
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, NormalizationConfig, latex2sympy
from math_verify import verify
from sympy.core.function import AppliedUndef

# We call math-verify's parser ourselves, because math_verify.parse reads "2t" as 2 with a unit, and "R" as "r".
_NORMALIZATION = NormalizationConfig(basic_latex=True, units=False, malformed_operators=True, nits=False, boxed="none")
_CONVERSION = ConversionConfig(lowercase_symbols=False)
# Products that need a "*": the parser would read "2(3)" as the mixed number 5, and "1/2x" as 1/(2x).
_HIDDEN_PRODUCT = re.compile(
    r"(?:(?<![_^\d.])[\d.]+|\))(?= ?(?:[(\[]|\\(?:binom|lfloor|lceil|gcd|lcm)))"
    r"|\)(?= ?\\frac)|\d/\d+(?= ?(?:[a-z]|\\pi|\\sqrt))"
)
_DERIVATIVE = re.compile(r"\\frac\{(?:d|\\partial).*\}\{(?:d|\\partial)|\\prime|\\d?dot(?![a-z])|[a-z]'")


@functools.lru_cache(1024)
def _parse(formula: str) -> Any:
    formula = re.sub(r"(\d*\.?\d+)[eE]([-+]?\d+)", r"(\1*10^{\2})", formula)  # this "e" is not Euler's number
    formula = _HIDDEN_PRODUCT.sub(r"\g<0>*", formula).replace("%", r"\%")
    return latex2sympy(formula, is_real=True, normalization_config=_NORMALIZATION, conversion_config=_CONVERSION)


def _equal(given_text: str, gold_text: str, tolerance: float) -> bool | None:
    given, gold = _parse(given_text), _parse(gold_text)
    if all(isinstance(side, sympy.Expr) and not side.is_Matrix for side in (given, gold)):
        return _equal_expressions(given, gold, tolerance)
    if isinstance(given, sympy.Eq) and isinstance(gold, sympy.Eq) and _DERIVATIVE.search(gold_text):
        # math-verify can hang on a differential equation, and does not know that y' is dy/dt. So never say False.
        given, gold = sympy.expand(given.lhs - given.rhs), sympy.expand(gold.lhs - gold.rhs)
        return given in (gold, -gold) or None
    return verify(gold, given, allow_set_relation_comp=True, timeout_seconds=None, raise_on_error=True)


def _equal_expressions(given: Any, gold: Any, tolerance: float) -> bool | None:
    """Look for numbers at which the two differ, and only then ask math-verify for a proof that they are equal.

    Numbers are much faster than algebra. Also, math-verify alone takes any two tiny values as equal.
    """
    difference = _exact(given) - _exact(gold)
    # "P" and "p" get one value, so formulas that differ only in case end as undecided.
    names = sorted({variable.name.lower() for variable in difference.free_symbols})
    values = {name: sympy.Rational(17 + 6 * index, 13) for index, name in enumerate(names)}
    for sign in (1, -1):
        point = {variable: sign * values[variable.name.lower()] for variable in difference.free_symbols}
        size = abs(difference.evalf(subs=point))
        if size.is_comparable and size > 0:  # not comparable: too close to zero to tell
            return bool(size <= tolerance)
    return verify(sympy.S.Zero, difference, timeout_seconds=None) or None


def _exact(expression: Any) -> Any:
    """Make decimals exact, read "i" as the imaginary unit and "u(t)" as a product, and take odd roots as real."""
    decimals = {decimal: sympy.Rational(str(decimal)) for decimal in expression.atoms(sympy.Float)}
    expression = expression.xreplace(decimals).replace(
        lambda part: isinstance(part, AppliedUndef) and len(part.args) == 1,
        lambda call: sympy.Symbol(call.name.lstrip("\\"), real=True) * call.args[0],
    )
    return sympy.real_root(expression.xreplace({sympy.Symbol("i", real=True): sympy.I}).doit())


def _serve() -> None:
    results, sys.stdout = sys.stdout, sys.stderr
    _equal("x+1", "1+x", 0)  # load the parser before the first deadline starts
    print("ready", file=results, flush=True)
    for line in sys.stdin:
        seconds, given, gold, tolerance = json.loads(line)
        # This timer is a C thread. It ends the process even during one endless multiplication, or with no parent.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            equal = _equal(given, gold, tolerance)
        except Exception:  # the parser raises plain Exception
            equal = None
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(equal), file=results, flush=True)


if __name__ == "__main__":
    _serve()
