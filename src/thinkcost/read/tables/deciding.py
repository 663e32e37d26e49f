"""Deciding a table's layout from a sample of its rows. The order of the choices matters: each uses those before it."""

from functools import reduce

from msgspec.structs import replace

from thinkcost.errors import InputError, NotALog
from thinkcost.read.cells import ColumnPath, child, count_replies, names_of, unquoted
from thinkcost.read.layout import Choice, Layout
from thinkcost.read.names import USUAL_NAMES
from thinkcost.read.options import ReadOptions
from thinkcost.read.providers.bodies import cap_name_of
from thinkcost.read.records import Record
from thinkcost.read.tables import conventions, counts, keys, leftovers, texts
from thinkcost.read.tables.asked_columns import take_asked
from thinkcost.read.tables.columns import Column, columns_of, holds_bodies, responses_in
from thinkcost.read.tables.cost_columns import choose_cost
from thinkcost.read.tables.endings import choose_endings
from thinkcost.read.tables.episode_columns import choose_episodes
from thinkcost.read.tables.evidence import Evidence
from thinkcost.read.tables.gold_columns import choose_gold
from thinkcost.read.tables.grade_columns import choose_grade
from thinkcost.read.tables.hints import is_judges
from thinkcost.read.tables.levels import Nested, find_nesting
from thinkcost.read.tables.opaque_columns import check_opaque_columns
from thinkcost.read.tables.refusals import columns_seen, kind_of
from thinkcost.schema import LOG_MARK
from thinkcost.vocabulary import CAP_NAMES

# What a user can add to a provider's response, beside its own keys.
_ADDED = ("run", "benchmark", "item", "prompt", "gold", "correct", "workload", "max_tokens", "cost", "completed")
_ONLY_BY_NAME = ("workload", "tokens_estimated", "reasoning_hidden", "retry_of", "retry_cap")
_OF_TOOLS = ("tool_calls", "action")  # in a run log
_OF_REQUESTS = {"choices", "options", "tools", "functions", "response_format"}  # a `label` in these is not the gold
_TEXTS_OR_CHATS = {("prompt", "prompt"), ("input", "prompt")}
_IN_BODIES = ("model", "item", "max_tokens", "finish_reason")  # that --by and --map run= can name
# The names of the cap in TRL and in verl, and the columns that their logs have.
_TRAINERS = {
    "max_completion_length": {"step", "prompt", "completion", "advantage"},
    "data.max_response_length": {"step", "input", "output", "score"},
}
_CHATS = {("prompt", "prompt"), ("messages", "prompt"), ("request", "messages", "prompt")}


def table_layout(sample: list[Record], is_one_record: bool, place: str, options: ReadOptions) -> Layout:
    if LOG_MARK in sample[0]:  # nothing in a task's request is a response, or a setting of the run
        sample = [{name: cell for name, cell in row.items() if name != "request"} for row in sample]
    nested = find_nesting(sample, is_one_record, options, place)
    table = Evidence(_columns(nested), place, options)
    missing = take_asked(table, nested)
    body = _find_bodies(table, nested.rows)
    if LOG_MARK in sample[0]:
        _choose_by_name(table, tuple(USUAL_NAMES))
        table.reserve(*table.free(lambda column: column.name in _OF_TOOLS))
        table.choices |= {name: Choice(name, ((name,),)) for name in _OF_TOOLS}  # the sample may have no tool call
        layout = Layout("table", settings=leftovers.settings_of(table))
    elif body == ():
        _choose_by_name(table, _ADDED)
        layout = Layout("table")
    else:
        layout = _choose_by_evidence(table, body is not None, missing)
    for field in missing:
        in_bodies = body is not None and field in ("run", "group") and options.asked[field] in _IN_BODIES
        in_folder_names = field == "group" and options.by == "benchmark"
        if not (in_bodies or in_folder_names) and layout.kind != "grades":
            raise table.no_such_column(field)
    _note_earlier_turns(table, nested.rows)
    notes = table.notes if LOG_MARK in sample[0] else [*table.columns_taken(), *table.notes]
    seen = frozenset(names_of(nested.rows))
    layout = replace(layout, nesting=nested.nesting, body=body, fields=table.choices, seen=seen, notes=tuple(notes))
    return replace(layout, cap_name=_cap_name(layout, nested.rows))


def _cap_name(layout: Layout, rows: list[Record]) -> str | None:
    if layout.body is not None:
        bodies = (unquoted(reduce(child, layout.body, row)) for row in rows[:20])
        return next(filter(None, (cap_name_of(body) for body in bodies if responses_in(body))), None)
    column = layout.fields["max_tokens"].paths[0][-1] if "max_tokens" in layout.fields else None
    if column in CAP_NAMES and column != "max_tokens":  # tables use that name whatever the server calls it
        return str(column)
    return next((name for name, columns in _TRAINERS.items() if columns <= layout.seen), None)


