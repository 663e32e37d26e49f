"""A reply of the Responses API, from its events."""

from typing import NamedTuple

import msgspec

from thinkcost.guarding.event_batches import encode, events_as
from thinkcost.guarding.replies import LOOP_GUARD, Reply
from thinkcost.guarding.watched_texts import Part, Text
from thinkcost.read.providers import responses_api
from thinkcost.read.records import Call, Record


class _Place(NamedTuple):
    """Where in an output item a text belongs."""

    item_type: str
    field: str
    part: Part
    list_name: str | None = None  # the item's list that holds it, if the item does not hold it itself
    entry_type: str | None = None


_PLACES = {
    "response.output_text.delta": _Place("message", "text", None, "content", "output_text"),
    "response.refusal.delta": _Place("message", "refusal", "reply", "content", "refusal"),
    "response.reasoning_text.delta": _Place("reasoning", "text", "reasoning", "content", "reasoning_text"),
    "response.reasoning.delta": _Place("reasoning", "text", "reasoning", "content", "reasoning_text"),
    "response.reasoning_summary_text.delta": _Place("reasoning", "text", "reasoning", "summary", "summary_text"),
    "response.function_call_arguments.delta": _Place("function_call", "arguments", "reply"),
    "response.custom_tool_call_input.delta": _Place("custom_tool_call", "input", "reply"),
    "response.mcp_call_arguments.delta": _Place("mcp_call", "arguments", "reply"),
    "response.code_interpreter_call_code.delta": _Place("code_interpreter_call", "code", "reply"),
}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_NO_SIDE_EFFECTS = ("message", "reasoning", "function_call", "custom_tool_call", "web_search_call", "file_search_call")


class _Piece(msgspec.Struct, gc=False):
    type: str
    delta: str
    sequence_number: int = 0
    output_index: int = 0
    content_index: int = 0
    summary_index: int = 0


_PIECES = msgspec.json.Decoder(_Piece)


class ResponsesReply(Reply):
    STREAM_FIELDS = {"stream": True}

    def __init__(self, request: Record) -> None:
        super().__init__(request)
        self._response: Record = {"object": "response"}
        self._items: dict[int, Record] = {}
        self._texts: dict[tuple[str, int, int], Text] = {}
        self._sequence_number = 0
        self._ended = False

    def messages(self) -> list[Record]:
        given = self.request.get("input") or []
        system = {"role": "system", "content": self.request.get("instructions")}
        return [system, *([{"role": "user", "content": given}] if isinstance(given, str) else given)]

    def add(self, event: Record) -> None:
        kind = event.get("type")
        self._sequence_number = event.get("sequence_number") or self._sequence_number
        if kind in _PLACES:
            key = kind, event.get("output_index") or 0, event.get("content_index") or event.get("summary_index") or 0
            if key not in self._texts:
                self._texts[key] = self._new_text(_PLACES[kind], key[1], event.get("item_id"))
            self._texts[key].pieces.append(event["delta"] or "")
        elif kind in ("response.output_item.added", "response.output_item.done") and event.get("item"):
            self._items[event["output_index"]] = dict(event["item"])
        elif kind == "error" or event.get("error"):
            self.error = event.get("error") or {key: event.get(key) for key in ("message", "code", "param")}
        elif event.get("response"):
            self.watch(0)
            self._response, self._ended = dict(event["response"]), kind in _LAST_EVENTS

    def add_pieces(self, batch: bytes) -> bool:
        pieces = events_as(_PIECES, batch)
        keys = {(each.type, each.output_index, each.content_index or each.summary_index) for each in pieces}
        if len(keys) != 1 or not (text := self._texts.get(keys.pop())):
            return False
        text.pieces += [each.delta for each in pieces]
        self._sequence_number = pieces[-1].sequence_number
        return True

    def _new_text(self, place: _Place, index: int, item_id: str | None) -> Text:
        item = self._items.setdefault(index, {"id": item_id, "type": place.item_type})
        text = self.watch(0).new_text(place.part)
        if place.list_name:
            entry = {"type": place.entry_type, place.field: text}
            more: Record = {"annotations": []} if place.entry_type == "output_text" else {}
            # A server may announce an item with an empty entry.
            earlier = [each for each in item.get(place.list_name) or () if each.get(place.field) != ""]
            item[place.list_name] = [*earlier, entry | more]
        else:
            item[place.field] = text
        return text

    def add_whole(self, body: Record) -> None:
        self.add({"type": "response.completed", "response": body})
        for item in body.get("output") or ():
            for place in dict.fromkeys(_PLACES.values()):
                if place.item_type == item.get("type"):
                    for holder in item.get(place.list_name) or () if place.list_name else [item]:
                        if holder.get(place.field):
                            self.watch(0).new_text(place.part).pieces.append(holder[place.field])

    def unfinished(self) -> list[int]:
        return [] if self._ended else list(self.watches)

    def may_retry(self) -> bool:
        """A retry must not run the server's tools again, or add the input to a conversation twice."""
        harmless = all(item.get("type") in _NO_SIDE_EFFECTS for item in self._items.values())
        return harmless and not self.request.get("conversation")

    def stop(self) -> bytes:
        for item in self._items.values():
            if item.get("status") == "in_progress":
                item["status"] = "incomplete"
        self._response = self.body() | {"status": "incomplete", "incomplete_details": {"reason": LOOP_GUARD}}
        self._ended = True
        kind = "response.incomplete"
        event = {"type": kind, "sequence_number": self._sequence_number + 1, "response": self._response}
        return b"event: %s\ndata: %s\n\n" % (kind.encode(), encode(event))

    def body(self) -> Record:
        if self._ended and self._response.get("output"):
            return self._response
        return self._response | {"output": [item for _, item in sorted(self._items.items())]}

    @staticmethod
    def calls_in(body: Record) -> list[Call]:
        return [response.calls[0] for response in responses_api.parse(body | {"object": "response"}) or ()]
