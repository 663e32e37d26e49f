"""Bounds on what is held in memory at once. The limits stand far above real use."""

from thinkcost.errors import InputError

MB = 1 << 20
BLOCK_BYTES = 2 * MB  # decoded at a time; as Python's objects they take three times that
BATCH_BYTES = 64 * MB  # measured at a time, since each batch has a fixed cost
RECORD_BYTES = 128 * MB  # one line, row or archive member; a million tokens are about 4 MB
DOCUMENT_BYTES = 1024 * MB  # a file that can only be decoded whole
EXPANSION = 250  # of a compressed file, once past RECORD_BYTES; logs full of loops reach about 30


def too_large(what: str, limit: int) -> str:
    return (
        f"{what} is over the limit of {limit // MB:,} MB. Save the log as JSON Lines, with one response on each line."
    )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(RECORD_BYTES, EXPANSION * packed):
        raise InputError(
            f"{name}: expands to over {EXPANSION} times its size, which no real log does. "
            "If you trust it, unpack it first."
        )
