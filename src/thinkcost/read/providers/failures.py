"""The body of a request that failed."""

from thinkcost.read.log import Record
from thinkcost.read.response import Response

KEYS = ("error", "object")
# A row with any other key is a user's own, with an error column.
_OWN_KEYS = {"error", "object", "type", "code", "status", "message", "param", "request_id", "user_id"}


def parse(body: Record) -> list[Response] | None:
    if (body.get("error") or body.get("object") == "error") and body.keys() <= _OWN_KEYS:
        return [Response(body, finish_reason="error")]
    return None
