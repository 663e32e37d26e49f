"""promptfoo: its JSON output, or the same rows as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from thinkcost.read.cells import unquoted
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_usage
from thinkcost.vocabulary import cap_in

_FAILED_REQUEST = 2  # 1 is a failed assertion, which fills `error` too


def _matches(record: Record) -> bool:
    row = dig(record, "results", "results", 0) or record
    return isinstance(row, dict) and {"testIdx", "promptIdx", "provider", "success"} <= row.keys()


def _read(log: Log) -> Iterator[Response]:
    rows = list(log.records()) if "testIdx" in log.first else log.first["results"]["results"]
    providers = dig(log.first, "config", "providers")
    caps = {
        _name(provider): cap_in(provider.get("config"))
        for provider in (providers if isinstance(providers, list) else ())
        if isinstance(provider, dict) and "id" in provider
    }
    columns: dict[str, set[int]] = defaultdict(set)  # one for each prompt that a provider was given
    items: dict[str, list[int]] = defaultdict(list)  # with --repeat, one test has several indices
    for row in rows:
        columns[_name(row["provider"])].add(row["promptIdx"])
        items[_test(row)].append(row["testIdx"])
    first_indices = {test: str(min(indices)) for test, indices in items.items()}
    uncounted = 0
    for row in log.numbered(rows):
        name = _name(row["provider"])
        response = _response(row)
        response.item, response.calls[0].max_tokens = first_indices[_test(row)], caps.get(name)
        if len(columns[name]) > 1:
            response.run = f"{name}, prompt {sorted(columns[name]).index(row['promptIdx']) + 1}"
        uncounted += response.calls[0].tokens is None and bool(dig(row, "response", "cached"))
        yield response
    if uncounted:
        log.note(
            f"{uncounted} of {len(rows)} replies came from promptfoo's cache, which keeps no output count. "
            "For true counts, run it with --no-cache."
        )


def _name(provider: Record) -> str:
    return provider.get("label") or provider["id"]


def _test(row: Record) -> str:
    return str(row.get("vars") or row["testIdx"])


def _response(row: Record) -> Response:
    reply, grading = row.get("response") or {}, row.get("gradingResult")
    failed = row.get("failureReason") == _FAILED_REQUEST or reply.get("error") or not reply
    asserted = grading and grading.get("reason") != "No assertions"
    call = Call(
        model=_name(row["provider"]),
        prompt=prompt_text(unquoted(dig(row, "prompt", "raw"))),
        answer=_text(reply.get("output")),
        finish_reason="error" if failed else "refusal" if reply.get("isRefusal") else reply.get("finishReason"),
    )
    counts = reply.get("tokenUsage") or {}
    usage = Usage(
        output=counts.get("completion"),
        reasoning=dig(counts.get("completionDetails"), "reasoning"),
        input=counts.get("prompt"),
        total=counts.get("total"),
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
    return Response([call], row, score=row["success"] if asserted and not failed else None)


def _text(output: Any) -> str | None:
    return output if output is None or isinstance(output, str) else msgspec.json.encode(output).decode()


READER = Reader("promptfoo output", _matches, _read)
