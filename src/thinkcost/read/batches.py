"""From raw cells to typed batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from thinkcost.errors import BadRow
from thinkcost.read import values
from thinkcost.read.cells import Cells, as_list
from thinkcost.read.containers.limits import BATCH_BYTES, MB
from thinkcost.read.failures import HAS_TEXT, request_failed
from thinkcost.read.layout import Choice, Layout
from thinkcost.read.options import ReadOptions
from thinkcost.read.response_cells import RawCells
from thinkcost.read.task_records import RECORD
from thinkcost.read.times import time
from thinkcost.read.usage import Usage
from thinkcost.schema import BATCH, EXTRA, EXTRA_CHARACTERS, IS_LAST_CALL, SETTING, TEXTS, conform

Parser = Callable[..., pl.Series]

_LONG = (*TEXTS, "action", "observation", RECORD)
_ROW_BYTES = 500  # beside its texts
_COUNTS = (
    "reasoning_tokens input_tokens cached_tokens cache_write_tokens answer_tokens total_tokens tool_calls retry_cap "
    "long_cache_write_tokens logged_calls"
)
# These also take the column's decimal mark.
_NUMBERS: dict[str, Parser] = dict.fromkeys([*_COUNTS.split(), "row", "call", "calls"], values.count) | {
    "tokens": values.fractional_count,
    "max_tokens": values.cap,
    "thinking_budget": values.cap,
    "workload": values.amount,
    "cost": values.amount,
    "episode_cost": values.amount,
    "turn": values.numbers,
    "correct": values.score,
    "score": values.numbers,
}
_LABELS = "run group model benchmark item gold final_answer finish_reason end_reason retry_of episode thread provider"
_PARSERS: dict[str, Parser] = {
    **_NUMBERS,
    **dict.fromkeys([*TEXTS, "file", "span", "parent_span", "response_id", "job", "error"], values.text),
    **dict.fromkeys(["action", "observation", "run_folder", RECORD], values.text),
    "usage_shared": values.flag,
    **dict.fromkeys(_LABELS.split(), values.label),
    **dict.fromkeys(["completed", "truncated", "tokens_estimated", "reasoning_hidden", "fragment"], values.flag),
    **dict.fromkeys(["sample", "step"], values.ordinal),
    **dict.fromkeys(["time", "job_started"], time),
}


def batches(raw: Iterable[tuple[Layout, RawCells]], options: ReadOptions) -> Iterator[tuple[Layout, pl.DataFrame]]:
    """Cells of one layout are typed together, even from several files, since each batch has a fixed cost."""
    for layout, cells in _joined(((layout, _compact(cells)) for layout, cells in _joined(raw, MB)), BATCH_BYTES):
        yield layout, _batch(cells, layout, options)


def _joined(raw: Iterable[tuple[Layout, RawCells]], least: int) -> Iterator[tuple[Layout, RawCells]]:
    waiting: list[RawCells] = []
    current, size = Layout("table"), 0
    for layout, cells in raw:
        if waiting and (size > least or layout is not current and layout != current):
            yield current, _concatenated(waiting)
            waiting, size = [], 0
        current = layout
        waiting.append(cells)
        size += _ROW_BYTES * len(cells["row"]) + sum(_size(cells[name]) for name in _LONG if name in cells)
    if waiting:
        yield current, _concatenated(waiting)


def _size(texts: Cells) -> int:
    if isinstance(texts, pl.Series):
        return int(texts.estimated_size())
    return sum([len(text) for text in texts if isinstance(text, str)])


def _compact(cells: RawCells) -> RawCells:
    """With the texts as columns, which take a third of the room that Python's strings do."""
    return cells | {name: values.text(values.as_series(cells[name])) for name in _LONG if name in cells}


def _concatenated(several: list[RawCells]) -> RawCells:
    cells: RawCells = {}
    for name in dict.fromkeys(chain.from_iterable(several)):
        columns = [each[name] if name in each else [None] * len(each["row"]) for each in several]
        series = [column for column in columns if isinstance(column, pl.Series)]
        alike = len(series) == len(columns) and len({column.dtype for column in series}) == 1
        cells[name] = pl.concat(series) if alike else list(chain.from_iterable(map(as_list, columns)))
    return cells


