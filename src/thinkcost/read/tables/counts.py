"""Which columns hold token counts, caps and costs, and what the counts include."""

import re
from collections import defaultdict
from itertools import pairwise
from statistics import fmean, median

from thinkcost.errors import InputError, NotALog
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence, option
from thinkcost.read.tables.hints import AGGREGATE, count_hint, is_judges
from thinkcost.read.tables.lengths import characters_per_unit, ratios
from thinkcost.read.usage import cannot_be_inside

_BESIDE_THE_COUNT = ("reasoning_tokens", "input_tokens", "cached_tokens", "cache_write_tokens", "answer_tokens")
_DEAREST = 0.002  # dollars for a token, three times the highest list price
_SIZE_WORDS = {"length", "len", "size", "count", "n", "num", "steps"}


def choose_named_counts(table: Evidence) -> None:
    for field in (*_BESIDE_THE_COUNT, "total_tokens"):
        table.take_first(field, _named(field, table))
    if table.is_open("tokens") and (candidates := _named("tokens", table)):
        table.take_first("tokens", _whole_count_first(candidates, table))


def _named(field: str, table: Evidence, shared: bool = False) -> list[Column]:
    """A column with a usual name is taken even if a cell is bad, so that the user hears of that cell."""

    def fits(column: Column) -> bool:
        is_count = column.is_numeric and not column.is_spelled_flag or column.usual == field and column.length < 12
        return count_hint(column.path) == field and column.is_scalar and (is_count or not column.filled)

    found = table.free(fits, shared)
    if field == "tokens":
        ids = table.free(lambda each: count_hint((*each.path, "length")) == field and _holds_ids(each))
        found += [Column((*each.path, "length"), [len(cell or ()) for cell in each.cells]) for each in ids if not found]
    found = [each for each in found if not any(_accumulates(each, other) for other in found)]
    return sorted(found, key=lambda each: (not each.filled, each.usual != field, each.shared, len(each.path)))


def _holds_ids(column: Column) -> bool:
    return bool(column.filled) and all(isinstance(cell, list) and isinstance(cell[0], int) for cell in column.filled)


def _accumulates(total: Column, part: Column) -> bool:
    """Whether one column is the running total of the other."""
    rows = [(a, b) for a, b in zip(total.numbers, part.numbers, strict=True) if a is not None and b]
    steps = [abs(now - before - own) < 1e-6 * own for (before, _), (now, own) in pairwise(rows)]
    return len(steps) > 2 and fmean(steps) > 0.3 and total is not part


def _whole_count_first(candidates: list[Column], table: Evidence) -> list[Column]:
    """Of counts that differ, one may be the other with the reasoning or the input added."""
    first = candidates[0]
    for other in candidates[1:]:
        if _adds_up(other, first) >= 0.98:
            continue
        reasoning, read = table.chosen.get("reasoning_tokens"), table.chosen.get("input_tokens")
        for whole, part in (first, other), (other, first):
            if reasoning and _adds_up(whole, part, reasoning) >= 0.8:
                first = whole
                break
            if read and _adds_up(whole, part, read) >= 0.8:
                first = part
                break
        else:
            raise table.question("tokens", candidates, "several columns count tokens, and they disagree")
    return [first, *(each for each in candidates if each is not first)]


def _adds_up(whole: Column, *parts: Column) -> float:
    """The share of the rows in which the parts add up to the whole."""
    rows = [row for row in zip(whole.numbers, *(part.numbers for part in parts), strict=True) if None not in row]
    return fmean([abs(total - sum(rest)) < 1 for total, *rest in rows] or [1 if len(parts) == 1 else 0])


