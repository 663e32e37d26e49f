"""From raw columns to a typed batch."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import polars as pl

from thinkcost.errors import InputError
from thinkcost.read import values
from thinkcost.read.cells import Cells, as_list
from thinkcost.read.options import ReadOptions
from thinkcost.schema import BATCH, EXTRA, EXTRA_CHARACTERS, TEXTS, conform

Parser = Callable[[pl.Series], pl.Series]

_ROW_BYTES = 500  # beside its texts

PARSERS: dict[str, Parser] = {
    **dict.fromkeys([*TEXTS, "file", "span", "inside"], values.text),
    **dict.fromkeys(["run", "group", "model", "task", "item", "gold", "finish_reason", "retry_of"], values.label),
    **dict.fromkeys(
        ["reasoning_tokens", "input_tokens", "answer_tokens", "total_tokens", "last_call_tokens"]
        + ["earlier_cuts", "retry_cap", "row"],
        values.count,
    ),
    **dict.fromkeys(["completed", "truncated", "tokens_estimated", "reasoning_hidden", "loose_id"], values.flag),
    **dict.fromkeys(["workload", "cost"], values.amount),
    "tokens": values.fractional_count,
    "max_tokens": values.cap,
    "correct": values.score,
    "error": values.error_kind,
}


@dataclass
class Piece:
    """Raw cells by field, always with `file` and `row`."""

    cells: dict[str, Cells]
    sources: dict[str, str]  # the column that each field came from

    @property
    def can_join(self) -> bool:
        """Not if it is from a delimited file, since each may have its own decimal mark."""
        return all(isinstance(cells, list) or name in TEXTS for name, cells in self.cells.items())

    @property
    def size(self) -> int:
        """About, in bytes."""
        texts = (self.cells[name] for name in TEXTS if name in self.cells)
        return _ROW_BYTES * len(self.cells["row"]) + sum(map(_size, texts))


def _size(texts: Cells) -> int:
    if isinstance(texts, pl.Series):
        return int(texts.estimated_size())
    return sum(len(text) for text in texts if isinstance(text, str))


def compact(piece: Piece) -> Piece:
    """With its texts as columns, which take a third of the room that Python's strings do."""
    texts = {name: values.text(values.as_series(piece.cells[name])) for name in TEXTS if name in piece.cells}
    return Piece(piece.cells | texts, piece.sources)


def joined(pieces: list[Piece]) -> Piece:
    """Pieces with the same fields as one, since a batch for each would be slow."""
    if len(pieces) == 1:
        return pieces[0]
    cells: dict[str, Cells] = {}
    for name in pieces[0].cells:
        parts = [piece.cells[name] for piece in pieces]
        columns = [part for part in parts if isinstance(part, pl.Series)]
        is_compact = len(columns) == len(parts) and all(column.dtype == pl.String for column in columns)
        cells[name] = pl.concat(columns) if is_compact else list(chain.from_iterable(map(as_list, parts)))
    return Piece(cells, pieces[0].sources)


def parsed(piece: Piece, parsers: dict[str, Parser]) -> pl.DataFrame:
    columns = {}
    for name, cells in piece.cells.items():
        series = values.as_series(cells)
        try:
            columns[name] = _extra(series) if name.startswith(EXTRA) else parsers[name](series)
        except values.BadCell as bad:
            file, row = piece.cells["file"][bad.index], piece.cells["row"][bad.index]
            raise InputError(
                f"{file}, row {row}, column {piece.sources.get(name, name)!r}: "
                f"{str(series[bad.index])[:60]!r} {bad.cause}. "
                f"Correct it, or name another column with --map {name}=COLUMN."
            ) from None
    return pl.DataFrame(columns)


def _extra(cells: pl.Series) -> pl.Series:
    # One character too many marks a long text, whose column is dropped at the end.
    return cells.str.head(EXTRA_CHARACTERS + 1) if cells.dtype == pl.String else cells


def group_label(by: str) -> pl.Expr:
    return pl.lit(f"{by}=") + pl.col("group").fill_null("none")


def to_batch(piece: Piece, options: ReadOptions) -> pl.DataFrame:
    frame = conform(parsed(piece, PARSERS), BATCH)
    has = set(piece.cells)
    tokens, reasoning, prompt = pl.col("tokens"), pl.col("reasoning_tokens"), pl.col("input_tokens")
    if "answer_tokens" in has:
        tokens = tokens.fill_null(pl.col("answer_tokens") + reasoning)
    if "total_tokens" in has:
        generated = pl.col("total_tokens") - prompt
        apart = tokens + reasoning == generated
        tokens = pl.when(apart | tokens.is_null() & (generated >= 0)).then(generated).otherwise(tokens)
    elif "tokens" in piece.sources and "tokens" not in options.mapping:
        # Tokenizers disagree by a few percent; reasoning that is usually far above the count stands outside it.
        apart = (reasoning / tokens).filter(tokens > 0).median().over("run", "model") > 1.5
        tokens = pl.when(apart).then(tokens + reasoning.fill_null(0)).otherwise(tokens)
    wrote = (pl.col("answer").str.len_bytes().fill_null(0) + pl.col("trace").str.len_bytes().fill_null(0)) > 0
    score = pl.col("correct").cast(pl.Float64)
    changes = {
        "tokens": pl.when((tokens > 0) | ~wrote & score.ne_missing(1)).then(tokens).round().cast(pl.Int64),
        "tokens_estimated": pl.col("tokens_estimated") | (tokens % 1 != 0),
        "correct": score == 1,
        "partial": (score > 0) & (score < 1),
    }
    if "truncated" in has:
        changes["completed"] = pl.col("completed").fill_null(~pl.col("truncated"))
    said = pl.any_horizontal(pl.col("finish_reason", *{"correct", "completed", "truncated"} & has).is_not_null())
    failed = tokens.is_null() & ~wrote & ~said  # a row with nothing in it: no response came
    if "error" in has:
        # Beside a reply, an error may tell of the answer's fault, unless it reads like a server's.
        unfinished = pl.col("finish_reason").is_null() & ((pl.col("answer") == "") | (pl.col("error") == "server"))
        failed |= pl.col("error").is_not_null() & (unfinished | (tokens == 0) | tokens.is_null() & ~wrote)
    changes["finish_reason"] = pl.when(failed).then(pl.lit("error")).otherwise("finish_reason")
    if options.by:
        changes["group"] = group_label(options.by)
    return frame.with_columns(**changes).drop(set(PARSERS) - set(BATCH), strict=False)
