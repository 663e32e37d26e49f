"""Result lines of OpenAI's and Anthropic's batch APIs."""

from thinkcost.read.providers.bodies import parse_body
from thinkcost.read.providers.error_bodies import failed
from thinkcost.read.records import Record, Response, dig

KEYS = ("custom_id",)
LINE_KEYS = {"id", "custom_id", "response", "error", "result"}
_RESULTS = ("succeeded", "errored", "canceled", "expired")


def parse(line: Record) -> list[Response] | None:
    reply = line.get("response")
    if isinstance(reply, dict) and ("body" in reply or "status_code" in reply):
        body = None if line.get("error") or (reply.get("status_code") or 200) >= 400 else reply.get("body")
    elif (result := dig(line, "result", "type")) in _RESULTS:
        body = line["result"].get("message") if result == "succeeded" else None
    elif reply is None and line.get("error") and line.keys() <= LINE_KEYS:
        body = None
    else:
        return None
    responses = parse_body(body) or [] if body else failed()
    for response in responses:
        response.item = str(line["custom_id"])
    return responses
