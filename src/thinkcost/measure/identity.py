"""Which item a response answers, and which run it belongs to."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePath

import polars as pl

from thinkcost.schema import SOURCE

_EXTENSIONS = re.compile(r"(\.(jsonl?|ndjson|csv|tsv|txt|parquet|xlsx|eval|log|gz|zstd?))+$", re.IGNORECASE)
_REPEAT = re.compile(r"(?<![a-z])(seed|rs|rep|repeat|trial|shard|part)[-_= ]?\d+", re.IGNORECASE)


def prompt_id(prompt: str) -> str:
    lines = prompt.replace("\r\n", "\n") if "\r" in prompt else prompt
    return hashlib.sha1(lines.strip().encode(), usedforsecurity=False).hexdigest()[:12]


def name_runs(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """By the run column, else the model, else the file."""
    run, model = pl.col("run"), pl.col("model")
    sources = table.group_by("run", "model", "file", maintain_order=True).agg(rows=pl.len())
    several_models = model.drop_nulls().n_unique().over("run") > 1
    sources = sources.with_columns(
        name=pl.when(several_models).then(pl.concat_str(model, run, separator=" / ", ignore_nulls=True)),
        # A folder with a file for each response is one run.
        origin=pl.col("file").replace(_origins(sources)),
    ).with_columns(name=pl.when(run.is_null()).then(model).otherwise(pl.coalesce("name", run)))
    table = table.join(sources, on=["run", "model", "file"], nulls_equal=True, maintain_order="left")
    # An error body names no model; where its file has just one, it is that one's.
    known = pl.col("name").drop_nulls()
    table = table.with_columns(
        name=pl.col("name").fill_null(pl.when(known.n_unique() == 1).then(known.first()).over("origin"))
        if table["name"].has_nulls()
        else "name"
    )
    rerun = _evaluated_twice(table.filter(run.is_null())) if sources["origin"].n_unique() > 1 else []
    apart = run.is_null() & pl.col("name").is_in(rerun)
    name = pl.when(apart).then(pl.format("{} ({})", "name", "origin")).otherwise(pl.coalesce("name", "origin"))
    notes = [
        f"{model} is evaluated in several files, so each file is a run. To pool them, --map run=model."
        for model in rerun
    ]
    return table.with_columns(run=name).drop("name", "origin", "rows"), notes


def with_true_items(table: pl.DataFrame) -> pl.DataFrame:
    """Where a run's ids number its samples or requests, or start again in each subject, the prompt is the item."""
    if not table["prompt_id"].count():
        return table
    ids, prompts = pl.col("item").n_unique(), pl.col("prompt_id").n_unique()
    loose = pl.col("loose_id").any()
    many_prompts = pl.struct("item", "prompt_id").n_unique() > 1.5 * ids
    # Shuffled choices change an item's prompt and its gold letter, and leave it the same item.
    many_golds = (pl.struct("item", "gold").n_unique() > 1.5 * ids) & pl.col("task").is_null().all()
    misleading = many_prompts & (loose | many_golds) | loose & (prompts >= 5) & (ids >= 2 * prompts)
    runs = table.group_by("run").agg(misleading=misleading).filter("misleading")["run"]
    by_prompt = pl.when(pl.col("run").is_in(runs.implode())).then("prompt_id")
    return table.with_columns(item=by_prompt.fill_null(pl.col("item")))


def separate_tables(table: pl.DataFrame, stored: pl.Expr) -> pl.DataFrame:
    """A saved table that repeats another input's run on the same items is an earlier run: it gets its own name."""
    sources = table.filter(stored).group_by(file=SOURCE).agg(rows=pl.len())
    if sources.is_empty():
        return table
    origin = pl.col(SOURCE).replace_strict(_origins(sources), default="", return_dtype=pl.String)
    repeated = _reruns(table.select("item", name="run", origin=origin))
    apart = stored & pl.col("run").is_in(repeated)
    return table.with_columns(run=pl.when(apart).then(pl.format("{} ({})", "run", origin)).otherwise("run"))


def run_of_file(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, str]:
    """Where a name is no run's but an input file's: that file's run, set apart if other files share it."""
    if (table["run"] == name).any():
        return table, name
    sources = table[SOURCE].unique()
    path = pl.escape_regex(PurePath(name).as_posix())
    inside = table[SOURCE].is_in(sources.filter(sources.str.contains(rf"(^|/){path}((\.[a-z]+)*$|/)")).implode())
    runs = table["run"].filter(inside).unique()
    if len(runs) != 1:
        return table, name
    if not (table["run"].filter(~inside) == runs[0]).any():
        return table, runs[0]
    own = f"{runs[0]} ({_EXTENSIONS.sub('', PurePath(name).name)})"
    return table.with_columns(run=pl.when(inside).then(pl.lit(own)).otherwise("run")), own


def _evaluated_twice(table: pl.DataFrame) -> list[str]:
    """With grades and no ids, nothing shows that two files belong together."""
    no_ids = pl.col("item").eq_missing(pl.col("prompt_id")).all()
    apart = no_ids & pl.col("correct").is_not_null().any() & (pl.col("origin").n_unique() > 1)
    return sorted(
        {*_reruns(table), *table.drop_nulls("name").group_by("name").agg(apart=apart).filter("apart")["name"]}
    )


def _reruns(table: pl.DataFrame) -> list[str]:
    """Names whose files repeat each other's items: two settings, rather than two parts of one log."""
    answered = table.select("name", "item", "origin").drop_nulls().unique()
    counts = answered.group_by("name").agg(
        repeated=pl.len() - pl.col("item").n_unique(), smallest=pl.col("origin").unique_counts().min()
    )
    return sorted(counts.filter(pl.col("repeated") > pl.col("smallest") / 2)["name"])


def _origins(files: pl.DataFrame) -> dict[str, str]:
    """Each file's name for a run. Seeds and shards of one name share it."""
    files = files.group_by("file").agg(pl.sum("rows"))
    stems = {file: _EXTENSIONS.sub("", file) or file for file in files["file"]}
    siblings: dict[str, list[str]] = defaultdict(list)
    for file, rows in files.rows():
        folder = stems[file].rpartition("/")[0]
        siblings[f"{folder}/" if rows == 1 else _REPEAT.sub("", stems[file])].append(file)
    places = {file: place if len(group) > 1 else stems[file] for place, group in siblings.items() for file in group}
    short = _shortest(set(places.values()))
    return {file: short[place] for file, place in places.items()}


def _shortest(places: Collection[str]) -> dict[str, str]:
    """The fewest trailing parts of each path that tell it from the others."""
    parts = {place: [part.strip("-_. ") for part in PurePath(place).parts if part.strip("-_./ ")] for place in places}
    names: dict[str, str] = {}
    for depth in range(1, max(map(len, parts.values())) + 1):
        ends = defaultdict(list)
        for place in parts:
            ends["/".join(parts[place][-depth:])].append(place)
        for end, sharing in ends.items():
            if len(sharing) == 1 and end:
                names.setdefault(sharing[0], end)
    return {place: names.get(place) or place.strip("/") or "responses" for place in places}
