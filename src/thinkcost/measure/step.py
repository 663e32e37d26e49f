"""The measure step: a plain function from a batch of calls to one small row for each."""

from dataclasses import dataclass

import polars as pl

from thinkcost.measure.counting import count_tokens, estimate_tokens
from thinkcost.measure.grades import with_grades
from thinkcost.measure.grading import has_final_answer
from thinkcost.measure.markers import split_reasoning
from thinkcost.measure.text_ids import with_text_ids
from thinkcost.schema import EXTRA_CHARACTERS, TRACE_MEASURES
from thinkcost.vocabulary import finish_meaning

_SAMPLE = 2000  # characters that tell how dense in tokens a text is
_BRIEF = 200  # bytes; a reply this short needs no full stop
_TAIL = 300  # characters that tell how a reply ends
_LOOPING_REPLY = 500  # bytes from which a reply that follows a trace is searched for loops too


@dataclass(frozen=True)
class MeasureOptions:
    regrade: bool = False
    tokenizer: str | None = None


def measure(batch: pl.DataFrame, options: MeasureOptions) -> pl.DataFrame:
    """Each row is measured by itself. The texts stay, for the caller to take excerpts from and then drop."""
    batch = split_reasoning(batch)
    meanings = {reason: finish_meaning(reason) for reason in batch["finish_reason"].drop_nulls().unique()}
    finish = pl.col("finish_reason").replace_strict(meanings, default=None, return_dtype=pl.String)
    batch = with_grades(with_text_ids(batch.with_columns(finish=finish)), options.regrade)
    batch = _with_trace_measures(_with_ending(_with_counts(batch, options.tokenizer)))
    return batch.with_columns(item=pl.coalesce("item", "prompt_id"), gold=pl.col("gold").str.head(EXTRA_CHARACTERS))


def _length(name: str) -> pl.Expr:
    return pl.col(name).str.len_bytes().fill_null(0).cast(pl.Int64)


def _with_counts(batch: pl.DataFrame, tokenizer: str | None) -> pl.DataFrame:
    """`text_tokens` stands in for a missing count; `text_is_short` says that a count covers more than the text."""
    tokens, size = pl.col("tokens"), _length("trace") + _length("answer")
    has_text = pl.col("trace").is_not_null() | pl.col("answer").is_not_null()
    trace, answer = (
        pl.lit(count_tokens(text, tokenizer) if tokenizer else estimate_tokens(text)).fill_null(0)
        for text in batch.select(pl.when(tokens.is_null()).then(pl.col("trace", "answer")))
    )
    stand_in = pl.when(has_text & tokens.is_null()).then(pl.col("reasoning_tokens").fill_null(trace) + answer)
    # Digits take a token for every byte or two, so few bytes alone do not show that text is missing.
    main = pl.when(_length("trace") > 0).then("trace").otherwise("answer")
    sample = batch.select(pl.when(size < 2.5 * tokens).then(main).str.tail(_SAMPLE)).to_series()
    shown = size * pl.lit(estimate_tokens(sample) / sample.str.len_bytes().clip(1))
    return batch.with_columns(
        text_tokens=stand_in,
        text_is_short=pl.when(has_text & (tokens > 0)).then((tokens > 2 * shown + 20).fill_null(False)),
        tokens=tokens.fill_null(stand_in) if tokenizer else tokens,
    )


def _with_ending(batch: pl.DataFrame) -> pl.DataFrame:
    """How the text ends: `unclosed`, `empty`, `final` (a whole answer), `brief`, `sentence` or `midway`."""
    tail = pl.col("answer").fill_null(pl.col("trace")).str.tail(_TAIL).str.strip_chars()
    near_cap = pl.col("tokens").ge(0.99 * pl.col("max_tokens"))
    in_doubt = pl.col("finish").is_null() | near_cap  # only there is it worth looking for a final answer
    tails = batch.select(tail.filter(in_doubt).drop_nulls().unique()).to_series()
    finals = tails.filter(pl.Series([has_final_answer(text) for text in tails], dtype=pl.Boolean))
    unanswered = pl.col("answer").str.contains(r"\S").not_()
    ending = (
        pl.when("unclosed")
        .then(pl.lit("unclosed"))
        .when(unanswered)
        .then(pl.lit("empty"))
        .when(in_doubt & tail.is_in(finals.implode()))
        .then(pl.lit("final"))
        .when(pl.col("answer").str.len_bytes() < _BRIEF)
        .then(pl.lit("brief"))
        .when(tail.str.contains(r"""([.;!?。！？…>\]}|"”'’*`$\p{So}\x{fe0f}]|[.!?]\)|\\\))$"""))
        .then(pl.lit("sentence"))
        .when(tail.is_not_null())
        .then(pl.lit("midway"))
    )
    return batch.with_columns(ending=ending)


def _with_trace_measures(batch: pl.DataFrame) -> pl.DataFrame:
    """Places in a loop are still shares of the whole text here, as the token count may yet be estimated."""
    apart = _length("trace") > 0
    thought_unseen = (pl.col("reasoning_tokens") > 0) | pl.col("text_is_short")
    hidden = pl.col("reasoning_hidden").fill_null(False) | (~apart & thought_unseen.fill_null(False))
    kind = pl.when(hidden).then(pl.lit("hidden")).when(apart | (_length("answer") > 0)).then(pl.lit("full"))
    batch = batch.with_columns(
        trace_kind=pl.when(pl.col("ending").is_not_null() | pl.col("reasoning_hidden")).then(kind)
    )
    full = pl.col("trace_kind") == "full"
    traces, replies = batch.select(
        pl.when(full).then(pl.when(apart).then("trace").otherwise("answer")).alias("traces"),
        pl.when(full & apart & (_length("answer") > _LOOPING_REPLY)).then("answer").alias("replies"),
    )
    if traces.null_count() == len(traces):
        shares = {"loop_share": pl.Float64, "guard_share": pl.Float64, "loops_to_the_end": pl.Boolean}
        return batch.with_columns(pl.lit(None, kind).alias(name) for name, kind in (TRACE_MEASURES | shares).items())

    from thinkcost.measure.traces import measure_traces

    measures = measure_traces(traces, batch["prompt"])
    after = batch.select(pl.when(apart & pl.lit(measures["looping"])).then("answer").str.len_chars()).to_series()
    measures = measures.with_columns(pl.col("characters") + after.fill_null(0))
    if replies.null_count() < len(replies):
        measures = _or_in_reply(measures, measure_traces(replies, replies.clear(len(replies))), traces)
    characters = pl.col("characters")
    return batch.hstack(
        measures.with_columns(
            loop_share=pl.col("loop_chars") / characters,
            guard_share=pl.col("loop_stop") / characters,
            loops_to_the_end=pl.col("loop_end") >= characters,
            loop_tokens=pl.lit(None, pl.Int64),
            guard_tokens=pl.lit(None, pl.Int64),
        ).drop("loop_stop", "loop_end", "loop_chars", "characters")
    )


def _or_in_reply(of_trace: pl.DataFrame, of_reply: pl.DataFrame, traces: pl.Series) -> pl.DataFrame:
    """A loop that starts after the reasoning has closed is placed as if the reply continued the trace."""
    rows = (of_reply["looping"] & ~of_trace["looping"]).arg_true()
    if rows.is_empty():
        return of_trace
    before = traces.gather(rows).str.len_chars()
    loops = of_reply[rows].select(
        "looping", "loop_text", "loop_chars", pl.col("loop_start", "loop_stop", "loop_end", "characters") + before
    )
    return of_trace.with_columns(of_trace[loop.name].scatter(rows, loop) for loop in loops)
