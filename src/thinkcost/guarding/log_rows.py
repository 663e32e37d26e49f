"""A try as rows in the format of `thinkcost run`: one for each choice."""

from urllib.parse import unquote

import httpx2

from thinkcost.guarding.attempt import Attempt
from thinkcost.guarding.event_batches import decode, encode
from thinkcost.guarding.watched_texts import Watch
from thinkcost.read.names import is_secret
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, dig
from thinkcost.vocabulary import cap_in, reasoning_style

_FORMAT = {"thinkcost_log": 1}  # LOG_MARK and LOG_VERSION in schema.py, which imports polars
_FIELDS_OF_CALL = (
    *("trace", "answer", "action", "finish_reason", "tokens", "reasoning_tokens", "input_tokens", "cached_tokens"),
    *("cache_write_tokens", "cost", "tokens_estimated", "reasoning_hidden"),
)
_BYTES_PER_TOKEN = 4
_MIN_KEY_LENGTH = 16  # shorter keys, such as vLLM's EMPTY, can be ordinary words


def log_lines(attempt: Attempt, request: httpx2.Request, more: Record) -> bytes:
    reply, asked = attempt.reply, attempt.reply.request
    body = decode(attempt.content)
    if attempt.stopped or not attempt.complete:
        body["usage"] = None  # at most a running count
    shared = _FORMAT | {
        "model": asked.get("model") or body.get("model"),  # as asked, so that failed tries are in the same run
        "time": attempt.time,
        "prompt": prompt_text(reply.messages()),
        "max_tokens": cap_in(asked),
        "reasoning_effort": asked.get("reasoning_effort") or dig(asked, "reasoning", "effort"),
    }
    watches = sorted(reply.watches.items()) or [(0, Watch(None))]
    calls = reply.calls_in(body) if reply.watches else [Call()]
    lines = b""
    for call, (index, watch) in zip(calls, watches, strict=True):
        error = None
        if not attempt.complete and (index in reply.unfinished() or reply.error or not reply.watches):
            error = _error_of(attempt)
            call.finish_reason = "error" if error else "cancelled"
        if call.tokens is None and watch.texts:
            _estimate_tokens(call, watch, shared)
        own = {name: getattr(call, name) for name in _FIELDS_OF_CALL}
        lines += encode(shared | own | {"error": error, "guard_saw_loop": watch.looping} | more) + b"\n"
    for secret in _secrets(request, asked):
        lines = lines.replace(encode(secret)[1:-1], b"[hidden]")
    return lines


def _error_of(attempt: Attempt) -> str | None:
    """None if the caller gave up."""
    if attempt.reply.error:
        return "the server sent an error within the stream"
    if attempt.failure or attempt.unreadable:
        return attempt.failure or "the reply could not be read"
    return "the stream ended before the reply did" if attempt.exhausted else None


def _estimate_tokens(call: Call, watch: Watch, row: Record) -> None:
    """A report estimates only in logs with no counts at all, and its estimator needs polars."""
    call.tokens_estimated = True
    call.reasoning_hidden |= not call.trace and reasoning_style(str(row["model"])) == "hidden"
    cap = row["max_tokens"]
    if call.finish_reason == "length" and cap:
        call.tokens = cap
    elif not call.reasoning_hidden:
        # Most servers send a token at a time. Of reasoning that is sent under several names, one copy counts.
        counts: dict[str, int] = {}
        for text in watch.texts:
            size = len(str(text).encode(errors="surrogatepass"))
            counts[str(text)] = max(sum(map(bool, text.pieces)), round(size / _BYTES_PER_TOKEN))
        call.tokens = min(sum(counts.values()), cap - 1) if cap else sum(counts.values())


def _secrets(request: httpx2.Request, body: Record) -> list[str]:
    """The keys that went with the request. They are never logged, but a prompt or a reply could quote one."""
    fields = [*request.headers.multi_items(), *request.url.params.multi_items(), *body.items()]
    values = [value for name, value in fields if isinstance(value, str) and is_secret(name)]
    values += unquote(request.url.userinfo.decode()).split(":")
    words = {word for value in values for word in value.split() if len(word) >= _MIN_KEY_LENGTH}
    return sorted(words, key=len, reverse=True)
