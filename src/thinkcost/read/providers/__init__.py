"""Bodies that model providers return, and the wrappers that batches and tracers put round them."""

from thinkcost.read.log import Record
from thinkcost.read.providers import batch, langfuse, spans
from thinkcost.read.providers.bodies import PARSERS as _BODIES
from thinkcost.read.providers.bodies import Parsers, by_key, parse_first
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.response import Response

__all__ = ["parse_body", "prompt_text"]

_PARSERS: Parsers = _BODIES + by_key(batch, langfuse, spans)


def parse_body(body: Record) -> list[Response] | None:
    """One response per choice; [] for a provider's record that is no response; None for any other row."""
    return parse_first(_PARSERS, body)
