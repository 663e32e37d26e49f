"""Choosing the reader for a log, and turning what it gives into pieces."""

from collections.abc import Iterator

from thinkcost.errors import InputError
from thinkcost.read.batches import Piece
from thinkcost.read.checks import check_asked
from thinkcost.read.containers.limits import CHUNK_BYTES
from thinkcost.read.harnesses import FORMATS
from thinkcost.read.log import Log
from thinkcost.read.options import ReadOptions
from thinkcost.read.response import Format, Response
from thinkcost.read.tables import response_piece, table_pieces
from thinkcost.schema import LOG_MARK


def harness_of(log: Log) -> Format | None:
    return None if LOG_MARK in log.first else next((each for each in FORMATS if each.matches(log.first)), None)


def pieces(log: Log, options: ReadOptions) -> Iterator[Piece]:
    harness = None
    try:
        harness = harness_of(log)
        yield from _harness_pieces(harness, log, options) if harness else table_pieces(log, options)
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError, RecursionError) as error:
        # Readers trust a record that they recognise, so a record of the wrong shape ends here.
        raise InputError(
            f"{log.name}, row {log.line}: not shaped as {harness.name if harness else 'its format'} requires "
            f"({type(error).__name__}: {str(error)[:80]}). Repair or remove that row."
        ) from error


def _harness_pieces(harness: Format, log: Log, options: ReadOptions) -> Iterator[Piece]:
    for number, (responses, lines) in enumerate(_groups(harness, log)):
        piece, _ = response_piece(responses, lines, {"workload"}, log, options)
        if number == 0:
            missing = {field: path for field, path in options.asked.items() if field not in piece.sources}
            check_asked(missing, ["task", *responses[0].record], log.name)
            log.note(f"Read as {harness.name}.")
        yield piece


def _groups(harness: Format, log: Log) -> Iterator[tuple[list[Response], list[int]]]:
    responses, lines, size = [], [], 0
    for response in harness.read(log):
        responses.append(response)
        lines.append(log.line)
        size += 2000 + len(response.trace or "") + len(response.answer or "")
        if size > CHUNK_BYTES:
            yield responses, lines
            responses, lines, size = [], [], 0
    if responses:
        yield responses, lines
