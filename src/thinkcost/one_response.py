"""`thinkcost.measure`: one response's row, from the parts that measure the tables.

It calls no polars, which takes longer than all of this for one row and hangs in a forked process.
"""

import json
import math
from dataclasses import dataclass
from typing import Any

from thinkcost.errors import InputError
from thinkcost.measuring.claims.columns import SHORTEST_REPLY, SHORTEST_TRACE
from thinkcost.measuring.claims.rows import question_of, row_of
from thinkcost.measuring.compression import compression
from thinkcost.measuring.counting import estimate_one
from thinkcost.measuring.endings import split_before_answer
from thinkcost.measuring.grading import Grade, final_answer_of, grade
from thinkcost.measuring.markers import split
from thinkcost.measuring.text_tokens import is_short_for
from thinkcost.measuring.trace_measures import LOOPING_REPLY
from thinkcost.measuring.traces import measure_trace
from thinkcost.resolve.answer_places import after_and_reply
from thinkcost.vocabulary import LIMITS, finish_meaning

_OUTCOMES = {Grade.CORRECT: "correct", Grade.WRONG: "wrong", Grade.NO_ANSWER: "no_answer"}


@dataclass(slots=True)
class Measures:
    """The attributes are columns of the table of responses. None is unknown."""

    tokens: int
    tokens_estimated: bool
    outcome: str = "ungraded"
    completed: bool | None = True
    correct: bool | None = None
    final_answer: str | None = None
    reasoning_tokens: int | None = None
    reply_tokens: int | None = None
    grounding: float | None = None
    repetition: float | None = None
    prompt_copying: float | None = None
    compression: float | None = None
    looping: bool | None = None
    loop_start: int | None = None
    loop_tokens: int | None = None
    loop_text: str | None = None
    guard_tokens: int | None = None
    answer_reached: int | None = None
    answer_settled: int | None = None
    tokens_after_answer: int | None = None
    lost_answer: bool | None = None
    claims: str | None = None


def measure(
    text: str,
    prompt: str | None = None,
    gold: Any = None,
    *,
    trace: str | None = None,
    tokens: int | None = None,
    finish_reason: str | None = None,
) -> Measures:
    """`text` is the reply, with any reasoning that is written into it. `trace` is reasoning that came apart."""
    if not (isinstance(text, str) and isinstance(prompt, str | None) and isinstance(trace, str | None)):
        raise InputError("measure takes the text, the prompt and the trace as strings. Give a message's content.")
    text, prompt, trace = (_encoded(each).decode() for each in (text, prompt, trace))  # half a surrogate becomes "?"
    if tokens is not None and not (hasattr(tokens, "__index__") and tokens >= 0):
        raise InputError(f"tokens must be a whole number, not {tokens!r}.")
    gold = None if isinstance(gold, float) and math.isnan(gold) else gold  # as pandas says None
    gold = json.dumps([*map(str, gold)]) if isinstance(gold, list | tuple) else None if gold is None else str(gold)
    finish = finish_meaning(finish_reason)
    is_cut = finish in ("cut", "context", "guard", *LIMITS)
    trace, reply, unclosed = split(trace or None, text)
    if unclosed and trace and not is_cut and (parts := split_before_answer(trace)):
        (trace, reply), unclosed = parts, False

    thought, said = _encoded(trace), _encoded(reply)
    sizes = (len(thought), len(said)) if tokens else (estimate_one(thought), estimate_one(said))
    row = Measures(int(tokens or sum(sizes)), not tokens)
    row.reasoning_tokens = round(row.tokens * sizes[0] / sum(sizes)) if thought else None
    if finish == "error":
        return Measures(row.tokens, row.tokens_estimated, "error", None)
    if tokens and not thought and is_short_for(tokens, len(said), estimate_one(said)):
        said = b""  # the reasoning is hidden, so nothing can be measured
    endless_from = _add_trace_measures(row, thought, said, _encoded(prompt))
    _add_grade(row, reply or "", gold, is_cut)
    row.outcome = "refused" if finish == "refused" else row.outcome
    if is_cut or unclosed or endless_from is not None and finish is None:
        row.outcome, row.completed = "cut", False
    _add_claims(row, thought, said, question_of(prompt, row.final_answer, gold, row.correct), endless_from)
    return row


def _encoded(text: str | None) -> bytes:
    return (text or "").encode(errors="replace")


def _add_trace_measures(row: Measures, trace: bytes, reply: bytes, prompt: bytes) -> float | None:
    """If a loop never ends, gives the share of the text at which the guard would stop it."""
    if not trace and not reply:
        return None
    counts, row.loop_text = measure_trace(trace or reply, prompt, "reasoning" if trace else None)
    grams, elements = int(counts["grams"]), int(counts["elements"])
    row.grounding = int(counts["mentioned"]) / elements if elements else None
    row.repetition = int(counts["repeated"]) / grams if grams else None
    row.prompt_copying = int(counts["copied"]) / grams if grams and prompt else None
    before, after = 0, len(reply.decode()) if trace else 0  # characters
    if trace and not counts["stop_byte"] and len(reply) > LOOPING_REPLY:
        (counts, row.loop_text), before, after = measure_trace(reply, prompt, "reply"), len(trace.decode()), 0
    row.looping, row.loop_tokens = bool(counts["stop_byte"]), 0
    if not row.looping:
        return None
    start, stop, end, size = (
        before + int(counts[name]) for name in ("loop_start", "loop_stop", "loop_end", "characters")
    )
    size += after
    row.loop_start, row.guard_tokens = start, round(stop / size * row.tokens)
    row.loop_tokens = round(int(counts["loop_chars"]) / size * row.tokens)
    return stop / size if end >= size else None


def _add_grade(row: Measures, reply: str, gold: str | None, is_cut: bool) -> None:
    graded = grade(reply, gold) if gold is not None else None
    row.final_answer = graded.answer if graded else None
    if graded and graded.grade in _OUTCOMES:
        row.outcome, row.correct = _OUTCOMES[graded.grade], graded.grade is Grade.CORRECT
    elif not reply.strip():
        row.outcome = "no_answer"
    elif row.final_answer is None and not is_cut:
        row.final_answer = final_answer_of(reply, gold)


def _add_claims(row: Measures, trace: bytes, reply: bytes, question: Any, endless_from: float | None) -> None:
    text = trace or reply
    if not text:
        return
    reached = settled = share = characters = claimed_gold = None
    if len(text) >= (SHORTEST_TRACE if trace else SHORTEST_REPLY):
        reached, settled, share, characters, claimed_gold, row.claims = row_of(text, endless_from or 1, question)
        row.compression = compression(text)
    has_answer = row.completed and reached is not None
    in_trace = row.reasoning_tokens if trace else row.tokens * bool(has_answer or not row.completed)
    figures = row.tokens, in_trace, row.loop_tokens, row.loop_start, characters, reached, share
    after, in_reply = after_and_reply(*(math.nan if each is None else each for each in figures))
    row.reply_tokens = int(in_reply)
    if has_answer:
        row.answer_reached, row.answer_settled, row.tokens_after_answer = reached, settled, int(after)
    if row.outcome != "ungraded":
        row.lost_answer = row.outcome not in ("correct", "refused") and claimed_gold
