"""Inspect's record of one call to a model, which evalscope copies."""

from thinkcost.read.log import Log
from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record
from thinkcost.read.usage import Usage, share_usage


def choices_of(output: Record, model: str | None, cap: int | None) -> list[Call]:
    """One call for each choice, and at least one. They share the request's usage."""
    calls = []
    for choice in output.get("choices") or [None]:
        call = Call(model=model, max_tokens=cap)
        if choice:
            reason = choice.get("stop_reason")
            call.finish_reason = None if reason == "unknown" else reason
            take_message(call, choice["message"])
        if output.get("error") and call.finish_reason is None:
            call.finish_reason = "error"
        calls.append(call)
    return share_usage(calls, usage_of(output["usage"]) if output.get("usage") else Usage())


def note_choices(log: Log, harness: str) -> None:
    log.note(f"Each choice is a response. {harness} scores only the first; the others are graded by the gold answer.")


def usage_of(counts: Record) -> Usage:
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
