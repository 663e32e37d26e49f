"""Inspect AI: a header and samples, from a .eval archive or a .json log."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from thinkcost.read.agents.episodes import add_observation
from thinkcost.read.harnesses.model_output import choices_of, note_choices
from thinkcost.read.harnesses.scores import gold, main_metric, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader
from thinkcost.read.providers.messages import flat_text
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.vocabulary import OUT_OF_ROOM, cap_in, finish_meaning
from thinkcost.wording import count

_BULK = ("events", "messages", "attachments", "events_data", "timelines")
_SCORING = ("scorers", "scorer")
_TOKEN_LIMITS = {"token": "length", "context": "model_length"}
_OTHER_LIMITS = ("message", "turn", "time", "working", "cost")
_CONFIG = "model_generate_config"
_ATTACHMENT = "attachment://"
_ATTACHED = re.compile(rf"{_ATTACHMENT}\w+")


def _matches(record: Record) -> bool:
    spec = record.get("eval")
    return isinstance(spec, dict) and "task" in spec and "model" in spec


def _read(log: Log) -> Iterator[Response]:
    records = log.records()
    header = next(records)
    scorer = dig(header, "results", "scores", 0, "scorer")
    limits: Counter[str] = Counter()
    number = retried = 0
    for sample in log.numbered(chain(header.get("samples") or (), records)):
        number += 1
        if sample.get("invalidation"):
            log.leave_out("that Inspect marks as invalidated")
            continue
        first, *others = _responses(header, sample)
        if (scores := sample.get("scores")) and "error" not in (first.end_reason, first.calls[-1].finish_reason):
            scorer = scorer or next(iter(scores))
            first.score = _grade(scores, scorer, log)
        for response in (first, *others) if log.wants_requests else ():
            response.record = {"request": _first_request(header, sample)} | response.record
        if others:
            note_choices(log, "Inspect")
        if limit := sample.get("limit"):
            limits[limit["type"]] += 1
        retried += bool(sample.get("error_retries"))
        yield from (first, *others)
    if retried:
        log.note(f"{log.name}: Inspect retried {count(retried, 'sample')} after an error. Only the last try counts.")
    if not number:
        log.note(f"{log.name} has a header but no samples. Run Inspect without --no-log-samples.")
    for kind, samples in limits.items():
        treated = "count as cut" if kind in (*_TOKEN_LIMITS, *_OTHER_LIMITS) else "keep their last finish reason"
        log.note(f"{log.name}: Inspect's {kind} limit ended {samples} of {number} samples, which {treated}.")


def _grade(scores: Record, scorer: str, log: Log) -> bool | float | None:
    value = dig(scores, scorer, "value")
    if isinstance(value, dict):
        key = main_metric(value)
        log.note(f"Grades are {key!r} of the scorer {scorer!r}.")
        return score(value.get(key))
    if len(scores) > 1:
        log.note(f"Grades are from the first scorer, {scorer!r}. For another: --map correct=scores.NAME.value.")
    return score(value)


def _responses(header: Record, sample: Record) -> list[Response]:
    """One for each choice of the sample's last request. Earlier requests count once, in the first response."""
    spec, target, epoch = header["eval"], sample.get("target"), sample.get("epoch")
    if sample.get("choices") and isinstance(target, list):  # a multiple-choice question with several right options
        target = ",".join(target)
    *earlier, choices = _requests(header, sample)
    record = {key: value for key, value in sample.items() if key not in _BULK}
    per_epoch = max(len(choices), dig(header, "plan", "config", "num_choices") or 1)
    prompt, limit = _prompt(sample), dig(sample.get("limit"), "type")
    responses = []
    for number, last in enumerate(choices):
        response = Response(
            [*chain(*earlier), last] if number == 0 else [last],
            record,
            benchmark=spec["task"],
            item=sample["id"],
            sample=epoch and (epoch - 1) * per_epoch + number + 1,
            gold=gold(target),
            job=spec.get("task_id"),
            job_started=spec.get("created"),
        )
        last.prompt = prompt
        if uuid := sample.get("uuid"):  # a retried evaluation copies its finished samples with their ids
            last.response_id = f"{uuid}#{number + 1}"
        if sample.get("error"):
            response.end_reason = "error"
        elif limit in _TOKEN_LIMITS and finish_meaning(last.finish_reason) not in OUT_OF_ROOM:
            # The limit is on the whole sample, so the cap on one call is not what stopped it.
            response.end_reason, last.max_tokens = _TOKEN_LIMITS[limit], None
        elif limit in _OTHER_LIMITS:
            response.end_reason = f"{limit}_limit"
        if number == 0 and len(response.calls) > 1 and any(call.tool_calls for call in response.calls):
            response.episode = uuid or f"{sample['id']} ({spec.get('eval_id') or spec.get('created')}, {epoch})"
        responses.append(response)
    return responses


