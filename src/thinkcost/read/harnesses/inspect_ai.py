"""Inspect AI: a header and samples, from a .eval archive or a .json log."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from thinkcost.read.harnesses.model_output import CUT, take_reply, take_usage
from thinkcost.read.harnesses.scores import gold, main_metric, on_unit_scale, score
from thinkcost.read.log import Log, Record
from thinkcost.read.providers.messages import flat_text
from thinkcost.read.response import Format, Response, dig

_BULK = ("events", "messages", "attachments", "events_data", "timelines")
_SCORING = ("scorers", "scorer")
_TOKEN_LIMITS = {"token": "length", "context": "model_length"}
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
    for number, sample in enumerate(chain(header.get("samples") or (), records), 1):
        log.line = number
        response = _response(header, sample)
        if (scores := sample.get("scores")) and response.finish_reason != "error":
            scorer = scorer or next(iter(scores))
            response.correct = _grade(scores, scorer, log)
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
    spec, output = header["eval"], sample.get("output") or {}
    calls = [call for call in _solver_calls(sample.get("events") or []) if not call.get("error")]
    calls = [call for call in calls if call.get("model") == spec["model"]] or calls
    target = sample.get("target")
    if sample.get("choices") and isinstance(target, list):  # several right choices, all of them wanted
        target = ",".join(target)
    configs = (dig(calls, -1, "config"), dig(header, "plan", "config"), spec.get("model_generate_config"))
    response = Response(
        {key: value for key, value in sample.items() if key not in _BULK},
        model=dig(calls, -1, "model") or spec["model"],
        task=spec["task"],
        item=f"{spec['task']}/{sample['id']}",
        prompt=_prompt(sample),
        gold=gold(target),
        max_tokens=next((config["max_tokens"] for config in configs if dig(config, "max_tokens")), None),
    )
    take_reply(response, output)
    response.answer, response.trace = _resolved(response.answer, sample), _resolved(response.trace, sample)
    take_usage(response, [dig(call, "output", "usage") for call in calls] or [output.get("usage")])
    if len(calls) > 1:
        response.earlier_cuts = sum(dig(call, "output", "choices", 0, "stop_reason") in CUT for call in calls[:-1])
    if sample.get("error"):
        response.finish_reason = "error"
    elif dig(sample.get("limit"), "type") in _TOKEN_LIMITS and response.finish_reason not in CUT:
        # The limit is on the whole sample, so the cap on one call is not what stopped it.
        response.finish_reason, response.max_tokens = _TOKEN_LIMITS[sample["limit"]["type"]], None
    return response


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


FORMATS = (Format("an Inspect log", _matches, lambda log: on_unit_scale(_read(log), log)),)
