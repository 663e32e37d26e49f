"""Amazon Bedrock's Converse API."""

from thinkcost.read.providers.messages import paragraphs
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_numbers, with_usage

_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop", "metadata")
KEYS = ("stopReason", *_EVENTS)


def parse(body: Record) -> list[Response] | None:
    if "stopReason" not in body:
        return [] if _is_event(body) else None
    message = dig(body, "output", "message")
    if not isinstance(message, dict):
        return None
    parts = message.get("content") or ()
    call = Call(
        answer="".join(map(_text, parts)),
        tool_calls=sum("toolUse" in part for part in parts),
        finish_reason=body["stopReason"],
    )
    for reasoning in filter(None, (part.get("reasoningContent") for part in parts)):
        shown = reasoning.get("reasoningText") or {}
        call.trace = paragraphs(call.trace, shown.get("text") or "")
        # The body names no model. But only Claude signs its thinking, and Claude shows a summary.
        call.reasoning_hidden |= not shown or bool(shown.get("signature"))
    usage = with_numbers(body.get("usage"))
    cached, written = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
    read = (usage.get("inputTokens") or 0) + (cached or 0) + (written or 0)
    return [Response([with_usage(call, Usage(usage.get("outputTokens"), None, read, None, cached, written))])]


def _is_event(body: Record) -> bool:
    """An event of ConverseStream is an object with one key. The last one, `metadata`, has the usage."""
    return len(body) == 1 and ("metadata" not in body or dig(body, "metadata", "usage", "outputTokens") is not None)


def _text(part: Record) -> str:
    cited = dig(part, "citationsContent", "content") or ()
    return part.get("text") or "".join(each.get("text") or "" for each in cited)
