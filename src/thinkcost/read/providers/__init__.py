"""Bodies that model providers return."""

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.response import Response

__all__ = ["parse_body", "prompt_text"]


def parse_body(body: Record) -> list[Response] | None:
    return None
