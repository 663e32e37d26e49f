"""Gemini's generateContent, in the API's camel case or the SDK's snake case."""

from typing import NamedTuple

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import ended_in, paragraphs
from thinkcost.read.providers.usage import generated, shared
from thinkcost.read.response import Response, dig

KEYS = ("candidates", "promptFeedback", "prompt_feedback", "usageMetadata")


class _Names(NamedTuple):
    model: str = "modelVersion"
    feedback: str = "promptFeedback"
    usage: str = "usageMetadata"
    finish: str = "finishReason"
    call: str = "functionCall"
    output: str = "candidatesTokenCount"
    reasoning: str = "thoughtsTokenCount"
    prompt: str = "promptTokenCount"
    tool_prompt: str = "toolUsePromptTokenCount"
    total: str = "totalTokenCount"


_CAMEL = _Names()
_SNAKE = _Names(*("".join(f"_{c.lower()}" if c.isupper() else c for c in name) for name in _CAMEL))
# From 6 up, Vertex and the Gemini API number the reasons differently.
_NUMBERED = dict(enumerate((None, "STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "OTHER")))


def parse(body: Record) -> list[Response] | None:
    first = dig(body, "candidates", 0)
    names = _SNAKE if _SNAKE.usage in body or _SNAKE.feedback in body or dig(first, _SNAKE.finish) else _CAMEL
    model, usage = body.get(names.model), body.get(names.usage) or {}
    if not body.get("candidates"):
        blocked = isinstance(body.get(names.feedback), dict) or (model and dig(usage, names.prompt))
        return [Response(body, model=model, finish_reason="error")] if blocked else None
    if not isinstance(first, dict):
        return None
    if not (dig(first, "content", "parts") or (names.finish in first and (usage or names is _CAMEL))):
        return None
    reasoning, total = usage.get(names.reasoning), usage.get(names.total)
    prompt = (usage.get(names.prompt) or 0) + (usage.get(names.tool_prompt) or 0)
    output = usage.get(names.output) or (0 if reasoning or total else None)  # a zero is left out
    tokens = generated(output, reasoning, prompt, total, apart=True)
    candidates = [_candidate(body, model, candidate, names) for candidate in body["candidates"]]
    return shared(candidates, tokens, reasoning, prompt, None)


def _candidate(body: Record, model: str | None, candidate: Record, names: _Names) -> Response:
    finish = candidate.get(names.finish)
    if isinstance(finish, int):
        finish = _NUMBERED.get(finish, "OTHER")
    response = Response(body, model=model, finish_reason=finish and finish.removeprefix("FinishReason."))
    answer = ""
    for part in (candidate.get("content") or {}).get("parts") or ():
        if part.get("thought"):
            response.trace = paragraphs(response.trace, part.get("text") or "")
            response.reasoning_hidden = True
        else:
            answer += part.get("text") or ""
        if part.get(names.call):
            ended_in(response, "tool_calls")
    response.answer = answer
    return response
