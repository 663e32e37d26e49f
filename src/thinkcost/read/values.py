"""From cells, however people spell them, to typed columns."""

from typing import Any

import msgspec
import polars as pl

from thinkcost.read.cells import Cells
from thinkcost.read.providers import prompt_text
from thinkcost.schema import MOST_TOKENS

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "-", "–", "—", "\\n", "unknown"]
_WORDS = dict.fromkeys(
    ["true", "t", "yes", "y", "correct", "c", "right", "pass", "passed", "wahr", "vrai", "verdadero", "✓"], "1"
) | dict.fromkeys(
    ["false", "f", "no", "n", "incorrect", "i", "wrong", "fail", "failed", "falsch", "faux", "falso", "✗"], "0"
)
_ONLY_COMMA_DECIMAL = r"^[+-]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|[\d.]+\.\d{3},\d+|\d+(\.\d{3}){2,}|\d,\d+e.*)$"
_ONLY_POINT_DECIMAL = r"^[+-]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|[\d,]+,\d{3}\.\d+|\d+(,\d{3}){2,})$"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SERVER_ERROR = r"^1$|\bapi|rate.?limit|connection|overload|quota|http|gateway|server|(code|status)\W{0,3}[45]\d\d"


class BadCell(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index = index
        self.cause = cause


def as_series(cells: Cells) -> pl.Series:
    """Numbers, booleans or text; a mix becomes text."""
    if isinstance(cells, pl.Series):
        if cells.dtype.is_float():
            return cells.fill_nan(None)
        if cells.dtype.is_integer() or cells.dtype in (pl.Boolean, pl.String):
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
    except (OverflowError, TypeError, UnicodeEncodeError):  # a huge integer, or half a surrogate pair
        pass
    return pl.Series([_spelled(cell) for cell in cells], dtype=pl.String)


def _spelled(cell: Any) -> str | None:
    if cell is None or isinstance(cell, float) and cell != cell:
        return None
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, list) and cell and all(isinstance(part, dict) and "role" in part for part in cell):
        return prompt_text(cell)
    if isinstance(cell, list | dict):
        return msgspec.json.encode(cell, enc_hook=str).decode()
    return str(cell).encode(errors="replace").decode()


def text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def label(cells: pl.Series) -> pl.Series:
    trimmed = text(cells).str.strip_chars()
    return trimmed.scatter((trimmed == "").arg_true(), None)


def count(cells: pl.Series) -> pl.Series:
    return fractional_count(cells).round().cast(pl.Int64)


def fractional_count(cells: pl.Series) -> pl.Series:
    """A fraction shows that the log's own count is an estimate."""
    numbers = _number(cells, whole=True)
    refuse(numbers < 0, "is negative, and a count of tokens cannot be")
    refuse(cells.is_not_null() if cells.dtype == pl.Boolean else numbers > MOST_TOKENS, "is not a count of tokens")
    return numbers


def cap(cells: pl.Series) -> pl.Series:
    """Servers write "no cap" as 0, -1 or infinity."""
    if cells.dtype.is_numeric():
        cells = cells.cast(pl.Float64)
        return count(cells.clone().set((cells <= 0) | (cells > MOST_TOKENS), None))
    return count(text(cells).replace(["0", "-1", "-1.0", "inf"], None))


def amount(cells: pl.Series) -> pl.Series:
    numbers = _number(cells, whole=False)
    refuse((numbers < 0) | (numbers > 1e30), "is not a number of zero or more")
    return numbers


def score(cells: pl.Series) -> pl.Series:
    """From 0 to 1. A reward of -1 is a plain miss."""
    if cells.dtype == pl.String:
        cells = _tidy(cells).replace(_WORDS)
    cause = "is not true, false or a score from 0 to 1"
    numbers = _number(cells, whole=False, cause=cause)
    refuse((numbers > 1) | (numbers < -1), cause)
    return numbers.clip(0, 1)


def flag(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    numbers = score(cells)
    refuse((numbers > 0) & (numbers < 1), "is neither true nor false")
    return numbers == 1


def error_kind(cells: pl.Series) -> pl.Series:
    """`server` for a request's failure, `other` for any other error, and null for none."""
    said = _tidy(text(cells)).replace(_WORDS).replace(["0", "{}", "[]"], None)
    return said.str.contains(_SERVER_ERROR).replace_strict({True: "server", False: "other"}, return_dtype=pl.String)


def _tidy(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().replace(_MISSING, None)


def _number(cells: pl.Series, whole: bool, cause: str = "is not a number") -> pl.Series:
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64)
    if (integers := cells.cast(pl.Int64, strict=False)).null_count() == cells.null_count():
        return integers.cast(pl.Float64)
    cells = _tidy(cells).str.replace_all(r"[\s'’$€£]|usd", "").str.replace("−", "-", literal=True)
    percent = cells.str.ends_with("%")
    cells = cells.str.strip_suffix("%")
    decimal = _decimal_mark(cells, whole)
    grouping = "," if decimal == "." else "."
    grouped = cells.str.contains(rf"^[+-]?\d{{1,3}}([{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}([{decimal}]\d*)?$")
    refuse(cells.str.contains(grouping, literal=True) & ~grouped, "does not use the decimal mark of the others")
    bare = cells.str.replace_all(grouping, "", literal=True).str.replace(",", ".", literal=True)
    numbers = bare.cast(pl.Float64, strict=False)
    refuse(cells.is_not_null() & ~numbers.is_finite().fill_null(False), cause)
    return numbers / (1 + 99 * percent.cast(pl.Int8))


def _decimal_mark(cells: pl.Series, whole: bool) -> str:
    if cells.str.contains(_ONLY_POINT_DECIMAL).any():
        return "."
    if cells.str.contains(_ONLY_COMMA_DECIMAL).any():
        return ","
    either = cells.str.contains(_EITHER)
    if not either.any():
        return "."
    mark = "," if "," in cells.filter(either)[0] else "."
    if whole:
        # A count has no fraction, so 1.234 is thousands, unless every cell was padded like 71.000.
        padded = cells.str.ends_with(mark + "000").all()
        refuse(either & padded, "could be thousands or a decimal; save the column without separators")
        return "." if mark == "," else ","
    refuse(either & (mark == ","), "could be thousands or a decimal; save the column without commas")
    return "."


def refuse(bad: pl.Series, cause: str) -> None:
    if bad.any():
        raise BadCell(bad.arg_true()[0], cause)
