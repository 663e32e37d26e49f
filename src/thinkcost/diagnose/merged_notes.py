"""Join the notes of several runs, so that each is given once."""

import re
from collections import defaultdict

from thinkcost.wording import count, listing

_NUMBER = re.compile(r"\d[\d,.]*( response| request| trace)?s?")


def merged(notes: dict[str, list[str]]) -> list[str]:
    """A note that is not about every run starts with the names of its runs."""
    return [f"{_about(text, names, len(notes))}{text}" for text, names in _runs_by_note(notes).items()]


def condensed(notes: dict[str, list[str]]) -> list[str]:
    """Of three or more notes that differ only in their numbers, keep the one with the largest first number."""
    by_note, alike = _runs_by_note(notes), defaultdict(list)
    for text in by_note:
        alike[_NUMBER.sub("#", text)].append(text)
    lines = []
    for texts in alike.values():
        if len(texts) < 3:
            lines += [f"{_about(text, by_note[text], len(notes), 3)}{text}" for text in texts]
            continue
        text = max(texts, key=lambda text: int(re.findall(r"\d+", text.replace(",", ""))[0]))
        others = sum(len(by_note[each]) for each in texts) - 1
        lines.append(f"{by_note[text][0]}: {text} A similar note applies to {count(others, 'other run')}.")
    return lines


def _runs_by_note(notes: dict[str, list[str]]) -> dict[str, list[str]]:
    runs = defaultdict(list)
    for name, texts in notes.items():
        for text in texts:
            runs[text].append(name)
    return runs


def _about(text: str, names: list[str], runs: int, most: int = 8) -> str:
    """A count in a note that several runs share is each run's count, not their sum."""
    if len(names) > 1 and text[0].isdigit():
        return "In each run, " if len(names) == runs else f"In each of {listing(names, most)}: "
    return "" if len(names) == runs else f"{listing(names, most)}: "
