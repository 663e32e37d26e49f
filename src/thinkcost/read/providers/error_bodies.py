"""The body of a request that failed."""

from thinkcost.read.records import Call, Record, Response

KEYS = ("error", "object")
# A row with any other key is a user's own, with an error column.
_OWN_KEYS = {"error", "object", "type", "code", "status", "message", "param", "request_id", "user_id"}


def parse(body: Record) -> list[Response] | None:
    return failed() if (body.get("error") or body.get("object") == "error") and body.keys() <= _OWN_KEYS else None


def failed(model: str | None = None) -> list[Response]:
    return [Response([Call(model=model, finish_reason="error")])]
