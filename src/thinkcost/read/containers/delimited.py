"""CSV, TSV and workbooks: grids of text, perhaps with a title above the header."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from thinkcost.errors import InputError, NotALog
from thinkcost.read.containers.limits import CHUNK_BYTES, MB, RECORD_BYTES, too_large
from thinkcost.read.log import Chunk, Note
from thinkcost.read.names import known_names
from thinkcost.wording import listing

TITLE_ROWS = 30  # how far down the header may stand
_SUMMARY = r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|average|mean)\s*:?\s*$"
csv.field_size_limit(RECORD_BYTES)


def text_chunks(stream: IO[bytes], name: str, note: Note) -> Iterator[Chunk]:
    lines = _Lines(stream, name)
    opening = list(islice(lines, TITLE_ROWS))
    # The separator is the one under which some row reads best as a header.
    separator = max(",\t;|", key=lambda mark: max(_fit(_split(line, mark)) for line in opening or [""]))
    top = _header_row([_split(line, separator) for line in opening or [""]])
    reader = csv.reader(chain(opening[top:], lines), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    numbers: list[int] = []
    number, flushed = top + 1, 0
    try:
        header = next(reader, [])
        named = max((index + 1 for index, cell in enumerate(header) if cell.strip()), default=0)
        for number, row in enumerate(reader, top + 2):
            if len(row) != len(header) or not row[0]:
                if not "".join(row).strip():
                    continue
                if len(row) < named and lines.unfinished and next(reader, None) is None:
                    note(f"{name}, row {number}: the last line is unfinished and was left out.")
                    break
                if len(row) < named or any(row[len(header) :]):
                    raise _ragged(name, number, header, row)
                row = (row + [""] * len(header))[: len(header)]
            rows.append(row)
            numbers.append(number)
            if lines.size - flushed > CHUNK_BYTES:
                yield _chunk(header, rows, numbers, name, note)
                rows, numbers, flushed = [], [], lines.size
    except csv.Error as error:
        kind = InputError if known_names(_split(opening[top], separator)) else NotALog
        raise kind(f"{name}, row {number + 1}: broken quoting ({error}). Repair or remove that row.") from None
    yield _chunk(header, rows, numbers, name, note)


def sheet_chunks(data: bytes, name: str, note: Note) -> Iterator[Chunk]:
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
    fits = {sheet: _fit(sheets[sheet][top]) for sheet, top in tops.items()}
    best = max(fits, key=fits.__getitem__)
    if rivals := [sheet for sheet in fits if sheet != best and fits[sheet][0] == fits[best][0] > 0]:
        raise InputError(f"{name}: sheets {best!r} and {rivals[0]!r} could both be meant. Save each apart.")
    if len(sheets) > 1:
        note(f"{name}: read sheet {best!r} and passed over the other {len(sheets) - 1}.")
    rows, top = sheets[best], tops[best]
    numbers = [number for number in range(top + 2, len(rows) + 1) if any(rows[number - 1])]
    yield _chunk(rows[top], [rows[number - 1] for number in numbers], numbers, name, note)


class _Lines:
    """A stream's lines, counting bytes. They come by the block, since a trace has thousands."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.size = 0
        self.unfinished = False
        self._lines = chain.from_iterable(self._blocks(stream, name))

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def _blocks(self, stream: IO[bytes], name: str) -> Iterator[Iterator[str]]:
        while block := stream.read(MB):
            if len(rest := stream.readline(RECORD_BYTES)) == RECORD_BYTES:
                raise too_large(name, "one line", RECORD_BYTES)
            self.size += len(block := block + rest)
            self.unfinished = not block.endswith((b"\r", b"\n"))
            yield io.StringIO(block.decode(errors="replace"), newline="")


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line[:10_000].split(separator)]


def _fit(cells: Sequence[str]) -> tuple[int, int]:
    return known_names(cells), sum(map(bool, cells))


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The row with most known names; with none, the first that is about as wide as the widest."""
    fits = [_fit(row) for row in rows]
    widths = sorted(width for _, width in fits)
    usual = widths[len(widths) // 2] or widths[-1]
    return max(range(len(rows)), key=lambda index: (fits[index][0], fits[index][1] >= usual))


def _ragged(name: str, number: int, header: Sequence[str], row: Sequence[str]) -> InputError:
    kind = InputError if known_names(header) > 1 else NotALog
    return kind(
        f"{name}, row {number}: {len(row)} cells under a header of {len(header)}. "
        "Repair or remove that row, and put quotes around cells that hold the separator."
    )


def _chunk(header: Sequence[str], rows: Sequence[Sequence[Any]], numbers: list[int], name: str, note: Note) -> Chunk:
    columns: dict[str, pl.Series] = {}
    for title, cells in zip(map(str.strip, header), zip(*rows, strict=True), strict=False):
        # A repeated title gets a space, so that it is seen as a rival for the same field.
        while title in columns:
            title += " "
        columns[title] = pl.Series(cells, dtype=pl.String)
    if not columns:
        return Chunk([], [])
    frame = pl.DataFrame(columns).select(pl.all().replace("", None))
    summary = pl.coalesce(pl.all()).str.contains(_SUMMARY) & pl.any_horizontal(pl.all().is_null())
    header_again = pl.all_horizontal(pl.nth(place).fill_null("") == title for place, title in enumerate(header))
    no_response = frame.select((summary | header_again).fill_null(False)).to_series()
    if no_response.any():
        left_out = listing(numbers[index] for index in no_response.arg_true())
        note(f"{name}: left out row {left_out}, which holds totals or repeats the header.")
        frame, numbers = frame.filter(~no_response), pl.Series(numbers).filter(~no_response).to_list()
    return Chunk(frame, numbers)
