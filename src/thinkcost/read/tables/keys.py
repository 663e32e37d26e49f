"""Which columns say whose response it is, and to what: run, model, benchmark, item, sample, step and time."""

from statistics import fmean

import polars as pl

from thinkcost.read.names import plain
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence
from thinkcost.read.tables.hints import ID
from thinkcost.read.times import time
from thinkcost.vocabulary import MODEL_NAME, SETTING_WORDS, word_set

_PROBLEM = word_set("question problem task case example instance item prompt test query puzzle q")
_NOT_THE_MODEL = word_set("weak editor embedding embed user parser reward draft org provider type size family")
_TIME = word_set("time tstamp created started date ts")
_LOOSE_IDS = {"id", "idx", "index", "sampleid", "uid", "uuid", "no", "number", "num"}
_MOST_RUNS = 40  # an object with more keys is keyed by item


def choose_model(table: Evidence) -> None:
    usual = table.usual("model", _may_name_models, shared=True)
    others = table.free(lambda column: _may_name_models(column) and _shows_models(column), shared=True)
    others.sort(key=lambda column: ("model" not in column.words, -len(column.distinct)))
    table.take_first("model", sorted(usual + others, key=lambda column: not column.filled))


def _may_name_models(column: Column) -> bool:
    return column.is_label and not column.is_flag and not column.words & _NOT_THE_MODEL


def _shows_models(column: Column) -> bool:
    if not column.is_text or column.length > 80 or not column.groups_rows or column.words & {"reasoning", "level"}:
        return False
    if "model" in column.words:
        return column.hint in (None, "about")
    known = fmean(bool(MODEL_NAME.search(label)) for label in column.distinct) > 0.5
    may_be = column.words & {"llm", "engine", "generator"} or not column.usual and " " not in column.example
    return known and bool(may_be)


def choose_item(table: Evidence) -> None:
    """This comes before the texts, since it shows which of them differ among the responses to one item."""
    prompt = table.chosen.get("prompt")
    if prompt and len(prompt.distinct) <= len(prompt.filled) / 2:  # then `sample_id` is no item's
        table.take_first("sample", table.free(lambda each: each.words == {"sample", "id"} and each.is_whole))
    usual = table.usual("item", lambda column: column.is_label or column.own_name == "item", shared=True)
    # Where samples have ids too, the item's is the one that they share.
    usual.sort(key=lambda column: (not column.filled, column.rank, not (column.shared and len(column.distinct) > 1)))
    hinted = table.free(_is_named_as_id, shared=True)
    sure = [column for column in usual if column.rank < 3 and column.filled]
    sure += [column for column in hinted if column.words & _PROBLEM]
    keys = table.free(lambda column: column.is_key and _are_items(column, table), shared=True)
    table.take_first("item", sure + usual + hinted + keys, reserve=False)
    if (item := table.chosen.get("item")) and item.length < SHORT:  # a longer one may be the prompt too
        table.reserve(item)
    _choose_benchmark(table)


def _is_named_as_id(column: Column) -> bool:
    of_the_file = column.shared and len(column.distinct) == 1 and len(column.cells) >= 10
    named = column.words & ID and column.words <= ID | _PROBLEM
    return bool(named and column.filled) and column.is_label and not of_the_file


def _are_items(keys: Column, table: Evidence) -> bool:
    """Where all the keys together lead to one response, those with the most values are the items."""
    levels = [column for column in table.columns if column.is_key]
    lead_to_one = len(set(zip(*(level.labels for level in levels), strict=True))) == len(keys.cells)
    unnamed = [level for level in levels if level is not table.chosen.get("model")]
    most = keys is max(unnamed, key=lambda level: len(level.distinct), default=None)
    prompt = table.chosen.get("prompt")
    crosses_prompts = prompt is not None and keys.varies_within(prompt.labels)
    return len(keys.distinct) > _MOST_RUNS or lead_to_one and most and not crosses_prompts


def _choose_benchmark(table: Evidence) -> None:
    def fits(column: Column) -> bool:
        if column.rank == 2 and not table.knows_items:  # `task` may name the item
            return False
        names_groups = not column.is_numeric and len(column.distinct) <= max(len(column.filled) / 3, 1)
        return column.is_label and (column.rank == 0 or names_groups and column.length < 80)

    def names_its_level(column: Column) -> bool:
        return column.own_name == "name" and column.path[0].endswith(("datasets", "benchmarks", "tasks"))

    table.take_first("benchmark", table.usual("benchmark", fits, shared=True) + table.free(names_its_level, True))


def has_loose_id(table: Evidence) -> bool:
    """Whether the item's id may number samples or requests instead, or start again in each group of items."""
    item = table.chosen.get("item")
    in_groups = any(column.shared and len(column.distinct) > 1 for column in table.columns)
    return item is not None and (plain(item.own_name) in _LOOSE_IDS or len(item.path) > 1 and in_groups)


def choose_other_keys(table: Evidence) -> None:
    """This comes last, and chooses among the columns that are left."""
    if _item_names_a_wording(table):
        table.take_first("run", [table.drop("item")])
    if not table.knows_items:
        table.take_first("item", table.free(_is_named_as_problem, shared=True))
    _choose_run(table)
    table.take_first("sample", table.usual("sample", lambda column: column.is_whole, shared=True), reserve=False)
    _choose_step(table)
    times = table.free(_holds_times, shared=True)
    table.take_first("time", sorted(times, key=lambda each: (each.shared, each.usual != "time")), reserve=False)


def _item_names_a_wording(table: Evidence) -> bool:
    """A `prompt_id` that has many gold answers names no problem."""
    item, gold = table.chosen.get("item"), table.chosen.get("gold")
    if not (item and gold and item.words & SETTING_WORDS) or "item" in table.options.mapping:
        return False
    return len(item.distinct) < len(item.cells) / 20 and (gold.varies_within(table.items) or 0) > 0.9


def _is_named_as_problem(column: Column) -> bool:
    return bool(column.filled and column.words & _PROBLEM) and column.words <= _PROBLEM | {"name"} and column.is_label


def _holds_times(column: Column) -> bool:
    named = column.usual == "time" or column.words & _TIME
    return bool(named and column.filled) and time(pl.Series(list(column.distinct))).count() > 0.9 * len(column.distinct)


def _choose_run(table: Evidence) -> None:
    def fits(column: Column) -> bool:
        if column.own_name == "run":
            return column.is_scalar
        says_nothing = "id" in column.words or column.rank == 2 and len(column.distinct) == 1
        if "model" in table.chosen and says_nothing:  # beside a model, an id numbers repeats or calls
            return False
        return column.is_label and len(column.distinct) <= max(len(column.filled) / 2, 1)

    table.take_first("run", table.usual("run", fits, shared=True))
    for keys in table.free(lambda column: column.is_key and not column.is_whole, shared=True):
        are_runs = keys.varies_within(table.items) or not table.knows_items
        table.take_first("run" if are_runs and table.is_open("run") else "benchmark", [keys])


def _choose_step(table: Evidence) -> None:
    steps = table.usual("step", lambda column: column.is_whole, shared=True)
    table.take_first("step", [each for each in steps if len(each.distinct) <= max(0.8 * len(each.filled), 2)])
