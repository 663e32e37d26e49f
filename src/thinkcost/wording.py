"""Small tools for text that people read."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import SupportsIndex

# Control characters, and those that reorder text, but not tab or newline.
CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[{CONTROLS}]")


def visible(text: str) -> str:
    """Replace control characters with escapes, so that text from a log cannot control a terminal."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def invisible(text: str) -> str:
    """The inverse of `visible`."""
    return re.sub(r"\\u([0-9a-f]{4})", _restored, text)


def _restored(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return character if _CONTROL.match(character) else match[0]


def count(number: SupportsIndex, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listing(names: Iterable[object], most: int = 5) -> str:
    names = [str(name) for name in names]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def nearest(name: str, known: Sequence[str]) -> str:
    """A "Did you mean" sentence to append to an error about an unknown name, or "" if no name is close."""
    close = difflib.get_close_matches(name, known, 1)
    return f" Did you mean {close[0]!r}?" if close else ""
