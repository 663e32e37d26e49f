"""The bodies that an API itself returns.

Each provider's module has `KEYS` and `parse`. A record goes to `parse` only if it has one of those keys.
"""

from collections.abc import Callable

from thinkcost.read.providers import anthropic, bedrock, chat, error_bodies, gemini, ollama, responses_api
from thinkcost.read.records import Record, Response

Parsers = tuple[tuple[str, Callable[[Record], list[Response] | None]], ...]

_PROVIDERS = (chat, responses_api, anthropic, gemini, bedrock, ollama, error_bodies)
BODIES: Parsers = tuple((key, provider.parse) for provider in _PROVIDERS for key in provider.KEYS)

# Chat Completions has two names, and the model decides between them.
_CAP_NAMES = {
    responses_api: "max_output_tokens",
    anthropic: "max_tokens",
    gemini: "maxOutputTokens",
    bedrock: "maxTokens",
    ollama: "num_predict",
}


def cap_name_of(body: Record) -> str | None:
    """What the API that returned this body calls the cap."""
    own = (each for each in _PROVIDERS if not body.keys().isdisjoint(each.KEYS) and each.parse(body) is not None)
    return _CAP_NAMES.get(next(own, chat))


def parse_first(parsers: Parsers, record: Record) -> list[Response] | None:
    for key, parse in parsers:
        if key in record and (responses := parse(record)) is not None:
            return responses
    return None


def parse_body(body: object) -> list[Response] | None:
    return parse_first(BODIES, body) if isinstance(body, dict) else None
