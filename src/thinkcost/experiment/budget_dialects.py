"""How each server takes a thinking budget. OpenAI's API has no such field, so each has made its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from thinkcost.errors import InputError
from thinkcost.experiment.chat_client import ChatClient
from thinkcost.experiment.event_loop import run_event_loop
from thinkcost.experiment.request_errors import RequestError
from thinkcost.experiment.run_settings import Settings
from thinkcost.read.records import dig
from thinkcost.wording import visible


@dataclass(frozen=True)
class Dialect:
    """Request fields are named by their paths, such as `thinking.budget_tokens`."""

    server: str
    budget_field: str
    switches: Mapping[str, Any] = field(default_factory=dict)  # fields that turn thinking on
    conflicts: tuple[str, ...] = ()  # fields that the server refuses beside a budget, or prefers to it
    minimum: int = 1
    caveat: str = ""  # when the budget may not hold, though the server accepts it

    def with_budget(self, settings: Settings) -> Settings:
        """The settings to send, with the budget among the extra fields. Refuse what cannot go with it."""
        budget = settings.thinking_budget or 0
        if budget < self.minimum:
            raise InputError(f"--thinking-budget must be at least {self.minimum:,} for {self.server}, not {budget:,}")
        if settings.reasoning_effort is not None and "reasoning_effort" in self.conflicts:
            raise InputError(f"{self.server} takes --thinking-budget or --reasoning-effort, but not both")
        for path in (self.budget_field, *self.conflicts):
            if dig(settings.extra, *path.split(".")) is not None:
                raise _clash(path)
        extra = settings.extra
        for path, value in {**self.switches, self.budget_field: budget}.items():
            extra = _with_field(extra, path.split("."), value)
        return replace(settings, extra=extra)


_ANTHROPIC = Dialect("Anthropic", "thinking.budget_tokens", {"thinking.type": "enabled"}, minimum=1024)
_OPENROUTER = Dialect(
    "OpenRouter",
    "reasoning.max_tokens",
    conflicts=("reasoning_effort", "reasoning.effort"),
    caveat="For a model that has only levels of effort, it chooses a level.",
)
# The first pattern that matches "host/model" decides. None means that the service has no budget.
_HOSTED: dict[str, Dialect | None] = {
    r"api\.anthropic\.com/": _ANTHROPIC,
    r"api\.fireworks\.ai/": replace(
        _ANTHROPIC, server="Fireworks", conflicts=("reasoning_effort",), caveat="Only some of its models keep to it."
    ),
    r"generativelanguage\.googleapis\.com/": Dialect(
        "Gemini",
        "extra_body.google.thinking_config.thinking_budget",  # the request itself has a field named extra_body
        conflicts=("reasoning_effort", "extra_body.google.thinking_config.thinking_level"),
        caveat="The model takes it as a guide.",
    ),
    r"openrouter\.ai/~?(openai|x-ai)/": None,  # it would choose a level of effort, and the log would show a budget
    r"openrouter\.ai/~?anthropic/": replace(_OPENROUTER, server="Claude on OpenRouter", minimum=1024, caveat=""),
    r"openrouter\.ai/": _OPENROUTER,
    r"([\w.-]+\.)?(dashscope(-\w+)?|maas)\.aliyuncs\.com/": Dialect(
        "DashScope", "thinking_budget", {"enable_thinking": True}, ("reasoning_effort",)
    ),
    r"api\.(openai\.com|deepseek\.com|groq\.com|x\.ai)/|[\w.-]+\.openai\.azure\.com/": None,
}
# By `owned_by` in the server's list of models.
_SELF_HOSTED = {
    "vllm": Dialect("vLLM", "thinking_token_budget", caveat="It needs a recent version and --reasoning-parser."),
    "llamacpp": Dialect(
        "llama.cpp",
        "thinking_budget_tokens",  # newer builds also know reasoning_budget_tokens, and prefer it
        conflicts=("reasoning_budget_tokens",),
        caveat="It needs a recent build, and the server's own --reasoning-budget may override it.",
    ),
    "sglang": Dialect(
        "SGLang",
        "custom_params.thinking_budget",
        caveat="It is ignored unless the server has --enable-strict-thinking and --reasoning-parser.",
    ),
}
_INSTEAD = "Use --reasoning-effort, or --extra KEY=N if you know the server's field for a budget."


def find_dialect(client: ChatClient, settings: Settings, retries: int) -> Dialect:
    """Tell the server by its host, or else ask it. Neither costs tokens. The client cannot be used afterwards."""
    endpoint, model = client.endpoint, settings.model
    if dialect := hosted_dialect(endpoint.host, model):
        return dialect
    try:
        if dialect := _listed_dialect(run_event_loop(lambda: client.list_models(retries), None), model):
            return dialect
        cause, advice = "its list of models does not show vLLM, SGLang or llama.cpp", _INSTEAD
    except RequestError as error:
        cause, advice = f"asking for its models failed ({error.message.rstrip('.')})", _INSTEAD
        if error.status in (404, 405):
            advice = f"Check --base-url, which usually ends in /v1. {_INSTEAD}"
        elif fatal := error.fatal_advice(settings, endpoint, has_succeeded=False):
            advice = fatal
        elif error.retryable:
            advice = "Repeat the command once the server is ready."
    raise InputError(visible(f"cannot send a thinking budget to {endpoint.public_url}: {cause}. {advice}"))


def hosted_dialect(host: str, model: str) -> Dialect | None:
    """The dialect of a hosted service, or None if the host is not a known one. Refuse a service with no budget."""
    for pattern, dialect in _HOSTED.items():
        if re.match(pattern, f"{host}/{model}"):
            if dialect is None:
                raise InputError(f"cannot send a thinking budget: {host} has none for {model!r}. {_INSTEAD}")
            return dialect
    return None


def _listed_dialect(listing: Any, model: str) -> Dialect | None:
    """The dialect of a server, from its answer to GET /models."""
    models = dig(listing, "data")
    if not isinstance(models, list):
        return None
    # A gateway lists models of several servers. llama.cpp has one model, and answers to any name.
    models = [each for each in models if dig(each, "id") == model] or models
    owners = {str(dig(each, "owned_by")) for each in models}
    return _SELF_HOSTED.get(owners.pop()) if len(owners) == 1 else None


def _with_field(fields: dict[str, Any], path: list[str], value: Any, depth: int = 0) -> dict[str, Any]:
    """A copy with one more nested field. The user's own fields beside it are kept."""
    name = path[depth]
    old = fields.get(name)
    if depth + 1 < len(path) and isinstance(old, dict | None):
        return fields | {name: _with_field(old or {}, path, value, depth + 1)}
    if depth + 1 == len(path) and old in (None, value):
        return fields | {name: value}
    raise _clash(".".join(path[: depth + 1]))


def _clash(path: str) -> InputError:
    return InputError(f"--extra sets {path}, which clashes with --thinking-budget: leave out one of them")
