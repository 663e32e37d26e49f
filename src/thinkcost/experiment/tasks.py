"""The items to send, from a table of tasks or an earlier log."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import polars as pl

from thinkcost.engine.loading import load_source
from thinkcost.errors import InputError
from thinkcost.forks import refuse_if_forked
from thinkcost.measure.text_ids import prompt_id
from thinkcost.read.log import Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import InMemory, files_in, inputs_in, paths_in, pipes_copied
from thinkcost.read.sources import laid_out, read
from thinkcost.schema import IS_LAST_CALL, RUN_LABEL
from thinkcost.wording import count, listing


class Task(NamedTuple):
    benchmark: str | None
    item: str
    prompt: str
    gold: str | None
    workload: float | None
    retry_of: str | None = None
    retry_cap: int | None = None


def read_tasks(
    source: Any,
    mapping: Mapping[str, str],
    only_cut: bool,
    from_run: str | None,
    name: str,
    note: Callable[[str], None],
) -> list[Task]:
    """One task for each item, in the source's order. `name` is the run that they are for."""
    chooses = only_cut or from_run is not None
    if chooses and isinstance(source, str) and source == "-":
        raise InputError("--only-cut and --from-run read the log twice, so give it as a file")
    rows = _rows(source, ReadOptions(mapping, tasks=True), note)
    if chooses:
        prompts = {prompt_id(row["prompt"]): row["prompt"] for row in rows if row["prompt"]}
        chosen = _chosen(load_source(source, {"map": mapping}).table, only_cut, from_run, name)
        rows = [row | {"prompt": prompts.get(row["prompt_id"])} for row in chosen.iter_rows(named=True)]
    elif not rows:
        raise InputError("there are no tasks to send. Give a table with a row for each prompt.")

    tasks: dict[tuple[str | None, str], Task] = {}
    for row in rows:
        place = f"{row['file']}, row {row['row']}"
        if not (row["prompt"] or "").strip():
            raise InputError(f"{place}: there is no prompt. Fill it in, or remove the row.")
        item = row["item"] or prompt_id(row["prompt"])
        task = Task(
            row["benchmark"], item, row["prompt"], row["gold"], row["workload"], row.get("cut_in"), row.get("cut_at")
        )
        first = tasks.setdefault((task.benchmark, item), task)
        if first.prompt != task.prompt:
            raise InputError(
                f"{place}: item {item!r} came earlier with another prompt. Choose one run with --from-run, "
                "or name a column that tells the items apart with --map item=COLUMN."
            )
        if first.gold is None:
            tasks[task.benchmark, item] = first._replace(gold=task.gold)
        elif task.gold not in (None, first.gold):
            raise InputError(f"{place}: item {item!r} came earlier with another gold answer. Correct one of them.")
    if len(tasks) < len(rows):
        note(f"{len(rows):,} rows hold {count(len(tasks), 'item')}. Each is sent --samples times.")
    return list(tasks.values())


def _rows(source: Any, options: ReadOptions, note: Callable[[str], None]) -> list[dict[str, Any]]:
    refuse_if_forked()
    remarks, in_memory = Remarks(), [each for each in inputs_in(source) if isinstance(each, InMemory)]
    columns = ("benchmark", "item", "prompt", "gold", "workload", "file", "row")
    with pipes_copied([file for file in files_in(paths_in(source)) if file.may_be_log]) as files:
        batches = read(laid_out([*files, *in_memory], options, remarks), options)
        rows = [row for batch in batches for row in batch.filter(IS_LAST_CALL).select(columns).iter_rows(named=True)]
    if not rows and remarks.passed_over:
        raise InputError(next(iter(remarks.passed_over.values())))
    for text in remarks.as_notes():
        note(text)
    return rows


def _chosen(table: pl.DataFrame, only_cut: bool, from_run: str | None, name: str) -> pl.DataFrame:
    table = table.with_columns(run=RUN_LABEL)
    runs = table["run"].unique(maintain_order=True).to_list()
    # A retry that is written into the log it retries is not an earlier run.
    earlier = [run for run in runs if run != name] or runs
    if from_run is None and len(earlier) > 1 or from_run is not None and from_run not in runs:
        raise InputError(f"choose one of the log's runs with --from-run: {listing(map(repr, runs), 20)}")
    run = earlier[0] if from_run is None else from_run
    table = table.filter(pl.col("run") == run)
    if not only_cut:
        return table
    if run == name:
        raise InputError(f"a retry of cut items cannot share the name {name!r} with the whole run. Give a --name.")
    # Where the guard stopped a reply, the old cap had room for more.
    length = pl.when(pl.col("finish_reason") == "loop_guard").then("max_tokens")
    cut_at = (
        pl.coalesce(length, "last_call_tokens", "tokens", "max_tokens").max().over("benchmark", "item", "prompt_id")
    )
    return table.filter(pl.col("outcome") == "cut").with_columns(cut_in=pl.lit(run), cut_at=cut_at)
