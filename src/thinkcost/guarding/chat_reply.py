"""A Chat Completions reply, from its chunks."""

from typing import Any

import msgspec

from thinkcost.guarding.event_batches import DONE, encode, events_as
from thinkcost.guarding.replies import LOOP_GUARD, Reply
from thinkcost.guarding.watched_texts import Part, Text, Watch
from thinkcost.read.providers import chat
from thinkcost.read.records import Call, Record, dig

_PART_OF: dict[str, Part] = {
    **dict.fromkeys(["reasoning", "reasoning_content", "reasoning_text", "reasoning_details", "thinking"], "reasoning"),
    **dict.fromkeys(["tool_calls", "function_call", "refusal"], "reply"),
}
# These strings come in pieces. Any other, such as a role or an id, comes whole, and some servers repeat it.
_IN_PIECES = {*_PART_OF, "content", "text", "summary", "arguments", "input"}


class _Delta(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Record] | None = None
    content: str | None = None
    tool_calls: list[Record] | None = None
    role: str | None = None


class _OpenChoice(msgspec.Struct, gc=False):
    delta: _Delta
    index: int = 0
    finish_reason: None = None


class _Piece(msgspec.Struct, gc=False):
    choices: tuple[_OpenChoice]
    error: None = None


_PIECES = msgspec.json.Decoder(_Piece)


class ChatReply(Reply):
    STREAM_FIELDS = {"stream": True, "stream_options": {"include_usage": True}}

    def __init__(self, request: Record) -> None:
        super().__init__(request)
        self._head: Record = {}
        self._choices: dict[int, Record] = {}

    def messages(self) -> list[Record]:
        return self.request["messages"]

    def add(self, event: Record) -> None:
        for choice in event.pop("choices", None) or ():
            index = choice.get("index") or 0
            if index not in self._choices:
                message = {"role": "assistant", "content": None}
                self._choices[index] = {"index": index, "message": message, "finish_reason": None}
            own, watch = self._choices[index], self.watch(index)
            delta = choice.pop("delta", None) or choice.get("message") or {}
            choice.pop("message", None)
            _merge(own["message"], delta, watch, None)
            _merge(own, choice, watch, None)
        head = self._head
        for key, value in event.items():
            if value or key not in head:  # Azure sends chunks with an empty id and model
                head[key] = value
        self.error = head.get("error")

    def add_pieces(self, batch: bytes) -> bool:
        choices = [piece.choices[0] for piece in events_as(_PIECES, batch)]
        indices = {choice.index for choice in choices}
        if not choices or not indices <= self._choices.keys():
            return False
        for index in indices:
            message, watch = self._choices[index]["message"], self.watches[index]
            deltas = [choice.delta for choice in choices if choice.index == index]
            for key, values in _columns(deltas).items():
                if type(text := message.get(key)) is Text:
                    text.pieces += values
                else:
                    for value in values:
                        _merge(message, {key: value}, watch, None)
        return True

    def add_whole(self, body: Record) -> None:
        self.add(body)

    def unfinished(self) -> list[int]:
        return [index for index, choice in self._choices.items() if not choice["finish_reason"]]

    def stop(self) -> bytes:
        ends = [{"index": index, "delta": {}, "finish_reason": LOOP_GUARD} for index in self.unfinished()]
        for index in self.unfinished():
            self._choices[index]["finish_reason"] = LOOP_GUARD
        chunk = {key: self._head.get(key) for key in ("id", "created", "model")}
        chunk |= {"object": "chat.completion.chunk", "choices": ends}
        return b"data: %s\n\ndata: %s\n\n" % (encode(chunk), DONE)

    def body(self) -> Record:
        choices = [_as_unstreamed(choice) for _, choice in sorted(self._choices.items())]
        body = self._head | {"object": "chat.completion", "choices": choices}
        body.pop("obfuscation", None)  # a stream's padding
        if body.get("system_fingerprint") == "":  # transformers sends that only in a stream
            del body["system_fingerprint"]
        if usage := body.get("usage") or dig(body, "x_groq", "usage"):
            body["usage"] = usage
        return body

    @staticmethod
    def calls_in(body: Record) -> list[Call]:
        return [response.calls[0] for response in chat.parse(body) or ()]


def _columns(deltas: list[_Delta]) -> dict[str, list[Any]]:
    """Written out, because `getattr` is slower."""
    return {
        "reasoning": [each.reasoning for each in deltas if each.reasoning],
        "reasoning_content": [each.reasoning_content for each in deltas if each.reasoning_content],
        "reasoning_details": [each.reasoning_details for each in deltas if each.reasoning_details],
        "content": [each.content for each in deltas if each.content],
        "tool_calls": [each.tool_calls for each in deltas if each.tool_calls],
    }


def _as_unstreamed(choice: Record) -> Record:
    message = choice["message"]
    if not (calls := message.get("tool_calls")):
        return choice
    calls = [{key: value for key, value in call.items() if key != "index"} for call in calls]
    return choice | {"message": message | {"content": message["content"] or None, "tool_calls": calls}}


def _merge(whole: Record, delta: Record, watch: Watch, part: Part) -> None:
    for key, new in delta.items():
        old, kind = whole.get(key), type(new)
        if kind is str and type(old) is Text:  # nearly every chunk
            old.pieces.append(new)
        elif not new:
            if old is None:
                whole[key] = new
        elif kind is dict:
            whole[key] = old or {}
            _merge(whole[key], new, watch, _PART_OF.get(key, part))
        elif kind is list or type(old) is list:
            whole[key] = _as_list(old)
            for entry in _as_list(new):
                _merge_entry(whole[key], entry, watch, _PART_OF.get(key, part))
        elif kind is str and key in _IN_PIECES:
            whole[key] = watch.new_text(_PART_OF.get(key, part))
            whole[key].pieces.append(new)
        else:
            whole[key] = new


def _as_list(value: Any) -> list[Any]:
    """Mistral's content is a list of typed parts in some chunks, and a string in others."""
    if type(value) is list:
        return value
    return [{"type": "text", "text": value}] if value else []


def _merge_entry(entries: list[Any], new: Any, watch: Watch, part: Part) -> None:
    comes_in_pieces = type(new) is dict and "logprob" not in new and (part or new.get("type") in ("text", "thinking"))
    if not comes_in_pieces:  # such as the probability of a token, or a citation
        entries.append(new)
        return
    old = next((entry for entry in reversed(entries) if entry.get("index") == new.get("index")), None)
    # Some servers give all tool calls one index, or none.
    if old is None or any(new.get(key) and old.get(key) and new[key] != old[key] for key in ("id", "type")):
        entries.append(old := {})
    _merge(old, new, watch, part)
