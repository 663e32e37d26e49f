"""CSV, TSV and workbooks: grids of text, perhaps with a title above the header."""

import importlib.util
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice, takewhile
from typing import IO, Any, NamedTuple

import polars as pl

from thinkcost.errors import BadRow, InputError, NotALog
from thinkcost.read.containers.blocks import SAMPLE_PLACES, SAMPLE_ROWS, Block, Contents, Note, thinned
from thinkcost.read.containers.limits import BLOCK_BYTES, MB, RECORD_BYTES, too_large
from thinkcost.read.containers.streams import Stored
from thinkcost.read.names import known_names
from thinkcost.read.records import Record
from thinkcost.wording import listing

TITLE_ROWS = 30  # how far down the header may stand
_SUMMARY = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|summe|gesamt|average|mean)\s*:?\s*")
_UNIT = re.compile(r"(?i)\s*([\[(][^\d]{0,20}[\])]|tokens?|usd|\$|%|#|m?s|sec(onds)?|count|units?|-)?\s*")
_NUMBER = re.compile(r"[-+$\s]*\d[\d.,\s]*%?")


class _Dialect(NamedTuple):
    separator: str
    top: int  # lines above the header
    header: list[str]

    def rows(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        return _csv().reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)


@cache
def _csv() -> Any:
    """Our own instance of Python's CSV parser. Traces pass its limit on a cell, which is set for a whole instance."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(RECORD_BYTES)
    return module


def delimited_contents(file: Stored, head: bytes, note: Note) -> Contents:
    opening = list(islice(io.StringIO(head.decode(errors="replace"), newline=""), TITLE_ROWS)) or [""]
    # The separator is the one under which some row reads best as a header.
    separator = max(",\t;|", key=lambda mark: max(_fit(_split(line, mark)) for line in opening))
    top = _header_row([_split(line, separator) for line in opening])
    dialect = _Dialect(separator, top, [])
    dialect = dialect._replace(header=next(dialect.rows(opening[top:], strict=False), []))
    return Contents(partial(_blocks, file, dialect, note), partial(_spread_rows, file, dialect))


def _blocks(file: Stored, dialect: _Dialect, note: Note) -> Iterator[Block]:
    header, number, flushed = dialect.header, dialect.top, 0
    named = max((place + 1 for place, title in enumerate(header) if title.strip()), default=0)
    rows: dict[int, list[str]] = {}

    def fault(row: int, cause: str) -> InputError:
        error = BadRow(file.name, row, cause)
        return error if known_names(header) else NotALog(str(error))

    with file.open() as stream:
        lines = _Lines(stream, file.name)
        reader = dialect.rows(islice(lines, dialect.top, None))
        try:
            for number, row in enumerate(reader, dialect.top + 1):
                if len(row) != len(header) or not row[0]:
                    if not "".join(row).strip():
                        continue
                    if len(row) < named and lines.unfinished and next(reader, None) is None:
                        note(f"{file.name}: the last line is unfinished and was left out.")
                        break
                    if len(row) < named or any(row[len(header) :]):
                        raise fault(
                            number,
                            f"{len(row)} cells under a header of {len(header)}. "
                            "Repair or remove that row, and put quotes around cells that hold the separator.",
                        )
                    row = (row + [""] * len(header))[: len(header)]
                if lines.size - flushed > 4 * BLOCK_BYTES and not lines.unfinished:
                    yield _block(header, rows, dialect.top + 1, file.name, note)
                    rows, flushed = {}, lines.size
                rows[number] = row
        except _csv().Error as error:
            raise fault(number + 1, f"broken quoting ({error}). Repair or remove that row.") from None
    if lines.unfinished and number in rows and _ends_short([row[-1] for row in rows.values()][1:]):
        note(f"{file.name}: the last line has no line break and ends in a short number, so it may be unfinished.")
    yield _block(header, rows, dialect.top + 1, file.name, note)


def _ends_short(cells: list[str]) -> bool:
    *others, last = cells or [""]
    return last.isdecimal() and len(others) > 1 and all(len(cell) > len(last) for cell in others)


def _spread_rows(file: Stored, dialect: _Dialect) -> list[Record]:
    """A window may start inside a quoted cell. The parser then finds its way back, by the next row at the latest."""
    titles, records = _titles(dialect.header), []
    for window in file.windows():
        with suppress(_csv().Error):
            rows = list(filter(None, dialect.rows(io.StringIO(window.decode(errors="replace"), newline=""), False)))
            whole = list(takewhile(lambda row: len(row) == len(titles), reversed(rows[:-1])))[:-1]
            for row in thinned(whole[::-1], SAMPLE_ROWS // SAMPLE_PLACES):
                if row != dialect.header:
                    records.append({title: cell or None for title, cell in zip(titles, row, strict=True)})
    return records


def sheet_block(data: bytes, name: str, note: Note) -> Block:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        grids = {
            sheet: book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for sheet in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name}: the workbook cannot be read ({error}). Save it again, or as CSV.") from None
    sheets = {
        sheet: grid.select(pl.all().cast(pl.String).fill_null("")).rows() or [()] for sheet, grid in grids.items()
    }
    tops = {sheet: _header_row(rows[:TITLE_ROWS]) for sheet, rows in sheets.items()}
    known = {sheet: _fit(sheets[sheet][top])[0] for sheet, top in tops.items()}
    best = max(sheets, key=lambda sheet: (known[sheet], len(sheets[sheet])))
    if rivals := [sheet for sheet in sheets if sheet != best and known[sheet] == known[best] > 0]:
        raise InputError(f"{name}: sheets {best!r} and {rivals[0]!r} could both be meant. Save each apart.")
    if len(sheets) > 1:
        note(f"{name}: read sheet {best!r} and passed over the other {len(sheets) - 1}.")
    top = tops[best]
    rows = {number: row for number, row in enumerate(sheets[best][top:], top + 1) if any(row)}
    return _block(sheets[best][top], rows, top + 1, name, note)


class _Lines:
    """A stream's lines, with a count of their bytes. They are decoded by the megabyte, since a trace has thousands."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.size = 0
        self.unfinished = False  # the stream has ended with no line break
        self._lines = chain.from_iterable(self._megabytes(stream, name))

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def _megabytes(self, stream: IO[bytes], name: str) -> Iterator[Iterator[str]]:
        while data := stream.read(MB):
            if len(rest := stream.readline(RECORD_BYTES)) == RECORD_BYTES:
                raise InputError(f"{name}: {too_large('one line', RECORD_BYTES)}")
            self.size += len(data := data + rest)
            self.unfinished = not data.endswith((b"\r", b"\n"))
            yield io.StringIO(data.decode(errors="replace"), newline="")


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line[:10_000].split(separator)]


