"""Remove the ways of writing an answer that do not change it: Markdown, LaTeX spacing, separators, units."""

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
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_SMALL_NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING.split())}
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}

_DECORATION: Rewrites = [
    (re.compile(r"(?<=[\w)])\*\*(?=[\d(])"), "^"),
    (re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+"), lambda raised: f"^{{{raised[0].translate(_RAISED)}}}"),
    (re.compile(r"\\\\(?:\[\w{1,4}\])?"), r"\\cr "),  # a row's end, before its backslashes are misread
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
    (re.compile(r"\\sqrt (\d+)"), r"\\sqrt{\1}"),
    (re.compile(r",? (?:and|or) "), ", "),
    (re.compile(r" ?per ?cent\b"), "%"),
    (re.compile(r"(?<=\d)(?:(?:st|nd|rd|th)\b|\^\{ ?(?:st|nd|rd|th)\})"), ""),
    (re.compile(rf"(?<=\d) ({'|'.join(_SCALES)})\b"), lambda scale: f"e{_SCALES[scale[1]]}"),
    (re.compile(r"(?<![\d.^_])(\d+)(?: (\d+)/(\d+)| ?\\frac\{(\d+)\}\{(\d+)\})$"), r"(\1+\2\4/\3\5)"),  # 1 4/5
    (re.compile(r"\\begin\{[pb]?matrix\}"), "("),
    (re.compile(r"(?:\\cr )? ?\\end\{[pb]?matrix\}"), ")"),
]
FUNCTIONS = "sin|cos|tan|cot|sec|csc|log|ln|exp"
# A word of prose, as against a command or a product of variables.
WORD = re.compile(rf"(?<![^\s(\"'])(?!(?:{FUNCTIONS})\b)[A-Za-z]{{3,}}(?![^\s.,:;!?)\"'-])|[^\W\x00-\u03ff]")
_NOT_UNITS = f"is|was|not|less|more|fewer|than|plus|minus|times|over|squared|cubed|factorial|{FUNCTIONS}"
_SYMBOLS_OF_UNITS = "[kmcnμ]?[mgslLJNVWA]|[hKCFM]|in|ft|yd|mi|sq|lb|oz|hr|Hz|Pa|eV|[KMG]B"  # "2 xy" has none
_UNIT_WORD = rf"(?!(?:{_NOT_UNITS})\b)(?:[^\W\d_]{{3,}}|(?:{_SYMBOLS_OF_UNITS})\b)(?:\^\{{?-?\d\}}?)?"
_UNIT = re.compile(
    rf"(?<=[\d}})%]) ?((?<= ){_UNIT_WORD}(?:[ /*]{{1,3}}{_UNIT_WORD}){{0,3}}"
    r"|(?:[ck]m|mm|[km]g|m[lL]|mph|ft|lbs?|(?<=\d)[mg])(?:\^\{?\d\}?)?|[^\W\x00-\u03ff]{1,4})$"
)
_UNIT_AFTER_PI = re.compile(rf"(?<=\\pi) ({_UNIT_WORD}(?: {_UNIT_WORD})?)$")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([, '_])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})(?:\.\d+)?(?:e\d+)?%?")


@functools.lru_cache(4096)
def plain(text: str) -> str:
    """The text without Markdown, mathematics delimiters, fonts, currency signs and a full stop."""
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _DECORATION:
        text = pattern.sub(replacement, text)
    return text.strip(' *"“”').rstrip(" .;").strip(' *"“”')


@functools.lru_cache(4096)
def quantity(text: str) -> tuple[str, str]:
    """Plain text as a formula in one notation, and its unit."""
    text = _SMALL_NUMBERS.get(text.lower(), text)
    for pattern, replacement in _MATHEMATICS:
        text = pattern.sub(replacement, text)
    unit = _UNIT.search(text) or _UNIT_AFTER_PI.search(text)
    if unit and not has_variables(text[: unit.start()].rpartition("=")[2]):
        return quantity(text[: unit.start()].strip())[0], re.sub("[ {}]", "", unit[1]).lower()
    return text.strip(), ""


def has_variables(formula: str) -> bool:
    return bool(re.search("[A-Za-z]", re.sub(r"\\[a-z]+|(?<=\d)e(?=-?\d)", "", formula)))


def ungrouped(number: str) -> str:
    """A number without its thousands separators. Any other text is returned as it is."""
    return re.sub("[, '_]", "", number) if _GROUPED.fullmatch(number) else number


def words(text: str) -> list[str]:
    """Plain text without case, accents, articles and punctuation. Each ideograph is a word."""
    text = re.sub("[\u0300-\u036f']", "", unicodedata.normalize("NFKD", text.casefold()))
    found = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+[+#]*", text)
    return [word for word in found if word not in ("a", "an", "the")] or found or list(text.replace(" ", ""))
