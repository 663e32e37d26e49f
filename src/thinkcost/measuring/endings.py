"""How each call's reply and reasoning end. Only the last characters are read."""

import re

import polars as pl

from thinkcost.measuring.grading import has_final_answer
from thinkcost.schema import IN_EPISODE
from thinkcost.vocabulary import OUT_OF_ROOM

_BRIEF = 200  # bytes; a reply this short needs no full stop
_TAIL = 300  # characters that tell how a text ends
_TRACE_TAIL = 120
_STOPS = r""".;!?。！？।؟۔።…>\]}|"”'’」*`$"""
# Thai and Lao have no full stop, so any of their letters can end a sentence.
_SENTENCE_END = rf"(?:[{_STOPS}\p{{So}}\x{{fe0f}}\x{{e00}}-\x{{eff}}]|[.!?\"']\)|\\\))$"
# A short line that gives an answer needs no full stop.
_ANSWER_LINE = r"(?:(?:^|\n)(?:A:|<answer>|\(?[A-J]\))|\\boxed\{[^{}\n]*\})[^\n]{1,30}$"
# A whole last sentence or formula that states an answer, even one that the grader cannot read.
_ANSWER_SENTENCE = re.compile(
    r"(?:\\boxed\{[^{}\n]*\}[^\n.]{0,60}|Final Answer:[^\n]+)[.。।]\s*$|\\boxed\{.*\}\s*\\end\{[a-z*]+\}[\s\\\]$]*$"
)
_WORD_END = r"[\p{Ll}\p{Lo}\p{M},]$"
# What servers write when a thinking budget is used up: Qwen's sentence, and s1's words joined to the last token.
_TOLD_TO_ANSWER = r"based on the thinking directly now|[^\s*#(\[{.!?。।$}\]]Final Answer:"
_ANSWER_IN_MID_SENTENCE = r"[a-z,] Final Answer:"


def with_answers_of_unclosed_blocks(batch: pl.DataFrame) -> pl.DataFrame:
    """Some models never close their reasoning, and still finish. Their last paragraph is then the reply."""
    may_be_finished = pl.col("unclosed") & ~pl.col("finish").is_in([*OUT_OF_ROOM, "guard"]).fill_null(False)
    rows = batch.select(may_be_finished & pl.col("trace").is_not_null()).to_series().arg_true()
    batch = batch.with_columns(never_closed="unclosed")
    traces = zip(rows, batch["trace"].gather(rows), strict=True)
    finished = [(row, *parts, False) for row, trace in traces if (parts := split_before_answer(trace))]
    if not finished:
        return batch
    schema = pl.Schema({"row": pl.UInt32(), "trace": pl.String(), "answer": pl.String(), "unclosed": pl.Boolean()})
    places, *columns = pl.DataFrame(finished, schema, orient="row")
    return batch.with_columns(batch[column.name].scatter(places, column) for column in columns)


def _ends_with_answer(text: str) -> bool:
    repeats = text.count(text[-40:]) > 2  # a loop can be cut just after an answer
    return has_final_answer(text) or not repeats and bool(_ANSWER_SENTENCE.search(text))


def split_before_answer(text: str) -> tuple[str | None, str] | None:
    """None if it does not end with one."""
    if not _ends_with_answer(text[-_TAIL:]):
        return None
    earliest = max(len(text) - _TAIL, 0)
    start = len(text)
    while (start := text.rfind("\n\n", earliest, start)) >= 0:
        if _ends_with_answer(text[start:]):
            return text[:start] or None, text[start:].strip()
    return text[:earliest] or None, text[earliest:]


def with_endings(batch: pl.DataFrame) -> pl.DataFrame:
    """Add `is_brief`, `thinking_ending` and `ending`, which is one of these:

    unclosed: inside the reasoning
    empty: with no reply
    final: with a whole answer
    sentence: with a full stop, or another sign that can end a text
    word: with a word or a comma
    other: with anything else, such as a digit

    `thinking_ending` is final, sentence, midway, or forced: by words that tell the model to answer now.
    """
    tail = pl.col("answer").fill_null(pl.col("trace")).str.tail(_TAIL).str.strip_chars()
    near_cap = pl.col("tokens").ge(0.99 * pl.col("max_tokens"))
    in_doubt = (
        pl.col("finish").is_null() | near_cap
    ) & ~IN_EPISODE  # only there is it worth looking for a final answer
    is_empty = pl.col("answer").str.contains(r"\S").not_()
    trace_tail = pl.col("trace").str.tail(_TRACE_TAIL).str.strip_chars_end()
    batch = batch.with_columns(tail=tail, trace_tail=trace_tail, is_empty=is_empty)
    tail, trace_tail, is_empty = pl.col("tail"), pl.col("trace_tail"), pl.col("is_empty")
    thinking_ending = _first_that_applies(
        final=pl.col("never_closed") & ~pl.col("unclosed") | _is_final(batch, trace_tail, is_empty & ~IN_EPISODE),
        forced=trace_tail.str.contains(_TOLD_TO_ANSWER),
        midway=trace_tail.str.contains(_ANSWER_IN_MID_SENTENCE) | ~trace_tail.str.contains(_SENTENCE_END),
        sentence=trace_tail.is_not_null(),
    )
    ending = _first_that_applies(
        unclosed=pl.col("unclosed"),
        empty=is_empty,
        final=_is_final(batch, tail, in_doubt),
        sentence=tail.str.contains(_SENTENCE_END) | tail.str.contains(_ANSWER_LINE),
        word=tail.str.contains(_WORD_END),
        other=tail.is_not_null(),
    )
    return batch.with_columns(
        ending=ending,
        thinking_ending=pl.when("has_trace").then(thinking_ending),
        is_brief=(pl.col("answer").str.len_bytes() < _BRIEF).fill_null(False),
    ).drop("never_closed", "tail", "trace_tail", "is_empty")


def _is_final(batch: pl.DataFrame, tail: pl.Expr, where: pl.Expr) -> pl.Expr:
    tails = batch.select(tail.filter(where).drop_nulls().unique()).to_series()
    finals = tails.filter(pl.Series([_ends_with_answer(text) for text in tails], dtype=pl.Boolean))
    return pl.lit(False) if finals.is_empty() else where & tail.is_in(finals.implode())


def _first_that_applies(**rules: pl.Expr) -> pl.Expr:
    return pl.coalesce(pl.when(applies).then(pl.lit(name)) for name, applies in rules.items())
