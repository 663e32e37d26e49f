"""Split reasoning that is written into the reply, between markers, from the answer that follows it."""

import polars as pl

_NAME = "think|thinking|reasoning|thought|scratchpad|seed:think|mm:think|longcat_think|Think|Thinking|Thought|THINK"
_OPEN = "|".join(
    [
        f"<(?:{_NAME})>",
        r"\[THINK\]",
        "◁think▷",
        r"<\|(?:begin_of_thought|START_THINKING|inner_prefix)\|>",
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|channel>thought",
        r"<\|im_start\|>think",
    ]
)
_CLOSE = "|".join(
    [
        f"</(?:{_NAME})>",
        r"\[/THINK\]",
        "◁/think▷",
        r"<\|(?:end_of_thought|begin_of_solution|END_THINKING|inner_suffix)\|>",
        r"<\|channel\|>final ?(?:<\|constrain\|>\w{1,20})?<\|message\|>",
        "assistantfinal",
        r"<channel\|>",
        r"<\|im_start\|>answer",
        r"\[BEGIN FINAL RESPONSE\]",
    ]
)
# Special tokens around a turn or a solution, which belong to neither part.
_FRAME = (
    r"<\|start\|>assistant|<\|(?:end|return|im_end|end_of_solution|START_RESPONSE|END_RESPONSE)\|>"
    r"|\[END FINAL RESPONSE\]"
)
# A harmony reply without its special tokens runs the channel's name into the first word: "analysisWe need".
_BARE_OPEN = r"^analysis((?:[A-Z][a-z'’]{0,12}[,:]? ){1}[^=(])"
_STARTS_OPEN = rf"^\s*(?:(?:{_FRAME}|<s>)\s*)?(?:{_OPEN})"
# A marker that is talked about: a short pair inside a sentence, or one that a quote, a stop or "tag" follows.
_MENTION = (
    rf"[ `\"'(](?:{_OPEN})[^\n<]{{0,40}}(?:{_CLOSE})"
    rf"|(?:{_CLOSE})(?:[`\"'.,;:)]{{1,2}}(?:\s|$)| (?:tags?|tokens?|markers?|blocks?|and|or|to|is|are)\b)"
)
_LEFT, _RIGHT = "\ufdd0", "\ufdd1"  # Unicode keeps these two out of text, for uses like this


def split_reasoning(batch: pl.DataFrame) -> pl.DataFrame:
    """Move inline reasoning from `answer` to `trace`, and add `unclosed`: a block was opened and never closed.

    A trace that the log holds apart is kept as it is. With no answer, `trace` may be the whole generation.
    """
    batch = batch.with_columns(unclosed=pl.lit(False))
    texts = batch["answer"].fill_null(batch["trace"])
    marked = texts.str.contains(_CLOSE) | texts.str.head(80).str.contains(f"{_STARTS_OPEN}|{_BARE_OPEN}")
    rows = marked.arg_true()
    if rows.is_empty():
        return batch
    parts = _split(batch.select("trace", "answer")[rows])
    return batch.with_columns(batch[part.name].scatter(rows, part) for part in parts)


def _split(marked: pl.DataFrame) -> pl.DataFrame:
    trace, answer, pieces, last = pl.col("trace"), pl.col("answer"), pl.col("pieces"), pl.col("last")
    text = pl.coalesce(answer, trace).str.strip_chars_start().str.replace(_BARE_OPEN, "<think>$1")
    # The regex engine has no look-around. So wrap each match: only a real closing marker leaves an empty wrap.
    wrapped = text.str.replace_all(f"({_MENTION})|{_CLOSE}", f"{_LEFT}${{1}}{_RIGHT}")
    unclosed = last.str.contains(_STARTS_OPEN)
    found = pl.col("unclosed") | (pieces.list.len() > 1)
    thought = pl.when("unclosed").then(pieces).otherwise(pieces.list.head(pieces.list.len() - 1))
    has_own_trace = answer.is_not_null() & (trace.str.strip_chars() != "")
    return (
        marked.lazy()
        .with_columns(pieces=wrapped.str.split(_LEFT + _RIGHT))
        .with_columns(last=pieces.list.last())
        .with_columns(unclosed=unclosed)
        .select(
            trace=pl.when(found & ~has_own_trace.fill_null(False))
            .then(_tidy(thought.list.join("\n").str.replace(_STARTS_OPEN, "")))
            .otherwise(trace),
            answer=pl.when("unclosed").then(pl.lit("")).when(found).then(_tidy(last)).otherwise(answer),
            unclosed="unclosed",
        )
        .collect()
    )


def _tidy(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(f"{_FRAME}|{_LEFT}|{_RIGHT}", "").str.strip_chars()
