"""The items to send, from a table of tasks or an earlier log."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import polars as pl

from thinkcost.engine.loading import load_source
from thinkcost.errors import InputError
from thinkcost.experiment.task_choices import (
    are_listed,
    best_reading,
    choice_list,
    gold_letters,
    may_be_labels_or_texts,
)
from thinkcost.experiment.task_columns import PARTS, conversation_path
from thinkcost.experiment.task_messages import add_text
from thinkcost.experiment.task_request import draft_request
from thinkcost.forks import refuse_if_forked
from thinkcost.measuring.text_ids import prompt_id
from thinkcost.read.cells import child, look_up, unquoted
from thinkcost.read.log import Remarks
from thinkcost.read.options import NO_COLUMN, ReadOptions
from thinkcost.read.paths import InMemory, files_in, inputs_in, paths_in, pipes_copied
from thinkcost.read.providers.messages import flat_text
from thinkcost.read.records import Record
from thinkcost.read.sources import laid_out, read
from thinkcost.read.task_records import RECORD
from thinkcost.schema import IS_LAST_CALL, LOG_MARK, RUN_LABEL
from thinkcost.wording import count, listing

Note = Callable[[str], None]
_COLUMNS = ("benchmark", "item", "prompt", "gold", "workload", "max_tokens", "episode", "file", "row", RECORD)


@dataclass(frozen=True, eq=False)
class Task:
    benchmark: str | None
    item: str
    messages: list[Record]
    fields: Record  # the rest of its request, such as `tools` and `max_tokens`
    gold: str | None
    workload: float | None
    model: str | None = None  # that it names. --model wins
    retry_of: str | None = None
    retry_cap: int | None = None

    @property
    def prompt(self) -> str:
        return flat_text(self.messages)

    @property
    def request(self) -> Record:
        """All that the task asks for beyond `prompt` as one user message."""
        is_plain = self.messages == [{"role": "user", "content": self.prompt}]
        return self.fields if is_plain else {"messages": self.messages} | self.fields


def read_tasks(
    source: Any,
    mapping: Mapping[str, str],
    ignored: Collection[str],
    only_cut: bool,
    from_run: str | None,
    name: str,
    note: Note,
) -> tuple[list[Task], list[Record]]:
    """One task for each item, in the source's order, and the rows of run logs that they come from.

    `name` is the run that they are for.
    """
    chooses = only_cut or from_run is not None
    if chooses and isinstance(source, str) and source == "-":
        raise InputError("--only-cut and --from-run read the log twice, so give it as a file")
    parts = {part: column for part, column in mapping.items() if part in PARTS and column != NO_COLUMN}
    ignored = {*ignored, *(part for part in PARTS if mapping.get(part) == NO_COLUMN)}
    mapping = {field: column for field, column in mapping.items() if field not in PARTS}
    rows = _rows(source, ReadOptions(mapping, tasks=True), note)
    _add_drafts(rows, parts, ignored, note)
    if chooses:
        by_place = {(row["file"], row["row"], row["prompt"] and prompt_id(row["prompt"]) or None): row for row in rows}
        chosen = _chosen(load_source(source, {"map": mapping}).table, only_cut, from_run, name)
        rows = [by_place.get((row["file"], row["row"], row["prompt_id"]), {}) | row for row in chosen.to_dicts()]
    elif not rows:
        raise InputError("there are no tasks to send. Give a table with a row for each prompt.")
    tasks = _one_for_each_item(rows)
    if len(tasks) < len(rows):
        note(f"{len(rows):,} rows hold {count(len(tasks), 'item')}. Each is sent --samples times.")
    return tasks, [row[RECORD] for row in rows if LOG_MARK in row[RECORD]]


def _place(row: Record) -> str:
    return f"{row['file']}, row {row['row']}"


def _rows(source: Any, options: ReadOptions, note: Note) -> list[Record]:
    refuse_if_forked()
    remarks, in_memory = Remarks(), [each for each in inputs_in(source) if isinstance(each, InMemory)]
    rows = []
    with pipes_copied([file for file in files_in(paths_in(source)) if file.may_be_log]) as files:
        for log, layout in laid_out([*files, *in_memory], options, remarks):
            for batch in read([(log, layout)], options):
                for row in batch.filter(IS_LAST_CALL).select(_COLUMNS).iter_rows(named=True):
                    rows.append(row | {RECORD: json.loads(row[RECORD]), "layout": layout})
    if not rows and remarks.passed_over:
        raise InputError(next(iter(remarks.passed_over.values())))
    for text in remarks.as_notes():
        note(text)
    return rows


def _add_drafts(rows: list[Record], parts: Mapping[str, str], ignored: Collection[str], note: Note) -> None:
    """Give a `draft` to each row that has a prompt."""
    for part, column in parts.items():
        if all(look_up(row[RECORD], column) is None for row in rows):
            raise InputError(f"there is no column {column!r}, which --map {part} names.")
    # A conversation may have only images, and so no text.
    rows = [row for row in rows if (row["prompt"] or "").strip() or conversation_path(row[RECORD], None)]
    for row in rows:
        try:
            row["draft"] = draft_request(row, row["layout"], parts, ignored)
        except InputError as error:
            raise InputError(f"{_place(row)}: {error}") from None
    if columns := dict.fromkeys(name for row in rows for name in row["draft"].columns):
        note(f"Also taken into the requests: {listing(columns, 20)}. --ignore leaves one out.")
    if replies := sum(row["draft"].had_reply for row in rows):
        note(f"The reply at the end of {count(replies, 'conversation')} is not sent.")
    files = defaultdict(list)
    for row in rows:
        if row["draft"].choices:
            files[row["file"]].append(row)
    for some in files.values():
        _add_choices(some, note)


def _add_choices(rows: list[Record], note: Note) -> None:
    """Put one file's choices into its prompts, and give each row its gold answer as `letters`."""
    graded = [(row, _gold_cell(row)) for row in rows if row["gold"] is not None]
    golds = [(gold, row["draft"].choices) for row, gold in graded]
    if may_be_labels_or_texts(golds):
        raise InputError(
            f"{_place(rows[0])}: the gold answers could be the choices' labels or their texts. "
            "Write each as a label in brackets, such as (A)."
        )
    reading = best_reading(golds)
    for row, gold in graded:
        row["letters"] = gold_letters(gold, row["draft"].choices, reading)
        if row["letters"] is None:
            raise InputError(
                f"{_place(row)}: the gold answer {row['gold'][:60]!r} is none of the choices, when read as {reading}. "
                "Write it as a letter, name another column with --map gold=COLUMN, or add --ignore choices."
            )
    several = any("," in row["letters"] for row, _ in graded)
    for draft in (row["draft"] for row in rows):
        if not are_listed(draft.choices, flat_text(draft.messages)):
            add_text(draft.messages, choice_list(draft.choices, several))
    of_gold = f"The gold answer is read as {reading}, and logged as a letter."
    note(f"Choices are sent in {count(len(rows), 'prompt')}. {of_gold if graded else 'There is no gold answer.'}")


