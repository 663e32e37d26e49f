"""The settings that a model's service accepts, where the model's name shows the service."""

import re
from typing import NamedTuple


class Service(NamedTuple):
    """A setting is None if the service lacks it, or if that is not known."""

    cap_name: str | None = None
    less_effort: str | None = None  # a value of reasoning_effort
    against_loops: str | None = None  # a request field and its value
    has_sampling_settings: bool = True
    cap_limits_reasoning: bool = True


# The first pattern that matches decides. A name such as Qwen/Qwen3-32B shows the maker, and not the service.
_SERVICES = {
    r"(^|/)grok": Service(cap_limits_reasoning=False),
    r"^(openai[/:]|azure/)?(o1-(mini|preview)|gpt-[5-9][\d.]*-(pro|chat))": Service(has_sampling_settings=False),
    r"^(openai[/:]|azure/)?(o[134]|gpt-[5-9])([-.]|$)": Service("max_completion_tokens", "low", None, False),
    r"^(deepseek/)?deepseek-reasoner$": Service("max_tokens", has_sampling_settings=False),
    r"^(anthropic[/:])?claude": Service(has_sampling_settings=False),
    r"^groq/.*gpt-oss": Service("max_completion_tokens", "low"),
    r"^(hosted_vllm|vllm|sglang)/.*qwen-?3": Service("max_tokens", against_loops="presence_penalty=1.5"),
    r"^(hosted_vllm|vllm|sglang)/": Service("max_tokens", against_loops="repetition_penalty=1.05"),
    r"\.gguf$": Service("max_tokens", against_loops="repeat_penalty=1.1"),
}


def service_of(model: str | None) -> Service:
    name = (model or "").lower()
    return next((service for pattern, service in _SERVICES.items() if re.search(pattern, name)), Service())
