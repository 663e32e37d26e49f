"""How well the end of a text compresses. Loops give under 0.1, prose 0.3 to 0.55, and random characters over 0.7."""

from zlib import compress  # ISA-L is faster, but its sizes differ from one process to the next

WINDOW = 2048  # bytes


def compression(text: bytes) -> float:
    """Compressed size over size."""
    return len(compress(text[-WINDOW:], 1)) / len(text[-WINDOW:])
