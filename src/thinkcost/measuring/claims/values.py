"""An answer as a *value*: one spelling for all the ways to write it, so that equal answers compare equal."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from thinkcost.measuring.claims.options import Options
from thinkcost.measuring.grading import languages
from thinkcost.measuring.grading import prose_answers as prose
from thinkcost.measuring.grading.gold_answers import BOOLEANS
from thinkcost.measuring.grading.notation import formula_and_unit, plain, without_separators, words

_MOST_WORDS = 4  # a longer answer in words is open-ended
_LABEL = re.compile(r"[*$ ]*(?i:option |choice |number |#)?\(?([A-J1-9])[*$]*(?:$|[).:,](?!\d| ?[A-J]\b)| [-—(])")
_SIMPLE_FRACTION = re.compile(r"\\frac ?\{((?:[^{}]|\{[^{}]*\})*)\} ?\{((?:[^{}]|\{[^{}]*\})*)\}")
_BETWEEN_DIGITS = re.compile(r"(?<=\d) ?(?:\\times|\\cdot|[*×·]) ?(?=\d)")
_DECORATION = re.compile(r"\\(?:boxed|[dt]?frac|left|right|cdot|times|text|[,!; ])|[\s{}()\[\]$\\*×·]")
_NUMBER = re.compile(r"-?\d{0,18}\.?\d{1,18}(?:/[1-9]\d{0,17})?")
_SCALED = re.compile(rf"(?i)(-?\d{{1,9}}(?:[.,]\d{{1,2}})?) ?(?:{languages.SCALE})(?:\d{{4}}|\d[千천])?")  # as in 7万
_THOUSANDS = re.compile(r"(?<=\d)(?:,|\{,\}|,\\!|\\,|[ \u00a0\u202f])(?=\d{3}(?!\d))")


def value_of(answer: str, options: Options | None = None) -> str | None:
    """None for words that are no short answer. A choice gives its label, also if it is given by its text."""
    if "\n" in answer.strip() and "\\" not in answer:
        return None
    if not options:
        return _value(answer)
    if label := _LABEL.match(answer):
        return label[1] if label[1] in options else _by_text(answer, options)
    value = None if "1" in options else _value(answer)
    return value if value in options else _by_text(answer, options)


def _by_text(answer: str, options: Options) -> str | None:
    if re.search(r"\d", answer) and (value := _value(answer)):
        same = [label for label, text in options.items() if re.search(r"\d", text) and _value(text) == value]
    else:
        wanted = answer.strip(' .*"').lower().removeprefix("the ").removeprefix("that ")
        same = [label for label, text in options.items() if text.strip(" .").lower().removeprefix("the ") == wanted]
    return same[0] if len(same) == 1 else None


@lru_cache(4096)
def _value(answer: str) -> str | None:
    text = plain(languages.with_ascii_digits(answer))
    if text.isdecimal():
        return text.lstrip("0") or "0"
    if (scaled := _SCALED.search(text)) and not re.search(r"\d", text[: scaled.start()] + text[scaled.end() :]):
        return _formula_value(languages.other_reading(scaled[0], "") or scaled[1])
    if (
        (letters := prose.leading_choice(text))
        and re.fullmatch("[A-J]+", letters)
        and not re.match(r"(?!option|choice)[a-z]", text)
    ):
        return letters
    if word := prose.leading_boolean(text):
        return "yes" if BOOLEANS[word.lower()] else "no"
    for formula in (text, prose.main_clause(text)):
        if prose.is_formula(formula) and re.search(r"[\d\\^+]", formula_and_unit(formula)[0]):
            return _formula_value(formula)
    if len(formulas := prose.candidate_formulas(text)) == 1 and text.count(" ") < 8 and prose.asserted(text):
        return _formula_value(plain(formulas[0]))
    short = words(prose.main_clause(text))
    return " ".join(short) if 0 < len(short) <= _MOST_WORDS and prose.asserted(text) else None


def _formula_value(text: str) -> str | None:
    formula = re.sub(r"^[^=+*/^-]{1,12}= ?", "", formula_and_unit(text)[0])  # "x = 5" gives 5
    formula = squeezed(without_separators(formula)).removesuffix("%")
    formula = formula.replace(",", ".") if re.fullmatch(r"-?\d+,\d{1,2}", formula) else formula
    if re.fullmatch(r"-?\d{1,9}(?:\.\d{1,9})?e-?\d{1,2}", formula):  # also "1.5 million"
        formula = f"{Decimal(formula):f}"
    if "." in formula and re.fullmatch(r"-?\d*\.\d+", formula):
        formula = re.sub(r"^(-?)\.", r"\g<1>0.", formula).rstrip("0").removesuffix(".")
    return formula or None


def is_in_passing(answer: str) -> bool:
    """Whether its number comes only after other words, as where "Final answer:" begins a whole solution."""
    before = re.match(r"\D*(?=\d)", re.sub(r"\\[a-z]+|(?i:approximately|option|choice|number)", "", answer))
    return before is not None and sum(1 + 2 * (letter > "\u2e80") for letter in before[0] if letter.isalpha()) > 10


def squeezed(text: str) -> str:
    """Mathematics without its spacing, brackets and separators, so that LaTeX and plain text look the same."""
    text = _SIMPLE_FRACTION.sub(r"\1/\2", text.replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac"))
    for symbol, spelled in ("√", "sqrt"), ("π", "pi"), ("−", "-"), ("²", "^2"), ("³", "^3"):
        text = text.replace(symbol, spelled)
    return _DECORATION.sub("", _THOUSANDS.sub("", _BETWEEN_DIGITS.sub("x", text)))


def number_of(value: str) -> Fraction | None:
    return Fraction(value) if _NUMBER.fullmatch(value) and not ("." in value and "/" in value) else None


@lru_cache(4096)
def are_equal(first: str, second: str) -> bool | None:
    """None where we cannot tell, as with two formulas, or a number and its rounding."""
    if first == second:
        return True
    one, other = number_of(first), number_of(second)
    if one is not None and other is not None:
        is_rounding = "." in first + second and "/" in first + second and abs(one - other) <= abs(one) / 100
        is_in_other_units = bool(one and other) and max(one / other, other / one) in (10**4, 10**8)  # such as 万
        return None if is_rounding and one != other or is_in_other_units else one == other
    are_labels = first.isupper() and second.isupper() or {first, second} == {"yes", "no"}
    return False if are_labels else None
