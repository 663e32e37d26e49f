"""OTLP exports: OpenTelemetry spans, grouped by resource and scope."""

from collections.abc import Iterator

from thinkcost.read.log import Log
from thinkcost.read.providers import spans
from thinkcost.read.response import Format, Response


def _read(log: Log) -> Iterator[Response]:
    total = kept = 0
    for export in log.records():
        for resource in export.get("resourceSpans") or ():
            for scope in resource.get("scopeSpans") or ():
                for span in scope.get("spans") or ():
                    total += 1
                    if responses := spans.parse(span):
                        kept += 1
                        yield from responses
    if kept < total:
        log.note(f"{log.name}: left out {total - kept} of {total} spans, which are no model call.")


FORMATS = (Format("an OTLP export", lambda record: isinstance(record.get("resourceSpans"), list), _read),)
