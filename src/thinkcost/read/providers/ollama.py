"""Ollama's own chat and generate endpoints."""

from thinkcost.read.providers.messages import take_message
from thinkcost.read.records import Call, Record, Response
from thinkcost.read.usage import Usage, with_usage

KEYS = ("done",)
_OWN_KEYS = {"eval_count", "done_reason", "total_duration"}
_FRAGMENT_KEYS = {"model", "created_at", "message", "response", "thinking", "done", "logprobs"}


def parse(body: Record) -> list[Response] | None:
    message = body.get("message")
    if isinstance(body.get("response"), str):
        message = {"content": body["response"], "thinking": body.get("thinking")}
    if not isinstance(body["done"], bool) or not isinstance(message, dict):
        return None
    if _OWN_KEYS.isdisjoint(body) and not ("created_at" in body and body.keys() <= _FRAGMENT_KEYS):
        return None
    if not body["done"] or body.get("done_reason") in ("load", "unload"):
        return []
    call = Call(model=body.get("model"), time=body.get("created_at"), finish_reason=body.get("done_reason") or None)
    take_message(call, message)
    tokens = body.get("eval_count")
    if call.finish_reason == "stop" and not (call.answer or call.trace) and (tokens or 0) > 1:
        call.answer = None  # the last line of a stream: the text was in the fragments
    return [Response([with_usage(call, Usage(tokens, input=body.get("prompt_eval_count")))])]
