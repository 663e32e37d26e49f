"""What a reader gives: responses and their calls. None always means that the log does not say."""

from collections.abc import Iterable
from typing import Any

import msgspec

Record = dict[str, Any]  # a row of a log, as it was decoded


class Call(msgspec.Struct, gc=False, kw_only=True):
    """One request to a model, and one generation."""

    model: str | None = None
    prompt: str | None = None
    trace: str | None = None  # reasoning that the log keeps apart
    answer: str | None = None  # the whole reply, inline reasoning included; "" if it is empty
    tool_calls: int | None = None  # how many tools the reply asks its caller to run
    action: str | None = None  # what it asks to run: each tool's name and arguments
    observation: str | None = None  # what came back. With no action, it is a complaint about the reply
    thread: str | None = None  # a sub-agent with a context of its own; None for the main agent
    provider: str | None = None  # that a gateway sent the call to
    finish_reason: str | None = None  # the log's own word
    max_tokens: int | None = None
    thinking_budget: int | None = None
    time: str | float | None = None  # ISO 8601, or seconds since 1970
    cost: float | None = None  # in dollars
    input_tokens: int | None = None  # with the next two included
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    long_cache_write_tokens: int | None = None  # those of the writes that are kept for an hour, at a higher price
    tokens: int | None = None  # all that was generated, with the reasoning counted once
    reasoning_tokens: int | None = None
    tokens_estimated: bool = False
    usage_shared: bool = False  # the counts are only an equal share of the episode's
    reasoning_hidden: bool = False  # encrypted, dropped or only summarised
    span: str | None = None  # a tracer's id for this call
    parent_span: str | None = None  # the span around it, which repeats its usage if it is a call too
    response_id: str | None = None  # the provider's id; copies and the parts of one stream share it
    fragment: bool = False  # it does not say that the reply ended, so it may be a part of a stream


class Response(msgspec.Struct, gc=False):
    """One attempt at one item. It has at least one call, and the last one holds the answer."""

    calls: list[Call]
    record: Record = {}  # the log's own row, which --map, --by and --workload reach into
    run: str | None = None  # only where the log names the run better than the model does
    benchmark: str | None = None
    item: str | int | None = None  # unique within its benchmark
    sample: int | None = None
    step: int | None = None  # of training
    gold: str | list[str] | None = None  # a list holds alternatives
    score: bool | float | None = None  # the log's grade; only True or 1 is correct
    end_reason: str | None = None  # a finish reason for the whole response, which overrules its last call's
    episode: str | None = None  # an agent's. Responses with one id in one `run_folder` are parts of one episode
    episode_cost: float | None = None  # in dollars, where the log has a total
    run_folder: str | None = None  # that holds the run, where each episode has a file of its own
    job: str | None = None  # an id that an evaluation keeps when it is retried
    job_started: str | float | None = None  # the time of this try; the latest try of each sample counts


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path of keys and indices, or None where the path ends early."""
    try:
        for step in path:
            value = value[step]
    except KeyError, IndexError, TypeError:
        return None
    return value


def first_of(record: Record, names: Iterable[str]) -> Any:
    """The value of the first of these names that is set."""
    for name in names:
        if (value := record.get(name)) is not None:
            return value
    return None