def _columns(nested: Nested) -> list[Column]:
    columns = columns_of(nested.rows, {path for level in nested.nesting for path in level.paths if len(path) > 1})
    key_names = {level.key_name for level in nested.nesting if level.keyed}
    for column in columns:
        column.shared, column.is_key = column.path[0] in nested.shared, column.path[0] in key_names
    return columns


def _note_earlier_turns(table: Evidence, rows: list[Record]) -> None:
    reply = table.chosen.get("answer")
    if (
        reply
        and reply.path[-1] == "reply"
        and any(count_replies(reduce(child, reply.path[:-1], row)) > 1 for row in rows)
    ):
        table.notes.append("Some chats hold several replies of the model, and only the last one's text is measured.")


def _find_bodies(table: Evidence, rows: list[Record]) -> ColumnPath | None:
    """Where the rows hold a provider's response: nowhere, under a path, or as the rows themselves."""
    if all(responses_in(row) is not None for row in rows):
        return ()
    found = [column for column in table.columns if column.holds_bodies and not is_judges(column.path)]
    found = [column for column in found if column.hint == "reply"] or found
    if not found:
        return () if holds_bodies(rows) else None
    first, *others = found
    if others and others[0].cells != first.cells:
        raise InputError(
            f"{table.place}: {first.name!r} and {others[0].name!r} both hold a response. Call the model's 'response'."
        )
    replies = [responses[0].calls[-1].answer if responses else None for responses in map(responses_in, first.cells)]
    table.reply = table.reply or Column(first.path, list(replies))
    return first.path


def _choose_by_name(table: Evidence, fields: tuple[str, ...]) -> None:
    """For rows of a known format, whose other keys are that format's. An `id` there is a response's, not an item's."""
    for field in fields:
        named = [each for each in table.usual(field, shared=True) if each.is_scalar or field == "gold"]
        own = [each for each in named if len(each.path) == 1 or each.path in _CHATS]
        table.take_first(
            field, [each for each in own if each.rank < 3 or field != "item"], reserve=field != "max_tokens"
        )


def _choose_by_evidence(table: Evidence, has_bodies: bool, missing: list[str]) -> Layout:
    for field in _ONLY_BY_NAME:
        table.take_first(field, table.usual(field, lambda column: column.is_scalar, shared=True))
    keys.choose_model(table)
    texts.choose_prompt(table)
    keys.choose_item(table)
    counts.choose_named_counts(table)
    has_count = has_bodies or bool({"tokens", "total_tokens", "answer_tokens"} & table.chosen.keys())
    if table.options.tasks:
        return _layout_of_tasks(table, has_count)
    choose_endings(table)
    texts.choose_reply(table, has_count)
    texts.choose_trace(table)
    if not has_bodies:
        counts.check_counts(table)
    choose_gold(table)
    choose_grade(table)
    counts.choose_caps(table)
    choose_cost(table)
    choose_episodes(table)
    keys.choose_other_keys(table)
    kind = kind_of(table, has_bodies, missing)
    if kind == "table" and not has_bodies:
        check_opaque_columns(table)
    only_answers = table.extract is not None and table.extract is table.chosen.get("answer")
    if table.extract and not only_answers and "gold" in table.chosen:
        table.take_first("final_answer", [table.extract], reserve=False)
    return Layout(
        kind,
        settings=leftovers.settings_of(table),
        call_events=None if has_bodies else leftovers.call_events(table),
        reasoning_apart=conventions.models_with_reasoning_apart(table),
        reasoning_inside=conventions.is_reasoning_inside(table),
        cache_apart=conventions.is_cache_apart(table),
        total_is_whole=conventions.is_total_whole(table),
        loose_id=keys.has_loose_id(table),
        only_answers=only_answers and "trace" not in table.chosen,
    )


def _layout_of_tasks(table: Evidence, has_count: bool) -> Layout:
    """The rows are prompts to send. In a data set `answer` is the gold; in an earlier log it may be the reply."""
    table.reserve(*table.free(lambda column: not _OF_REQUESTS.isdisjoint(column.path[:-1]), shared=True))
    # A prompt may be a list of content parts, and one column may hold both texts and conversations.
    table.take_first("prompt", table.usual("prompt", lambda column: not column.is_scalar, shared=True))
    if (prompt := table.choices.get("prompt")) and prompt.paths[0] in _TEXTS_OR_CHATS:
        table.choices["prompt"] = replace(prompt, paths=(*prompt.paths, prompt.paths[0][:1]))
    if "prompt" not in table.chosen and "prompt" not in table.options.mapping:
        raise NotALog(f"{table.place}: no column of prompts. {columns_seen(table)} Name it with --map prompt=COLUMN.")
    if has_count or table.free(lambda column: column.hint in ("reply", "trace") or column.usual == "finish_reason"):
        texts.choose_reply(table, True)
        texts.choose_trace(table)
    choose_gold(table)
    return Layout("table")
