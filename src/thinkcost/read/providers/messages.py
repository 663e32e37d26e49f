"""Text out of chat messages."""

from typing import Any


def prompt_text(messages: Any) -> str | None:
    if isinstance(messages, list):
        return "\n\n".join(filter(None, map(prompt_text, messages))) or None
    if isinstance(messages, dict):
        return prompt_text(messages.get("content") or messages.get("text"))
    return messages if isinstance(messages, str) else None
