"""What a format's reader gives, and the few tools that all readers share."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from thinkcost.read.log import Log, Record


class Response(msgspec.Struct, gc=False):
    """One generation. None means that the log does not say."""

    record: Record  # the log's own row, which --map, --by and --workload reach into
    run: str | None = None  # only where the layout names the run better than the model does
    model: str | None = None
    task: str | None = None
    item: str | None = None  # unique across tasks
    prompt: str | None = None
    trace: str | None = None  # reasoning that the log keeps apart
    answer: str | None = None  # the whole reply, inline reasoning included; "" when it is empty
    gold: str | list[str] | None = None  # a list holds alternatives
    correct: bool | float | None = None  # the log's grade, or its score from 0 to 1
    tokens: int | None = None  # all that was generated, with reasoning counted once
    reasoning_tokens: int | None = None
    input_tokens: int | None = None
    finish_reason: str | None = None  # the log's word, or "length", "error", "refusal" or "tool_calls"
    max_tokens: int | None = None
    cost: float | None = None
    tokens_estimated: bool = False
    reasoning_hidden: bool = False  # encrypted, dropped or only summarised
    last_call_tokens: int | None = None  # set when `tokens` adds up several calls
    earlier_cuts: int | None = None  # calls before the last that were cut
    span: str | None = None  # a tracer's id for this call
    inside: str | None = None  # the span around it, which repeats its usage if it is a call too


class Format(NamedTuple):
    """A kind of log, recognised by its first record."""

    name: str
    matches: Callable[[Record], bool]
    read: Callable[[Log], Iterator[Response]]
    self_contained: bool = False  # a file is read without side files


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path of keys and indices, or None where the path ends early."""
    try:
        for step in path:
            value = value[step]
    except (KeyError, IndexError, TypeError):
        return None
    return value