def _requests(header: Record, sample: Record) -> list[list[Call]]:
    """The choices of each request to the model under test."""
    spec, output = header["eval"], sample.get("output") or {}
    events = [event for event in _solver_calls(sample.get("events") or []) if not event.get("error")]
    results = {each.get("tool_call_id"): each for each in sample.get("messages") or () if each.get("role") == "tool"}
    # Other models count if an agent hands work to them, but not if they play the user or a judge.
    has_tools = any(event.get("tools") for event in events if event.get("model") == spec["model"])
    own = [
        each
        for each in events
        if each.get("model") == spec["model"] or has_tools and not each.get("role") and each.get("thread")
    ]
    events = own or events or [{"output": output}]
    # The sample's output is its answer, even if a solver has rewritten what the last call gave.
    events[-1] = events[-1] | {"output": output | {"usage": dig(events[-1], "output", "usage")}}
    requests = []
    for event in events:
        configs = [each or {} for each in (event.get("config"), dig(header, "plan", "config"), spec.get(_CONFIG))]
        cap = next(filter(None, map(cap_in, configs)), None)
        choices = choices_of(event.get("output") or {}, event.get("model") or spec["model"], cap)
        for call in choices:
            call.answer, call.trace = _resolved(call.answer, sample), _resolved(call.trace, sample)
            call.thinking_budget = next(filter(None, (config.get("reasoning_tokens") for config in configs)), None)
            call.time, call.thread = event.get("timestamp"), event.get("thread")
            call.cost = None if event.get("cache") == "read" else call.cost  # a replay, which was not billed
        _take_tools(choices[0], dig(event, "output", "choices", 0, "message", "tool_calls") or [], results, sample)
        requests.append(choices)
    return requests


def _take_tools(call: Call, tools: list[Record], results: dict[str, Record], sample: Record) -> None:
    if any(tool.get("parse_error") for tool in tools):
        call.action = None
    elif call.action:
        call.action = _ATTACHED.sub(lambda found: _resolved(found[0], sample) or "", call.action)
    for result in (results[tool["id"]] for tool in tools if tool.get("id") in results):
        add_observation(call, _resolved(flat_text(result), sample) or result.get("error"))


def _solver_calls(events: list[Record]) -> Iterator[Record]:
    """The model events that are not a grader's. Newer logs mark scoring with spans, and older ones with steps."""
    scoring_spans: set[str] = set()
    threads: dict[str | None, str | None] = {}  # by span: the tool or handoff in which a sub-agent runs
    open_steps = 0
    for event in events:
        kind = event["event"]
        if kind == "span_begin":
            if event.get("type") in _SCORING or event.get("parent_id") in scoring_spans:
                scoring_spans.add(event["id"])
            starts_thread = event.get("type") in ("tool", "handoff")
            threads[event["id"]] = event["id"] if starts_thread else threads.get(event.get("parent_id"))
        elif kind == "step" and event.get("type") == "scorer":
            open_steps += 1 if event["action"] == "begin" else -1
        elif open_steps or event.get("span_id") in scoring_spans:
            continue
        elif kind == "model" and event.get("role") != "grader":
            yield event | {"thread": threads.get(event.get("span_id"))}
        elif kind in ("tool", "subtask"):
            yield from _solver_calls(event.get("events") or [])


def _first_request(header: Record, sample: Record) -> Record:
    event = next(_solver_calls(sample.get("events") or []), {})
    config = (header["eval"].get(_CONFIG) or {}) | (dig(header, "plan", "config") or {}) | (event.get("config") or {})
    tools = {name: event.get(name) for name in ("tools", "tool_choice") if event.get("tools")}
    request = config | tools | {"messages": _asked(sample), "thinking_budget": config.get("reasoning_tokens")}
    return _all_resolved(request, sample)


def _all_resolved(value: Any, sample: Record) -> Any:
    if isinstance(value, dict):
        return {key: _all_resolved(inner, sample) for key, inner in value.items()}
    if isinstance(value, list):
        return [_all_resolved(inner, sample) for inner in value]
    return _resolved(value, sample) if isinstance(value, str) else value


def _asked(sample: Record) -> Any:
    """The prompt after templating, if the log has it. Only that one holds the options and the instructions."""
    messages = list(takewhile(lambda each: each.get("source") != "generate", sample.get("messages") or ()))
    return messages or sample.get("input")


def _prompt(sample: Record) -> str | None:
    asked = _asked(sample)
    if not isinstance(asked, list):
        return _resolved(asked, sample)
    contents = (message.get("content") for message in asked)
    parts = chain.from_iterable(each if isinstance(each, list) else [each] for each in contents)
    return flat_text([_resolved(flat_text(part), sample) for part in parts]) or None


def _resolved(text: str | None, sample: Record) -> str | None:
    if text and text.startswith(_ATTACHMENT):
        return dig(sample, "attachments", text.removeprefix(_ATTACHMENT))
    return text


READER = Reader("an Inspect log", _matches, _read, cap_name="--max-tokens")
