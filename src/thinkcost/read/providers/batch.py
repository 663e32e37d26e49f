"""Result lines of OpenAI's and Anthropic's batch APIs."""

from thinkcost.read.log import Record
from thinkcost.read.providers.bodies import parse_wrapped
from thinkcost.read.response import Response, dig

KEYS = ("custom_id",)
LINE_KEYS = {"id", "custom_id", "response", "error", "result"}
_RESULTS = ("succeeded", "errored", "canceled", "expired")


def parse(line: Record) -> list[Response] | None:
    reply = line.get("response")
    if isinstance(reply, dict) and ("body" in reply or "status_code" in reply):
        body, failed = reply.get("body"), line.get("error") or (reply.get("status_code") or 200) >= 400
    elif (result := dig(line, "result", "type")) in _RESULTS:
        body, failed = line["result"].get("message"), result != "succeeded"
    elif reply is None and line.get("error") and line.keys() <= LINE_KEYS:
        body, failed = None, True
    else:
        return None
    responses = [Response(line, finish_reason="error")] if failed or not body else parse_wrapped(body) or []
    for response in responses:
        response.record, response.item = line, str(line["custom_id"])
    return responses
