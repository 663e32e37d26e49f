"""How much repetition a text may have before it counts as a loop, by its prompt and its kind."""

import re
from collections import Counter
from typing import Literal

from thinkcost.measuring.marker_patterns import CLOSE

Part = Literal["reasoning", "reply"]

_UNKNOWN, _ASKED, _MOST = 8000, 16_000, 48_000  # bytes
_FOR_EACH = 200  # bytes for each thing that a prompt counts or lists
_ENDS = 2000  # characters at each end of a prompt, where it says what it wants
_LONG_LINE, _OFTEN = 20, 10  # characters, and times, from which a line makes a prompt repetitive
_PROBLEM = re.compile(
    r"(?i)\b(?:what(?:'s| is| are| was)|how (?:many|much|long|far|old)|which of the"
    r"|find|determine|solve|compute|calculate|prove|evaluate|simplify)\b"
)
_WANTS_OUTPUT = re.compile(
    r"(?im)(?:^|[.,:;?!] |\b(?:please|you|and|then) )"
    r"(?:write|list|repeat|print|output|generate|create|make|draw|fill|enumerate|copy|convert|label|tag|show|give|return)"
    r" (?!(?:your|the)(?: final)? (?:answer|work|reasoning)|that )"
    r"|\b(?:(?:all|each|every)(?: the)? (?:step|move|row|line)s?|as a table|matrix|json|csv|sql|xml|html|yaml|code)\b"
)
_COUNT = re.compile(r"(?<![\d.])\d{1,4}(?!\d)")
_DATA = re.compile(r"(?i)\b(?:grid|table|array|board|vector|list|row|zero|tag|label|mask|file|template|ascii)s?\b")
_ENGLISH = re.compile(r"(?i)\b(?:the|of|is|are|and|what|why|how|my|about|with|this|you|question)\b|^.{0,12}$")
_SAYS_REPEAT = re.compile(
    r"(?i)^\d\d+ |\b(?:(?<!not )(?<!n't )repeat\w*|(?!\d )\w+ times"
    r"|copies|duplicate|filler|placeholder|lorem|chorus|song)\b"
)
_ANSWER_REPEATS = re.compile(r"Hanoi|hanoi|d(?<=\d{3} d)(?:ecimal places|igits of)")  # letters first, for speed
_STRUCTURE = re.compile(r"[{}<>=|;_\t]|\": |\w,\w")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{2}|[^\W\d_]{2,}")


def room_for(prompt: str | None, part: Part | None) -> int:
    """In bytes, for counters and worn text. A plain problem asks for none of them, and any other prompt may."""
    if not prompt:
        return 0 if part == "reasoning" else _UNKNOWN
    if _ANSWER_REPEATS.search(ends := _ends(prompt)):
        return _MOST
    if _PROBLEM.search(ends) and not _WANTS_OUTPUT.search(ends) and not _is_repetitive(prompt):
        return 0
    things = max([prompt.count("\n"), *map(int, _COUNT.findall(ends))])
    return min(max(_FOR_EACH * things, _ASKED), _MOST)


def may_be_asked_for(repeated: str, prompt: str | None, part: Part | None) -> bool:
    """Whether text that repeats word for word gets that room too. Data often does so, and sentences only on request."""
    if not prompt or part == "reasoning" or re.search(CLOSE, repeated):
        return False
    ends, is_prose = _ends(prompt), len(set(_WORD.findall(repeated))) > 2 and not _STRUCTURE.search(repeated)
    if _SAYS_REPEAT.search(ends) or _ANSWER_REPEATS.search(ends) or _is_repetitive(prompt):
        return True
    if "\\" in repeated or not any(map(str.isalnum, repeated)):  # LaTeX, or signs as from a broken server
        return not is_prose and bool(_WANTS_OUTPUT.search(ends) or _DATA.search(ends) or not _ENGLISH.search(ends))
    return not is_prose or repeated.strip()[:30].rstrip(".。") in prompt


def _is_repetitive(prompt: str) -> bool:
    """Whether the task itself repeats, such as a log to translate."""
    lines = Counter(line for line in prompt.splitlines() if len(line) >= _LONG_LINE)
    return max(lines.values(), default=0) >= _OFTEN


def _ends(prompt: str) -> str:
    return prompt if len(prompt) <= 2 * _ENDS else f"{prompt[:_ENDS]}\n{prompt[-_ENDS:]}"
