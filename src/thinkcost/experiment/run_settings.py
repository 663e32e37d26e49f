"""The model settings of a run, and the request body that they make."""

import json
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import Any

from thinkcost.errors import InputError

# Request fields that --extra may not set, because the log depends on them, and the option to use instead.
_RESERVED = {
    "model": "--model",
    "messages": "--system",
    "max_tokens": "--max-tokens",
    "max_completion_tokens": "--max-tokens",
    "n": "--samples",
    "temperature": "--temperature",
    "reasoning_effort": "--reasoning-effort",
}
OPTIONS = ("max_tokens", "temperature", "reasoning_effort")  # request fields that are settings of their own
_SYSTEM_ROLES = ("system", "developer")
_THINKING_SWITCHES = [
    ("chat_template_kwargs", "enable_thinking"),
    ("chat_template_kwargs", "thinking"),
    ("reasoning", "enabled"),
]


@dataclass(frozen=True)
class Settings:
    """Everything that affects a response, apart from the messages."""

    model: str
    max_tokens: int | None = None
    system: str | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    guard: bool = False
    thinking_budget: int | None = None  # `budget_dialects.py` puts it in `extra`, under the server's name for it

    def __post_init__(self) -> None:
        for key in self.extra.keys() & _RESERVED.keys():
            raise InputError(f"--extra cannot set {key}: use {_RESERVED[key]}")
        if self.guard and self.extra.get("stream") is False:
            raise InputError("--guard needs a stream: leave out --extra stream=false")
        try:
            json.dumps([self.temperature, self.extra], allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"--temperature and --extra must be plain JSON values ({error})") from None
        if self.thinking_budget is not None:
            self._check_budget(self.thinking_budget)

    def _check_budget(self, budget: int) -> None:
        if type(budget) is not int or budget <= 0:
            raise InputError(f"--thinking-budget must be a whole number above 0, not {budget!r}")
        if self.max_tokens is not None and budget >= self.max_tokens:
            raise InputError("--thinking-budget must be below --max-tokens, to leave room for the answer")
        # Reports take a logged budget to mean that the model reasoned.
        if self.reasoning_effort == "none":
            raise InputError("--reasoning-effort none turns thinking off, so it clashes with --thinking-budget")
        for key, switch in _THINKING_SWITCHES:
            if isinstance(fields := self.extra.get(key), dict) and fields.get(switch) is False:
                raise InputError(f"--extra turns thinking off in {key}, so it clashes with --thinking-budget")

    def with_fields(self, fields: dict[str, Any]) -> Settings:
        """The settings for a task that has these request fields. What the run sets wins."""
        own = {name: fields[name] for name in OPTIONS if name in fields and getattr(self, name) is None}
        extra = {name: value for name, value in fields.items() if name not in OPTIONS}
        return replace(self, **own, extra=extra | self.extra) if fields else self

    def overruled(self, messages: list[dict[str, Any]], fields: dict[str, Any]) -> list[str]:
        """The parts of a task's request that the run sets otherwise."""
        ours = {name: getattr(self, name) for name in ("model", *OPTIONS) if getattr(self, name) is not None}
        ours |= self.extra
        names = [name for name, value in fields.items() if value is not None and ours.get(name, value) != value]
        is_replaced = messages[0]["role"] in _SYSTEM_ROLES and self._with_system(messages) != messages
        return [*names, "system"] if is_replaced else names

    def _with_system(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if self.system is None:
            return messages
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, *dropwhile(lambda message: message["role"] in _SYSTEM_ROLES, messages)]

    def request(self, messages: list[dict[str, Any]], cap_field: str, ask_usage: bool) -> dict[str, Any]:
        streams = self.extra.get("stream", True)
        fields = {
            "model": self.model,
            "messages": self._with_system(messages),
            "stream": True,
            "stream_options": {"include_usage": True} if streams and ask_usage else None,
            cap_field: self.max_tokens,
            "temperature": self.temperature,
            "reasoning_effort": self.reasoning_effort,
        }
        return {key: value for key, value in fields.items() if value is not None} | self.extra
