"""OTLP exports: OpenTelemetry spans, grouped by resource and scope."""

from collections.abc import Iterator

from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader
from thinkcost.read.providers import spans
from thinkcost.read.records import Response


def _read(log: Log) -> Iterator[Response]:
    for export in log.records():
        scopes = (scope for each in export.get("resourceSpans") or () for scope in each.get("scopeSpans") or ())
        for span in (span for scope in scopes for span in scope.get("spans") or ()):
            responses = spans.parse(span) or []
            if not responses:
                log.leave_out("with no model call")
            for response in responses:
                response.record = span
                yield response


READER = Reader("an OTLP export", lambda record: isinstance(record.get("resourceSpans"), list), _read)
