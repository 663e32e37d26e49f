"""Amazon Bedrock's Converse API."""

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import paragraphs
from thinkcost.read.providers.usage import counted
from thinkcost.read.response import Response, dig

KEYS = ("stopReason",)
_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


def parse(body: Record) -> list[Response] | None:
    message = dig(body, "output", "message")
    if not isinstance(message, dict):
        return None
    response = Response(body, finish_reason=body["stopReason"])
    answer = ""
    for part in message.get("content") or ():
        answer += part.get("text") or ""
        if reasoning := part.get("reasoningContent"):
            shown = reasoning.get("reasoningText") or {}
            response.trace = paragraphs(response.trace, shown.get("text") or "")
            # The body names no model, but it is Claude that signs its thinking, and Claude summarises.
            response.reasoning_hidden |= not shown or bool(shown.get("signature"))
    response.answer = answer
    usage = body.get("usage") or {}
    return [counted(response, usage.get("outputTokens"), None, sum(filter(None, map(usage.get, _INPUT))))]
