"""Langfuse observations, as its API, its exports or its SDK give them."""

from thinkcost.read.cells import unquoted
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.providers.spans import usage_in
from thinkcost.read.providers.traced import calls_in_body, choices_in, finish_word
from thinkcost.read.records import Record, Response, dig, first_of
from thinkcost.read.usage import Usage, as_number, share_usage, with_numbers
from thinkcost.vocabulary import cap_in

KEYS = ("traceId", "trace_id", "usageDetails")
_OTHER_TYPES = "SPAN EVENT AGENT TOOL CHAIN RETRIEVER EVALUATOR EMBEDDING GUARDRAIL".split()  # noqa: SIM905
_USAGE = ("usageDetails", "usage_details", "usage")
_MODEL = ("model", "providedModelName", "provided_model_name")
_COST = ("totalCost", "calculatedTotalCost", "total_cost", "calculated_total_cost")
_REASONING_APART = ("output_reasoning", "output_reasoning_tokens")
_REASONING_WITHIN = ("completion_details.reasoning", "reasoning_tokens", "reasoning")
_CACHED = ("input_cached_tokens", "input_cache_read", "cache_read_input_tokens", "prompt_details.cache_read")
_WRITTEN = ("input_cache_creation", "input_cache_write", "cache_creation_input_tokens", "prompt_details.cache_write")


def parse(row: Record) -> list[Response] | None:
    if row.get("type") != "GENERATION":
        return [] if row.get("type") in _OTHER_TYPES else None
    settings = unquoted(row.get("modelParameters") or row.get("model_parameters")) or {}
    finish = "error" if row.get("level") == "ERROR" else finish_word(settings.get("finishReason"))
    calls = choices_in(row.get("output"), settings.get("n"))
    usage = _usage(row)
    usage.cost = as_number(first_of(row, _COST)) or None  # it is 0 for a model with no price
    # A generation can also start another one. So an inner one is the same call only if it has the same count.
    tokens, parent = usage.generated() or None, first_of(row, ("parentObservationId", "parent_observation_id"))
    for call in calls:
        call.model, call.time = first_of(row, _MODEL), first_of(row, ("startTime", "start_time"))
        call.prompt, call.max_tokens = prompt_text(unquoted(row.get("input"))), cap_in(settings)
        call.finish_reason, call.response_id = finish or call.finish_reason, row.get("id")
        call.span = f"{row.get('id')}/{tokens}"
        call.parent_span = f"{parent}/{tokens}" if tokens and parent else None
    for call in share_usage(calls, usage):
        call.tokens = call.tokens or None  # Langfuse writes 0 where it has no count
    return [Response([call]) for call in calls]


def _usage(row: Record) -> Usage:
    """Langfuse's total adds up all its counts, even one that is part of another. The original counts are surer."""
    attributes = unquoted(dig(unquoted(row.get("metadata")), "attributes"))
    if isinstance(attributes, dict) and (of_span := usage_in(attributes)).total and of_span.output:
        return of_span
    counts = with_numbers(unquoted(next(filter(None, map(row.get, _USAGE)), {})))
    apart = first_of(counts, _REASONING_APART)
    inputs = (count or 0 for name, count in counts.items() if "input" in name and "cost" not in name.lower())
    usage = Usage(
        output=first_of(counts, ("output", "completion_tokens", "output_tokens")),
        reasoning=first_of(counts, _REASONING_WITHIN) if apart is None else apart,
        input=sum(inputs) or counts.get("prompt_tokens") or 0,
        total=None if apart is None else counts.get("total"),
        cached=first_of(counts, _CACHED),
        cache_write=first_of(counts, _WRITTEN),
        reasoning_apart=apart is not None,
    )
    if apart and (in_body := sum(call.tokens or 0 for call in calls_in_body(row.get("output")))):
        usage.output, usage.total, usage.reasoning_apart = in_body, None, False
    return usage
