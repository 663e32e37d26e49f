"""Conversations and tools, from the forms that data sets and harnesses use to that of Chat Completions.

What has no such form raises a ValueError, whose text completes "column 'x' …".
"""

from pathlib import Path
from typing import Any

from thinkcost.experiment.task_images import image_part
from thinkcost.read.providers.messages import as_text, is_reply
from thinkcost.read.records import Record, first_of

_ROLES = {"human": "user"} | {role: role for role in ("system", "developer", "user", "tool", "function")}
_KEPT = ("name", "tool_call_id", "function_call", "reasoning_content", "reasoning_details", "prefix", "partial")
_TEXTS = ("text", "input_text", "output_text")
_AS_THEY_ARE = ("input_audio", "audio_url", "video_url", "file", "refusal")
_SLOT = {"type": "image"}  # stands for the next image of the row's own column


def chat_message(given: Record, folder: Path) -> Record:
    speaker = given.get("role") or given.get("from")
    role = "assistant" if is_reply(given) else _ROLES.get(str(speaker).lower())
    if role is None:
        raise ValueError(f"has a message with the unknown role {speaker!r}")
    content = first_of(given, ("content", "value", "parts", "text", "prompt"))
    if isinstance(content, list | dict):
        content = [_part(part, folder) for part in (content if isinstance(content, list) else [content])]
    elif content is not None:
        content = as_text(content)
    message = {"role": role, "content": content} | {key: given[key] for key in _KEPT if given.get(key)}
    if calls := given.get("tool_calls"):
        message["tool_calls"] = list(map(_tool_call, calls))
    if images := given.get("images"):  # Ollama
        add_images([message], [image_part(image, folder) for image in images])
    return message


def _part(part: Any, folder: Path) -> Record:
    if not isinstance(part, dict):
        return {"type": "text", "text": as_text(part)}
    kind = part.get("type") or next(iter(part), None)
    if kind in _TEXTS:
        cache = {"cache_control": part["cache_control"]} if part.get("cache_control") else {}
        return {"type": "text", "text": as_text(first_of(part, ("text", "content")))} | cache
    if kind in ("image", "image_url", "input_image"):
        image = first_of(part, ("image_url", "image", "source", "url", "path", "file_id"))
        return _SLOT if image is None else image_part(image, folder, part.get("detail"))
    if kind in _AS_THEY_ARE and kind in part:
        return part
    raise ValueError(f"has a part of the type {kind!r}, which Chat Completions does not take")


def _tool_call(call: Record) -> Record:
    function = call.get("function")
    if not isinstance(function, dict):  # Inspect has the name there
        function, call = call | {"name": function or call.get("name")}, {"id": call.get("id")}
    named = {"name": function.get("name"), "arguments": as_text(function.get("arguments") or {})}
    return call | {"type": "function", "function": named}


def add_images(messages: list[Record], images: list[Record]) -> None:
    """Put them in the places that the messages keep for them, or else before the text of the first question."""
    lists = [message["content"] for message in messages if isinstance(message["content"], list)]
    slots = [(parts, place) for parts in lists for place, part in enumerate(parts) if part is _SLOT]
    if slots and len(slots) != len(images):
        raise ValueError(f"has places for {len(slots)} images, but the row has {len(images)}")
    for (parts, place), image in zip(slots, images, strict=False):
        parts[place] = image
    if images and not slots:
        asking = next((message for message in messages if message["role"] == "user"), messages[0])
        asking["content"] = [*images, *_parts_of(asking)]


def add_text(messages: list[Record], text: str) -> None:
    """Add a paragraph to the last question."""
    asking = next((message for message in reversed(messages) if message["role"] == "user"), messages[-1])
    parts = _parts_of(asking)
    if isinstance(asking["content"], str):
        asking["content"] += f"\n\n{text}"
    elif parts and parts[-1]["type"] == "text":  # some servers join parts with nothing between them
        parts[-1]["text"] += f"\n\n{text}"
    else:
        asking["content"] = [*parts, {"type": "text", "text": text}]


def _parts_of(message: Record) -> list[Record]:
    content = message["content"] or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def chat_tool(tool: Record) -> Record:
    """Inspect, Anthropic and many data sets give a function without the object around it."""
    if "function" in tool or tool.get("type") not in (None, "function"):
        return tool
    if not tool.get("name"):
        raise ValueError("has a tool with no name")
    function = {key: tool.get(key) for key in ("name", "description", "strict")}
    function["parameters"] = first_of(tool, ("parameters", "input_schema", "inputSchema"))
    return {"type": "function", "function": {key: value for key, value in function.items() if value is not None}}


def chat_tool_choice(choice: str | Record) -> str | Record:
    if isinstance(choice, dict) and "name" in choice:
        return {"type": "function", "function": {"name": choice["name"]}}
    word = choice["type"] if isinstance(choice, dict) and choice.keys() == {"type"} else choice
    return "required" if word == "any" else word
