"""Keeping untrusted text inert in CSV, in a way that reading undoes."""

from collections.abc import Callable

import polars as pl

from thinkcost.wording import CONTROLS, invisible, visible

_NEEDS_QUOTE = r"^(\s*[=+\-@]|['\t\n])"


def to_cells(frame: pl.DataFrame) -> pl.DataFrame:
    def inert(texts: pl.Series) -> pl.Series:
        return _change(texts, f"[{CONTROLS}]", visible).str.replace(_NEEDS_QUOTE, "'$1")

    frame = frame.with_columns(inert(texts) for texts in frame.select(pl.col(pl.String)))
    return frame.rename(dict(zip(frame.columns, inert(pl.Series(frame.columns)), strict=True)))


def from_cells(frame: pl.DataFrame) -> pl.DataFrame:
    columns = frame.select(pl.col(pl.String))
    return frame.with_columns(_change(texts.str.strip_prefix("'"), r"\\u", invisible) for texts in columns)


def _change(texts: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    rare = texts.filter(texts.str.contains(pattern)).unique()
    return texts.replace({text: change(text) for text in rare}) if len(rare) else texts
