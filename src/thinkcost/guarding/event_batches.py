"""Server-sent events, read in batches, so that most chunks of a stream cost only an append."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

BATCH_BYTES = 16384  # 50 to 100 tokens; smaller batches cost more time
DONE = b"[DONE]"
_EVENT_NAME = re.compile(rb"\nevent:.*")
_END_OF_EVENT = re.compile(rb"\n\r?\n")


def first_batch(data: bytes) -> bytes:
    """Up to the first end of an event past BATCH_BYTES, however the network split the stream. Empty if it has none."""
    end = _END_OF_EVENT.search(data, BATCH_BYTES)
    return data[: end.end()] if end else b""


def halves(batch: bytes) -> list[bytes]:
    """None of them if the batch is short, or cannot be divided."""
    middle = _END_OF_EVENT.search(batch, len(batch) // 2)
    if len(batch) < BATCH_BYTES // 16 or not middle or middle.end() == len(batch):
        return []
    return [batch[: middle.end()], batch[middle.end() :]]


def data_in(batch: bytes) -> Iterator[bytes]:
    """The data of each event. As in the SDK, an event that lacks its closing blank line does not count."""
    lines = []
    for line in batch.removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.startswith(b"data:"):
            lines.append(line[5:])
        elif lines and not line:
            yield b"\n".join(lines).strip()
            lines = []


def events_as[T](decoder: msgspec.json.Decoder[T], batch: bytes) -> list[T]:
    """All events of a batch in one go, or none unless each fits the decoder's type."""
    lines = (b"\n" + batch).replace(b"\ndata:", b"\n     ")  # of the same length, which is faster
    try:
        return decoder.decode_lines(_EVENT_NAME.sub(b"", lines) if batch.startswith(b"event:") else lines)
    except ValueError:
        return []


def decode(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        return json.loads(data)  # slower, but it takes -Infinity and half of an emoji, as the SDK does


def encode(value: Any) -> bytes:
    """JSON, with each Text as a string. It is ASCII, so the halves of an emoji join when it is read."""
    return json.dumps(value, default=str, separators=(",", ":")).encode()