def typed(cells: RawCells, parsers: Mapping[str, Parser], choices: Mapping[str, Choice]) -> pl.DataFrame:
    """The log's own columns all become text, so that they are spelled alike in every batch."""
    columns = {}
    for name, raw in cells.items():
        series = values.as_series(raw)
        try:
            own = name.startswith((EXTRA, SETTING))
            columns[name] = values.text(series).str.head(EXTRA_CHARACTERS + 1) if own else parsers[name](series)
        except values.BadCell as bad:
            cause, place = bad.args
            raise BadRow(
                cells["file"][place],
                cells["row"][place],
                f"in column {choices[name].name if name in choices else name!r}, {str(series[place])[:60]!r} {cause}. "
                f"Correct it, or name another column with --map {name}=COLUMN.",
            ) from None
    return pl.DataFrame(columns)


def group_label(by: str) -> pl.Expr:
    return pl.lit(f"{by}=") + pl.col("group").fill_null("none")


def _batch(cells: RawCells, layout: Layout, options: ReadOptions) -> pl.DataFrame:
    parsers = _PARSERS | ({} if options.pass_mark is None else {"correct": values.numbers})
    marks = {name: choice.decimal_mark for name, choice in layout.fields.items() if name in _NUMBERS}
    parsers |= {name: partial(parsers[name], mark=mark) for name, mark in marks.items()}
    frame = conform(typed(cells, parsers, layout.fields), _AS_READ)
    if layout.kind == "table" and layout.body is None:
        frame = _with_generated_tokens(frame, layout)
    score = pl.coalesce("correct", "score")
    if options.pass_mark is not None:
        score = (score >= options.pass_mark).cast(pl.Float64)
    frame = frame.with_columns(pl.col("call").fill_null(0), pl.col("calls").fill_null(1), score=score)
    if "answer" in layout.fields or "answer" in cells and layout.kind == "table" and layout.body is None:
        frame = frame.with_columns(pl.col("answer").fill_null(""))  # CSV cannot tell an empty reply from none
    tokens = pl.col("tokens")
    # Beside a text or a correct answer, a count of zero means that nothing was counted.
    is_real_count = (tokens > 0) | ~HAS_TEXT & pl.col("score").ne_missing(1)
    return frame.with_columns(
        pl.when(IS_LAST_CALL).then(pl.col("gold", "score")),
        tokens=pl.when(is_real_count).then(tokens).round().cast(pl.Int64),
        tokens_estimated=pl.col("tokens_estimated") | (tokens % 1 != 0),
        reasoning_hidden=True if layout.only_answers else pl.col("reasoning_hidden"),
        completed=pl.col("completed").fill_null(~pl.col("truncated")),
        finish_reason=pl.when(request_failed(layout)).then(pl.lit("error")).otherwise("finish_reason"),
        loose_id=layout.loose_id,
        cap_name=pl.lit(layout.cap_name, pl.String),
        group=group_label(options.by) if options.by else pl.col("group"),
    ).drop(_AS_READ.keys() - BATCH.keys())


_ONLY_AS_READ: dict[str, Any] = {"correct": pl.Float64, "truncated": pl.Boolean, "error": pl.String}
_AS_READ = pl.Schema(BATCH | _ONLY_AS_READ | dict.fromkeys(["answer_tokens", "total_tokens"], pl.Int64))


def _with_generated_tokens(frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    if layout.cache_apart:
        frame = frame.with_columns(pl.col("input_tokens") + pl.sum_horizontal("cached_tokens", "cache_write_tokens"))
    frame = frame.with_columns(pl.col("tokens").fill_null(pl.col("answer_tokens") + pl.col("reasoning_tokens")))
    has_total = bool(frame["total_tokens"].count())
    if not has_total and (layout.reasoning_inside or not frame["reasoning_tokens"].count()):
        return frame
    counts: Any = frame.select("tokens", "reasoning_tokens", "input_tokens", "total_tokens", "model").iter_rows()
    generated = []
    for output, reasoning, read, total, model in counts:
        apart, whole = model in layout.reasoning_apart, layout.total_is_whole or output is None
        generated.append(Usage(output, reasoning, read, total, reasoning_apart=apart, total_is_whole=whole).generated())
    return frame.with_columns(tokens=pl.Series(generated, dtype=pl.Float64))
