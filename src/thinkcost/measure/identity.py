"""Which item a response answers, and which run it belongs to."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePath

import polars as pl

_EXTENSIONS = re.compile(r"(\.(jsonl?|ndjson|csv|tsv|txt|parquet|xlsx|eval|log|gz|zstd?))+$", re.IGNORECASE)
_REPEAT = re.compile(r"(?<![a-z])(seed|rs|sample|rep|repeat|trial|shard|part|rank)[-_= ]?\d+", re.IGNORECASE)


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
        origin=pl.col("file").replace(_origins(sources.group_by("file").agg(pl.sum("rows")))),
    ).with_columns(name=pl.when(run.is_null()).then(model).otherwise(pl.coalesce("name", run)))
    table = table.join(sources, on=["run", "model", "file"], nulls_equal=True, maintain_order="left")
    # An error body names no model; where its file has just one, it is that one's.
    known = pl.col("name").drop_nulls()
    table = table.with_columns(
        name=pl.col("name").fill_null(pl.when(known.n_unique() == 1).then(known.first()).over("origin"))
        if table["name"].has_nulls()
        else "name"
    )
    rerun = _rerun_models(table) if sources["origin"].n_unique() > 1 else []
    apart = run.is_null() & pl.col("name").is_in(rerun)
    name = (
        pl.when(apart).then(pl.format("{} ({})", "name", "origin")).otherwise(pl.coalesce("name", "origin"))
    )
    notes = [
        f"{model} answers the same items in several files, so each file is a run. To pool them, --map run=model."
        for model in rerun
    ]
    return table.with_columns(run=name).drop("name", "origin", "rows"), notes


def _rerun_models(table: pl.DataFrame) -> list[str]:
    """Models whose files repeat each other's items: two settings, rather than two parts of one log."""
    answered = table.filter(pl.col("run").is_null()).select("name", "item", "origin").drop_nulls().unique()
    counts = answered.group_by("name").agg(
        repeated=pl.len() - pl.col("item").n_unique(), smallest=pl.col("origin").unique_counts().min()
    )
    return sorted(counts.filter(pl.col("repeated") > pl.col("smallest") / 2)["name"])


def _origins(files: pl.DataFrame) -> dict[str, str]:
    """Each file's name for a run. Seeds and shards of one name share it."""
    stems = {file: _EXTENSIONS.sub("", file) or file for file in files["file"]}
    siblings: dict[str, list[str]] = defaultdict(list)
    for file, rows in files.rows():
        folder = stems[file].rpartition("/")[0]
        siblings[f"{folder}/" if rows == 1 else _REPEAT.sub("", stems[file])].append(file)
    places = {
        file: place if len(group) > 1 else stems[file] for place, group in siblings.items() for file in group
    }
    short = _shortest(set(places.values()))
    return {file: short[place] for file, place in places.items()}


def _shortest(places: Collection[str]) -> dict[str, str]:
    """The fewest trailing parts of each path that tell it from the others."""
    parts = {
        place: [part.strip("-_. ") for part in PurePath(place).parts if part.strip("-_./ ")]
        for place in places
    }
    names: dict[str, str] = {}
    for depth in range(1, max(map(len, parts.values())) + 1):
        ends = defaultdict(list)
        for place in parts:
            ends["/".join(parts[place][-depth:])].append(place)
        for end, sharing in ends.items():
            if len(sharing) == 1 and end:
                names.setdefault(sharing[0], end)
    return {place: names.get(place) or place.strip("/") or "responses" for place in places}
