"""OpenAI's Responses API."""

from thinkcost.read.providers.chat import cost_in
from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_usage
from thinkcost.vocabulary import cap_in, finish_meaning

KEYS = ("object", "sequence_number")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_CLIENT_CALLS = ("function_call", "custom_tool_call", "computer_call", "local_shell_call", "apply_patch_call")


def parse(body: Record) -> list[Response] | None:
    if "sequence_number" in body and str(body.get("type")).startswith("response."):
        return [_response(body["response"])] if body["type"] in _LAST_EVENTS else []
    if body.get("object") == "response" and ("status" in body or isinstance(body.get("output"), list)):
        return [_response(body)]
    return None


def _response(body: Record) -> Response:
    call = Call(model=body.get("model"), max_tokens=cap_in(body), time=body.get("created_at"))
    call.finish_reason = _finish(body)
    parts = []
    for item in body.get("output") or ():
        kind = item.get("type")
        if kind == "message" and item.get("phase") != "commentary":
            parts += item["content"] if isinstance(item["content"], list) else [item["content"]]
        elif kind == "reasoning":
            parts.append(item)
        elif kind in _CLIENT_CALLS:
            parts.append({"type": "tool_call"})
    counts = body.get("usage") or {}
    usage = Usage(
        output=counts.get("output_tokens"),
        reasoning=dig(counts, "output_tokens_details", "reasoning_tokens"),
        input=counts.get("input_tokens"),
        total=counts.get("total_tokens"),
        cached=dig(counts, "input_tokens_details", "cached_tokens"),
        cost=cost_in(counts),
    )
    return Response([with_usage(take_message(call, {"content": parts}), usage)])


def _finish(body: Record) -> str | None:
    status = body.get("status")
    if finish_meaning(status) == "error" or body.get("error"):
        return "error"
    reason = (body.get("incomplete_details") or {}).get("reason")
    return "length" if finish_meaning(reason) == "cut" else reason or status
