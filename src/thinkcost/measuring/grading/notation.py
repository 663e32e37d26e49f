"""Rewrite an answer in one notation, so that Markdown, LaTeX spacing, separators and units do not matter."""

import functools
import re
import unicodedata
from collections.abc import Callable

Rewrites = list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]

_SYMBOLS = str.maketrans(
    dict(zip("−–×·⋅÷（）：，。％’\u00a0\u202f\u2009", "--***/():,.%'   ", strict=True))
    | {"π": r"\pi ", "∞": r"\infty ", "±": r"\pm ", "∪": r"\cup ", "≈": r"\approx ", "≤": r"\le ", "≥": r"\ge "}
    | {"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "√": r"\sqrt "}
    | dict.fromkeys("€£¥`")
    | {"°": " "}
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_SMALL_NUMBERS = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split())}
_POWERS_OF_TEN = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_FUNCTIONS = "sin|cos|tan|cot|sec|csc|log|ln|exp"


def _mixed_number(found: re.Match[str]) -> str:
    """Write "1 4/5" as 9/5."""
    whole, numerator, denominator = (int(part) for part in found.groups() if part)
    return rf"\frac{{{whole * denominator + numerator}}}{{{denominator}}}"


def _matrix(matrix: re.Match[str]) -> str:
    """Write a single row or column as a tuple."""
    if "&" in matrix[1] and r"\cr" in matrix[1]:
        return r"\begin{pmatrix}" + matrix[1].replace(r"\cr", r"\\") + r"\end{pmatrix}"
    return "(" + matrix[1].replace("&", ",") + ")"


