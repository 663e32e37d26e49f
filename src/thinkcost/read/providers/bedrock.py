"""Amazon Bedrock's Converse API."""

from thinkcost.read.providers.messages import paragraphs
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_usage

KEYS = ("stopReason",)


def parse(body: Record) -> list[Response] | None:
    message = dig(body, "output", "message")
    if not isinstance(message, dict):
        return None
    parts = message.get("content") or ()
    call = Call(
        answer="".join(part.get("text") or "" for part in parts),
        tool_calls=sum("toolUse" in part for part in parts),
        finish_reason=body["stopReason"],
    )
    for reasoning in filter(None, (part.get("reasoningContent") for part in parts)):
        shown = reasoning.get("reasoningText") or {}
        call.trace = paragraphs(call.trace, shown.get("text") or "")
        # The body names no model. But it is Claude that signs its thinking, and Claude summarises.
        call.reasoning_hidden |= not shown or bool(shown.get("signature"))
    usage = body.get("usage") or {}
    cached, written = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
    read = (usage.get("inputTokens") or 0) + (cached or 0) + (written or 0)
    return [Response([with_usage(call, Usage(usage.get("outputTokens"), None, read, None, cached, written))])]
