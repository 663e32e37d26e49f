"""Anthropic's Messages API."""

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import take_message
from thinkcost.read.providers.usage import counted
from thinkcost.read.response import Response, dig

KEYS = ("type",)
_EVENTS = ("message_start", "message_delta", "message_stop", "ping")
_BLOCK_EVENTS = ("content_block_start", "content_block_delta", "content_block_stop")


def parse(body: Record) -> list[Response] | None:
    if body["type"] != "message":
        return [] if body["type"] in _EVENTS + _BLOCK_EVENTS and len(body) <= 4 else None
    if not isinstance(body.get("content"), list) or not ("usage" in body or "stop_reason" in body):
        return None
    response = Response(body, model=body.get("model"), finish_reason=body.get("stop_reason"))
    take_message(response, body)
    usage = body.get("usage") or {}
    tokens, prompt = usage.get("output_tokens"), _input(usage)
    for step in usage.get("iterations") or ():
        # The top-level counts leave these passes out. An advisor that is another model is not under test.
        if step["type"] != "message" and step.get("model", response.model) == response.model:
            response.last_call_tokens = usage["output_tokens"]
            tokens, prompt = tokens + step["output_tokens"], prompt + _input(step)
    return [counted(response, tokens, dig(usage.get("output_tokens_details"), "thinking_tokens"), prompt)]


def _input(usage: Record) -> int:
    cache = (usage.get("cache_read_input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
    return (usage.get("input_tokens") or 0) + cache
