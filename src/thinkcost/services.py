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
    budget_name: str | None = None  # of its thinking budget
    lacks_budget: bool = False


_OPENAI = Service("max_completion_tokens", has_sampling_settings=False, lacks_budget=True)
_VLLM = Service("max_tokens", against_loops="repetition_penalty=1.05", budget_name="thinking_token_budget")
_SGLANG = _VLLM._replace(budget_name="custom_params.thinking_budget")
_FOR_QWEN = "presence_penalty=1.5"

# The first pattern that matches decides. A name such as Qwen/Qwen3-32B shows the maker, and not the service.
_SERVICES = {
    r"(^|/)grok": Service(cap_limits_reasoning=False, lacks_budget=True),
    r"^(openai[/:]|azure/)?(o1-(mini|preview)|gpt-[5-9][\d.]*-(pro|chat))": _OPENAI,
    r"^(openai[/:]|azure/)?(o[134]|gpt-[5-9])([-.]|$)": _OPENAI._replace(less_effort="low"),
    r"^(deepseek/)?deepseek-reasoner$": Service("max_tokens", has_sampling_settings=False, lacks_budget=True),
    r"^(anthropic[/:])?claude": Service(has_sampling_settings=False, budget_name="thinking.budget_tokens"),
    r"^(gemini/|models/)?gemini-2\.5": Service(budget_name="thinkingBudget"),
    r"^groq/.*gpt-oss": Service("max_completion_tokens", "low", lacks_budget=True),
    r"^(groq|ollama(_chat)?)/": Service(lacks_budget=True),
    r"^dashscope/": Service(budget_name="thinking_budget"),
    r"^(hosted_)?vllm/.*qwen-?3": _VLLM._replace(against_loops=_FOR_QWEN),
    r"^(hosted_)?vllm/": _VLLM,
    r"^sglang/.*qwen-?3": _SGLANG._replace(against_loops=_FOR_QWEN),
    r"^sglang/": _SGLANG,
    r"\.gguf$": Service("max_tokens", against_loops="repeat_penalty=1.1", budget_name="thinking_budget_tokens"),
}


def service_of(model: str | None) -> Service:
    name = (model or "").lower()
    return next((service for pattern, service in _SERVICES.items() if re.search(pattern, name)), Service())
