"""From a source and the user's reading options to the table of responses."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import polars as pl

from thinkcost.engine.assemble import Measured
from thinkcost.engine.costs import with_costs
from thinkcost.engine.spread import measure_spread
from thinkcost.errors import InputError
from thinkcost.measure.batch import MeasureOptions
from thinkcost.read.files import open_log
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import files_in, paths_in
from thinkcost.read.prices import PriceSource
from thinkcost.read.stored import is_result
from thinkcost.wording import nearest


class Reading(TypedDict, total=False):
    """The options that every reading function takes."""

    map: Mapping[str, str] | None  # field -> column or dotted path
    by: str | None  # a column that splits each run further
    workload: str | None  # a column, or "peers"
    regrade: bool
    tokenizer: str | None
    prices: PriceSource | None  # a price table, "genai", or {model: (input, output)} per million tokens
    engine: str  # "local" or "ray"


def options_from(reading: Reading, extras: bool) -> tuple[ReadOptions, MeasureOptions]:
    for name in reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}.{nearest(name, list(Reading.__annotations__))}")
    if reading.get("engine", "local") not in ("local", "ray"):
        raise InputError(f"there is no engine {reading['engine']!r}. Choose local or ray.")
    workload = reading.get("workload")
    mapping = {**(reading.get("map") or {}), **({"workload": workload} if workload and workload != "peers" else {})}
    return (
        ReadOptions(mapping, reading.get("by"), extras, reading.get("regrade", False)),
        MeasureOptions(reading.get("regrade", False), reading.get("tokenizer")),
    )


def load_source(
    source: Any, reading: Reading, extras: bool = False, wanted: pl.Expr | None = None, checkpoints: Path | None = None
) -> Measured:
    """Excerpts are kept of the `wanted` responses."""
    measured = measure_spread(
        source, *options_from(reading, extras), wanted, reading.get("engine") == "ray", checkpoints
    )
    if prices := reading.get("prices"):
        measured.table, notes = with_costs(measured.table, prices)
        measured.notes += notes
    return measured


def inputs_of(source: Any, reading: Reading) -> Callable[[Path], list[Path]]:
    """Gives the inputs that an output at some path would replace. A result of ours in an input folder is none."""
    roots, prices = paths_in(source), reading.get("prices")
    roots = [root.absolute() for root in [*roots, *([Path(prices)] if isinstance(prices, str | Path) else [])]]
    return partial(_inputs_at, roots)


def _inputs_at(roots: list[Path], target: Path) -> list[Path]:
    files = files_in([root for root in roots if root.exists()]) if target.is_file() else []
    same = [file for file in files if file.may_be_log and file.path.samefile(target)]
    return [file.path for file in same if file.named or not _holds_result(file.path)]


def _holds_result(path: Path) -> bool:
    try:
        return is_result(open_log(path, lambda _: None))
    except InputError:
        return False
