"""A model's output as a tracer keeps it, in whatever shape the traced library used."""

from typing import Any

from thinkcost.read.cells import unquoted
from thinkcost.read.providers.bodies import parse_wrapped
from thinkcost.read.providers.messages import ended_in, take_message
from thinkcost.read.response import Response

_FINISH_WORDS = {"tool_call": "tool_calls", "unknown": None}


def finish_word(word: str | None) -> str | None:
    word = word.replace("-", "_") if word else None
    return word and _FINISH_WORDS.get(word, word)


def take_output(response: Response, output: Any) -> None:
    value = unquoted(output)
    last = value[-1] if isinstance(value, list) and value else value
    if not isinstance(last, dict):
        response.answer = output if isinstance(output, str) else None
    elif inner := parse_wrapped(last):
        response.answer, response.trace = inner[0].answer, inner[0].trace
        response.reasoning_hidden = inner[0].reasoning_hidden
        response.finish_reason = response.finish_reason or inner[0].finish_reason
    elif isinstance(message := last.get("message", last), dict) and _is_message(message):
        response.finish_reason = response.finish_reason or finish_word(last.get("finish_reason"))
        take_message(response, {**(message.get("additional_kwargs") or {}), **message})
    elif "toolCallId" in last:
        response.answer = ""
        ended_in(response, "tool_calls")
    elif isinstance(output, str):  # the reply itself is JSON
        response.answer = output


def _is_message(value: dict[str, Any]) -> bool:
    content = value.get("content") or value.get("parts")
    return isinstance(content, str | list) or (content is None and "role" in value)


def first_of(record: dict[str, Any], names: tuple[str, ...]) -> Any:
    """The value of the first of these names that is set."""
    for name in names:
        if (value := record.get(name)) is not None:
            return value
    return None
