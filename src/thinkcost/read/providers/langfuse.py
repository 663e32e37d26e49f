"""Langfuse observations, as its API, its exports or its SDK give them."""

from thinkcost.read.cells import unquoted
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.providers.traced import finish_word, take_output
from thinkcost.read.records import Call, Record, Response, first_of
from thinkcost.read.usage import Usage, with_usage
from thinkcost.vocabulary import cap_in

KEYS = ("traceId", "trace_id", "usageDetails")
_OTHER_TYPES = "SPAN EVENT AGENT TOOL CHAIN RETRIEVER EVALUATOR EMBEDDING GUARDRAIL".split()  # noqa: SIM905
_USAGE = ("usageDetails", "usage_details", "usage")
_MODEL = ("model", "providedModelName", "provided_model_name")
_COST = ("totalCost", "calculatedTotalCost", "total_cost", "calculated_total_cost")
_REASONING_APART = ("output_reasoning", "output_reasoning_tokens")
_REASONING_WITHIN = ("completion_details.reasoning", "reasoning_tokens", "reasoning")
_CACHED = ("input_cached_tokens", "input_cache_read", "cache_read_input_tokens")


def parse(row: Record) -> list[Response] | None:
    if row.get("type") != "GENERATION":
        return [] if row.get("type") in _OTHER_TYPES else None
    settings = unquoted(row.get("modelParameters") or row.get("model_parameters")) or {}
    call = Call(
        model=first_of(row, _MODEL),
        prompt=prompt_text(unquoted(row.get("input"))),
        finish_reason="error" if row.get("level") == "ERROR" else finish_word(settings.get("finishReason")),
        max_tokens=cap_in(settings),
        time=first_of(row, ("startTime", "start_time")),
    )
    take_output(call, row.get("output"))
    counts = unquoted(next(filter(None, map(row.get, _USAGE)), {}))
    apart = first_of(counts, _REASONING_APART)
    usage = Usage(
        output=first_of(counts, ("output", "completion_tokens", "output_tokens")),
        reasoning=first_of(counts, _REASONING_WITHIN) if apart is None else apart,
        input=sum([count or 0 for name, count in counts.items() if name.startswith("input")]),
        # Langfuse's own total adds up every count, so it cannot show that one lies within another.
        total=None if apart is None else counts.get("total"),
        cached=first_of(counts, _CACHED),
        cost=first_of(row, _COST) or None,  # 0 for a model with no price
        reasoning_apart=apart is not None,
    )
    tokens = call.tokens = with_usage(call, usage).tokens or None
    # One generation can also start another, so only the same count shows the same call.
    if tokens and (parent := first_of(row, ("parentObservationId", "parent_observation_id"))):
        call.parent_span = f"{parent}/{tokens}"
    call.span = f"{row.get('id')}/{tokens}"
    return [Response([call])]
