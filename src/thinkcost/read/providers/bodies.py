"""The bodies that an API returns itself. Each module has KEYS, one of which its bodies hold, and `parse`."""

from collections.abc import Callable
from types import ModuleType

from thinkcost.read.log import Record
from thinkcost.read.providers import anthropic, bedrock, chat, failures, gemini, ollama, responses
from thinkcost.read.response import Response

Parsers = tuple[tuple[str, Callable[[Record], list[Response] | None]], ...]


def by_key(*modules: ModuleType) -> Parsers:
    return tuple((key, module.parse) for module in modules for key in module.KEYS)


PARSERS = by_key(chat, responses, anthropic, gemini, bedrock, ollama, failures)


def parse_first(parsers: Parsers, body: Record) -> list[Response] | None:
    for key, parse in parsers:
        if key in body and (found := parse(body)) is not None:
            return found
    return None


def parse_wrapped(body: object) -> list[Response] | None:
    return parse_first(PARSERS, body) if isinstance(body, dict) else None
