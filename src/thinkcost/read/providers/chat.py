"""OpenAI's Chat Completions and legacy completions, and the many servers that copy them."""

from typing import Any

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import flat_text, take_message
from thinkcost.read.providers.usage import cost_of, generated, shared
from thinkcost.read.response import Response

KEYS = ("choices",)
_OBJECTS = ("chat.completion", "text_completion")
_BARE_KEYS = {"choices", "model", "id", "created", "usage"}
_NATIVE_CUTS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")


def parse(body: Record) -> list[Response] | None:
    choices, kind, model = body["choices"], body.get("object"), body.get("model")
    if kind == "chat.completion.chunk":
        return []
    if not choices and kind in _OBJECTS:
        return [Response(body, model=model, finish_reason="error")]
    if kind not in _OBJECTS and not _holds_choices(body):
        return None
    if choices[0].get("delta") and not choices[0].get("message"):
        return []
    responses = [_choice(body, model, choice) for choice in choices]
    usage = body.get("usage") or {}
    output: Any = usage.get("completion_tokens", usage.get("output_tokens"))
    prompt: Any = usage.get("prompt_tokens", usage.get("input_tokens"))
    details = usage.get("completion_tokens_details") or usage
    reasoning = details.get("reasoning_tokens", usage.get("reasoning_tokens"))
    total = usage.get("total_tokens")
    gap = total - prompt - output if total and prompt and output is not None else 0
    if gap > 0 and gap != reasoning:
        other_input = _other_input(usage, gap)
        prompt, gap = prompt + other_input, gap - other_input
    tokens = generated(output, reasoning, prompt, total, apart=str(model).startswith("grok"))
    if gap > 0 and not reasoning:
        tokens, reasoning = output + gap, None
        for response in responses:
            response.reasoning_hidden |= not response.trace
            response.tokens_estimated = "gemini" not in str(model)  # the one server known to do this
    return shared(responses, tokens, reasoning, prompt, cost_of(usage))


def _holds_choices(body: Record) -> bool:
    """Multiple-choice data sets have `choices` too, and some give each a `text`."""
    choices = body["choices"]
    if not isinstance(choices, list) or not choices or not isinstance(first := choices[0], dict):
        return False
    if isinstance(first.get("message") or first.get("delta"), dict):
        return True
    bare = "model" in body and body.keys() <= _BARE_KEYS and "label" not in first
    return "text" in first and ("finish_reason" in first or bare)


def _choice(body: Record, model: str | None, choice: Record) -> Response:
    response = Response(body, model=model, finish_reason=choice.get("finish_reason") or None)
    if choice.get("error"):
        response.finish_reason = "error"
    elif (native := choice.get("native_finish_reason")) and native.lower() in _NATIVE_CUTS:
        response.finish_reason = "length"
    message = choice.get("message") or {"content": choice.get("text")}
    take_message(response, message)
    if details := message.get("reasoning_details"):
        full = [detail for detail in details if detail.get("type") == "reasoning.text" and detail.get("text")]
        response.trace = response.trace or flat_text(full or [detail.get("summary") for detail in details])
        response.reasoning_hidden = not full
    return response


def _other_input(usage: Record, gap: int) -> int:
    """Input that the total holds and the prompt count does not."""
    details = usage.get("prompt_tokens_details") or {}
    cache = (usage.get("cache_read_input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
    if gap in (details.get("audio_tokens"), details.get("cached_tokens")):
        return gap
    return cache if cache <= gap else 0
