"""From the responses that a reader gives to raw cells, with a row for each call."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from msgspec.structs import astuple

from thinkcost.read.cells import Cells, look_up
from thinkcost.read.containers.limits import BLOCK_BYTES
from thinkcost.read.log import Log
from thinkcost.read.options import ReadOptions
from thinkcost.read.own_columns import own_columns
from thinkcost.read.protocol import Reader
from thinkcost.read.records import Call, Response
from thinkcost.read.task_records import RECORD, record_cells

RawCells = dict[str, Cells]  # by field, as the log spells them; `row` is always there


def response_cells(responses: list[Response], numbers: list[int]) -> RawCells:
    """`numbers` are the responses' rows in the log. Fields that no call has are left out."""
    sizes = [len(response.calls) for response in responses]
    of_calls = _filled_columns([call for response in responses for call in response.calls])
    of_responses = _filled_columns(responses) | {"row": numbers, "calls": sizes}
    repeated = {
        name: list(chain.from_iterable(map(repeat, column, sizes, strict=True)))
        for name, column in of_responses.items()
        if name != "record"
    }
    return {**of_calls, **repeated, "call": list(chain.from_iterable(map(range, sizes)))}


def _filled_columns(rows: Sequence[Call] | Sequence[Response]) -> dict[str, list[Any]]:
    columns = zip(rows[0].__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True) if rows else ()
    return {name: list(column) for name, column in columns if column.count(None) < len(column)}


def reader_cells(log: Log, reader: Reader, options: ReadOptions) -> Iterator[RawCells]:
    """The columns that the user names are looked up in each response's record, and then among its fields."""
    missing = dict(options.asked)
    names: set[str] = set()
    log.wants_requests = options.tasks
    for responses, numbers in _gathered(log, reader):
        cells = response_cells(responses, numbers)
        # Harnesses call a benchmark a task.
        records = (
            [{"task": each.benchmark} | each.record for each in responses for _ in each.calls]
            if options.asked or options.extras
            else []
        )
        for field, asked in options.asked.items():
            own = [look_up(record, asked) for record in records]
            if asked in ("model", "item", "benchmark") or own.count(None) == len(own):
                own = cells.get(asked, own)  # type: ignore[assignment]
            if own.count(None) < len(own):
                missing.pop(field, None)
            cells["score" if field == "correct" else field] = own
        for field in options.mapping.keys() - options.asked.keys():
            cells.pop("score" if field == "correct" else field, None)
        if "workload" not in options.mapping and "workload" in responses[0].record:
            cells["workload"] = [each.record.get("workload") for each in responses for _ in each.calls]
        if options.extras:
            cells |= own_columns(records, {(name,) for name in cells})
        if options.tasks:
            cells[RECORD] = record_cells([each.record for each in responses for _ in each.calls])
        names.update(records[0] if missing else ())
        yield cells
    if missing and names:
        raise options.no_such_column(next(iter(missing)), log.name, sorted(names))


def _gathered(log: Log, reader: Reader) -> Iterator[tuple[list[Response], list[int]]]:
    """The responses and their row numbers, in batches of a limited size."""
    responses, numbers, size = [], [], 0
    for response in reader.read(log):
        responses.append(response)
        numbers.append(log.row)
        size += sum(
            1000 + len(call.trace or "") + len(call.answer or "") + len(call.action or "") for call in response.calls
        )
        if size > BLOCK_BYTES:
            yield responses, numbers
            responses, numbers, size = [], [], 0
    if responses:
        yield responses, numbers
