"""One try at a call: its bytes go in, and those that the caller may see come out."""

import time

from thinkcost.guarding.event_batches import BATCH_BYTES, DONE, EventBatches, data_in, decode, encode
from thinkcost.guarding.replies import Reply
from thinkcost.guarding.reporting import warn_of_failure


class Attempt:
    def __init__(self, reply: Reply, stops: bool) -> None:
        self.reply = reply
        self.time, self.started = time.time(), time.monotonic()
        self.stopped = False  # by the guard
        self.unreadable = False  # an event made no sense, so the reply may lack a part
        self.exhausted = False  # the server closed the stream
        self.failure: str | None = None  # a status or the name of an error; a message could hold a key
        self.said_done = False  # the server sent [DONE], or the whole reply at once
        self.content = b"{}"  # the reply as JSON, once the try has ended
        self._stops = stops
        self._events = EventBatches()

    @property
    def complete(self) -> bool:
        reply = self.reply
        return bool(reply.watches) and not reply.error and (self.said_done or not reply.unfinished())

    def pass_on(self, data: bytes) -> bytes:
        """The same bytes; or at a loop, those up to the end of an event, and then the end of the stream."""
        unread = self._events.unread
        unread += data
        while len(unread) > BATCH_BYTES and (batch := self._events.take_batch()):
            self._read(batch)
            if self._stops and not self.said_done and not self.reply.error and self.reply.should_stop():
                try:
                    data = data[: len(data) - len(unread)] + self.reply.stop()
                except Exception as error:
                    warn_of_failure("stop a loop", error)
                    self._stops = False
                else:
                    self.stopped = True
                    unread.clear()
        return data

    def take_whole(self, content: bytes) -> None:
        try:
            self.reply.add_whole(decode(content))
            self.said_done = True
        except Exception as error:
            self._cannot_read(error)

    def end(self) -> None:
        self._read(self._events.unread)
        try:
            self.content = encode(self.reply.body())
        except Exception as error:
            self._cannot_read(error)

    def _read(self, batch: bytearray) -> None:
        for data in data_in(batch):
            if data.startswith(b"{"):
                try:
                    self.reply.add(decode(data))
                except Exception as error:
                    self._cannot_read(error)
            elif data.startswith(DONE):
                self.said_done = True

    def _cannot_read(self, error: Exception) -> None:
        self.unreadable = True
        warn_of_failure("read a part of a reply", error)
