"""Picks the text that is shown for a loop."""

_MAX_CHARACTERS = 200


def natural_start(one_round: str) -> int:
    """Where a line, or else a sentence or a word, starts in a round. The round's end joins its beginning."""
    for separator in ("\n", ". ", "。", " "):
        if (found := (one_round[-len(separator) :] + one_round).find(separator)) >= 0:
            return (len(one_round) - len(one_round[found:].lstrip())) % len(one_round)
    return 0


def repeating_text(text: bytearray, stop: int, period: int) -> str:
    """One round of the loop that was confirmed at byte `stop`. A long round is shortened."""
    while text[stop] & 0xC0 == 0x80:  # In the middle of a character
        stop += 1
    one_round = text[stop - min(period, 8 * _MAX_CHARACTERS) : stop].decode(errors="ignore")
    start = natural_start(one_round) if one_round else 0
    return (one_round[start:] + one_round[:start])[:_MAX_CHARACTERS]
