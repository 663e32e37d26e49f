"""A trace's claims as one row of the table."""

import polars as pl
from stringzilla import utf8_count

from thinkcost.measuring.claims.options import option_list, option_lists, options_in
from thinkcost.measuring.claims.timeline import Question, Timeline, timeline_of

_PROMPT_END = 1000  # characters, which hold the question and its choices
_MOST_IN_A_ROW, _MOST_CLAIMS = 4, 48  # that the table keeps; a row may be one derived claim and three stated ones


def questions_of(batch: pl.DataFrame) -> list[Question]:
    ends = batch["prompt"].fill_null("").str.tail(_PROMPT_END)
    answers = batch["final_answer", "gold", "correct"].iter_rows()
    rows = zip(ends.to_list(), option_lists(ends).to_list(), answers, strict=True)
    return [Question(prompt, options_in(listed), *answer) for prompt, listed, answer in rows]


def question_of(prompt: str, final_answer: str | None, gold: str | None, correct: bool | None) -> Question:
    return Question(end := prompt[-_PROMPT_END:], options_in(option_list(end)), final_answer, gold, correct)


def row_of(trace: bytes, share: float, question: Question) -> tuple:
    """Only that share of the trace is read."""
    timeline = timeline_of(trace[: int(share * len(trace))], question)
    reached, settled, whole = timeline.reached, timeline.settled, memoryview(trace)
    return (
        None if reached is None else utf8_count(whole[:reached]),
        None if settled is None else utf8_count(whole[:settled]),
        None if reached is None else reached / len(trace),
        utf8_count(trace),
        timeline.gold in [claim.value for claim in timeline.claims] if timeline.gold else None,
        _in_short(timeline, len(trace)) if timeline.claims else None,
    )


def _in_short(timeline: Timeline, size: int) -> str:
    """Such as "0.3120~1 0.4500:F+". See `claims` in docs/inputs.md."""
    names, entries = {timeline.final: "F"}, []
    previous, times = None, 0
    for place, value, is_stated in timeline.claims:
        previous, times = value, times + 1 if value == previous else 1
        if times <= _MOST_IN_A_ROW:
            name = names.setdefault(value, str(len(names)))
            entries.append(
                f"{place / size:.4f}{':' if is_stated else '~'}{name}{'+' if value == timeline.gold else ''}"
            )
    del entries[_MOST_CLAIMS // 2 : -_MOST_CLAIMS // 2]
    return " ".join(entries)
