"""Multiple choice: the lettered list that a prompt gets, and the gold answer as a letter."""

import re
from collections.abc import Callable
from string import ascii_uppercase as LETTERS
from typing import Any

from thinkcost.read.records import first_of
from thinkcost.read.values import spelled

Choices = dict[str, str]  # each text by the task's own label, in order
Reading = Callable[[str, Choices], int | None]  # from a gold answer to the place of its choice


def choices_in(cell: Any) -> Choices:
    """From a list of texts or of objects, an object of labels and texts, or texts by their labels."""
    labels: Any = None
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):
        labels, cell = cell.get("label"), cell["text"]
    elif isinstance(cell, dict) and all(len(label) == 1 or label.isdecimal() for label in cell):
        labels, cell = list(cell), list(cell.values())
    elif isinstance(cell, list) and all(isinstance(each, dict) for each in cell):
        labels = [first_of(each, ("label", "key")) for each in cell]
        cell = [first_of(each, ("text", "value", "content")) for each in cell]
    if not isinstance(cell, list) or any(isinstance(each, dict | list | None) for each in cell):
        raise ValueError("is not a list of texts to choose from")
    if len(cell) > len(LETTERS):
        raise ValueError(f"has {len(cell)} choices, and there are only {len(LETTERS)} letters")
    texts = [str(spelled(each)).strip() for each in cell]
    lettered = [re.fullmatch(rf"(?s)\(?{LETTERS[place]}[).:]\s*(.+)", text) for place, text in enumerate(texts)]
    if all(lettered):
        texts = [match[1] for match in lettered if match]
    if not labels or None in labels or len(set(map(str, labels))) != len(texts):
        labels = LETTERS
    return dict(zip(map(str, labels), texts, strict=False))


def are_listed(choices: Choices, prompt: str) -> bool:
    """Whether the prompt already shows each choice after its letter."""
    pairs = zip(LETTERS, choices.values(), strict=False)
    return all(re.search(rf"(?i)\b{letter}[^\w\s]{{1,3}}\s*{re.escape(text)}", prompt) for letter, text in pairs)


def choice_list(choices: Choices, several: bool) -> str:
    lines = "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, choices.values(), strict=False))
    if several:
        return f"{lines}\n\nGive the letters of all the right choices as <answer>letters</answer>."
    return f"{lines}\n\nGive the letter of the right choice as <answer>letter</answer>."


def _by_label(gold: str, choices: Choices) -> int | None:
    label = gold.strip("(). ").upper()
    for labels in ([each.upper() for each in choices], list(LETTERS[: len(choices)])):
        if label in labels:
            return labels.index(label)
    return None


def _by_text(gold: str, choices: Choices) -> int | None:
    texts = list(choices.values())
    return texts.index(gold) if gold in texts else None


def _counted_from(first: int) -> Reading:
    return lambda gold, choices: (
        int(gold) - first if gold.isdecimal() and 0 <= int(gold) - first < len(choices) else None
    )


_READINGS: dict[str, Reading] = {
    "a choice's label": _by_label,
    "a choice's text": _by_text,
    "an index from 0": _counted_from(0),
    "an index from 1": _counted_from(1),
}


def best_reading(golds: list[tuple[Any, Choices]]) -> str:
    """One row cannot show what `2` means, so the reading that fits the most rows holds for all."""
    names = list(_READINGS)
    if all(isinstance(gold, int | float) for gold, _ in golds):  # such a cell is an index, if it can be
        names.sort(key=lambda name: _READINGS[name] is _by_text)
    return max(names, key=lambda name: sum(gold_letters(gold, choices, name) is not None for gold, choices in golds))


def may_be_labels_or_texts(golds: list[tuple[Any, Choices]]) -> bool:
    """As with the blood groups O, A and B as choices: both readings fit every row, and they disagree."""
    places = [(_by_label(str(gold), choices), _by_text(str(gold), choices)) for gold, choices in golds]
    return all(None not in pair for pair in places) and any(label != text for label, text in places)


def gold_letters(gold: Any, choices: Choices, reading: str) -> str | None:
    """None if the gold answer is none of the choices. A label is understood under any reading."""
    whole = [str(spelled(each)).strip() for each in (gold if isinstance(gold, list) else [gold])]
    for read in (_READINGS[reading], _by_label):
        for parts in (whole, re.split(r"\s*,\s*", whole[0])):
            places = [read(part, choices) for part in parts]
            if None not in places and len(parts) >= len(whole):
                return ", ".join(sorted(LETTERS[place] for place in places if place is not None))
    return None