def check_counts(table: Evidence) -> None:
    """Once the texts are known: drop a count that is not theirs, and look for one that has no telling name."""
    texts = [table.chosen[field] for field in ("trace", "answer") if field in table.chosen]
    count = table.chosen.get("tokens")
    if count and "tokens" not in table.options.mapping and "reasoning_tokens" not in table.chosen:
        _check_against_text(count, texts, table)
    if not table.is_open("tokens") or {"answer_tokens", "reasoning_tokens"} <= table.chosen.keys():
        return
    if {"total_tokens", "input_tokens"} <= table.chosen.keys():
        return
    if "total_tokens" in table.chosen:
        _read_lone_total(table.chosen["total_tokens"], texts, table)
        return
    unnamed = table.free(
        lambda each: each.is_whole and not each.is_flag and not is_judges(each.path) and not each.usual
    )
    named = [each for each in unnamed if count_hint(each.path) == "some_tokens"]
    named += [table.chosen[field] for field in ("answer_tokens", "reasoning_tokens") if field in table.chosen]
    tracking = [each for each in dict.fromkeys(named + unnamed) if _counts_tokens_of(texts, each)]
    if len(tracking) == 1:
        table.take("tokens", tracking[0])
    elif tracking or named and (not texts or max(each.length for each in texts) < 40):
        raise table.question("tokens", tracking or named, optional=bool(texts))
    else:
        shared = _named("tokens", table, shared=True)
        table.note_unused("tokens", named)
        table.note_unused("tokens", shared, "It stands for several responses together.")


def _counts_tokens_of(texts: list[Column], column: Column) -> bool:
    """Tokens are 1.5 to 5.5 characters long. Words are longer, and a count of them is exact."""
    if not texts or not 1.3 < (characters_per_unit(texts, column) or 0) < 5.6 or column.words & {"word", "words"}:
        return False
    exact = [len(text.split()) == number for text, number in zip(texts[-1].labels, column.numbers, strict=True) if text]
    return fmean(exact or [0]) < 0.5 and not column.words & {"latency", "time", "ms", "duration"}


def _check_against_text(count: Column, texts: list[Column], table: Evidence) -> None:
    found = ratios(texts, count) if texts else []
    if len(found) < 5 or median(found) < 12 or len(count.distinct) < 3:
        return
    if len(texts) > 1 and median(ratios(texts[1:], count) or [1]) < 12:
        table.drop("tokens")
        table.note_unused("tokens", [count], "It counts the reply without the reasoning.")
        return
    why = f"{count.name!r} is far too small to count the tokens of {texts[0].name!r}"
    raise table.question("tokens", [count], why, optional=True)


def _read_lone_total(total: Column, texts: list[Column], table: Evidence) -> None:
    """A total with no input count beside it may or may not include the prompt. The text's length can tell."""
    prompt, reasoning = table.chosen.get("prompt"), table.chosen.get("reasoning_tokens")
    alone = median(ratios(texts, total) or [0]) if texts else 0
    with_prompt = median(ratios([prompt, *texts], total) or [0]) if texts and prompt else alone
    if _counts_tokens_of(texts, total) and (alone > 3 and with_prompt < 1.1 * alone or with_prompt > 6):
        table.take("tokens", total)
    elif with_prompt > 1.5 and not reasoning:
        table.note_unused(
            "tokens", [total], f"It may include the prompt. If it does not, add {option('tokens', total)}."
        )
    else:
        is_log = (
            texts or len(total.cells) > 1 or table.free(lambda column: column.usual == "correct" and column.is_flag)
        )
        raise (InputError if is_log else NotALog)(
            f"{table.place}: {total.name!r} may or may not include the prompt. If it does not, use "
            f"{option('tokens', total)}; if it does, add --map input_tokens=COLUMN."
        )
    table.drop("total_tokens")


def choose_caps(table: Evidence) -> None:
    table.take_first(
        "thinking_budget", [each for each in _named("thinking_budget", table, shared=True) if each.is_whole], False
    )
    count = table.chosen.get("tokens")

    def bounds_the_count(column: Column) -> bool:
        rows = [(n, cap) for n, cap in zip(count.numbers, column.numbers, strict=True) if n and cap] if count else []
        return bool(rows) and all(n <= cap for n, cap in rows) and any(n == cap for n, cap in rows)

    budgets = table.free(
        lambda each: each.words & {"budget", "limit", "cap", "max"} and bounds_the_count(each), shared=True
    )
    table.take_first("max_tokens", _named("max_tokens", table, shared=True) + budgets, reserve=False)


