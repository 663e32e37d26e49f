"""OpenTelemetry spans, with attributes as an object or in OTLP's encoding."""

from typing import Any

from thinkcost.read.cells import unquoted
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.providers.traced import finish_word, take_output
from thinkcost.read.records import Call, Record, Response, dig, first_of
from thinkcost.read.usage import Usage, share_usage

KEYS = ("attributes", "gen_ai.usage.output_tokens")
_SPAN_KEYS = {"spanContext", "spanId", "span_id", "startTimeUnixNano"}
_CALLS = ("chat", "text_completion", "generate_content")
_FAILED = (2, "ERROR", "STATUS_CODE_ERROR")

# The GenAI conventions come first, then their older names and those of OpenLLMetry, Vercel and OpenInference.
_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_TOTAL = ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "ai.usage.totalTokens", "llm.token_count.total")
_REASONING = (
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "ai.usage.reasoningTokens",
    "llm.token_count.completion_details.reasoning",
)
_CACHED = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_WRITTEN = ("gen_ai.usage.cache_creation.input_tokens", "llm.token_count.prompt_details.cache_write")
_FINISH = ("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason", "llm.finish_reason")
_PROMPT = ("gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages", "input.value")
_TEXT = ("gen_ai.completion.0.content", "ai.response.text", "ai.response.object", "output.value")


def parse(span: Record) -> list[Response] | None:
    values = span.get("attributes", span)
    is_span = not _SPAN_KEYS.isdisjoint(span) or ("context" in span and "parent_id" in span)
    if is_span and isinstance(values, list):
        values = {entry["key"]: _otlp_value(entry.get("value") or {}) for entry in values}
    if not isinstance(values, dict):
        return None
    output, model = first_of(values, _OUTPUT), first_of(values, _MODEL)
    if not is_span and output is None:
        return None
    status = span.get("status")
    failed = isinstance(status, dict) and first_of(status, ("code", "status_code")) in _FAILED
    operation = values.get("gen_ai.operation.name")
    is_call = operation in _CALLS if operation else output is not None or (failed and model)
    if not is_call or values.get("openinference.span.kind", "LLM") != "LLM":
        return []
    reasons = unquoted(first_of(values, _FINISH))
    reasons = reasons if isinstance(reasons, list) and reasons else [reasons]
    messages = unquoted(values.get("gen_ai.output.messages"))
    own_id, parent_id = _ids(span)
    calls = []
    for number, reason in enumerate(reasons):
        call = Call(
            model=model,
            prompt=prompt_text(unquoted(first_of(values, _PROMPT))),
            finish_reason="error" if failed else finish_word(reason),
            max_tokens=values.get("gen_ai.request.max_tokens"),
            span=own_id,
            parent_span=parent_id,
        )
        own = dig(messages, number) if len(reasons) > 1 else messages or first_of(values, _TEXT)
        take_output(call, own)
        call.trace = call.trace or values.get("ai.response.reasoning")
        calls.append(call)
    usage = Usage(*(first_of(values, names) for names in (_OUTPUT, _REASONING, _INPUT, _TOTAL, _CACHED, _WRITTEN)))
    return [Response([call]) for call in share_usage(calls, usage)]


def _ids(span: Record) -> tuple[str | None, str | None]:
    """The span's and its parent's, as OTLP and the SDKs for Python and JavaScript write them."""
    context = first_of(span, ("spanContext", "context"))
    own = context if isinstance(context, dict) else span
    trace, identity = first_of(own, ("traceId", "trace_id")), first_of(own, ("spanId", "span_id"))
    parent = first_of(span, ("parentSpanId", "parent_span_id", "parent_id")) or dig(span, "parentSpanContext", "spanId")
    return f"{trace}/{identity}" if identity else None, f"{trace}/{parent}" if parent else None


def _otlp_value(value: Record) -> Any:
    for kind, inner in value.items():
        if kind == "arrayValue":
            return [_otlp_value(entry) for entry in inner.get("values", ())]
        if kind == "kvlistValue":
            return {entry["key"]: _otlp_value(entry["value"]) for entry in inner.get("values", ())}
        return int(inner) if kind == "intValue" else inner
    return None