def _gold_cell(row: Record) -> Any:
    """As the file has it, where 2 and "2" differ."""
    column = row["layout"].fields.get("gold")
    cells = (reduce(child, path, row[RECORD]) for path in (column.paths if column else ()))
    return unquoted(next((cell for cell in cells if cell is not None), row["gold"]))


def _one_for_each_item(rows: list[Record]) -> list[Task]:
    requests = defaultdict(set)  # by the prompt's text
    for row in rows:
        if "draft" not in row:
            raise InputError(f"{_place(row)}: there is no prompt. Fill it in, or remove the row.")
        row["request"] = json.dumps([row["draft"].messages, row["draft"].fields], sort_keys=True)
        requests[prompt_id(row["prompt"] or "")].add(row["request"])

    tasks: dict[tuple[str | None, str], Task] = {}
    for row in rows:
        # With an id from the text alone, a resume notices other choices or tools. But one text can ask many things.
        text_id, draft = prompt_id(row["prompt"] or ""), row["draft"]
        is_plain = not draft.fields and draft.messages == [{"role": "user", "content": row["prompt"]}]
        item = row["item"] or (text_id if is_plain or len(requests[text_id]) == 1 else prompt_id(row["request"]))
        gold, retry = row.get("letters", row["gold"]), (row.get("cut_in"), row.get("cut_at"))
        task = Task(row["benchmark"], item, draft.messages, draft.fields, gold, row["workload"], draft.model, *retry)
        first = tasks.setdefault((task.benchmark, item), task)
        if (first.messages, first.fields) != (task.messages, task.fields):
            others = [key for key in first.fields | task.fields if first.fields.get(key) != task.fields.get(key)]
            raise InputError(
                f"{_place(row)}: item {item!r} came earlier with another {listing(others) or 'prompt'}. Choose one run "
                "with --from-run, or name a column that tells the items apart with --map item=COLUMN."
                + "".join(f" --ignore {key} leaves that out." for key in others[:1])
            )
        if first.gold is None:
            tasks[task.benchmark, item] = replace(first, gold=task.gold)
        elif task.gold not in (None, first.gold):
            raise InputError(
                f"{_place(row)}: item {item!r} came earlier with another gold answer. Correct one of them."
            )
    return list(tasks.values())


def _chosen(table: pl.DataFrame, only_cut: bool, from_run: str | None, name: str) -> pl.DataFrame:
    table = table.with_columns(run=RUN_LABEL)
    runs = table["run"].unique(maintain_order=True).to_list()
    # A retry that is written into the log it retries is not an earlier run.
    earlier = [run for run in runs if run != name] or runs
    if from_run is None and len(earlier) > 1 or from_run is not None and from_run not in runs:
        raise InputError(f"choose one of the log's runs with --from-run: {listing(map(repr, runs), 20)}")
    run = earlier[0] if from_run is None else from_run
    table = table.filter(pl.col("run") == run)
    kept = ("benchmark", "item", "prompt_id", "gold", "workload", "file", "row")
    if not only_cut:
        return table.select(kept)
    if run == name:
        raise InputError(f"a retry of cut items cannot share the name {name!r} with the whole run. Give a --name.")
    # Where the guard stopped a reply, the old cap had room for more.
    length = pl.when(pl.col("finish_reason") == "loop_guard").then("max_tokens")
    cut_at = (
        pl.coalesce(length, "last_call_tokens", "tokens", "max_tokens").max().over("benchmark", "item", "prompt_id")
    )
    return table.filter(pl.col("outcome") == "cut").select(*kept, cut_in=pl.lit(run), cut_at=cut_at)
