"""Server-sent events, read in batches, so that most chunks of a stream cost only an append."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

BATCH_BYTES = 4096  # about 20 tokens
DONE = b"[DONE]"
_END_OF_EVENT = re.compile(rb"\n\r?\n")


class EventBatches:
    """A batch ends with the first event past BATCH_BYTES, however the network splits the stream."""

    def __init__(self) -> None:
        self.unread = bytearray()
        self._searched = BATCH_BYTES

    def take_batch(self) -> bytearray | None:
        if end := _END_OF_EVENT.search(self.unread, self._searched):
            batch = self.unread[: end.end()]
            del self.unread[: end.end()]
            self._searched = BATCH_BYTES
            return batch
        self._searched = max(BATCH_BYTES, len(self.unread) - 2)
        return None


def data_in(batch: bytearray) -> Iterator[bytes]:
    """The data of each event. As in the SDK, an event that lacks its closing blank line does not count."""
    lines = []
    for line in bytes(batch).removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.startswith(b"data:"):
            lines.append(line[5:])
        elif lines and not line:
            yield b"\n".join(lines).strip()
            lines = []


def decode(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        return json.loads(data)  # slower, but it takes -Infinity and half of an emoji, as the SDK does


def encode(value: Any) -> bytes:
    """JSON, with each Text as a string. It is ASCII, so the halves of an emoji join when it is read."""
    return json.dumps(value, default=str, separators=(",", ":")).encode()
