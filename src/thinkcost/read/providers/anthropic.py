"""Anthropic's Messages API."""

from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, as_number, with_usage

KEYS = ("type",)
_EVENTS = ("message_start", "message_delta", "message_stop", "ping")
_BLOCK_EVENTS = ("content_block_start", "content_block_delta", "content_block_stop")
_SDK_EVENTS = ("text", "thinking", "signature", "citation", "input_json")  # from the SDK's stream helper
_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_IN_TOP_LEVEL_USAGE = ("message", "fallback_message")


def parse(body: Record) -> list[Response] | None:
    kind = body["type"]
    if kind == "message_stop" and dig(body, "message", "type") == "message":  # the SDK adds the whole message
        return parse(body["message"])
    if kind != "message":
        return [] if _is_event(body) else None
    if not isinstance(body.get("content"), list) or not ("usage" in body or "stop_reason" in body):
        return None
    model, usage = body.get("model"), body.get("usage") or {}
    last = Call(model=model, finish_reason=body.get("stop_reason"), response_id=body.get("id"))
    last.fragment = "stop_reason" in body and body["stop_reason"] is None
    # The top-level counts leave out compaction and advice. Only those of the model that answered are added.
    earlier = [
        with_usage(Call(model=model), usage_of(each))
        for each in usage.get("iterations") or ()
        if each["type"] not in _IN_TOP_LEVEL_USAGE and each.get("model", model) == model
    ]
    return [Response([*earlier, with_usage(take_message(last, body), usage_of(usage))])]


def _is_event(body: Record) -> bool:
    if body["type"] in _SDK_EVENTS:
        return "snapshot" in body or body.keys() == {"type", "signature"}
    return body["type"] in _EVENTS + _BLOCK_EVENTS and (len(body) <= 4 or "delta" in body)


def usage_of(counts: Record, cost: float | None = None) -> Usage:
    fresh, cached, written, output = map(as_number, map(counts.get, _COUNTS))
    reasoning = as_number((counts.get("output_tokens_details") or {}).get("thinking_tokens"))
    for_an_hour = as_number((counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"))
    read = (fresh or 0) + (cached or 0) + (written or 0)
    return Usage(output, reasoning, read, None, cached, written, cost, for_an_hour)
