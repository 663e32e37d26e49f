"""promptfoo: its JSON output, or the same rows as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from thinkcost.read.cells import unquoted
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_numbers, with_usage
from thinkcost.vocabulary import OUT_OF_ROOM, cap_in, finish_meaning

_TOOL_CALLS = ("function", "function_call", "tool_use")


class _Column(NamedTuple):
    """One prompt with one provider, which is one run."""

    run: str | None
    cap: int | None


def _matches(record: Record) -> bool:
    row = dig(record, "results", "results", 0) or record
    return isinstance(row, dict) and {"testIdx", "promptIdx", "provider", "success"} <= row.keys()


def _read(log: Log) -> Iterator[Response]:
    rows = list(log.records()) if "testIdx" in log.first else log.first["results"]["results"]
    columns = _columns(rows, dig(log.first, "config", "providers"))
    has_grades = any(map(_is_graded, rows))
    items: dict[str, list[int]] = defaultdict(list)  # with --repeat, one test has several indices
    for row in rows:
        items[_test(row)].append(row["testIdx"])
    first_indices = {test: str(min(indices)) for test, indices in items.items()}
    uncounted = 0
    for row in log.numbered(rows):
        response, column = _response(row, has_grades), columns[_name(row["provider"]), row["promptIdx"]]
        response.run, response.item, response.calls[0].max_tokens = column.run, first_indices[_test(row)], column.cap
        uncounted += response.calls[0].tokens is None and bool(dig(row, "response", "cached"))
        yield response
    if uncounted:
        log.note(
            f"{uncounted} of {len(rows)} replies came from promptfoo's cache, which keeps no output count. "
            "For true counts, run it with --no-cache."
        )


def _columns(rows: list[Record], providers: Any) -> dict[tuple[str, int], _Column]:
    """By provider and `promptIdx`. Providers can share a name; each of them then repeats the prompts, in order."""
    caps: dict[str, list[int | None]] = defaultdict(list)
    for provider in providers if isinstance(providers, list) else ():
        if isinstance(provider, dict) and "id" in provider:
            caps[_name(provider)].append(cap_in(provider.get("config")))
        elif isinstance(provider, str):
            caps[provider].append(None)
    prompts: dict[str, dict[int, Any]] = defaultdict(dict)
    for row in rows:
        prompts[_name(row["provider"])][row["promptIdx"]] = row.get("promptId") or row["promptIdx"]
    columns = {}
    for name, by_index in prompts.items():
        indices = sorted(by_index)
        ids = [by_index[index] for index in indices]
        distinct = list(dict.fromkeys(ids))
        for place, index in enumerate(indices):
            provider, run = ids[:place].count(ids[place]), name
            if len(distinct) < len(ids):
                run += f", provider {provider + 1}"
            if len(distinct) > 1:
                run += f", prompt {distinct.index(ids[place]) + 1}"
            columns[name, index] = _Column(None if run == name else run, dig(caps[name], provider))
    return columns


def _name(provider: Record) -> str:
    return provider.get("label") or provider["id"]


def _test(row: Record) -> str:
    return str(row.get("vars") or row["testIdx"])


def _is_graded(row: Record) -> bool:
    return bool(row.get("gradingResult")) and row["gradingResult"].get("reason") != "No assertions"


def _failed(reply: Record) -> bool:
    """The row's own `error` does not tell: promptfoo also sets it for a failed assertion, and for "No output"."""
    if finish_meaning(reply.get("finishReason")) in OUT_OF_ROOM:
        return False
    replied = reply.get("output") is not None or reply.get("finishReason") or dig(reply, "tokenUsage", "completion")
    return bool(reply.get("error")) or not replied


def _response(row: Record, log_has_grades: bool) -> Response:
    reply = row.get("response") or {}
    failed, output = _failed(reply), reply.get("output")
    call = Call(
        model=_name(row["provider"]),
        prompt=prompt_text(unquoted(dig(row, "prompt", "raw"))),
        answer=None if failed and output is None else _text(output),
        finish_reason="error" if failed else "refusal" if reply.get("isRefusal") else reply.get("finishReason"),
    )
    if isinstance(output, list):
        call.tool_calls = sum(dig(part, "type") in _TOOL_CALLS for part in output) or None
    counts = with_numbers(reply.get("tokenUsage"))
    usage = Usage(
        output=counts.get("completion"),
        reasoning=dig(counts.get("completionDetails"), "reasoning"),
        input=counts.get("prompt"),
        total=counts.get("total"),
        cached=dig(counts.get("completionDetails"), "cacheReadInputTokens"),
        cache_write=dig(counts.get("completionDetails"), "cacheCreationInputTokens"),
        cost=row.get("cost") or None,
        reasoning_apart="grok" in str(row["provider"].get("id")),
    )
    if reply.get("cached") and not usage.generated():
        usage.output = usage.reasoning = None
    with_usage(call, usage)
    if (call.answer or "").startswith("Thinking: "):  # with no mark where it ends
        call.reasoning_hidden = False
    elif call.tokens is None and usage.total:  # more tokens than characters: most were never shown
        call.reasoning_hidden = usage.total > len(call.prompt or "") + len(call.answer or "") + 50
    # promptfoo fails a reply with no output without running the assertions.
    graded = _is_graded(row) or (output is None and (log_has_grades or dig(row, "testCase", "assert")))
    return Response([call], row, score=row["success"] if graded and not failed else None)


def _text(output: Any) -> str:
    if output is None:
        return ""
    return output if isinstance(output, str) else msgspec.json.encode(output).decode()


READER = Reader("promptfoo output", _matches, _read)
