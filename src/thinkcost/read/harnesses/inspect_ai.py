"""Inspect AI: a header and samples, from a .eval archive or a .json log."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from thinkcost.read.harnesses.model_output import call_of
from thinkcost.read.harnesses.scores import gold, main_metric, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader
from thinkcost.read.providers.messages import flat_text
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.vocabulary import OUT_OF_ROOM, cap_in, finish_meaning

_BULK = ("events", "messages", "attachments", "events_data", "timelines")
_SCORING = ("scorers", "scorer")
_TOKEN_LIMITS = {"token": "length", "context": "model_length"}
_CONFIG = "model_generate_config"
_ATTACHMENT = "attachment://"


def _matches(record: Record) -> bool:
    spec = record.get("eval")
    return isinstance(spec, dict) and "task" in spec and "model" in spec


def _read(log: Log) -> Iterator[Response]:
    records = log.records()
    header = next(records)
    scorer = dig(header, "results", "scores", 0, "scorer")
    limits: Counter[str] = Counter()
    number = 0
    for sample in log.numbered(chain(header.get("samples") or (), records)):
        number += 1
        response = _response(header, sample)
        if (scores := sample.get("scores")) and "error" not in (response.end_reason, response.calls[-1].finish_reason):
            scorer = scorer or next(iter(scores))
            response.score = _grade(scores, scorer, log)
        if limit := sample.get("limit"):
            limits[limit["type"]] += 1
        yield response
    if not number:
        log.note(f"{log.name} has a header but no samples. Run Inspect without --no-log-samples.")
    for kind, samples in limits.items():
        treated = "count as cut" if kind in _TOKEN_LIMITS else "keep their last finish reason"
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


def _response(header: Record, sample: Record) -> Response:
    target = sample.get("target")
    if sample.get("choices") and isinstance(target, list):  # several right choices, all of them wanted
        target = ",".join(target)
    response = Response(
        _calls(header, sample),
        {key: value for key, value in sample.items() if key not in _BULK},
        benchmark=header["eval"]["task"],
        item=sample["id"],
        sample=sample.get("epoch"),
        gold=gold(target),
    )
    last, limit = response.calls[-1], dig(sample.get("limit"), "type")
    last.prompt = _prompt(sample)
    if sample.get("error"):
        response.end_reason = "error"
    elif limit in _TOKEN_LIMITS and finish_meaning(last.finish_reason) not in OUT_OF_ROOM:
        # The limit is on the whole sample, so the cap on one call is not what stopped it.
        response.end_reason, last.max_tokens = _TOKEN_LIMITS[limit], None
    return response


def _calls(header: Record, sample: Record) -> list[Call]:
    spec, output = header["eval"], sample.get("output") or {}
    events = [event for event in _solver_calls(sample.get("events") or []) if not event.get("error")]
    events = [event for event in events if event.get("model") == spec["model"]] or events or [{"output": output}]
    # The sample's output is its answer, even if a solver has rewritten what the last call gave.
    events[-1] = events[-1] | {"output": output | {"usage": dig(events[-1], "output", "usage")}}
    calls = []
    for event in events:
        configs = [each or {} for each in (event.get("config"), dig(header, "plan", "config"), spec.get(_CONFIG))]
        cap = next(filter(None, map(cap_in, configs)), None)
        call = call_of(event.get("output") or {}, event.get("model") or spec["model"], cap)
        call.answer, call.trace = _resolved(call.answer, sample), _resolved(call.trace, sample)
        call.thinking_budget = next(filter(None, (config.get("reasoning_tokens") for config in configs)), None)
        call.time = event.get("timestamp")
        calls.append(call)
    return calls


def _solver_calls(events: list[Record]) -> Iterator[Record]:
    """Model events, but for those of graders: newer logs put these in spans, older ones between steps."""
    scoring_spans: set[str] = set()
    open_steps = 0
    for event in events:
        kind = event["event"]
        if kind == "span_begin":
            if event.get("type") in _SCORING or event.get("parent_id") in scoring_spans:
                scoring_spans.add(event["id"])
        elif kind == "step" and event.get("type") == "scorer":
            open_steps += 1 if event["action"] == "begin" else -1
        elif open_steps or event.get("span_id") in scoring_spans:
            continue
        elif kind == "model" and event.get("role") != "grader":
            yield event
        elif kind in ("tool", "subtask"):
            yield from _solver_calls(event.get("events") or [])


def _prompt(sample: Record) -> str | None:
    """After templating where the log has it, as only that holds the choices and the instructions."""
    messages = list(takewhile(lambda each: each.get("source") != "generate", sample.get("messages") or ()))
    asked: Any = messages or sample.get("input")
    if not isinstance(asked, list):
        return _resolved(asked, sample)
    contents = (message.get("content") for message in asked)
    parts = chain.from_iterable(each if isinstance(each, list) else [each] for each in contents)
    return flat_text([_resolved(flat_text(part), sample) for part in parts]) or None


def _resolved(text: str | None, sample: Record) -> str | None:
    if text and text.startswith(_ATTACHMENT):
        return dig(sample, "attachments", text.removeprefix(_ATTACHMENT))
    return text


READER = Reader("an Inspect log", _matches, _read)
