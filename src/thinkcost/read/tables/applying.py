"""Applying a table's layout to its rows."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import polars as pl

from thinkcost.errors import BadRow
from thinkcost.read import values
from thinkcost.read.cells import Cells, as_list, child, column, either, names_of, unquoted
from thinkcost.read.containers.blocks import Block, Rows
from thinkcost.read.layout import Choice, Layout
from thinkcost.read.log import Log
from thinkcost.read.names import usual_field
from thinkcost.read.options import ReadOptions
from thinkcost.read.own_columns import own_columns
from thinkcost.read.providers.wrappers import parse_record
from thinkcost.read.records import Call, Response
from thinkcost.read.response_cells import RawCells, response_cells
from thinkcost.read.tables.nesting import unnested
from thinkcost.read.task_records import RECORD, record_cells
from thinkcost.schema import SETTING

# A provider's response knows these better than the row around it does.
_BODYS_OWN = {"answer", "trace", "tokens", "reasoning_tokens", "input_tokens", "cached_tokens", "cache_write_tokens"}
_BODYS_OWN |= {"finish_reason", "time", "action"}
_SURE_BY_NAME = {"tokens", "reasoning_tokens", "input_tokens", "finish_reason", "error", "truncated", "completed"}
_SURE_BY_NAME |= {"answer", "trace", "gold", "correct", "cost", "max_tokens", "model", "run", "workload"}


def table_cells(log: Log, layout: Layout, options: ReadOptions) -> Iterator[RawCells]:
    for block in log.blocks():
        block = unnested(block, layout.nesting, log)
        if layout.call_events:
            block = _only_calls(block, layout, log)
        if layout.body is not None:
            cells = _with_bodies(block, log, layout, options)
        else:
            cells = {"row": list(block.numbers)} | _own_cells(block.rows, layout, options)
        if cells["row"]:
            yield cells


def _own_cells(rows: Rows, layout: Layout, options: ReadOptions) -> RawCells:
    choices = {field: [choice] for field, choice in layout.fields.items()}
    for field, choice in _unseen_columns(rows, layout, options):
        choices.setdefault(field, []).append(choice)
    cells = {field: reduce(either, (_cells(rows, each) for each in some)) for field, some in choices.items()}
    cells |= {SETTING + name: column(rows, path) for name, path in layout.settings.items()}
    if options.extras:
        kept = ("workload", "group", "time", "benchmark", "sample", "step")  # so that --by finds them under their names
        used = {choice.paths[0] for field, choice in layout.fields.items() if field not in kept or choice.name == field}
        cells |= own_columns(rows, used, [name for level in layout.nesting for name in level.names])
    if options.tasks:
        cells[RECORD] = record_cells(rows)
    return cells


def _unseen_columns(rows: Rows, layout: Layout, options: ReadOptions) -> Iterator[tuple[str, Choice]]:
    """A column too rare for the sample fills the rows that lack its field, if it has the field's surest name."""
    for name in sorted(set(names_of(rows)) - layout.seen) if layout.body is None else ():
        field, rank = usual_field(name) or ("", 0)
        if field in _SURE_BY_NAME and not rank and field not in options.mapping:
            yield field, Choice(name, ((name,),))


def _cells(rows: Rows, choice: Choice) -> Cells:
    columns = [column(rows, path) for path in choice.paths]
    if choice.meanings:
        spelled = ([(values.spelled(cell), cell) for cell in as_list(cells)] for cells in columns)
        columns = [[choice.meanings.get(label or "", cell) for label, cell in pairs] for pairs in spelled]
    if choice.combine == "first":
        return reduce(either, columns)
    numbers = pl.DataFrame(
        {
            str(place): values.numbers(values.as_series(cells), choice.decimal_mark)
            for place, cells in enumerate(columns)
        }
    )
    return numbers.max_horizontal() if choice.combine == "max" else numbers.sum_horizontal(ignore_nulls=False)


def _only_calls(block: Block, layout: Layout, log: Log) -> Block:
    assert layout.call_events
    path, call_kinds = layout.call_events
    signs = [
        layout.fields[field]
        for field in ("tokens", "total_tokens", "answer", "trace", "error")
        if field in layout.fields
    ]
    rows = zip(
        as_list(column(block.rows, path)), *(as_list(_cells(block.rows, choice)) for choice in signs), strict=True
    )
    places = [place for place, (kind, *cells) in enumerate(rows) if kind in call_kinds or any(cells)]
    for _ in range(len(block.rows) - len(places)):
        log.leave_out("of other events than a model's call")
    return Block(block.records(places), [block.numbers[place] for place in places])


def _with_bodies(block: Block, log: Log, layout: Layout, options: ReadOptions) -> RawCells:
    responses: list[Response] = []
    numbers: list[int] = []
    for row in log.numbered(block.records(), block.numbers):
        for response in _responses(reduce(child, layout.body or (), row), log, bare=not layout.body):
            response.record = row
            responses.append(response)
            numbers.append(log.row)
    cells = response_cells(responses, numbers)
    rows = [response.record for response in responses for _ in response.calls]
    for field, own in _own_cells(rows, layout, options).items() if rows else ():
        if field in cells and field not in options.mapping:
            own = either(cells[field], own) if field in _BODYS_OWN else either(own, cells[field])
        cells[field] = own
    for field, asked in options.asked.items():
        if field not in layout.fields:
            cells[field] = cells.get(asked, [None] * len(rows))
    return cells


def _responses(body: Any, log: Log, bare: bool) -> list[Response]:
    body = unquoted(body)
    responses = parse_record(body) if isinstance(body, dict) else None
    if responses is None and (bare or body and not isinstance(body, str)):
        raise BadRow(log.name, log.row, "not a provider's response, as the other rows are. Repair or remove that row.")
    if responses == []:
        log.leave_out("with no response, such as parent spans or fragments of streams")
    return [Response([Call()])] if responses is None else responses  # the row's own columns may still tell of one
