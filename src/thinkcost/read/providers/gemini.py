"""Gemini's generateContent, in the API's camel case or the SDK's snake case."""

from typing import NamedTuple

from thinkcost.read.providers.error_bodies import failed
from thinkcost.read.providers.messages import paragraphs, refine_finish
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, share_usage, with_numbers, with_usage
from thinkcost.schema import NO_ID

KEYS = ("candidates", "promptFeedback", "prompt_feedback", "usageMetadata", "usage_metadata")


class _Names(NamedTuple):
    model: str = "modelVersion"
    id: str = "responseId"
    time: str = "createTime"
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
_SNAKE_KEYS = {_SNAKE.usage, _SNAKE.feedback, _SNAKE.id, _SNAKE.model}
# From 6 up, Vertex and the Gemini API number the reasons differently.
_NUMBERED = dict(enumerate((None, "STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "OTHER")))


def parse(body: Record) -> list[Response] | None:
    first = dig(body, "candidates", 0)
    is_snake = not _SNAKE_KEYS.isdisjoint(body) or dig(first, _SNAKE.finish)
    names = _SNAKE if is_snake else _CAMEL
    if not isinstance(body.get(names.usage) or {}, dict):
        return None
    usage = _usage(with_numbers(body.get(names.usage)), names)
    if not body.get("candidates"):
        return _without_candidates(body, usage, names)
    if not isinstance(first, dict):
        return None
    has_finish = names.finish in first and (body.get(names.usage) or names is _CAMEL)
    if not (dig(first, "content", "parts") or has_finish or (names.id in body and "content" in first)):
        return None
    candidates = [_candidate(body, candidate, names) for candidate in body["candidates"]]
    return [Response([call]) for call in share_usage(candidates, usage)]


def _usage(counts: Record, names: _Names) -> Usage:
    reasoning, total = counts.get(names.reasoning), counts.get(names.total)
    prompt = (counts.get(names.prompt) or 0) + (counts.get(names.tool_prompt) or 0)
    output = counts.get(names.output) or (0 if reasoning or total else None)  # a zero is left out
    return Usage(output, reasoning, prompt, total, counts.get(names.cached), reasoning_apart=True)


def _call(body: Record, names: _Names) -> Call:
    return Call(model=body.get(names.model), time=body.get(names.time), response_id=body.get(names.id) or NO_ID)


def _without_candidates(body: Record, usage: Usage, names: _Names) -> list[Response] | None:
    """A blocked prompt, or a part of a stream that has only the usage."""
    call = _call(body, names)
    if isinstance(body.get(names.feedback), dict):
        return failed(call.model)
    if not (call.model and usage.input):
        return None
    call.fragment = True
    if usage.generated():
        call.answer = ""
        with_usage(call, usage)
    else:
        call.finish_reason = "error"
    return [Response([call])]


def _candidate(body: Record, candidate: Record, names: _Names) -> Call:
    finish = candidate.get(names.finish)
    if isinstance(finish, int):
        finish = _NUMBERED.get(finish, "OTHER")
    parts = (candidate.get("content") or {}).get("parts") or ()
    call = _call(body, names)
    call.answer = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    call.tool_calls = sum(bool(part.get(names.call)) for part in parts)
    call.finish_reason = finish and finish.removeprefix("FinishReason.")
    call.fragment = not finish
    for part in parts:
        if part.get("thought"):  # always a summary
            call.trace, call.reasoning_hidden = paragraphs(call.trace, part.get("text") or ""), True
    if call.tool_calls:
        refine_finish(call, "tool_calls")
    return call
