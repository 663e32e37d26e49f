"""Inspect's record of one call to a model, which evalscope copies."""

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import take_message
from thinkcost.read.providers.usage import counted, generated
from thinkcost.read.response import Response, dig

CUT = ("max_tokens", "model_length")


def take_reply(response: Response, output: Record) -> None:
    if choice := dig(output, "choices", 0):
        reason = choice.get("stop_reason")
        response.finish_reason = None if reason == "unknown" else reason
        take_message(response, choice["message"])
    if output.get("error") and response.finish_reason is None:
        response.finish_reason = "error"


def take_usage(response: Response, usages: list[Record | None]) -> None:
    """Add up the calls that led to one response."""
    known = [usage for usage in usages if usage]
    if not known:
        counted(response, None, None, None)
        return
    prompts = [_input(usage) for usage in known]
    tokens = [_output(usage, prompt) for usage, prompt in zip(known, prompts, strict=True)]
    reasoning = [count for usage in known if (count := usage.get("reasoning_tokens")) is not None]
    counted(response, sum(tokens), sum(reasoning) if reasoning else None, sum(prompts))
    response.cost = sum([usage.get("total_cost") or 0 for usage in known]) or None
    response.tokens_estimated = len(known) < len(usages)
    if len(usages) > 1:
        response.last_call_tokens = tokens[-1]


def _input(usage: Record) -> int:
    """Older versions count cached tokens within the input, newer ones beside it."""
    fresh = usage.get("input_tokens") or 0
    cached = (usage.get("input_tokens_cache_read") or 0) + (usage.get("input_tokens_cache_write") or 0)
    rest = (usage.get("total_tokens") or 0) - fresh - (usage.get("output_tokens") or 0)
    return fresh + cached if cached <= rest != usage.get("reasoning_tokens") else fresh


def _output(usage: Record, prompt: int) -> int:
    total = usage.get("total_tokens")
    return generated(usage.get("output_tokens"), usage.get("reasoning_tokens"), prompt, total) or 0
