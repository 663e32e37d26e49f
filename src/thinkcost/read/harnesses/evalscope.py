"""evalscope: predictions/<model>/<benchmark>_<subset>.jsonl, with reviews, reports and configs beside them."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from thinkcost.errors import InputError
from thinkcost.read.harnesses.folders import counterpart, run_name
from thinkcost.read.harnesses.model_output import choices_of, note_choices, usage_of
from thinkcost.read.harnesses.scores import gold, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_total, with_usage
from thinkcost.vocabulary import cap_in


class _Review(NamedTuple):
    group: int | None = None  # the item, where every repeat has its own index
    prompt: str | None = None
    gold: str | list[str] | None = None
    score: bool | float | None = None
    agent_trace: Record | None = None


def _matches(record: Record) -> bool:
    return "index" in record and isinstance(dig(record, "model_output", "choices"), list)


def _read(log: Log) -> Iterator[Response]:
    path, reviews = log.path, _reviews(log)
    benchmark, subset = _benchmark_and_subset(log, path) if path else (None, "")
    folder = run = cap = None
    if path and path.parent.parent.name == "predictions":
        folder, run, cap = path.parent.name, run_name(log, path.parent, depth=2), _cap(log, path)
    for row in log.records():
        review = reviews.get(row["index"]) or _Review()
        model = row.get("model") or row["model_output"].get("model")
        choices = choices_of(row["model_output"], model, cap)
        if len(choices) > 1:
            note_choices(log, "evalscope")
        trace = row.get("agent_trace") or review.agent_trace
        index = row["index"] if review.group is None else review.group
        for number, call in enumerate(choices):
            call.prompt = review.prompt or _prompt(row.get("messages"))
            yield Response(
                _agent_calls(trace, row, call) if trace and len(choices) == 1 else [call],
                row,
                # A folder that is named after its model says nothing more.
                run=None if str(model).rpartition("/")[2] == folder else run,
                benchmark=benchmark,
                item=f"{subset}/{index}" if subset else index,  # each subset counts from 0
                gold=review.gold,
                score=review.score if number == 0 else None,
            )


def _agent_calls(trace: Record, row: Record, last: Call) -> list[Call]:
    """`model_output` is only an agent's last call. Its trace lists every call, and adds up their usage."""
    messages = {message["id"]: message for message in row.get("messages") or () if message.get("id")}
    calls = []
    for event in trace.get("events") or ():
        if event.get("type") == "model_generate":
            message = messages.get(event.get("message_id"))
            output = {
                "choices": [message and {"message": message, "stop_reason": dig(event, "payload", "stop_reason")}],
                "usage": {f"{name}_tokens": count for name, count in (event.get("token_usage") or {}).items()},
            }
            (call,) = choices_of(output, last.model, last.max_tokens)
            call.time = event.get("timestamp")
            calls.append(call)
    if calls:
        logged = calls.pop()
        last.time = logged.time
        if logged.tokens and logged.tokens + (last.reasoning_tokens or 0) < (last.tokens or 0) or not last.tokens:
            # `model_output` has no usage here, or that of all the calls together.
            with_usage(last, Usage(logged.tokens, input=logged.input_tokens))
    calls.append(last)
    return with_total(calls, usage_of(trace["total_usage"])) if trace.get("total_usage") else calls


def _prompt(messages: Any) -> str | None:
    """The messages before the model's first reply."""
    if isinstance(messages, list):
        messages = list(takewhile(lambda message: dig(message, "source") != "generate", messages))
    return prompt_text(messages)


def _reviews(log: Log) -> dict[int, _Review]:
    path = log.path and counterpart(log.path, "reviews")
    reviews = {}
    for row in log.side_records(path) if path and path != log.path else ():
        scored = row.get("sample_score") or {}
        values = dig(scored, "score", "value") or {}
        metric = dig(scored, "score", "main_score_name")
        metric = metric if metric in values else next(iter(values), None)
        if len(values) > 1:
            log.note(f"Grades are evalscope's {metric!r}.")
        prompt = _prompt(row.get("messages") or row.get("input"))
        prompt = prompt and prompt.removeprefix("**User**: \n")
        reviews[row["index"]] = _Review(
            scored.get("group_id"), prompt, gold(row.get("target")), score(values.get(metric)), row.get("agent_trace")
        )
    if not reviews:
        log.note("evalscope's reviews/ folder was not found, so there are no grades or gold answers.")
    return reviews


def _benchmark_and_subset(log: Log, path: Path) -> tuple[str, str]:
    """Both names can hold underscores. The report's file name shows where the benchmark's name ends."""
    name = path.name.partition(".jsonl")[0]
    reported = [report.stem for report in log.find(counterpart(path, "reports").parent, "*.json")]
    benchmark = max((each for each in reported if name.startswith(f"{each}_")), key=len, default=name)
    return benchmark, name[len(benchmark) + 1 :]


def _cap(log: Log, path: Path) -> int | None:
    import yaml

    caps = set()
    for file in log.find(path.parents[2], "configs/*.yaml"):
        try:
            config = yaml.load(file.read_bytes(), yaml.CBaseLoader)  # builds strings only, whatever the tags
        except yaml.YAMLError:
            raise InputError(f"{file}: broken YAML. Repair or remove the file.") from None
        if dig(config, "model_id") in (None, path.parent.name):
            caps.add(cap_in(dig(config, "generation_config")))
    return caps.pop() if len(caps) == 1 else None


_WHOLE = "the whole output folder, which has predictions/"
READER = Reader(
    "evalscope predictions",
    _matches,
    _read,
    (
        SideFile("an evalscope review", has("index", "sample_score"), _WHOLE),
        SideFile("an evalscope report", has("dataset_name", "model_name", "score", "metrics"), _WHOLE),
    ),
    cap_name="max_tokens",
)
