"""Deciding a table's layout from a sample of its rows."""

from functools import reduce
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from thinkcost.errors import InputError, NotALog
from thinkcost.read.cells import ColumnPath, child, names_of
from thinkcost.read.layout import Layout
from thinkcost.read.names import USUAL_NAMES, plain
from thinkcost.read.options import ReadOptions
from thinkcost.read.records import Record
from thinkcost.read.tables import counts, keys, texts
from thinkcost.read.tables.columns import Column, columns_of, holds_bodies, responses_in
from thinkcost.read.tables.endings import choose_endings
from thinkcost.read.tables.evidence import SHORT, Evidence, meaning, option
from thinkcost.read.tables.gold_columns import choose_gold
from thinkcost.read.tables.grade_columns import choose_grade
from thinkcost.read.tables.hints import AGGREGATE, count_hint, is_judges, text_hint
from thinkcost.read.tables.levels import Nested, ends_with, find_nesting
from thinkcost.schema import LOG_MARK
from thinkcost.wording import listing

_OUTPUTS = {"tokens", "total_tokens", "answer", "trace", "answer_tokens"}
# What a user can add to a provider's response, beside its own keys.
_ADDED = ("run", "benchmark", "item", "prompt", "gold", "correct", "workload", "max_tokens", "cost", "completed")
_ONLY_BY_NAME = ("workload", "tokens_estimated", "reasoning_hidden", "retry_of", "retry_cap")
_CHATS = {(*where, "prompt") for where in [("prompt",), ("messages",), ("request", "messages")]}
_LOOSE_IDS = {"id", "idx", "index", "sampleid", "uid", "uuid", "no", "number", "num"}


def table_layout(sample: list[Record], is_one_record: bool, place: str, options: ReadOptions) -> Layout:
    nested = find_nesting(sample, is_one_record, options, place)
    table = Evidence(_columns(nested), place, options)
    missing = _take_asked(table, nested)
    body = _body(table, nested.rows)
    if LOG_MARK in sample[0] or body == ():
        _choose_by_name(table, tuple(USUAL_NAMES) if body is None else _ADDED)
        layout = Layout(
            "table", nesting=nested.nesting, body=body, settings=keys.settings_of(table) if body is None else {}
        )
    else:
        layout = _choose_by_evidence(table, nested, body, missing)
    for field in missing if layout.kind != "grades" else ():
        if (
            body is None
            or field not in ("run", "group")
            or options.asked[field] not in ("model", "item", "max_tokens", "finish_reason")
        ):
            raise options.no_such_column(field, place, [column.name for column in table.columns])
    taken = [
        name if name == field else f"{field}={name}" for field, choice in table.choices.items() if (name := choice.name)
    ]
    notes = [f"Columns taken: {', '.join(taken)}."] if taken and LOG_MARK not in sample[0] else []
    seen = frozenset(name for column in table.columns for name in column.path[:2])
    return replace(layout, fields=table.choices, seen=seen | set(names_of(nested.rows)), notes=(*notes, *table.notes))


def _columns(nested: Nested) -> list[Column]:
    columns = columns_of(nested.rows, {path for level in nested.nesting for path in level.paths if len(path) > 1})
    key_names = {level.key_name for level in nested.nesting if level.keyed}
    for column in columns:
        column.shared, column.is_key = column.path[0] in nested.shared, column.path[0] in key_names
    return columns


