"""Which columns hold token counts and caps."""

from statistics import fmean, median

from thinkcost.errors import InputError, NotALog
from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence, accumulates, known_rows, option, share_adding_up
from thinkcost.read.tables.hints import count_hint, is_judges
from thinkcost.read.tables.lengths import characters_per_unit, ratios
from thinkcost.read.tables.opaque_columns import looks_like_a_count
from thinkcost.vocabulary import word_set

_OTHER_COUNTS = (
    "reasoning_tokens",
    "input_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "answer_tokens",
    "total_tokens",
)
_NOT_TOKENS = word_set("word char character latency time ms duration")
_LENGTH = word_set("length len")
_LIMIT = word_set("budget limit cap max")
_LONGEST_TOKEN = 12  # characters; no text has tokens this long on average


def choose_named_counts(table: Evidence) -> None:
    for field in _OTHER_COUNTS:
        table.take_first(field, _named(field, table))
    if table.is_open("tokens") and (candidates := _named("tokens", table) or _lengths_of_ids(table)):
        table.take("tokens", *_whole_count_first(candidates, table))
        _check_for_other_parts(table.chosen["tokens"], table)


def _check_for_other_parts(count: Column, table: Evidence) -> None:
    """Beside `small_used_tokens`, `large_generated_tokens` may be only one model's part of a response."""
    others = table.free(lambda each: count_hint(each.path) == "some_tokens" and any(each.known_numbers))
    if others and not count.usual and count.path[-1] != "length" and 0 in count.known_numbers:
        why = "several columns count tokens, and each may be only a part. If so, add a column with their sum"
        raise table.question("tokens", [count, *filter(None, [table.chosen.get("total_tokens")]), *others], why)


def _named(field: str, table: Evidence, shared: bool = False) -> list[Column]:
    """A column with a usual name is taken even if its cells are bad, so that the user hears of them."""

    def fits(column: Column) -> bool:
        is_count = column.is_numeric and not column.is_spelled_flag or column.usual == field and column.length < 12
        return count_hint(column.path) == field and column.is_scalar and (is_count or not column.filled)

    found = table.free(fits, shared)
    found = [each for each in found if not any(accumulates(each, other) for other in found)]
    return sorted(found, key=lambda each: (not each.filled, each.usual != field, each.shared, len(each.path)))


def _lengths_of_ids(table: Evidence) -> list[Column]:
    def holds_ids(column: Column) -> bool:
        are_ids = all(isinstance(cell, list) and isinstance(cell[0], int) for cell in column.filled)
        return bool(column.filled) and are_ids and count_hint((*column.path, "length")) == "tokens"

    return [Column((*each.path, "length"), [len(ids or ()) for ids in each.cells]) for each in table.free(holds_ids)]


def _whole_count_first(candidates: list[Column], table: Evidence) -> list[Column]:
    """Of two counts that differ, one may be the other with the reasoning or the input added."""
    reasoning, read = table.chosen.get("reasoning_tokens"), table.chosen.get("input_tokens")

    def outranks(first: Column, second: Column) -> bool:
        holds_reasoning = reasoning and share_adding_up(first, second, reasoning) >= 0.8
        is_total = second.words == {"tokens"} and all(own < total for own, total in known_rows(first, second) if own)
        holds_input = (
            share_adding_up(second, first, read) >= 0.8
            if read
            else is_total and "output" in first.words and not reasoning
        )
        return bool(holds_reasoning or holds_input)

    candidates = [each for each in candidates if set(each.known_numbers) != {0}] or candidates
    best, spare = candidates[0], []
    for other in candidates[1:]:
        if not known_rows(best, other) or share_adding_up(best, other) >= 0.98:
            spare.append(other)
        elif outranks(other, best):
            best, spare = other, []
        elif not outranks(best, other):
            raise table.question("tokens", candidates, "several columns count tokens, and they disagree")
    if not read:  # nothing shows what the larger count holds
        table.note_unused(
            "tokens", [each for each in candidates if each.words == {"tokens"} and each not in (best, *spare)]
        )
    return [best, *spare]


def check_counts(table: Evidence) -> None:
    """Once the texts are known: drop a count that is not theirs, and look for one whose name does not tell."""
    texts, chosen = [table.chosen[field] for field in ("trace", "answer") if field in table.chosen], table.chosen.keys()
    if "tokens" in chosen and "tokens" not in table.options.mapping and "reasoning_tokens" not in chosen and texts:
        _check_against_text(table.chosen["tokens"], texts, table)
    elif table.is_open("tokens") and not ({"answer_tokens", "reasoning_tokens"} <= chosen):
        if "total_tokens" not in chosen:
            _find_by_text(texts, table)
        elif "input_tokens" not in chosen:
            _read_lone_total(table.drop("total_tokens"), texts, table)


