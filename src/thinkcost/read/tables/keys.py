"""Which columns say whose response it is, and to what: run, model, benchmark, item, sample, step and time."""

import re
from collections import Counter
from statistics import fmean

from thinkcost.read.cells import ColumnPath
from thinkcost.read.names import is_secret
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence
from thinkcost.read.tables.hints import SAMPLE, grade_hint, is_judges
from thinkcost.vocabulary import MODEL_NAME, SETTING_WORDS

_ID = {"id", "idx", "index", "no", "number", "num", "uid", "uuid", "realidx"}
_PROBLEM = {
    "question",
    "problem",
    "task",
    "case",
    "example",
    "instance",
    "item",
    "prompt",
    "test",
    "query",
    "puzzle",
    "q",
}
_OTHER_MODELS = {
    "weak",
    "editor",
    "embedding",
    "embed",
    "user",
    "parser",
    "reward",
    "draft",
    "org",
    "provider",
    "type",
    "size",
    "family",
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d|1\d{9}(\d{3})?(\.\d+)?$")
_MOST_SETTINGS, _MOST_VALUES = 8, 40


def _is_label(column: Column) -> bool:
    return column.is_scalar and column.length < 200 and not is_judges(column.path)


def _repeats(column: Column) -> bool:
    """Its values stand for groups of rows, not one each."""
    return len(column.distinct) <= max(len(column.filled) / 2, 1) or len(column.filled) < 10


def choose_model(table: Evidence) -> None:
    usual = table.usual("model", _may_name_models, shared=True)
    others = table.free(lambda column: _may_name_models(column) and _shows_models(column), shared=True)
    others.sort(key=lambda column: ("model" not in column.words, -len(column.distinct)))
    table.take_first("model", sorted(dict.fromkeys(usual + others), key=lambda column: not column.filled))


def _may_name_models(column: Column) -> bool:
    return _is_label(column) and not column.is_flag and not column.words & _OTHER_MODELS


def _shows_models(column: Column) -> bool:
    if not column.is_text or column.length > 80 or not _repeats(column) or column.words & {"reasoning", "level"}:
        return False
    if "model" in column.words:
        return column.hint in (None, "about")
    known = fmean(bool(MODEL_NAME.search(label)) for label in column.distinct) > 0.5
    return known and (
        bool(column.words & {"llm", "engine", "generator"}) or not column.usual and " " not in column.example
    )


def choose_item(table: Evidence) -> None:
    """Before the texts, since these show which texts differ among the responses to one item."""
    keys, prompt = table.free(lambda column: column.is_key, shared=True), table.chosen.get("prompt")
    if prompt and len(prompt.distinct) <= len(prompt.filled) / 2:  # then `sample_id` is no item's
        table.take_first("sample", table.free(lambda each: each.words == {"sample", "id"} and each.is_whole))
    usual = table.usual("item", lambda each: _is_label(each) or each.own_name == "item", shared=True)
    # Among an item's samples, the item's id is the one that they share.
    usual.sort(key=lambda column: (not column.filled, column.rank, not (column.shared and len(column.distinct) > 1)))
    hinted = table.free(
        lambda each: _is_label(each) and each.filled and (each.words & _ID and each.words <= _ID | _PROBLEM),
        shared=True,
    )
    hinted = [each for each in hinted if not each.shared or len(each.distinct) > 1 or len(each.cells) < 10]
    sure = [each for each in usual if each.rank < 3 and each.filled] + [
        each for each in hinted if each.words & _PROBLEM
    ]
    unique_keys = [
        each
        for each in keys
        if not each.shared and len(each.distinct) > _MOST_VALUES or len(each.distinct) == len(each.cells)
    ]
    table.take_first("item", list(dict.fromkeys(sure + usual + hinted + unique_keys)), reserve=False)
    table.set_aside(*(each for each in [table.chosen.get("item")] if each and each.length < 40))

    def names_benchmarks(column: Column) -> bool:
        return (
            _is_label(column)
            and not column.is_numeric
            and column.length < 80
            and len(column.distinct) <= max(len(column.filled) / 3, 1)
        )

    nested = table.free(
        lambda each: each.own_name == "name" and each.path[0].endswith(("datasets", "benchmarks", "tasks")), True
    )
    benchmarks = table.usual(
        "benchmark", lambda each: each.rank == 0 and _is_label(each) or names_benchmarks(each), shared=True
    )
    table.take_first(
        "benchmark",
        [each for each in benchmarks + nested if each.rank < 2 or "item" in table.chosen or "prompt" in table.chosen],
    )


def choose_other_keys(table: Evidence) -> None:
    """After the other fields, from the columns that are left."""
    gold, item = table.chosen.get("gold"), table.chosen.get("item")
    if item and gold and "item" not in table.options.mapping and _names_a_wording(item, gold, table):
        table.take_first("run", [table.drop("item")])
    if not {"item", "prompt"} & table.chosen.keys():
        named = table.free(
            lambda each: (
                _is_label(each)
                and each.filled
                and each.words
                and each.words <= _PROBLEM | {"name"}
                and each.words != {"name"}
                or each.is_key
                and len(each.distinct) > _MOST_VALUES
            ),
            True,
        )
        table.take_first("item", named)
    _choose_run(table)
    table.take_first("sample", table.usual("sample", lambda column: column.is_whole, shared=True), reserve=False)
    steps = table.usual("step", lambda column: column.is_whole, shared=True)
    if steps and table.is_open("step") and steps[0].filled and _numbers_calls(steps[0], table):
        _read_as_calls(table)
    else:
        table.take_first("step", [each for each in steps if len(each.distinct) <= max(0.8 * len(each.filled), 2)])
    times = table.free(
        lambda each: each.filled and each.length < 40 and all(map(_DATE.match, each.distinct)), shared=True
    )
    times = [
        each
        for each in times
        if each.usual == "time" or each.words & {"time", "tstamp", "created", "started", "date", "ts"}
    ]
    table.take_first("time", sorted(times, key=lambda column: (column.shared, column.usual != "time")), reserve=False)


def _names_a_wording(item: Column, gold: Column, table: Evidence) -> bool:
    """A `prompt_id` that has many gold answers names no problem."""
    is_rare = len(item.distinct) < len(item.cells) / 20
    return is_rare and bool(item.words & SETTING_WORDS) and (gold.varies_within(table.items) or 0) > 0.9


def _choose_run(table: Evidence) -> None:
    model = table.chosen.get("model")

    def fits(column: Column) -> bool:
        if column.own_name == "run":
            return column.is_scalar
        if model and (column.own_name.lower().endswith("id") or column.rank == 2 and len(column.distinct) == 1):
            return False  # beside a model, these number repeats or calls, or say nothing
        return _is_label(column) and len(column.distinct) <= max(len(column.filled) / 2, 1)

    table.take_first("run", table.usual("run", fits, shared=True))
    for key in table.free(lambda column: column.is_key and not all(map(str.isdecimal, column.distinct)), shared=True):
        items_cross = key.varies_within(table.items) or not {"item", "prompt"} & table.chosen.keys()
        table.take_first("run" if items_cross and table.is_open("run") else "benchmark", [key])


def _numbers_calls(step: Column, table: Evidence) -> bool:
    """In an agent's log, `step` counts from the start within each item, and the item's grade stays the same."""
    if table.free(lambda each: each.words & {"episode", "session", "trajectory", "conversation"}, shared=True):
        return True
    if "item" not in table.chosen or min(step.known_numbers) > 1 or 2 not in step.known_numbers:
        return False
    # Checkpoints each answer every item, while most episodes end early.
    by_step = Counter(step.known_numbers)
    thins_out = by_step[max(by_step)] < 0.7 * max(by_step.values())
    grade = table.chosen.get("correct")
    return thins_out and (grade is None or (grade.varies_within(table.chosen["item"].labels) or 0) < 0.5)


def _read_as_calls(table: Evidence) -> None:
    table.is_of_calls = True
    table.notes.append("The rows seem to be the calls of an agent's episodes. Each is counted as a response.")
    if "correct" in table.chosen and "correct" not in table.options.mapping:
        table.note_unused("correct", [table.drop("correct")], "It grades whole episodes, not their calls.")


def settings_of(table: Evidence) -> dict[str, ColumnPath]:
    """Columns that may tell runs apart. Only the whole log can show whether one does."""
    if "run" in table.options.mapping or table.is_of_calls:
        return {}

    def fits(column: Column) -> bool:
        if (
            not column.filled
            or not _is_label(column)
            or len(column.distinct) > _MOST_VALUES
            or is_secret(column.own_name)
        ):
            return False
        if (
            column is table.chosen.get("group")
            or column is table.extract
            or column.words & (SAMPLE | _ID)
            and not column.words & SETTING_WORDS
        ):
            return False
        if column.words & SETTING_WORDS or column.usual in ("max_tokens", "thinking_budget"):
            return not (
                column.is_numeric
                and column.words & {"tokens", "length", "len", "time", "score", "reward"}
                and not column.usual
            )
        numbered = all(re.search(r"\d$", label) for label in column.distinct) and not MODEL_NAME.search(column.example)
        return (
            column.is_text
            and _repeats(column)
            and column.length < 60
            and not numbered
            and grade_hint(column.path) is None
        )

    columns = sorted(
        table.free(fits, shared=True), key=lambda each: (not each.words & SETTING_WORDS, len(each.distinct) == 1)
    )
    return {column.own_name: column.path for column in reversed(columns[:_MOST_SETTINGS])}


def other_events(table: Evidence) -> tuple[ColumnPath, frozenset[str]] | None:
    """In a log of many kinds of events, only some kinds are calls."""
    outputs = [
        table.chosen[field].labels for field in ("tokens", "total_tokens", "answer", "trace") if field in table.chosen
    ]
    for kind in table.free(
        lambda each: each.words and each.words <= {"event", "type", "kind", "name", "record"} and each.is_text
    ):
        rows = list(zip(kind.labels, (any(row) for row in zip(*outputs, strict=True)), strict=False))
        calls = Counter(label for label, has_output in rows if has_output and label)
        if calls and any(label and label not in calls for label, _ in rows) and kind.words != {"name"}:
            return kind.path, frozenset(calls)
    return None