def _take_asked(table: Evidence, nested: Nested) -> list[str]:
    """Take the columns that the user named. Gives the fields whose column is missing."""
    missing = []
    for field, asked in table.options.asked.items():
        exact = [column for column in table.columns if column.name == asked]
        fitting = [column for column in table.columns if ends_with(column.path, asked)]
        fitting.sort(key=lambda column: (plain(column.name) != plain(asked) or column.shared, column.shared))
        # A list of chat messages stands for the text in it that the field wants.
        wanted = {"answer": "reply", "trace": "reasoning"}.get(field, "prompt")
        inside = [each for each in table.columns if each.path[-1] in (wanted, "0") and ends_with(each.path[:-1], asked)]
        if column := next(iter(exact + fitting + inside), None) or _column_at(asked, nested):
            # The gold is not also the reply, nor a run's label the prompt; but an item's id may well be its prompt.
            reusable = field in ("item", "model", "workload", "run", "group") and column.usual != "step"
            reusable &= not (field in ("run", "group") and column.usual == "prompt")
            table.take(field, column, reserve=not reusable)
        else:
            missing.append(field)
    table.reply = table.chosen.get("answer")
    return missing


def _column_at(asked: str, nested: Nested) -> Column | None:
    """At a path that leads into a list or a provider's response."""
    dotted = asked.replace("[]", "").replace("[", ".").replace("]", "")
    steps = dotted.split(".")
    for start in [(), *((name,) for level in reversed(nested.nesting) for name in level.names)]:
        for split in range(len(steps), 0, -1):
            head = ".".join(steps[:split])
            heads = [head] if start else [name for name in names_of(nested.rows) if plain(name) == plain(head)]
            path = (*start, *heads[:1], *steps[split:])
            if heads and (column := Column(path, [reduce(child, path, row) for row in nested.rows])).filled:
                return column
    return None


def _body(table: Evidence, rows: list[Record]) -> ColumnPath | None:
    """Where the rows hold a provider's response."""
    if (
        holds_bodies(rows)
        and all(responses_in(row) is not None for row in rows[:1] + rows[-1:])
        or all(responses_in(row) is not None for row in rows)
    ):
        return ()
    found = [column for column in table.columns if column.holds_bodies and not is_judges(column.path)]
    found = [
        column for column in found if column.usual == "answer" or column.path[0] in ("response", "completion")
    ] or found
    if len(found) > 1 and found[0].cells != found[1].cells:
        raise InputError(
            f"{table.place}: {found[0].name!r} and {found[1].name!r} both hold a response. Call the model's 'response'."
        )
    if not found:
        return () if holds_bodies(rows) else None
    calls = [responses[0].calls[-1] if responses else None for responses in map(responses_in, found[0].cells)]
    table.reply = table.reply or Column(found[0].path, [call and call.answer for call in calls])
    return found[0].path


def _choose_by_name(table: Evidence, fields: tuple[str, ...]) -> None:
    for field in fields:
        named = table.usual(field, bool if field == "gold" else attrgetter("is_scalar"), shared=True)
        own = [
            each for each in named if len(each.path) == 1 and (each.rank < 3 or field != "item") or each.path in _CHATS
        ]
        table.take_first(field, own, reserve=field != "max_tokens")


def _choose_by_evidence(table: Evidence, nested: Nested, body: ColumnPath | None, missing: list[str]) -> Layout:
    for field in _ONLY_BY_NAME:
        table.take_first(field, table.usual(field, lambda column: column.is_scalar, shared=True))
    keys.choose_model(table)
    texts.choose_prompt(table)
    keys.choose_item(table)
    counts.choose_named_counts(table)
    has_count = body is not None or bool({"tokens", "total_tokens", "answer_tokens"} & table.chosen.keys())
    if (
        table.options.tasks
        and not has_count
        and not table.free(lambda each: text_hint(each.path) in ("reply", "trace"))
    ):
        choose_gold(table)
        return _tasks(table, nested)
    choose_endings(table)
    texts.choose_reply(table, has_count)
    texts.choose_trace(table)
    if table.options.tasks and "prompt" not in table.chosen:
        return _tasks(table, nested)
    if body is None:
        counts.check_counts(table)
    choose_gold(table)
    outputs = [table.chosen[field] for field in _OUTPUTS & table.chosen.keys()]
    names_tell = (
        body is not None
        or any(text_hint(each.path) or count_hint(each.path) for each in outputs)
        or "prompt" in table.chosen
        and "prompt" not in table.options.mapping
    )
    choose_grade(table, names_tell or not outputs)
    counts.choose_caps(table)
    counts.choose_cost(table)
    keys.choose_other_keys(table)
    kind: Any = "table" if body is not None else _kind(table, missing)
    reply, item = table.chosen.get("answer"), table.chosen.get("item")
    return Layout(
        kind,
        nesting=nested.nesting,
        body=body,
        settings=keys.settings_of(table),
        other_events=keys.other_events(table) if body is None else None,
        reasoning_apart=counts.models_with_reasoning_apart(table),
        cache_apart=counts.is_cache_apart(table),
        total_is_whole=counts.is_total_whole(table),
        loose_id=item is not None
        and (
            plain(item.own_name) in _LOOSE_IDS
            or len(item.path) > 1
            and any(each.shared and len(each.distinct) > 1 for each in table.columns)
        ),
        only_answers=bool(reply and reply is table.extract and "trace" not in table.chosen),
    )


