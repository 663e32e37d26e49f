"""From a source and the user's reading options to its tables."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypedDict

import polars as pl

from thinkcost.engine import shards as sharding
from thinkcost.engine.assemble import Measured, assemble
from thinkcost.engine.cache import Cache
from thinkcost.engine.excerpts import Excerpts
from thinkcost.engine.executor import on_cores, processes_that_fit
from thinkcost.engine.pricing import rates_from
from thinkcost.engine.progress import progress_bar
from thinkcost.engine.ray_cluster import on_ray
from thinkcost.engine.shards import Shard, shards_of
from thinkcost.engine.work import Job, Result, measure_shard
from thinkcost.errors import InputError
from thinkcost.forks import refuse_if_forked
from thinkcost.measuring.step import MeasureOptions
from thinkcost.read.log import Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import File, InMemory, files_in, inputs_in, paths_in, pipes_copied
from thinkcost.read.price_table import PriceSource
from thinkcost.read.sources import open_log, without_parts
from thinkcost.read.stored import is_result
from thinkcost.wording import nearest

Purpose = Literal["responses", "calls", "samples", "trend", "other"]  # the first two are tables that the user gets


class Reading(TypedDict, total=False):
    """The options that every reading function takes."""

    map: Mapping[str, str] | None  # from a field to a column or a dotted path
    by: str | None  # a column that splits each run further
    workload: str | None  # a column, or "peers"
    pass_mark: float | None  # the lowest score that is correct
    regrade: bool
    tokenizer: str | None
    prices: PriceSource | None  # a price table, "genai", or {model: (input, output, cached)} per million tokens
    engine: str  # "local" or "ray"


def load_source(
    source: Any,
    reading: Reading,
    purpose: Purpose = "other",
    wanted: pl.Expr | None = None,
    cache_folder: Path | None = None,
    baseline: str | None = None,
) -> Measured:
    """What the `purpose` does not need is left out. Excerpts are kept of the `wanted` responses.

    The `baseline` is never taken for a copy of another input.
    """
    refuse_if_forked()
    job, on_a_cluster = _job(reading, purpose), reading.get("engine") == "ray"
    prices = partial(rates_from, given) if (given := reading.get("prices")) else None
    in_memory = [each for each in inputs_in(source) if isinstance(each, InMemory)]
    listed = without_parts(files_in(paths_in(source)))
    if (on_a_cluster or cache_folder) and (in_memory or any(file.is_pipe for file in listed)):
        raise InputError("Ray, and writing parts to a folder, need files. Save the input and give its path.")
    remarks = Remarks(passed_over={file.name: "" for file in listed if not file.may_be_log})
    with pipes_copied([file for file in listed if file.may_be_log]) as files:
        by_row = wanted is not None and "row" in wanted.meta.root_names()  # a range does not know its rows' numbers
        shards = list(shards_of(files, job.reading, split=not by_row, stable=bool(cache_folder)))
        if wanted is not None:
            job = job._replace(excerpts=Excerpts(wanted, sum(shard.size for shard in shards)))
        cache = Cache(cache_folder, job) if cache_folder else None
        here = [Shard((each,)) for each in in_memory]  # copying these to a worker would take as long as measuring them
        distinct = [each.name for each in in_memory] + ([baseline] if baseline else [])
        with closing(_results(shards, job, on_a_cluster, cache, remarks)) as of_files:
            results = chain(of_files, (measure_shard(job, shard) for shard in here))
            measured = assemble(shards + here, results, remarks, job, distinct, prices)
    return measured


def _job(reading: Reading, purpose: Purpose) -> Job:
    for name in reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}.{nearest(name, list(Reading.__annotations__))}")
    if reading.get("engine", "local") not in ("local", "ray"):
        raise InputError(f"there is no engine {reading['engine']!r}. Choose local or ray.")
    mapping, regrade = dict(reading.get("map") or {}), reading.get("regrade", False)
    if (workload := reading.get("workload")) and workload != "peers":
        mapping["workload"] = workload
    options = ReadOptions(
        mapping, reading.get("by"), reading.get("pass_mark"), purpose in ("responses", "trend"), needs_text=regrade
    )
    is_table = purpose in ("responses", "calls")
    return Job(options, MeasureOptions(regrade, reading.get("tokenizer"), is_table, is_table or purpose == "samples"))


def _results(
    shards: list[Shard], job: Job, on_a_cluster: bool, cache: Cache | None, remarks: Remarks
) -> Generator[Result]:
    """In the order of the shards, each as soon as those before it have ended."""
    done = {place: result for place, shard in enumerate(shards) if cache and (result := cache.get(shard))}
    if done:
        remarks.note(f"{len(done):,} of {len(shards):,} shards were measured already.")
    places = [place for place in range(len(shards)) if place not in done]
    waiting, work = [shards[place] for place in places], partial(measure_shard, job)
    size = sum(shard.size for shard in waiting)
    if on_a_cluster and waiting:
        ended = on_ray(work, waiting)
    else:  # for less than a full shard, starting a process takes longer than it saves
        ended = on_cores(work, waiting, min(processes_that_fit(), len(waiting)) if size > sharding.SHARD_BYTES else 1)
    with closing(ended), progress_bar(size if len(waiting) > 1 else 0) as advance:
        for place in range(len(shards)):
            while place not in done:
                index, result = next(ended)
                done[places[index]] = result
                advance(waiting[index].size)
                if cache:
                    cache.put(waiting[index], result)
            yield done.pop(place)
    if cache:
        cache.drop_unused()


def inputs_of(source: Any, reading: Reading) -> Callable[[Path], list[Path]]:
    """Gives the inputs that an output at some path would replace. A result of ours in an input folder is none."""
    roots, prices = paths_in(source), reading.get("prices")
    roots = [root.absolute() for root in [*roots, *([Path(prices)] if isinstance(prices, str | Path) else [])]]
    return partial(_inputs_at, roots)


def _inputs_at(roots: list[Path], target: Path) -> list[Path]:
    files = files_in([root for root in roots if root.exists()]) if target.is_file() else []
    inputs = []
    for file in files:
        if file.may_be_log and file.path.samefile(target) and (file.named or not _holds_result(file)):
            inputs.append(file.path)
    return inputs


def _holds_result(file: File) -> bool:
    try:
        return is_result(open_log(file, Remarks()).first)
    except InputError:
        return False
