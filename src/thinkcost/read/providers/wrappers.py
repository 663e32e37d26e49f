"""Any provider's record: a body, or a batch API's or a tracer's wrapper around one."""

from thinkcost.read.providers import batch_lines, langfuse, spans
from thinkcost.read.providers.bodies import BODIES, Parsers, parse_first
from thinkcost.read.records import Record, Response

_PARSERS: Parsers = BODIES + tuple((key, each.parse) for each in (batch_lines, langfuse, spans) for key in each.KEYS)


def parse_record(record: Record) -> list[Response] | None:
    """One response for each choice; [] for a provider's record that is no response; None for any other row."""
    return parse_first(_PARSERS, record)
