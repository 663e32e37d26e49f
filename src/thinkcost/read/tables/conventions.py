"""What a table's counts include."""

import re
from collections import defaultdict
from statistics import fmean

from thinkcost.errors import InputError
from thinkcost.read.tables.evidence import Evidence, known_rows, option, share_adding_up
from thinkcost.read.usage import cannot_be_inside

_REASON_BESIDE_OUTPUT = re.compile("(?i)gemini|grok")  # these models' totals hold reasoning that their output lacks


def is_reasoning_inside(table: Evidence) -> bool:
    """Whether the count surely holds the reasoning: the user named it, or it is the sum of that and the reply's."""
    count, reasoning = table.chosen.get("tokens"), table.chosen.get("reasoning_tokens")
    if not count or not reasoning or "tokens" in table.options.mapping:
        return "tokens" in table.options.mapping
    replies = [each for each in table.columns if each.is_numeric and each is not count]
    return any(reasoning.known_numbers) and any(share_adding_up(count, reply, reasoning) >= 0.8 for reply in replies)


def models_with_reasoning_apart(table: Evidence) -> frozenset[str | None]:
    """Those with rows in which the reasoning cannot be inside the count. Then it is not inside in their others."""
    count, reasoning, model = map(table.chosen.get, ("tokens", "reasoning_tokens", "model"))
    if not count or not reasoning or is_reasoning_inside(table):
        return frozenset()
    names = model.labels if model else [None] * len(count.cells)
    apart = defaultdict(list)
    for name, output, thought in zip(names, count.numbers, reasoning.numbers, strict=True):
        if output is not None and thought:
            apart[name and name.strip()].append(cannot_be_inside(thought, output))
    return frozenset(name for name, rows in apart.items() if fmean(rows) >= 0.05 or "candidates" in count.words)


def is_cache_apart(table: Evidence) -> bool:
    """It is under Anthropic's names. Elsewhere it shows when more is cached than was read."""
    read = table.chosen.get("input_tokens")
    caches = [table.chosen[field] for field in ("cached_tokens", "cache_write_tokens") if field in table.chosen]
    if not read or not caches:
        return False
    is_anthropics = "input" in read.words and any(column.words >= {"cache", "input"} for column in caches)
    return is_anthropics or any(cached > own for cache in caches for own, cached in known_rows(read, cache))


def is_total_whole(table: Evidence) -> bool:
    """Whether what a total holds besides the input and the output was generated too, as hidden reasoning."""
    total, read, count = map(table.chosen.get, ("total_tokens", "input_tokens", "tokens"))
    if not (total and read and count) or "total_tokens" in table.options.mapping:
        return bool(total and read)
    if "tokens" in table.options.mapping or {"reasoning_tokens", "cached_tokens"} & table.chosen.keys():
        return False
    unexplained = fmean([whole - a - b > 0.1 * b > 0 for whole, a, b in known_rows(total, read, count)] or [0])
    models = table.chosen["model"].distinct if "model" in table.chosen else [table.place]
    if unexplained and any(map(_REASON_BESIDE_OUTPUT.search, models)):
        return True
    if unexplained >= 0.2:
        raise InputError(
            f"{table.place}: {total.name!r} is more than {read.name!r} and {count.name!r} together. If the rest is "
            f"hidden reasoning, add {option('total_tokens', total)}; if not, {option('tokens', count)}."
        )
    return False
