"""Finding sentences in a trace. It is never split as a whole, since that would be slow."""

from collections.abc import Iterator
from functools import lru_cache

from thinkcost.measuring.traces.kernel_loader import kernel_function


def sentence_around(trace: bytes, place: int) -> tuple[int, int]:
    """Its start, and the place after its full stop."""
    size = len(trace)
    return divmod(kernel_function("sentence_at", 3)(trace, size, place if place < size else size), 1 << 32)


def sentences_with(
    trace: bytes, place: int, end: int, words: tuple[str, ...], cues: tuple[str, ...]
) -> Iterator[tuple[int, int]]:
    """Those of trace[place:end] with the first word, where the others follow closely.

    One in ASCII must also have one of the `cues`, which are given in small letters and the shortest first.
    """
    find, size, listed = kernel_function("find_sentence", 6), len(trace), (_listed(words), _listed(cues))
    while (found := find(trace, size, place, min(end, size), *listed)) >= 0:
        yield (sentence := divmod(found, 1 << 32))
        place = max(sentence[1], place + 1)


@lru_cache(64)
def _listed(words: tuple[str, ...]) -> bytes:
    encoded = [word.encode()[:255] for word in words]
    return b"".join([b"%c%b" % (len(word), word) for word in encoded]) + b"\0"