def _fit(cells: Sequence[str]) -> tuple[int, int]:
    """How well cells read as a header: the known names among them, and how many could be names."""
    return known_names(cells), sum(0 < len(cell) < 60 for cell in cells)


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The row with most known names, above any row of numbers. With none, the first that is as wide as most."""
    fits = [_fit(row) for row in rows]
    data = [place for place, row in enumerate(rows) if place and sum(map(bool, map(_NUMBER.fullmatch, row))) > 1]
    known = max((place for place in range(len(rows)) if place not in data), key=lambda place: fits[place][0])
    if fits[known][0] > 1 or fits[known][0] and known < min(data, default=len(rows)):
        return known
    widths = [sum(map(bool, row)) for row in rows]
    usual = min(Counter(filter(None, widths)).most_common(1) or [(0, 0)])[0]
    return next(place for place, width in enumerate(widths) if width >= min(usual, 3))


def _titles(header: Sequence[str]) -> list[str]:
    titles: list[str] = []
    for title in map(str.strip, header):
        while title in titles:  # a repeated title gets a space, so that both columns are seen
            title += " "
        titles.append(title)
    return titles


def _block(header: Sequence[str], rows: dict[int, Any], header_row: int, name: str, note: Note) -> Block:
    rows.pop(header_row, None)
    filled = Counter(place for row in islice(rows.values(), 50) for place, cell in enumerate(row) if cell)
    usually_filled = [place for place, times in filled.items() if times > min(len(rows), 50) / 2]
    titles = list(header)
    left_out = [
        number
        for number, row in rows.items()
        if (row[0] == titles[0] and list(row) == titles)
        or ("" in row and _is_summary(row, usually_filled))
        or (number == header_row + 1 and len(rows) > 1 and all(map(_UNIT.fullmatch, row)))
    ]
    if left_out:
        note(f"{name}: left out row {listing(left_out)}, which holds totals or units, or repeats the header.")
    for number in left_out:
        del rows[number]
    if not rows:
        return Block([], [])
    columns = zip(_titles(header), zip(*rows.values(), strict=True), strict=True)
    frame = pl.DataFrame({title: pl.Series(cells, dtype=pl.String) for title, cells in columns})
    return Block(frame.select(pl.all().replace("", None)), list(rows))


def _is_summary(row: Sequence[str], usually_filled: list[int]) -> bool:
    """An item can be called "sum" too, but it fills the cells that the other rows fill."""
    return bool(_SUMMARY.fullmatch(next(filter(None, row), ""))) and not all(row[place] for place in usually_filled)
