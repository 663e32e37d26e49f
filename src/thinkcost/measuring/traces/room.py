"""How much repetition a text may have before it counts as a loop, by its prompt and its kind."""

import re
from typing import Literal, NamedTuple

Part = Literal["reasoning", "reply"]

_UNKNOWN, _ASKED, _MOST = 8000, 16_000, 48_000  # bytes
_FOR_EACH = 200  # bytes for each thing that a prompt counts or lists
_ENDS = 2000  # characters at each end of a prompt, where it says what it wants
_PROBLEM = re.compile(
    r"(?i)\b(?:what(?:'s| is| are| was)|how (?:many|much|long|far|old)|which of"
    r"|find|determine|solve|compute|calculate|prove|evaluate|simplify)\b"
)
_WANTS_OUTPUT = re.compile(
    r"(?im)(?:^|[.,:;?!] |\b(?:please|you|and|then) )"
    r"(?:write|list|repeat|print|output|generate|create|make|draw|fill|enumerate|copy|convert|label|tag|show|give|return)"
    r" (?!(?:your|the)(?: final)? (?:answer|work|reasoning)|that )"
    r"|\b(?:(?:all|each|every)(?: the)? (?:step|move|row|line)s?|as a table|matrix|json|csv|sql|xml|html|yaml|code)\b"
)
_COUNT = re.compile(r"(?<![\d.])\d{1,4}(?!\d)")


class Room(NamedTuple):
    """In bytes."""

    exact: int  # for text that repeats word for word
    other: int  # for counters and worn text


def room_for(prompt: str | None, part: Part | None) -> Room:
    """A plain problem asks for no repetition, and any other prompt may. Reasoning may draft, but not verbatim."""
    if not prompt:
        return Room(_UNKNOWN if part == "reply" else 0, 0 if part == "reasoning" else _UNKNOWN)
    ends = prompt if len(prompt) <= 2 * _ENDS else f"{prompt[:_ENDS]}\n{prompt[-_ENDS:]}"
    if _PROBLEM.search(ends) and not _WANTS_OUTPUT.search(ends):
        return Room(0, 0)
    things = max([prompt.count("\n"), *map(int, _COUNT.findall(ends))])
    room = min(max(_FOR_EACH * things, _ASKED), _MOST)
    return Room(0 if part == "reasoning" else room, room)
