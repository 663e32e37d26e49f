"""Gemini's generateContent, in the API's camel case or the SDK's snake case."""

from typing import NamedTuple

from thinkcost.read.providers.error_bodies import failed
from thinkcost.read.providers.messages import ended_in, paragraphs
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, share_usage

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
    cached: str = "cachedContentTokenCount"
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
        return failed(model) if blocked else None
    if not isinstance(first, dict):
        return None
    if not (dig(first, "content", "parts") or (names.finish in first and (usage or names is _CAMEL))):
        return None
    reasoning, total = usage.get(names.reasoning), usage.get(names.total)
    prompt = (usage.get(names.prompt) or 0) + (usage.get(names.tool_prompt) or 0)
    output = usage.get(names.output) or (0 if reasoning or total else None)  # a zero is left out
    counts = Usage(output, reasoning, prompt, total, usage.get(names.cached), reasoning_apart=True)
    candidates = [_candidate(model, candidate, names) for candidate in body["candidates"]]
    return [Response([call]) for call in share_usage(candidates, counts)]


def _candidate(model: str | None, candidate: Record, names: _Names) -> Call:
    finish = candidate.get(names.finish)
    if isinstance(finish, int):
        finish = _NUMBERED.get(finish, "OTHER")
    parts = (candidate.get("content") or {}).get("parts") or ()
    call = Call(
        model=model,
        answer="".join(part.get("text") or "" for part in parts if not part.get("thought")),
        tool_calls=sum(bool(part.get(names.call)) for part in parts),
        finish_reason=finish and finish.removeprefix("FinishReason."),
    )
    for part in parts:
        if part.get("thought"):  # always a summary
            call.trace, call.reasoning_hidden = paragraphs(call.trace, part.get("text") or ""), True
    if call.tool_calls:
        ended_in(call, "tool_calls")
    return call
