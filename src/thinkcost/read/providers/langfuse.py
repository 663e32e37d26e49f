"""Langfuse observations, as its API, its exports or its SDK give them."""

from thinkcost.read.cells import unquoted
from thinkcost.read.log import Record
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.providers.traced import finish_word, first_of, take_output
from thinkcost.read.providers.usage import counted, generated
from thinkcost.read.response import Response

KEYS = ("traceId", "trace_id", "usageDetails")
_OTHER_TYPES = "SPAN EVENT AGENT TOOL CHAIN RETRIEVER EVALUATOR EMBEDDING GUARDRAIL".split()  # noqa: SIM905
_USAGE = ("usageDetails", "usage_details", "usage")
_MODEL = ("model", "providedModelName", "provided_model_name")
_COST = ("totalCost", "calculatedTotalCost", "total_cost", "calculated_total_cost")
_REASONING_APART = ("output_reasoning", "output_reasoning_tokens")
_REASONING_WITHIN = ("completion_details.reasoning", "reasoning_tokens", "reasoning")
_CAP = ("max_completion_tokens", "max_output_tokens", "max_tokens", "maxTokens", "maxOutputTokens")


def parse(row: Record) -> list[Response] | None:
    if row.get("type") != "GENERATION":
        return [] if row.get("type") in _OTHER_TYPES else None
    settings = unquoted(row.get("modelParameters") or row.get("model_parameters")) or {}
    cap = str(first_of(settings, _CAP))
    response = Response(
        row,
        model=first_of(row, _MODEL),
        prompt=prompt_text(unquoted(row.get("input"))),
        finish_reason="error" if row.get("level") == "ERROR" else finish_word(settings.get("finishReason")),
        max_tokens=int(cap) if cap.isdecimal() else None,
        cost=first_of(row, _COST) or None,  # 0 for a model with no price
    )
    take_output(response, row.get("output"))
    usage = unquoted(next(filter(None, map(row.get, _USAGE)), {}))
    apart = first_of(usage, _REASONING_APART)
    reasoning = first_of(usage, _REASONING_WITHIN) if apart is None else apart
    output = first_of(usage, ("output", "completion_tokens", "output_tokens"))
    prompt = sum([count or 0 for name, count in usage.items() if name.startswith("input")])
    # Langfuse's own total adds up every count, so it cannot show that one lies within another.
    tokens = generated(output, apart, prompt, usage.get("total"), apart=True)
    # One generation can also start another, so only the same count shows the same call.
    if tokens and (parent := first_of(row, ("parentObservationId", "parent_observation_id"))):
        response.inside = f"{parent}/{tokens}"
    response.span = f"{row.get('id')}/{tokens}"
    return [counted(response, tokens or None, reasoning, prompt)]
