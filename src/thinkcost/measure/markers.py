"""Split reasoning that is written into the reply, between markers, from the answer that follows it."""

import polars as pl

from thinkcost.measure.marker_patterns import CLOSE, FRAME, OPEN, STARTS_OPEN

# A harmony reply without its special tokens runs the channel's name into the first word: "analysisWe need".
_BARE_OPEN = r"^analysis([A-Z][a-z'’]{0,12}[,:]? [^=(])"
# A marker that is talked about stands inside a sentence: as a short pair, or before a quote, a stop or "tag".
# Unicode classes such as \w or \b would make this search a hundred times slower.
_MENTION = (
    rf"[ `\"'(](?:(?:{OPEN})[^\n<]{{0,40}}(?:{CLOSE})"
    rf"|(?:{CLOSE})(?:[`\"'.,;:)]{{1,2}}(?:\s|$)"
    r"| (?:tags?|tokens?|markers?|blocks?|and|or|to|is|are)[ .,:;)]))"
)
# A misspelled closing tag counts only in reasoning that nothing else closed.
_CLOSE_MISSPELLED = (
    r"(?:(?:\\end\{|< /|</ |<\\|[\[{(]/)think(?:ing)? ?[}>\])]?|</think(?:ing)?(?: >|[}\])])?)[ \t]*(?:\n|(<answer>))"
)
_LOOP_OF_MARKERS = 8  # from this many closing markers, mostly after equal texts, they are part of a loop
_BLANK_LOOP = 2000  # bytes of whitespace, which stay so that the loop is found
_LEFT, _RIGHT = "\ufdd0", "\ufdd1"  # Unicode keeps these two out of text, for uses like this


def split_reasoning(batch: pl.DataFrame) -> pl.DataFrame:
    """Move inline reasoning from `answer` to `trace`, and add `unclosed`: a block that was never closed.

    A trace that the log holds apart is kept as it is. With no answer, `trace` may be the whole generation.
    """
    batch = batch.with_columns(unclosed=pl.lit(False))
    texts = batch["answer"].fill_null(batch["trace"])
    rows = (texts.str.contains(f"{OPEN}|{CLOSE}") | texts.str.starts_with("analysis")).arg_true()
    if rows.is_empty():
        return batch
    marked = batch.select("trace", "answer")[rows]
    parts = _split(marked)
    if (unclosed := parts["unclosed"].arg_true()).len():
        repaired = _split(_with_closing_tag_repaired(marked[unclosed]))
        parts = parts.with_columns(parts[part.name].scatter(unclosed, part) for part in repaired)
    return batch.with_columns(batch[part.name].scatter(rows, part) for part in parts)


def _with_closing_tag_repaired(marked: pl.DataFrame) -> pl.DataFrame:
    return marked.with_columns(pl.all().str.replace(_CLOSE_MISSPELLED, "\n</think>\n${1}"))


def _split(marked: pl.DataFrame) -> pl.DataFrame:
    """Cut each text into pieces at its closing markers. The last piece is the answer."""
    trace, answer, pieces = pl.col("trace"), pl.col("answer"), pl.col("pieces")
    text = pl.coalesce(answer, trace).str.strip_chars_start().str.replace(_BARE_OPEN, "<think>$1")
    # There is no look-around here. So wrap each match: only a real closing marker leaves an empty wrap.
    wrapped = text.str.replace_all(f"({_MENTION})|{CLOSE}", f"{_LEFT}${{1}}{_RIGHT}")

    count, last, all_but_last = pieces.list.len(), pieces.list.last(), pieces.list.head(pieces.list.len() - 1)
    before_last = pieces.list.get(-2, null_on_oob=True)
    ends_closed = (count > 1) & ~last.str.contains(r"\S")
    stray_close = ends_closed & (count > 2) & ~before_last.str.contains(OPEN)
    answer_first = ends_closed & before_last.str.contains(OPEN) & ~before_last.str.contains(STARTS_OPEN)

    # In a loop, only the first marker ends the reasoning. The others stay in the reply, where the loop is found.
    loops = (count > _LOOP_OF_MARKERS) & (pieces.list.tail(_LOOP_OF_MARKERS).list.n_unique() <= _LOOP_OF_MARKERS // 2)
    split_once = pl.concat_list(pieces.list.first(), pieces.list.slice(1).list.join("</think>"))

    found = pl.col("unclosed") | ((count > 1) & ~answer_first)
    own_trace = answer.is_not_null() & trace.str.contains(r"\S").fill_null(False)
    thought = pl.when("unclosed").then(pieces).otherwise(all_but_last).list.join("\n")
    # A lone trace that ends with its closing marker does not say that the reply was empty.
    has_answer = found & (answer.is_not_null() | ~ends_closed)
    marked = marked.with_columns(pieces=wrapped.str.split(_LEFT + _RIGHT))
    if (marked["pieces"].list.len() > _LOOP_OF_MARKERS).any():
        marked = marked.with_columns(pieces=pl.when(loops).then(split_once).otherwise(pieces))
    return (
        marked.with_columns(pieces=pl.when(stray_close).then(all_but_last).otherwise(pieces))
        .with_columns(unclosed=last.str.contains(STARTS_OPEN))
        .select(
            trace=pl.when(found & ~own_trace).then(_tidy(thought).replace("", None)).otherwise(trace),
            answer=pl.when("unclosed").then(pl.lit("")).when(has_answer).then(_tidy(last)).otherwise(answer),
            unclosed="unclosed",
        )
    )


def _tidy(text: pl.Expr) -> pl.Expr:
    opened = text.str.replace(STARTS_OPEN, "").str.replace_all(f"\n(?:{OPEN})", "\n")
    bare = opened.str.replace_all(f"{FRAME}|{_LEFT}|{_RIGHT}", "")
    stripped = bare.str.strip_chars()
    return pl.when(bare.str.len_bytes() - stripped.str.len_bytes() < _BLANK_LOOP).then(stripped).otherwise(bare)
