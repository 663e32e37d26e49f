"""From cells, however people spell them, to typed columns. No cell's value depends on the cells beside it."""

import math
import re
from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl

from thinkcost.read.cells import Cells, chat_in
from thinkcost.read.providers.messages import flat_text
from thinkcost.schema import MOST_TOKENS

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "-", "–", "—", "\\n", "unknown"}
RIGHT_OR_WRONG = dict.fromkeys(["correct", "right", "pass", "passed", "solved", "resolved", "✓", "✔", "✅"], 1.0)
RIGHT_OR_WRONG |= dict.fromkeys(["incorrect", "wrong", "fail", "failed", "unsolved", "unresolved", "✗", "✘", "❌"], 0.0)
RIGHT_OR_WRONG |= {f"{word} answer": RIGHT_OR_WRONG[word] for word in ("correct", "right", "incorrect", "wrong")}
# A judge's third verdict. Leaving these out would raise the accuracy.
NOT_RIGHT = dict.fromkeys(["partial", "parcial", "partially correct", "not attempted", "refusal", "abstained"], 0.0)
YES_OR_NO = dict.fromkeys(["true", "t", "yes", "y", "c", "wahr", "vrai", "verdadero", "sim", "sí", "oui", "是"], 1.0)
YES_OR_NO |= dict.fromkeys(["false", "f", "no", "n", "i", "falsch", "faux", "falso", "não", "nao", "non", "否"], 0.0)
_TRUTHS = RIGHT_OR_WRONG | NOT_RIGHT | YES_OR_NO

_DECORATION = re.compile(r"[\s'’$€£]|usd")
_ONLY_COMMA_DECIMAL = re.compile(
    r"[+-]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|[\d.]+\.\d{3},\d+|\d+(\.\d{3}){2,}|\d,\d+e.*)"
)
_ONLY_POINT_DECIMAL = re.compile(r"[+-]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|[\d,]+,\d{3}\.\d+|\d+(,\d{3}){2,})")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}(,\d{2,3})*,\d{3}(\.\d*)?")
_SWAPPED = str.maketrans(",.", ".,")


class BadCell(ValueError):
    """Its arguments are the cause, and the cell's place in its column."""


def as_series(cells: Cells) -> pl.Series:
    """Numbers, booleans or text. A mix becomes text."""
    if isinstance(cells, pl.Series):
        if cells.dtype.is_float():
            return cells.fill_nan(None)
        if cells.dtype.is_integer() or cells.dtype in (pl.Boolean, pl.String, pl.Datetime):
            return cells
        cells = cells.to_list()
    kinds = set(map(type, cells)) - {type(None)}
    try:
        if kinds <= {str}:
            return pl.Series(cells, dtype=pl.String)
        if kinds == {bool} or kinds == {int}:
            return pl.Series(cells, dtype=pl.Boolean if bool in kinds else pl.Int64)
        if kinds <= {int, float}:
            return pl.Series(cells, dtype=pl.Float64).fill_nan(None)
    except OverflowError, TypeError, UnicodeEncodeError:  # a huge integer, or half a surrogate pair
        pass
    return pl.Series([spelled(cell) for cell in cells], dtype=pl.String)


def spelled(cell: Any) -> str | None:
    """As `text` spells it in a column of its own type."""
    if type(cell) is int:
        return str(cell)
    if cell is None or isinstance(cell, float) and cell != cell:
        return None
    if isinstance(cell, list) and chat_in(cell):
        return flat_text(cell)
    if isinstance(cell, bool | float | list | dict):
        return msgspec.json.encode(cell, enc_hook=str).decode().removesuffix(".0")
    return str(cell).encode(errors="replace").decode()


