"""How a column of numbers stands to the length of a text."""

from statistics import median, quantiles

from thinkcost.read.tables.columns import Column


def ratios(texts: list[Column], numbers: Column) -> list[float]:
    """Characters for each unit of the numbers, in the rows that have enough of both."""
    sizes = (sum(len(text or "") for text in row) for row in zip(*(each.labels for each in texts), strict=True))
    return [size / number for size, number in zip(sizes, numbers.numbers, strict=True) if number and size > 40]


def characters_per_unit(texts: list[Column], numbers: Column) -> float | None:
    """The ratio, if it is steady while the numbers vary."""
    found, known = ratios(texts, numbers), [number for number in numbers.known_numbers if number > 0]
    if len(found) < 5 or len(known) < 5 or _spread(found) > min(1.5, _spread(known) ** 0.6) or _spread(known) < 1.1:
        return None
    return median(found)


def _spread(numbers: list[float]) -> float:
    low, _, high = quantiles(numbers)
    return high / low if low > 0 else float("inf")
