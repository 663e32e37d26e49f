"""Which column holds what each response cost, in dollars."""

from statistics import median

from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import Evidence, accumulates
from thinkcost.read.tables.hints import AGGREGATE, is_judges
from thinkcost.vocabulary import word_set, words_of

_MONEY = word_set("cost usd dollar spend")
_WHOLE = _MONEY | word_set("price total estimated est api token tokens call response request llm in")
_NOT_A_COST = AGGREGATE | word_set("per cent time credit m k million upstream")
_DEAREST = 0.002  # dollars for a token, three times the highest list price
_USUAL_INPUT = 2000  # tokens, where the log does not count them


def choose_cost(table: Evidence) -> None:
    found = table.free(_is_money) if table.is_open("cost") else []
    found = [each for each in found if not any(accumulates(each, other) for other in found)]
    wholes = sorted(
        (each for each in found if each.words <= _WHOLE), key=lambda each: (not each.filled, each.words != {"cost"})
    )
    of_input = [each for each in found if each.words - _WHOLE in ({"input"}, {"prompt"})]
    of_output = [each for each in found if each.words - _WHOLE in ({"output"}, {"completion"})]
    if wholes and not _is_dollars(wholes[0], table):
        table.note_unused("cost", wholes[:1], "It is too large to be dollars for these tokens.")
    elif wholes:
        table.take_first("cost", wholes)
    elif of_input and of_output and _is_dollars(of_output[0], table):
        table.take("cost", of_input[0], of_output[0], combine="sum")
    else:
        unused = [each for each in found if any(each.known_numbers)]
        table.note_unused("cost", unused, "If it is in dollars, and for the whole response, add --map cost=COLUMN.")


def _is_money(column: Column) -> bool:
    words = {word for step in column.path[-2:] for word in words_of(step)}
    named = column.words & _MONEY or column.words <= {"total", "input", "output"} and words & _MONEY
    is_price = column.words == {"price"} and len(column.distinct) > 3 and max(column.known_numbers or [1]) < 1
    fits = column.is_numeric or not column.filled
    return bool(named or is_price) and fits and not words & _NOT_A_COST and not is_judges(column.path)


def _is_dollars(cost: Column, table: Evidence) -> bool:
    fields = [field for field in ("tokens", "input_tokens", "total_tokens") if field in table.chosen]
    unseen = _USUAL_INPUT if fields in ([], ["tokens"]) else 0
    rows = zip(cost.numbers, *(table.chosen[field].numbers for field in fields), strict=True)
    prices = [paid / (sum(filter(None, counts)) + unseen or 1) for paid, *counts in rows if paid]
    return median(prices or [0]) < _DEAREST