def text(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_suffix(".0") if cells.dtype.is_float() else cells.cast(pl.String)


def label(cells: pl.Series) -> pl.Series:
    trimmed = text(cells).str.strip_chars()
    return trimmed.scatter((trimmed == "").arg_true(), None)


def count(cells: pl.Series, mark: str | None = None) -> pl.Series:
    return fractional_count(cells, mark).round().cast(pl.Int64)


def fractional_count(cells: pl.Series, mark: str | None = None) -> pl.Series:
    """A fraction shows that the log's own count is an estimate."""
    values = numbers(cells, mark, whole=True)
    refuse(values < 0, "is negative, and a count of tokens cannot be")
    refuse(cells.is_not_null() if cells.dtype == pl.Boolean else values > MOST_TOKENS, "is not a count of tokens")
    return values


def cap(cells: pl.Series, mark: str | None = None) -> pl.Series:
    """Servers write "no cap" as 0, -1 or infinity."""
    values = numbers(cells.replace("inf", None) if cells.dtype == pl.String else cells, mark, whole=True)
    return values.scatter(((values <= 0) | (values > MOST_TOKENS)).arg_true(), None).round().cast(pl.Int64)


def amount(cells: pl.Series, mark: str | None = None) -> pl.Series:
    values = numbers(cells, mark)
    refuse((values < 0) | (values > 1e30), "is not a number of zero or more")
    return values


def score(cells: pl.Series, mark: str | None = None) -> pl.Series:
    """From 0 to 1. A reward of -1 is a plain miss."""
    values = numbers(cells, mark)
    refuse((values > 1) | (values < -1), "is not true, false or a score from 0 to 1 (for marks, give --pass-mark)")
    return values.clip(0, 1)


def flag(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    values = numbers(cells)
    refuse((values != 0) & (values != 1), "is neither true nor false")
    return values == 1


def ordinal(cells: pl.Series) -> pl.Series:
    """A sample's or a step's number."""
    values = numbers(cells, whole=True)
    refuse((values % 1 != 0) | (values.abs() > 1e15), "is not a whole number")
    return values.cast(pl.Int64)


def numbers(cells: pl.Series, mark: str | None = None, whole: bool = False) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64)
    simple = cells.cast(pl.Int64 if whole or mark == "," else pl.Float64, strict=False).cast(pl.Float64)
    if simple.null_count() == cells.null_count() and simple.is_finite().all():
        return simple
    known = {}
    for cell in cells.drop_nulls().unique(maintain_order=True):
        try:
            known[cell] = number(cell, mark, whole)
        except BadCell as bad:
            raise BadCell(bad.args[0], (cells == cell).arg_true()[0]) from None
    return cells.replace_strict(known, return_dtype=pl.Float64)


def number(cell: str, mark: str | None = None, whole: bool = False) -> float | None:
    """`mark` is the column's decimal mark, if that is known. True and false are 1 and 0."""
    if (word := cell.strip().lower()) in MISSING or verdict(word) in _TRUTHS:
        return _TRUTHS.get(verdict(word))
    digits = _bare(word).removesuffix("%")
    if mark is None and _EITHER.fullmatch(digits):
        if not whole and "," in digits:
            raise BadCell("could be thousands or a decimal; save the column without commas")
        mark = "," if whole and "." in digits else "."  # a count has no fraction, so 1.234 is thousands
    if (mark or decimal_mark([digits])) == ",":
        digits = digits.translate(_SWAPPED)
    if "," in digits and not _GROUPED.fullmatch(digits) and re.fullmatch(r"[-+\d.,]+", digits):
        raise BadCell("does not use the decimal mark of the other cells")
    try:
        value = float(digits.replace(",", ""))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or "_" in digits:
        raise BadCell("is not a number")
    return value / 100 if word.endswith("%") else value


def verdict(cell: str) -> str:
    return cell.strip().lower().replace("_", " ")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """A column's decimal mark, if some cell shows it."""
    marked = [_bare(cell.lower()).removesuffix("%") for cell in cells if "." in cell or "," in cell]
    for mark, shows_it in ((".", _ONLY_POINT_DECIMAL), (",", _ONLY_COMMA_DECIMAL)):
        if any(map(shows_it.fullmatch, marked)):
            return mark
    return None


def _bare(word: str) -> str:
    return _DECORATION.sub("", word).replace("−", "-")


def refuse(bad: pl.Series, cause: str) -> None:
    if bad.any():
        raise BadCell(cause, bad.arg_true()[0])
