"""promptfoo: its JSON output, or the same rows as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from thinkcost.read.cells import unquoted
from thinkcost.read.log import Log, Record
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.providers.traced import first_of
from thinkcost.read.providers.usage import counted, generated
from thinkcost.read.response import Format, Response, dig

_CAP = ("max_completion_tokens", "max_output_tokens", "max_tokens", "maxOutputTokens")
_FAILED_REQUEST = 2  # 1 is a failed assertion, which fills `error` too


def _matches(record: Record) -> bool:
    row = dig(record, "results", "results", 0) or record
    return isinstance(row, dict) and {"testIdx", "promptIdx", "provider", "success"} <= row.keys()


def _read(log: Log) -> Iterator[Response]:
    rows = list(log.records()) if "testIdx" in log.first else log.first["results"]["results"]
    providers = dig(log.first, "config", "providers")
    caps = {
        _name(provider): first_of(provider.get("config") or {}, _CAP)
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
    for log.line, row in enumerate(rows, 1):  # noqa: B020
        name = _name(row["provider"])
        response = _response(row)
        response.item, response.max_tokens = first_indices[_test(row)], caps.get(name)
        if len(columns[name]) > 1:
            response.run = f"{name}, prompt {sorted(columns[name]).index(row['promptIdx']) + 1}"
        uncounted += response.tokens is None and bool(dig(row, "response", "cached"))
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
    response = Response(
        row,
        model=_name(row["provider"]),
        prompt=prompt_text(unquoted(dig(row, "prompt", "raw"))),
        answer=_text(reply.get("output")),
        correct=row["success"] if asserted and not failed else None,
        finish_reason="error" if failed else "refusal" if reply.get("isRefusal") else reply.get("finishReason"),
        cost=row.get("cost") or None,
    )
    usage = reply.get("tokenUsage") or {}
    prompt, total = usage.get("prompt"), usage.get("total")
    reasoning = dig(usage.get("completionDetails"), "reasoning")
    tokens = generated(usage.get("completion"), reasoning, prompt, total, "grok" in str(row["provider"].get("id")))
    if reply.get("cached") and not tokens:
        tokens = reasoning = None
    counted(response, tokens, reasoning, prompt)
    if (response.answer or "").startswith("Thinking: "):  # with no mark where it ends
        response.reasoning_hidden = False
    elif tokens is None and total:  # more tokens than characters: most were never shown
        response.reasoning_hidden = total > len(response.prompt or "") + len(response.answer or "") + 50
    return response


def _text(output: Any) -> str | None:
    return output if output is None or isinstance(output, str) else msgspec.json.encode(output).decode()


FORMATS = (Format("promptfoo output", _matches, _read),)
