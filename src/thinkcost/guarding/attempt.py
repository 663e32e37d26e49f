"""One try at a call: its bytes go in, and those that the caller may see come out."""

import time

from thinkcost.guarding.event_batches import BATCH_BYTES, DONE, data_in, decode, encode, first_batch, halves
from thinkcost.guarding.replies import Reply
from thinkcost.guarding.reporting import try_to, warn_of_failure


class Attempt:
    def __init__(self, reply: Reply, stops: bool, caller_streams: bool) -> None:
        self.reply = reply
        self.time, self.started = time.time(), time.monotonic()
        self.stopped = False  # by the guard
        self.unreadable = False  # an event made no sense, so the reply may lack a part
        self.exhausted = False  # the server closed the stream
        self.failure: str | None = None  # a status or the name of an error; a message could hold a key
        self.said_done = False  # the server sent [DONE], or the whole reply at once
        self.content = b"{}"  # the reply as JSON, once the try has ended
        self._stops, self._caller_streams = stops, caller_streams
        self._unread: list[bytes] = []
        self._size = 0

    @property
    def complete(self) -> bool:
        reply = self.reply
        return bool(reply.watches) and not reply.error and (self.said_done or not reply.unfinished())

    def pass_on(self, data: bytes) -> bytes:
        """The same bytes; or at a loop, those up to the end of an event, and then the end of the stream."""
        self._unread.append(data)
        self._size += len(data)
        if self._size <= BATCH_BYTES or b"\n" not in data:  # only a line break can end a batch
            return data
        unread = b"".join(self._unread)
        while batch := first_batch(unread):
            unread = unread[len(batch) :]
            self._read(batch)
            if self._stops and (ending := self._stop_if_looping()):
                data, unread = data[: len(data) - len(unread)] + ending, b""
        self._unread, self._size = [unread], len(unread)
        return data

    def _stop_if_looping(self) -> bytes | None:
        if not self.said_done and not self.reply.error and self.reply.should_stop():
            with try_to("stop a loop"):
                ending, self.stopped = self.reply.stop(), True
                return ending
        return None

    def take_whole(self, content: bytes) -> None:
        try:
            self.reply.add_whole(decode(content))
            self.said_done = True
        except Exception as error:
            self._cannot_read(error)

    def end(self) -> None:
        self._read(b"".join(self._unread))
        try:
            self.content = encode(self.reply.body())
        except Exception as error:
            self._cannot_read(error)

    def _read(self, batch: bytes) -> None:
        if not self._caller_streams:  # the caller gets only what is read here, so every field counts
            self._read_each(batch)
            return
        try:
            if self.reply.add_pieces(batch):
                return
        except Exception as error:
            self._cannot_read(error)
            return
        if parts := halves(batch):  # usually only a stream's first and last events are unlike the rest
            for part in parts:
                self._read(part)
        else:
            self._read_each(batch)

    def _read_each(self, batch: bytes) -> None:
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
