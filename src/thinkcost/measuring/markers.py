"""Split reasoning that is written into the reply, between markers, from the answer that follows it."""

import re
from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

import polars as pl
from ahocorasick_rs import AhoCorasick, MatchKind

from thinkcost.measuring.marker_patterns import CLOSE, FRAME, OPEN, STARTS_OPEN

# A harmony reply without its special tokens runs the channel's name into the first word: "analysisWe need".
_BARE_OPEN = re.compile(r"analysis(?=[A-Z][a-z'’]{0,12}[,:]? [^=(])")
# A marker that is talked about stands inside a sentence: as a short pair, or before a quote, a stop or "tag".
_MENTION = re.compile(
    rf"[ `\"'(](?:(?:{OPEN})[^\n<]{{0,40}}(?:{CLOSE})"
    rf"|(?:{CLOSE})(?:[`\"'.,;:)]{{1,2}}(?:\s|$)"
    r"| (?:tags?|tokens?|markers?|blocks?|and|or|to|is|are)[ .,:;)]))"
)
# A misspelled closing tag counts only in reasoning that nothing else closed.
_CLOSE_MISSPELLED = re.compile(
    r"(?:(?:\\end\{|< /|</ |<\\|[\[{(]/)think(?:ing)? ?[}>\])]?|</think(?:ing)?(?: >|[}\])])?)[ \t]*(?:\n|(<answer>))"
)
_LOOP_OF_MARKERS = 8  # from this many closing markers, mostly after equal texts, they are part of a loop
_BLANK_LOOP = 2000  # characters of whitespace, which stay so that the loop is found
_MARKER = re.compile(f"(?P<close>{CLOSE})|(?P<open>{OPEN})|(?P<frame>{FRAME})")
_SCHEMA = pl.Schema({"trace": pl.String, "answer": pl.String, "unclosed": pl.Boolean})
_STARTS_OPEN = re.compile(STARTS_OPEN)
# Every marker starts with one of these. Finding them first is many times as fast as a scan with the pattern.
_STARTS = AhoCorasick(
    "</ <| <t <T <r <s <m <l <c [THINK [/THINK [BEGIN [END ◁ assistantfinal".split(),  # noqa: SIM905
    matchkind=MatchKind.LeftmostFirst,
)


class Split(NamedTuple):
    trace: str | None
    answer: str | None
    unclosed: bool  # the reasoning was never closed


def split_reasoning(batch: pl.DataFrame) -> pl.DataFrame:
    """Move inline reasoning from `answer` to `trace`, and add `unclosed`."""
    batch = batch.with_columns(unclosed=pl.lit(False))
    texts = batch["answer"].fill_null(batch["trace"])
    rows = (texts.str.contains(f"{OPEN}|{CLOSE}") | texts.str.starts_with("analysis")).arg_true()
    if rows.is_empty():
        return batch
    parts = pl.concat(
        pl.DataFrame(dict(zip(Split._fields, zip(*starmap(split, some.rows()), strict=True), strict=True)), _SCHEMA)
        for some in batch["trace", "answer"][rows].iter_slices(256)  # a few at a time, as Python's strings are large
    )
    return batch.with_columns(batch[part.name].scatter(rows, part) for part in parts)


def split(trace: str | None, answer: str | None) -> Split:
    """A trace that the log holds apart is kept as it is. With no answer, `trace` may be the whole generation."""
    parts = _split(trace, answer)
    if parts.unclosed:
        return _split(*(text and _with_closing_tag_repaired(text) for text in (trace, answer)))
    return parts


def _with_closing_tag_repaired(text: str) -> str:
    return _CLOSE_MISSPELLED.sub(r"\n</think>\n\1", text, count=1)


def _split(trace: str | None, answer: str | None) -> Split:
    text = (trace or "" if answer is None else answer).lstrip()
    pieces = _pieces(f"<think>{text.removeprefix('analysis')}" if _BARE_OPEN.match(text) else text)
    if len(pieces) > _LOOP_OF_MARKERS and len(set(pieces[-_LOOP_OF_MARKERS:])) <= _LOOP_OF_MARKERS // 2:
        # In a loop, only the first marker ends the reasoning. The others stay in the reply, where the loop is found.
        pieces = [pieces[0], "</think>".join(pieces[1:])]
    if len(pieces) > 2 and not pieces[-1].strip() and not _has_open(pieces[-2]):  # a stray closing marker
        pieces.pop()
    *thoughts, last = pieces
    if unclosed := bool(_STARTS_OPEN.match(last)):
        thoughts, last = pieces, ""
    ends_closed = bool(thoughts) and not unclosed and not last.strip()
    answer_first = ends_closed and _has_open(thoughts[-1]) and not _STARTS_OPEN.match(thoughts[-1])
    if not thoughts or answer_first:
        return Split(trace, answer, False)
    own_trace = answer is not None and trace and not trace.isspace()
    # A lone trace that ends with its closing marker does not say that the reply was empty.
    reply = None if answer is None and ends_closed else _tidy(last)
    return Split(trace if own_trace else _tidy("\n".join(thoughts)) or None, reply, unclosed)


def _markers(text: str) -> Iterator[re.Match[str]]:
    return filter(None, (_MARKER.match(text, start) for _, start, _ in _STARTS.find_matches_as_indexes(text)))


def _has_open(text: str) -> bool:
    return any(marker.lastgroup == "open" for marker in _markers(text))


def _pieces(text: str) -> list[str]:
    """Cut at the closing markers."""
    pieces, begin, read_to = [], 0, 0
    for marker in _markers(text):
        start = marker.start()
        mention = _MENTION.match(text, start - 1) if start > read_to else None
        if mention and not _STARTS_OPEN.fullmatch(text[begin : marker.end()]):
            read_to = mention.end()
        elif start >= read_to and marker.lastgroup == "close":
            pieces.append(text[begin:start])
            begin = read_to = marker.end()
    return [*pieces, text[begin:]]


def _tidy(text: str) -> str:
    """Without special tokens, and without the markers that open it or one of its lines."""
    kept, begin = [], opening.end() if (opening := _STARTS_OPEN.match(text)) else 0
    for marker in _markers(text):
        start, kind = marker.start(), marker.lastgroup
        if start >= begin and (kind == "frame" or kind == "open" and text[start - 1 : start] == "\n"):
            kept.append(text[begin:start])
            begin = marker.end()
    bare = "".join([*kept, text[begin:]])
    return stripped if len(bare) - len(stripped := bare.strip()) < _BLANK_LOOP else bare
