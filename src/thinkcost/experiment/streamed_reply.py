"""Collecting the chunks of one streamed reply, and turning them into the fields of a log row."""

from typing import Any

import polars as pl

from thinkcost.measuring.counting import estimate_tokens
from thinkcost.measuring.markers import split_reasoning
from thinkcost.measuring.traces import LoopGuard, Part
from thinkcost.read.providers.bodies import parse_body
from thinkcost.read.providers.messages import as_text
from thinkcost.read.records import Call, dig

_TEXT_FIELDS = ("reasoning_content", "reasoning", "content", "refusal")
# Reasoning is clearly over its budget beyond this. Estimates are rough, and a server may add closing words.
_BUDGET_FACTOR, _BUDGET_SLACK = 1.25, 32
_CHARACTERS_PER_TOKEN, _MOST_CHARACTERS_PER_TOKEN = 4, 6  # rough figures, for streams that have not ended


class Reply:
    def __init__(self, guard: bool, prompt: str | None = None) -> None:
        self.prompt = prompt  # the task's messages, as one text
        self.finish_reason: str | None = None
        self.looping = False
        self._characters = self._chunks = 0  # of those that had text
        self._tool_calls: dict[Any, dict[str, str]] = {}
        self._texts: dict[str, list[str]] = {name: [] for name in _TEXT_FIELDS}
        # Each text has its own guard, since some servers send the same reasoning under both names.
        self._guards: dict[Any, LoopGuard] | None = {} if guard else None
        self._details: dict[str, list[str]] = {}  # OpenRouter's reasoning, by its type
        self._native_finish_reason = None
        self._usage: dict[str, Any] | None = None
        self._model: str | None = None

    @property
    def tokens_so_far(self) -> int:
        """An estimate from the text. A chunk holds at least one token."""
        return max(self._chunks, self._characters // _CHARACTERS_PER_TOKEN)

    @property
    def counted_tokens(self) -> int | None:
        """The server's own count, which even an aborted reply may have."""
        return self._call().tokens if self._usage else None

    def is_surely_over(self, cap: int) -> bool:
        return max(self._chunks, self._characters // _MOST_CHARACTERS_PER_TOKEN) > cap

    def add(self, chunk: dict[str, Any]) -> None:
        """Add one chunk of the stream, or a whole completion."""
        for choice in (chunk.get("choices") or ())[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            before = self._characters
            for name in _TEXT_FIELDS:
                if text := delta.get(name):
                    self._add_text(name, text)
            if isinstance(text := delta.get("reasoning"), str) and text == delta.get("reasoning_content"):
                self._characters -= len(text)  # it came under both names
            for call in delta.get("tool_calls") or ():
                self._add_tool_call(call)
            if function := delta.get("function_call"):
                self._add_tool_call({"function": function})
            self._chunks += self._characters > before
            for part in delta.get("reasoning_details") or ():
                self._details.setdefault(part.get("type"), []).append(part.get("text") or "")
            if choice.get("finish_reason"):
                self.finish_reason = choice["finish_reason"]
                self._native_finish_reason = choice.get("native_finish_reason")
            elif self.finish_reason is None:
                self._usage = None  # it was a running count, and this chunk has added to it
        self._usage = chunk.get("usage") or dig(chunk, "x_groq", "usage") or self._usage
        self._model = chunk.get("model") or self._model

    def _add_text(self, name: str, text: str | list[dict[str, Any]]) -> None:
        if not isinstance(text, str):  # Mistral sends a list of typed parts
            for part in text:
                thinking = part.get("thinking")
                self._add_text("reasoning" if thinking else name, thinking or part.get("text") or "")
            return
        self._texts[name].append(text)
        self._characters += len(text)
        has_reasoned = self._texts["reasoning"] or self._texts["reasoning_content"]
        self._watch(name, "reasoning" if name.startswith("reasoning") else "reply" if has_reasoned else None, text)

    def _watch(self, key: Any, part: Part | None, text: str) -> None:
        if self._guards is not None:
            self._guards[key] = guard = self._guards.get(key) or LoopGuard(self.prompt, part)
            self.looping |= guard.feed(text)

    def _add_tool_call(self, part: dict[str, Any]) -> None:
        # A call's parts share an index. Some servers give all calls the same index, or none, but each its own id.
        index, function = part.get("index"), part.get("function") or {}
        latest = next((key for key in reversed(self._tool_calls) if key[0] == index), (index, None))
        key = (index, part["id"]) if part.get("id") and function.get("name") else latest
        call = self._tool_calls.setdefault(key, {"name": "", "arguments": ""})
        arguments = as_text(function.get("arguments"))
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += arguments
        self._characters += len(arguments)
        self._watch("arguments", "reply", arguments)

    def log_fields(self, cap: int | None) -> dict[str, Any]:
        call = self._call()
        finish_reason = call.finish_reason if self.finish_reason else "loop_guard"
        tokens, text = call.tokens, (call.trace or "") + (call.answer or "") + (call.action or "")
        estimated = tokens is None or (tokens == 0 and bool(text))
        if estimated:  # hidden or summarised reasoning cannot be estimated from the text
            tokens = None if call.reasoning_hidden else _estimate_within_cap(text, cap, finish_reason == "length")
        fields = {
            "trace": call.trace,
            "answer": call.answer or "",
            "tool_calls": call.tool_calls or 0,
            "action": call.action,
            "tokens": tokens,
            "reasoning_tokens": None if estimated else call.reasoning_tokens,
            "input_tokens": call.input_tokens,
            "tokens_estimated": estimated or call.tokens_estimated,
            "reasoning_hidden": call.reasoning_hidden,
            "finish_reason": finish_reason,
        }
        return fields if call.cost is None else fields | {"cost": call.cost}

    def _call(self) -> Call:
        message: dict[str, Any] = {name: _joined(parts) for name, parts in self._texts.items() if parts}
        message["reasoning_details"] = [{"type": k, "text": _joined(v)} for k, v in self._details.items()]
        message["tool_calls"] = [{k: _joined([v]) for k, v in call.items()} for call in self._tool_calls.values()]
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": ""} | message,
            "finish_reason": self.finish_reason,
            "native_finish_reason": self._native_finish_reason,
        }
        body = {"object": "chat.completion", "model": self._model, "choices": [choice], "usage": self._usage}
        responses = parse_body(body)
        assert responses
        return responses[0].calls[0]


def reasoning_over_budget(fields: dict[str, Any], budget: int) -> int | None:
    """The reasoning tokens of a log row, if they clearly exceed the budget."""
    limit, tokens = _BUDGET_FACTOR * budget + _BUDGET_SLACK, fields["tokens"] or 0
    if tokens <= limit:
        return None
    reasoning = fields["reasoning_tokens"] or _estimate_reasoning(fields)  # some servers always count 0
    return reasoning if reasoning > limit else None


def _estimate_reasoning(fields: dict[str, Any]) -> int:
    texts = pl.DataFrame({name: pl.Series([fields[name]], dtype=pl.String) for name in ("trace", "answer")})
    texts = split_reasoning(texts)
    trace, answer = (estimate_tokens(texts[name]).item() or 0 for name in ("trace", "answer"))
    if trace and not fields["reasoning_hidden"]:
        return fields["tokens"] * trace // (trace + answer)
    return fields["tokens"] - 2 * answer  # doubled, so that a low estimate of a long answer does not pass for reasoning


def _estimate_within_cap(text: str, cap: int | None, cut: bool) -> int:
    tokens = estimate_tokens(pl.Series([text])).item()
    if cap is None:
        return tokens
    # A reply that was cut far below its cap reached the end of the context window instead.
    return cap if cut and (not text or 2 * tokens >= cap) else min(tokens, cap - 1)


def _joined(parts: list[str]) -> str:
    # An emoji can arrive as two halves in two chunks.
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
