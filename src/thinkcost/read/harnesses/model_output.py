"""Inspect's record of one call to a model, which evalscope copies."""

from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record, dig
from thinkcost.read.usage import Usage, with_usage


def call_of(output: Record, model: str | None, cap: int | None) -> Call:
    call = Call(model=model, max_tokens=cap)
    if choice := dig(output, "choices", 0):
        reason = choice.get("stop_reason")
        call.finish_reason = None if reason == "unknown" else reason
        take_message(call, choice["message"])
    if output.get("error") and call.finish_reason is None:
        call.finish_reason = "error"
    return with_usage(call, _usage(output["usage"]) if output.get("usage") else Usage())


def _usage(counts: Record) -> Usage:
    usage = Usage(
        output=counts.get("output_tokens") or 0,
        reasoning=counts.get("reasoning_tokens"),
        input=counts.get("input_tokens") or 0,
        total=counts.get("total_tokens"),
        cached=counts.get("input_tokens_cache_read"),
        cache_write=counts.get("input_tokens_cache_write"),
        cost=counts.get("total_cost") or None,
    )
    # Older versions count cached tokens within the input, newer ones beside it.
    cache, rest = (usage.cached or 0) + (usage.cache_write or 0), usage.beyond_output or 0
    if cache <= rest != usage.reasoning:
        usage.input = (usage.input or 0) + cache
    return usage
