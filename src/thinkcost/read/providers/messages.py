"""Text out of chat messages, whose content is a string or a list of typed parts."""

import re
from functools import lru_cache
from typing import Any

from thinkcost.read.log import Record
from thinkcost.read.response import Response

_REPLIERS = ("assistant", "model", "ai", "gpt", "BOT")
_TEXT_KEYS = ("content", "text", "parts", "prompt", "value", "messages")
_TOOL_PARTS = ("tool_use", "tool_call", "tool-call", "function_call")
_ENDED_BY_ITSELF = (None, "stop", "STOP", "completed", "end_turn")
_SUMMARISERS = re.compile(r"(?:^|[/:.])(?:gemini-|claude-(?!3)|gpt-[5-9]|o[134](?:-|$))")


def prompt_text(messages: Any) -> str | None:
    """A conversation as one text, without the reply that it may end in."""
    if isinstance(messages, str):
        return messages or None
    if isinstance(messages, list):
        end = len(messages)
        while end and _is_reply(messages[end - 1]):
            end -= 1
        messages = messages[:end]
    return flat_text(messages) or None


def _is_reply(message: Any) -> bool:
    return isinstance(message, dict) and (message.get("role") or message.get("from")) in _REPLIERS


def flat_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n\n".join([text for part in value if (text := flat_text(part))])
    if isinstance(value, dict):
        for key in _TEXT_KEYS:
            if value.get(key):
                return flat_text(value[key])
    return ""


def take_message(response: Response, message: Record) -> None:
    """Fill in the texts, and a refusal or tool call that the finish reason hides."""
    response.trace = message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")
    content = message.get("content") or message.get("parts") or ""
    if isinstance(content, list):
        _take_parts(response, content)
    else:
        response.answer = content
    if refusal := message.get("refusal"):
        response.answer = response.answer or refusal
        ended_in(response, "refusal")
    if message.get("tool_calls") or message.get("function_call"):
        ended_in(response, "tool_calls")


def _take_parts(response: Response, parts: list[Any]) -> None:
    answer, trace = "", ""
    for part in parts:
        kind = "text" if isinstance(part, str) else part.get("type")
        if kind == "text" or kind == "output_text":
            answer += flat_text(part)
        elif kind == "thinking" or kind == "reasoning":
            full = "" if part.get("redacted") else flat_text(part.get(kind)) or flat_text(part)
            response.reasoning_hidden |= not full and is_sealed(part)
            trace = paragraphs(trace, full or flat_text(part.get("summary")))
        elif kind == "redacted_thinking":
            response.reasoning_hidden = True
        elif kind == "refusal":
            answer += part["refusal"]
        elif kind in _TOOL_PARTS:
            ended_in(response, "tool_calls")
        if isinstance(part, dict) and part.get("refusal"):
            ended_in(response, "refusal")
    response.answer = answer
    response.trace = trace or response.trace


def is_sealed(reasoning: Record) -> bool:
    """Whether a reasoning part with no text stands for reasoning that took place."""
    return any(map(reasoning.get, ("summary", "signature", "encrypted_content", "redacted")))


def paragraphs(before: str | None, text: str) -> str:
    return f"{before}\n\n{text}" if before and text else before or text


def ended_in(response: Response, reason: str) -> None:
    """A cut or a failure outweighs what the reply holds."""
    if response.finish_reason in _ENDED_BY_ITSELF:
        response.finish_reason = reason


@lru_cache(maxsize=256)
def summarises(model: str) -> bool:
    """Whether what this model shows of its reasoning is a summary."""
    return bool(_SUMMARISERS.search(model.lower()))
