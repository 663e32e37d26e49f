"""A model's output as a tracer keeps it, in whatever shape the traced library used."""

from typing import Any

from thinkcost.read.cells import unquoted
from thinkcost.read.providers.bodies import parse_body
from thinkcost.read.providers.messages import ended_in, take_message
from thinkcost.read.records import Call


def finish_word(word: str | None) -> str | None:
    return word.replace("-", "_") if word and word != "unknown" else None


def take_output(call: Call, output: Any) -> None:
    value = unquoted(output)
    last = value[-1] if isinstance(value, list) and value else value
    if not isinstance(last, dict):
        call.answer = output if isinstance(output, str) else None
    elif responses := parse_body(last):
        inner = responses[0].calls[-1]
        call.answer, call.trace = inner.answer, inner.trace
        call.reasoning_hidden, call.tool_calls = inner.reasoning_hidden, inner.tool_calls
        call.finish_reason = call.finish_reason or inner.finish_reason
    elif isinstance(message := last.get("message", last), dict) and _is_message(message):
        call.finish_reason = call.finish_reason or finish_word(last.get("finish_reason"))
        take_message(call, {**(message.get("additional_kwargs") or {}), **message})
    elif "toolCallId" in last:
        call.answer = ""
        ended_in(call, "tool_calls")
    elif isinstance(output, str):  # the reply itself is JSON
        call.answer = output


def _is_message(value: dict[str, Any]) -> bool:
    content = value.get("content") or value.get("parts")
    return isinstance(content, str | list) or (content is None and "role" in value)