def _tasks(table: Evidence, nested: Nested) -> Layout:
    if "prompt" not in table.chosen and "prompt" not in table.options.mapping:
        raise NotALog(f"{table.place}: no column of prompts. {_seen(table)} Name it with --map prompt=COLUMN.")
    return Layout("table", nesting=nested.nesting)


def _kind(table: Evidence, missing: list[str]) -> Any:
    """What the table is, if it is anything that can be read."""
    chosen = table.chosen.keys()
    if chosen & _OUTPUTS and not _is_summary(table):
        return "table"
    if (
        not chosen & _OUTPUTS
        and {"item", "correct"} <= chosen
        and table.chosen["correct"].filled
        and len(table.columns[0].cells) > 1
    ):
        return "grades"
    if (
        "error" in chosen
        and len(table.chosen["error"].filled) == len(table.chosen["error"].cells)
        and chosen & {"item", "prompt", "run", "model"}
    ):
        return "table"  # every request failed
    for field in missing:
        raise NotALog(str(table.options.no_such_column(field, table.place, [column.name for column in table.columns])))
    if chosen & _OUTPUTS:
        raise NotALog(
            f"{table.place}: its rows seem to be totals or averages, not responses. "
            "If they are responses, name their count with --map tokens=COLUMN."
        )
    replies = sorted(table.free(lambda column: column.is_text and column.length > SHORT), key=lambda each: -each.length)
    numbers = table.free(lambda column: column.is_whole and len(column.distinct) > 2 and not column.usual)
    offers = [
        f"for {meaning(field)}, {listing((f'{option(field, each)} (such as {each.example!r})' for each in found), 4)}"
        for field, found in (("answer", replies), ("tokens", numbers))
        if found
    ]
    advice = (
        f"Name them: {'; '.join(offers)}." if offers else "Name one with --map tokens=COLUMN or --map answer=COLUMN."
    )
    raise NotALog(
        f"{table.place}: not a known log, and no column is surely a token count or a reply. {_seen(table)} {advice}"
    )


def _is_summary(table: Evidence) -> bool:
    """A row for each run, with how many responses it had and their share that is correct."""
    if {
        "answer",
        "trace",
        "item",
        "prompt",
        "finish_reason",
    } & table.chosen.keys() or _OUTPUTS & table.options.mapping.keys():
        return False
    counted = {"samples", "questions", "examples", "problems", "items", "requests", "responses", "tasks", "n"}
    shares = table.free(lambda each: each.words & {"accuracy", "acc", "rate"} and each.is_numeric and not each.is_flag)
    return bool(
        shares
        or table.free(
            lambda each: (
                each.is_numeric
                and (
                    each.words & AGGREGATE - {"p", "min"}
                    or each.words & counted
                    and each.words <= counted | {"num", "total", "count"}
                )
            )
        )
    )


def _seen(table: Evidence) -> str:
    return f"The columns are: {listing((column.name[:40] for column in table.columns), 40)}."
