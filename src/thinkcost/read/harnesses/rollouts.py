"""Rollouts that verl and TRL dump during training. Each step is a run, and the prompt is the item."""

from collections.abc import Iterator
from typing import NamedTuple

from thinkcost.read.harnesses.layout import is_users_table, place, run_name
from thinkcost.read.harnesses.scores import gold, on_unit_scale, score
from thinkcost.read.log import Log, Record
from thinkcost.read.providers.messages import flat_text, prompt_text
from thinkcost.read.response import Format, Response

_NAMES_A_GRADE = ("acc", "correct")


class _Columns(NamedTuple):
    prompt: str
    answer: str
    reward: str  # marks the format
    gold: str = ""
    fallback_grade: str = ""


def _format(name: str, columns: _Columns) -> Format:
    def matches(record: Record) -> bool:
        own = columns.prompt in record and columns.answer in record and columns.reward in record
        return own and isinstance(record.get("step"), int) and not is_users_table(record)

    return Format(name, matches, lambda log: on_unit_scale(_read(log, columns), log), self_contained=True)


def _read(log: Log, columns: _Columns) -> Iterator[Response]:
    named = [key for key in log.first if any(word in key.lower() for word in _NAMES_A_GRADE)]
    grade = named[0] if named else columns.fallback_grade
    log.note(f"Grades are the reward {grade!r}." if grade else "No reward is named as a grade: use --map correct=NAME.")
    path = place(log)
    folder = path and run_name(path.parent.parent if path.parent.name == "completions" else path.parent)
    for row in log.records():
        yield Response(
            row,
            run=f"{folder} step {row['step']}" if folder else f"step {row['step']}",
            prompt=prompt_text(row[columns.prompt]),
            answer=flat_text(row[columns.answer]),
            gold=gold(row.get(columns.gold)),
            correct=score(row.get(grade)),
        )


FORMATS = (
    _format("verl rollouts", _Columns("input", "output", "score", gold="gts", fallback_grade="score")),
    _format("TRL completions", _Columns("prompt", "completion", "advantage")),
)
