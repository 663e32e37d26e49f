"""The choices of a multiple-choice question, read from its prompt."""

import re
from functools import lru_cache

import polars as pl

from thinkcost.measuring.grading import languages

Options = dict[str, str]  # each choice's text, by its label

_BY_LETTER = r"(?:^|\n)[ \t*-]*\(?A[.):：．][^\n]*\s+[*-]* ?\(?B[.):：．](?s:.*)|\(?A\) [^\n]*\(?B\) [^\n]*"
_BY_NUMBER = r"\n[ \t*-]*\(?1[.)](?s:.*)"
_ASKS_TO_CHOOSE = rf"(?i:select|choose|which of|{languages.OPTION})[^\n]{{0,200}}\s*\n[ \t*-]*\(?1[.)]"
_LINE = re.compile(r"\n[ \t*-]*\(?([A-J1-9])[.):：．] ?([^\n]*)")
_INLINE = re.compile(r"\(?\b([A-J])\) (.*?)(?=\\q?quad|,? \(?[A-J]\) |$)")


def option_list(prompt: str) -> str | None:
    """As `option_lists`, for one."""
    found = re.search(_BY_LETTER, prompt) or re.search(_ASKS_TO_CHOOSE, prompt) and re.search(_BY_NUMBER, prompt)
    return found[0] if found else None


def option_lists(prompts: pl.Series) -> pl.Series:
    """Each prompt from its first option on; null if it has none."""
    prompt = pl.first()
    # A numbered list is more often one of steps or conditions, so the line before it must ask for a choice.
    numbered = pl.when(prompt.str.contains(_ASKS_TO_CHOOSE)).then(prompt).str.extract_all(_BY_NUMBER)
    lettered = pl.when(prompt.str.contains("B[.):：．]")).then(prompt).str.extract_all(_BY_LETTER)  # the test is quick
    return prompts.to_frame().select(pl.coalesce(lettered.list.first(), numbered.list.first())).to_series()


@lru_cache(1024)
def options_in(listed: str | None) -> Options:
    """The last list whose labels count up from A or from 1."""
    options: Options = {}
    for label, text in (_LINE.findall("\n" + listed) or _INLINE.findall(listed)) if listed else ():
        if label == "A" or label == "1" and "A" not in options:
            options = {label: text.strip()}
        elif options and ord(label) == ord(next(iter(options))) + len(options):
            options[label] = text.strip()
    if len(options) == 1 and len(inline := _INLINE.findall(listed or "")) > 1:
        return dict(inline)
    return options if len(options) > 1 else {}
