"""Where to cut a cycle of text so that it reads well."""

LONGEST = 200


def natural_start(cycle: str) -> int:
    """The start of a line, a sentence or else a word, in text that repeats end to end."""
    for separator in ("\n", ". ", "。", " "):
        if (found := (cycle[-len(separator) :] + cycle).find(separator)) >= 0:
            return (len(cycle) - len(cycle[found:].lstrip())) % len(cycle)
    return 0


def repeating_text(text: memoryview, stop: int, period: int) -> str:
    """One round of the loop that was confirmed at byte `stop`, or a part of a long one."""
    while text[stop] & 0xC0 == 0x80:
        stop += 1
    cycle = bytes(text[stop - min(period, 8 * LONGEST) : stop]).decode(errors="ignore")
    start = natural_start(cycle) if cycle else 0
    return (cycle[start:] + cycle[:start])[:LONGEST]