def _check_against_text(count: Column, texts: list[Column], table: Evidence) -> None:
    found = ratios(texts, count)
    if len(found) < 5 or len(count.distinct) < 3 or median(found) < _LONGEST_TOKEN:
        return
    if len(texts) > 1 and median(ratios(texts[1:], count) or [1]) < _LONGEST_TOKEN:
        table.note_unused("tokens", [table.drop("tokens")], "It counts the reply without the reasoning.")
        return
    why = f"{count.name!r} is far too small to count the tokens of {texts[0].name!r}"
    raise table.question("tokens", [count], why, optional=True)


def _find_by_text(texts: list[Column], table: Evidence) -> None:
    whole = table.free(lambda each: each.is_whole and not (each.is_flag or each.usual or is_judges(each.path)))
    named = [each for each in whole if count_hint(each.path) == "some_tokens"]
    named += [table.chosen[field] for field in ("answer_tokens", "reasoning_tokens") if field in table.chosen]
    tracking = [each for each in dict.fromkeys(named + whole) if _counts_tokens_of(texts, each)]
    has_text = any(column.length > SHORT for column in texts)
    if not has_text:  # so that a length cannot be checked against it
        named += [each for each in whole if each.words & _LENGTH and each.hint != "prompt" and looks_like_a_count(each)]
    if len(tracking) == 1 and (tracking[0] is not table.chosen.get("reasoning_tokens") or len(texts) == 1):
        table.take("tokens", tracking[0])
    elif len(tracking) > 1 or named and not has_text:
        raise table.question("tokens", tracking or named, optional=True)
    else:
        table.note_unused("tokens", [each for each in named if each is not table.chosen.get("reasoning_tokens")])
        table.note_unused("tokens", _named("tokens", table, shared=True), "It stands for several responses together.")


def _counts_tokens_of(texts: list[Column], column: Column) -> bool:
    """Tokens are 1.3 to 5.6 characters long. A word can be that short too, but a count of words is exact."""
    if not texts or column.words & _NOT_TOKENS or not 1.3 < (characters_per_unit(texts, column) or 0) < 5.6:
        return False
    rows = list(zip(texts[-1].labels, column.numbers, strict=True))[:50]
    return fmean([len(text.split()) == number for text, number in rows if text] or [0]) < 0.5


def _read_lone_total(total: Column, texts: list[Column], table: Evidence) -> None:
    """A total with no input count beside it may or may not include the prompt. The text's length can tell."""
    prompt = table.chosen.get("prompt")
    alone = median(ratios(texts, total) or [0]) if texts else 0  # characters for each token
    with_prompt = median(ratios([prompt, *texts], total) or [0]) if texts and prompt else alone
    prompt_is_slight = alone > 3 and with_prompt < 1.1 * alone
    if _counts_tokens_of(texts, total) and (prompt_is_slight or with_prompt > 6):
        table.take("tokens", total)
    elif with_prompt > 1.5 and "reasoning_tokens" not in table.chosen:  # the text is all there, and can be estimated
        table.note_unused("tokens", [total], f"It may include the prompt. If not, add {option('tokens', total)}.")
    else:
        is_log = texts or len(total.cells) > 1 or table.usual("correct", lambda column: column.is_flag)
        raise (InputError if is_log else NotALog)(
            f"{table.place}: {total.name!r} may or may not include the prompt. If it does not, use "
            f"{option('tokens', total)}; if it does, add --map input_tokens=COLUMN."
        )


def choose_caps(table: Evidence) -> None:
    def bounds_the_count(column: Column) -> bool:
        rows = known_rows(table.chosen["tokens"], column) if "tokens" in table.chosen and column.words & _LIMIT else []
        return all(count <= cap for count, cap in rows) and any(count == cap for count, cap in rows)

    budgets = [each for each in _named("thinking_budget", table, shared=True) if each.is_whole]
    table.take_first("thinking_budget", budgets, reserve=False)
    caps = _named("max_tokens", table, shared=True) + table.free(bounds_the_count, shared=True)
    table.take_first("max_tokens", caps, reserve=False)
