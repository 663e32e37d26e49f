"""Ollama's own chat and generate endpoints."""

from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record, Response
from thinkcost.read.usage import Usage, as_number, with_usage
from thinkcost.schema import NO_ID

KEYS = ("done",)
_OWN_KEYS = {"eval_count", "done_reason", "total_duration"}
_FRAGMENT_KEYS = {"model", "created_at", "message", "response", "thinking", "done", "logprobs"}
_LONGEST_PIECE = 30  # characters; a stream sends about one token at a time


def parse(body: Record) -> list[Response] | None:
    message = body.get("message")
    if isinstance(body.get("response"), str):
        message = {"content": body["response"], "thinking": body.get("thinking")}
    if not isinstance(body["done"], bool) or not isinstance(message, dict):
        return None
    if _OWN_KEYS.isdisjoint(body) and not ("created_at" in body and body.keys() <= _FRAGMENT_KEYS):
        return None
    if body.get("done_reason") in ("load", "unload"):
        return []
    call = Call(model=body.get("model"), time=body.get("created_at"), finish_reason=body.get("done_reason") or None)
    take_message(call, message)
    tokens, length = as_number(body.get("eval_count")), len(call.answer or "") + len(call.trace or "")
    if not body["done"]:
        if length <= _LONGEST_PIECE:
            return []
        # A whole reply that the server aborted, unless the end of a stream follows it.
        call.finish_reason, call.response_id, call.fragment = "incomplete", NO_ID, True
    elif not length and not call.tool_calls and (tokens or 0) > 1:  # the end of a stream, whose text came before
        call.answer, call.response_id = None, NO_ID
    return [Response([with_usage(call, Usage(tokens, input=as_number(body.get("prompt_eval_count"))))])]
