"""The request fields that we know, and the shape of each value. None of them is a place for a secret.

A shape is a type, a list with the shape of each entry, or an object with the shapes of its keys (`...` is any key).
"""

from typing import Any

_NUMBER = int | float
_SCHEMA = dict | str
_FUNCTION = {"name": str, "description": str, "parameters": dict, "strict": bool}
_THINKING = {"type": str, "effort": str, "budget_tokens": int, "max_tokens": int, "summary": str, "display": str}
_CONSTRAINTS = {"json": _SCHEMA, "regex": str, "choice": [str], "grammar": str}
_PENALTIES = "frequency_penalty presence_penalty repetition_penalty repeat_penalty length_penalty"

# A column of tasks with one of these names is a part of the request.
OF_TASKS: dict[str, Any] = {
    **dict.fromkeys(["max_tokens", "min_tokens", "top_k"], int),
    **dict.fromkeys(f"temperature top_p min_p typical_p {_PENALTIES}".split(), _NUMBER),
    **dict.fromkeys(
        ["parallel_tool_calls", "continue_final_message", "add_generation_prompt", "enable_thinking"], bool
    ),
    **{f"guided_{name}": shape for name, shape in _CONSTRAINTS.items()},
    "structured_outputs": _CONSTRAINTS,
    "reasoning_effort": str,
    "stop": [str],
    "logit_bias": {...: _NUMBER},
    "tools": [{"type": str, "function": _FUNCTION}],
    "tool_choice": {"type": str, "function": _FUNCTION},
    "functions": [_FUNCTION],
    "response_format": {"type": str, "schema": dict, "json_schema": _FUNCTION | {"schema": dict}},
    "chat_template_kwargs": {"reasoning_effort": str, "thinking_budget": int},
}
# A table may mean something else by these names, so they count only where it plainly holds a request.
OF_REQUESTS: dict[str, Any] = OF_TASKS | {
    **dict.fromkeys(["seed", "n", "top_logprobs", "repeat_last_n"], int),
    **dict.fromkeys(["service_tier", "verbosity", "reasoning_format", "grammar"], str),
    "logprobs": bool,
    "stop_token_ids": [int],
    "reasoning": _THINKING,
    "thinking": _THINKING,
}
HARMLESS: dict[str, Any] = OF_REQUESTS | {
    **dict.fromkeys(["thinking_budget", "thinking_token_budget", "thinking_budget_tokens"], int),
    "reasoning_budget_tokens": int,
    "custom_params": {"thinking_budget": int},
    "stream_options": {},
    "provider": {"order": [str], "only": [str], "ignore": [str], "quantizations": [str], "sort": str},
    "extra_body": {"google": {"thinking_config": {"thinking_budget": int, "thinking_level": str}}},
}
