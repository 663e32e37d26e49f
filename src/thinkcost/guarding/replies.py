"""What the guard needs to know of an API."""

from abc import ABC, abstractmethod
from typing import Any

from thinkcost.guarding.watched_texts import Watch
from thinkcost.read.providers.messages import flat_text
from thinkcost.read.records import Call, Record

LOOP_GUARD = "loop_guard"


class Reply(ABC):
    """One reply, put together from its events.

    The SDK's accumulators do not serve here. They need its models, which cost more than all that the guard does, and
    they repeat a role or an id that a server sends twice, or leave out reasoning.
    """

    STREAM_FIELDS: Record  # added to a request, to get the same reply as a stream

    def __init__(self, request: Record) -> None:
        self.request = request
        self.watches: dict[int, Watch] = {}  # by the index of the choice
        self.error: Any = None  # that the server sent within the stream
        # Tool results count, as a reply may copy one. The model's own turns ask for nothing.
        given = [each.get("output") or each for each in self.messages() if each.get("role") != "assistant"]
        self._prompt = flat_text(given) or None

    def watch(self, index: int) -> Watch:
        if index not in self.watches:
            self.watches[index] = Watch(self._prompt)
        return self.watches[index]

    def should_stop(self) -> bool:
        """Choices share a connection, so it is closed only when all that are still being written loop."""
        looping = [self.watches[index].check() for index in self.unfinished()]
        return bool(looping) and all(looping)

    def may_retry(self) -> bool:
        """A retry must not throw away a good choice."""
        return all(watch.looping for watch in self.watches.values())

    @abstractmethod
    def messages(self) -> list[Record]:
        """The request's conversation."""

    @abstractmethod
    def add(self, event: Record) -> None: ...

    @abstractmethod
    def add_pieces(self, batch: bytes) -> bool:
        """A fast `add` for a batch that only continues the reply, as nearly all do. False if it is not such a batch.

        It takes what the guard and the log need, and skips any other field.
        """

    @abstractmethod
    def add_whole(self, body: Record) -> None:
        """Take a reply that was not streamed."""

    @abstractmethod
    def unfinished(self) -> list[int]:
        """The choices that have begun and not ended."""

    @abstractmethod
    def stop(self) -> bytes:
        """End the unfinished choices. Returns the events that tell a reader of the stream so."""

    @abstractmethod
    def body(self) -> Record:
        """What the server would have sent without a stream, with a Text for each long string."""

    @staticmethod
    @abstractmethod
    def calls_in(body: Record) -> list[Call]:
        """One for each choice, as a report reads them."""