def choose_cost(table: Evidence) -> None:
    if not table.is_open("cost"):
        return

    def fits(column: Column) -> bool:
        words = set(re.findall("[a-z]+", ".".join(column.path[-2:]).lower())) | column.words
        money = (
            column.words & {"cost", "usd", "dollars", "spend"}
            or column.words <= {"total", "input", "output"}
            and words & {"cost", "costs"}
        )
        other = words & (AGGREGATE | {"per", "cents", "time", "credits", "eur", "m", "k", "million", "upstream"})
        return bool(money) and not other and not is_judges(column.path) and (column.is_numeric or not column.filled)

    found = table.free(fits)
    found = [each for each in found if not any(_accumulates(each, other) for other in found)]
    wholes = [
        each
        for each in found
        if each.words
        <= {"cost", "usd", "total", "dollars", "spend", "estimated", "est", "api", "call", "response", "llm", "in"}
    ]
    sides = [
        next((each for each in found if each.words & side), None)
        for side in ({"input", "prompt"}, {"output", "completion"})
    ]
    wholes.sort(
        key=lambda column: (
            (not column.filled, sum(column.known_numbers)) if column.words == {"cost"} else (not column.filled, 1e30)
        )
    )
    if wholes and not _is_dollars(wholes[0], table):
        table.note_unused("cost", wholes[:1], "It is too large to be dollars for these tokens.")
    elif wholes:
        table.take_first("cost", wholes)
    elif sides[0] and sides[1] and _is_dollars(sides[1], table):
        table.take("cost", sides[0], sides[1], combine="sum")


def _is_dollars(cost: Column, table: Evidence) -> bool:
    counts = [
        table.chosen[field].numbers for field in ("tokens", "input_tokens", "total_tokens") if field in table.chosen
    ]
    unseen_input = 0 if {"input_tokens", "total_tokens"} & table.chosen.keys() else 2000
    rows = zip(cost.numbers, *counts, strict=True)
    prices = [paid / (sum(filter(None, tokens)) + unseen_input or 1) for paid, *tokens in rows if paid]
    return median(prices or [0]) < _DEAREST


def models_with_reasoning_apart(table: Evidence) -> frozenset[str | None]:
    """Those with rows in which the reasoning cannot be inside the output count. Then it is not in their other rows."""
    count, reasoning, model = (table.chosen.get(field) for field in ("tokens", "reasoning_tokens", "model"))
    if not count or not reasoning or "tokens" in table.options.mapping:
        return frozenset()
    apart = defaultdict(list)
    for name, output, thought in zip(
        model.labels if model else [None] * len(count.cells), count.numbers, reasoning.numbers, strict=True
    ):
        if output is not None and thought:
            apart[name and name.strip()].append(cannot_be_inside(thought, output))
    return frozenset(name for name, rows in apart.items() if fmean(rows) >= 0.05 or "candidates" in count.words)


def is_cache_apart(table: Evidence) -> bool:
    """Anthropic's counts are. Elsewhere it shows when more is cached than was read."""
    read = table.chosen.get("input_tokens")
    caches = [table.chosen[field] for field in ("cached_tokens", "cache_write_tokens") if field in table.chosen]
    if not read or not caches:
        return False
    rows = zip(read.numbers, *(each.numbers for each in caches), strict=True)
    exceeds = any(own is not None and sum(filter(None, cached)) > own for own, *cached in rows)
    return exceeds or "input" in read.words and any(each.words >= {"cache", "input"} for each in caches)


def is_total_whole(table: Evidence) -> bool:
    """Whether what a total holds besides the input and the output was generated too, as hidden reasoning."""
    total, read, count = (table.chosen.get(field) for field in ("total_tokens", "input_tokens", "tokens"))
    if not (total and read and count) or "total_tokens" in table.options.mapping:
        return bool(total and read)
    others = {"reasoning_tokens", "cached_tokens", "cache_write_tokens"} & table.chosen.keys()
    rows = [row for row in zip(total.numbers, read.numbers, count.numbers, strict=True) if all(row)]
    unexplained = fmean([whole - a - b > 0.1 * b for whole, a, b in rows] or [0])  # type: ignore[operator]
    models = " ".join([table.place, *(table.chosen["model"].distinct if "model" in table.chosen else ())])
    if "tokens" in table.options.mapping or others or not unexplained:
        return False
    if re.search("(?i)gemini|grok", models) or unexplained < 0.2:
        return bool(re.search("(?i)gemini|grok", models))
    raise InputError(
        f"{table.place}: {total.name!r} is more than {read.name!r} and {count.name!r} together. If the rest is hidden "
        f"reasoning, add {option('total_tokens', total)}; if it is not the model's, {option('tokens', count)}."
    )
