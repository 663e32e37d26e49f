"""OpenAI's Responses API."""

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import take_message
from thinkcost.read.providers.usage import cost_of, counted, generated
from thinkcost.read.response import Response, dig

KEYS = ("object", "sequence_number")
_FAILED = ("failed", "cancelled", "queued", "in_progress")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_CLIENT_CALLS = ("function_call", "custom_tool_call", "computer_call", "local_shell_call", "apply_patch_call")


def parse(body: Record) -> list[Response] | None:
    if "sequence_number" in body and str(body.get("type")).startswith("response."):
        return [_response(body["response"])] if body["type"] in _LAST_EVENTS else []
    if body.get("object") == "response" and ("status" in body or isinstance(body.get("output"), list)):
        return [_response(body)]
    return None


def _response(body: Record) -> Response:
    response = Response(
        body, model=body.get("model"), max_tokens=body.get("max_output_tokens"), finish_reason=_finish(body)
    )
    parts = []
    for item in body.get("output") or ():
        kind = item.get("type")
        if kind == "message" and item.get("phase") != "commentary":
            parts += item["content"] if isinstance(item["content"], list) else [item["content"]]
        elif kind == "reasoning":
            parts.append(item)
        elif kind in _CLIENT_CALLS:
            parts.append({"type": "tool_call"})
    take_message(response, {"content": parts})
    usage = body.get("usage") or {}
    prompt, reasoning = usage.get("input_tokens"), dig(usage, "output_tokens_details", "reasoning_tokens")
    tokens = generated(usage.get("output_tokens"), reasoning, prompt, usage.get("total_tokens"))
    response.cost = cost_of(usage)
    return counted(response, tokens, reasoning, prompt)


def _finish(body: Record) -> str | None:
    status = body.get("status")
    if status in _FAILED or body.get("error"):
        return "error"
    reason = (body.get("incomplete_details") or {}).get("reason")
    return "length" if reason == "max_output_tokens" else reason or status
