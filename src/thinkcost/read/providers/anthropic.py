"""Anthropic's Messages API."""

from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_usage

KEYS = ("type",)
_EVENTS = ("message_start", "message_delta", "message_stop", "ping")
_BLOCK_EVENTS = ("content_block_start", "content_block_delta", "content_block_stop")


def parse(body: Record) -> list[Response] | None:
    if body["type"] != "message":
        return [] if body["type"] in _EVENTS + _BLOCK_EVENTS and len(body) <= 4 else None
    if not isinstance(body.get("content"), list) or not ("usage" in body or "stop_reason" in body):
        return None
    model, usage = body.get("model"), body.get("usage") or {}
    last = take_message(Call(model=model, finish_reason=body.get("stop_reason")), body)
    # The top-level counts leave these passes out. An advisor that is another model is not under test.
    earlier = [
        with_usage(Call(model=model), _usage(each))
        for each in usage.get("iterations") or ()
        if each["type"] != "message" and each.get("model", model) == model
    ]
    return [Response([*earlier, with_usage(last, _usage(usage))])]


def _usage(usage: Record) -> Usage:
    cached, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    read = (usage.get("input_tokens") or 0) + (cached or 0) + (written or 0)
    reasoning = dig(usage.get("output_tokens_details"), "thinking_tokens")
    return Usage(usage.get("output_tokens"), reasoning, read, cached=cached, cache_write=written)