_FORMATTING: Rewrites = [
    (re.compile(r"(?<=[\w)])\*\*(?=[\d(])"), "^"),
    (re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+"), lambda raised: f"^{{{raised[0].translate(_SUPERSCRIPTS)}}}"),
    (re.compile(r"\\\\(?:\[\w{1,4}\])?"), r"\\cr "),  # rename a matrix row's end, or later rules would misread it
    (re.compile(r"\\[,;: ]|\\q?quad|~"), " "),
    (re.compile(r"\*\*|\\?\$|\\! ?|\\[()\[\]]|\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])|\\(?=%)"), ""),
    (re.compile(r"\^ ?(?:\\circ|\{\\circ\})|\\degree"), " "),
    (re.compile(r"\\(?:text(?:bf|it|rm|tt|normal)?|math(?:rm|bf|it)|mbox|operatorname) ?\{([^{}]*)\}"), r" \1"),
    (re.compile(r"\\[dtc](frac|binom)"), r"\\\1"),
    (re.compile(r"\{([,.])\}"), r"\1"),
    (re.compile(r"\s+"), " "),
]
_MATHEMATICS: Rewrites = [
    (re.compile(r"^(?:approximately|about|roughly|exactly|equal to|USD|\\approx|=) ?", re.IGNORECASE), ""),
    (re.compile(r" ?\\(?:cdot|times)(?![a-z]) ?|(?<=\d) (?:x|times) (?=\d)"), "*"),
    (re.compile(r"\\div"), "/"),
    (re.compile(r"(\.\d*)\\overline\{(\d{1,12})\}"), lambda decimal: decimal[1] + decimal[2] * 15),
    (re.compile(r"^(?:negative|minus) "), "-"),
    (re.compile(r"\\([lg]e)q(?:slant)?"), r"\\\1"),
    (re.compile(r"(?<![\\a-z])(sqrt|pi)(?![a-z])"), r"\\\1"),
    (re.compile(r"\\sqrt(?: ?(\d+)| ?\(((?:[^()]|\([^()]*\))*)\))"), r"\\sqrt{\1\2}"),
    (re.compile(rf"(?<![\\a-z])({_FUNCTIONS})(?![a-z])"), r"\\\1"),
    (re.compile(r",? (?:and|or) "), ", "),
    (re.compile(r" ?per ?cent\b"), "%"),
    (re.compile(r"(?<=\d)(?:(?:st|nd|rd|th)\b|\^\{ ?(?:st|nd|rd|th)\})"), ""),
    (re.compile(rf"(?<=\d) ({'|'.join(_POWERS_OF_TEN)})\b"), lambda scale: f"e{_POWERS_OF_TEN[scale[1]]}"),
    (re.compile(r"\\frac ?(?:(\d)|\{(\d+)\}) ?(?:(\d)|\{(\d+)\})"), r"\\frac{\1\2}{\3\4}"),
    (re.compile(r"(?<![\d.^_])(\d+)(?: (\d+)/(\d+)| ?\\frac\{(\d+)\}\{(\d+)\})(?=$|[,)\]])"), _mixed_number),
    (re.compile(r"\\begin\{[pb]?matrix\}(.*?)(?:\\cr )? ?\\end\{[pb]?matrix\}"), _matrix),
    (re.compile(r"\\cr "), ", "),
]
# A word of prose, not a LaTeX command or a product of variables.
PROSE_WORD = re.compile(rf"(?<![^\s(\"'])(?!(?:{_FUNCTIONS})\b)[A-Za-z]{{3,}}(?![^\s.,:;!?)\"'-])|[^\W\x00-\u03ff]")
_NOT_UNITS = f"is|was|not|less|more|fewer|than|plus|minus|times|over|squared|cubed|factorial|{_FUNCTIONS}"
_UNIT_SYMBOLS = "[kmcnμ]?[mgslLJNVWA]|[hKCFMÅΩ]|in|ft|yd|mi|sq|lb|oz|hr|Hz|Pa|eV|[KMG]B"  # so "xy" is not a unit
_UNIT_WORD = rf"(?!(?:{_NOT_UNITS})\b)(?:[^\W\d_]{{3,}}|(?:{_UNIT_SYMBOLS})\b)(?:\^\{{?-?\d\}}?)?"
_UNIT = re.compile(
    rf"(?<=[\d}})%]) ?((?<= ){_UNIT_WORD}(?:[ /*]{{1,3}}{_UNIT_WORD}){{0,3}}"
    r"|[MLR]_\{?\\odot\}?|(?:[ck]m|mm|[km]g|m[lL]|mph|ft|lbs?|(?<=\d)[mg])(?:\^\{?\d\}?)?|[^\W\x00-\u03ff]{1,4})$"
)
_UNIT_AFTER_PI = re.compile(rf"(?<=\\pi) ({_UNIT_WORD}(?: {_UNIT_WORD})?)$")
_WITH_SEPARATORS = re.compile(r"[-+]?[1-9]\d{0,2}(?:([, '_])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})(?:\.\d+)?(?:e\d+)?%?")


@functools.lru_cache(4096)
def plain(text: str) -> str:
    """The text without Markdown, mathematics delimiters, fonts, currency signs and a final full stop."""
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _FORMATTING:
        text = pattern.sub(replacement, text)
    return text.strip(' *"“”').rstrip(" .;").strip(' *"“”')


@functools.lru_cache(4096)
def formula_and_unit(text: str) -> tuple[str, str]:
    """Split the result of `plain` into a formula in one notation and its unit, which may be empty."""
    text = _SMALL_NUMBERS.get(text.lower(), text)
    for pattern, replacement in _MATHEMATICS:
        text = pattern.sub(replacement, text)
    unit = _UNIT.search(text) or _UNIT_AFTER_PI.search(text)
    if unit and not has_variables(text[: unit.start()].rpartition("=")[2]):
        return formula_and_unit(text[: unit.start()].strip())[0], re.sub("[ {}]", "", unit[1]).lower()
    return text.strip(), ""


def has_variables(formula: str) -> bool:
    return bool(re.search("[A-Za-z]", re.sub(r"\\[a-z]+|(?<=\d)e(?=-?\d)", "", formula)))


def without_separators(number: str) -> str:
    """Remove the thousands separators from a number. Other text does not change."""
    return re.sub("[, '_]", "", number) if _WITH_SEPARATORS.fullmatch(number) else number


def words(text: str) -> list[str]:
    """The words, without case, accents, articles and punctuation. A Chinese or Japanese character is one word."""
    text = re.sub("[\u0300-\u036f']", "", unicodedata.normalize("NFKD", text.casefold()))
    found = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+[+#]*", text)
    return [word for word in found if word not in ("a", "an", "the")] or found or list(text.replace(" ", ""))
