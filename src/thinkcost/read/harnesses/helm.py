"""HELM: scenario_state.json, with per_instance_stats.json and run_spec.json in the same folder."""

from collections.abc import Iterator
from typing import Any

from thinkcost.read.harnesses.scores import CORRECTNESS, gold, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_usage
from thinkcost.vocabulary import cap_in

_SIDE_FILES = (
    has("scenario_spec", "adapter_spec"),
    has("name", "definition_path"),
    has("name", "count", "sum_squared"),
    has("instance_id", "train_trial_index", "stats"),
    has("instance_id", "train_trial_index", "request"),
    lambda record: {"input", "references", "split"} <= record.keys() and isinstance(record["input"], dict),
)
_WANTED = {*CORRECTNESS, "num_prompt_tokens"}


def _read(log: Log) -> Iterator[Response]:
    benchmark = _benchmark(log.side_record(log.path.with_name("run_spec.json"))) if log.path else None
    stats = _stats(log.side_records(log.path.with_name("per_instance_stats.json"))) if log.path else {}
    found = {name for means in stats.values() for name in means}
    metric = next((name for name in CORRECTNESS if name in found), "")
    log.note(f"Grades are HELM's {metric!r}." if metric else "No per_instance_stats.json with grades was found.")
    model = log.first["adapter_spec"].get("model")
    for state in log.numbered(log.first["request_states"]):
        if state.get("reference_index") or state.get("request_mode") == "calibration":
            continue  # further requests that score the choices of one instance
        instance, request, result = state["instance"], state["request"], state.get("result") or {}
        means = stats.get(_key(instance["id"], state["train_trial_index"], instance.get("perturbation")), {})
        generated = result.get("success") and request.get("max_tokens") != 0  # with a cap of 0 it only scores text
        completions = result.get("completions") if request.get("max_tokens") != 0 else None
        for number, completion in enumerate(completions or [{}]):
            reason = dig(completion.get("finish_reason"), "reason") if result.get("success") else "error"
            call = Call(
                model=model,
                prompt=prompt_text(request.get("prompt") or request.get("messages")),
                answer=completion.get("text") or ("" if generated else None),
                time=result.get("request_datetime"),
                trace=dig(completion.get("thinking"), "text"),
                finish_reason=None if reason == "unknown" else reason,
                max_tokens=cap_in(request),
            )
            # The token list is empty for chat APIs, and leaves out thinking that is kept apart.
            tokens = None if call.trace else len(completion.get("tokens") or ()) or None
            with_usage(call, Usage(tokens, input=round(means.get("num_prompt_tokens") or 0)))
            grade = None if number else score(means.get(metric))  # only the first completion is scored
            yield Response([call], state, benchmark=benchmark, item=instance["id"], gold=_gold(state), score=grade)


def _benchmark(spec: Record) -> str | None:
    """The scenario with its arguments. The run's own name would not do, since it names the model too."""
    if not spec:
        return None
    arguments = sorted((dig(spec, "scenario_spec", "args") or {}).items())
    return ":".join([spec["name"].partition(":")[0], *(f"{name}={value}" for name, value in arguments)])


def _stats(entries: Iterator[Record]) -> dict[tuple[Any, ...], Record]:
    stats: dict[tuple[Any, ...], Record] = {}
    for entry in entries:
        key = _key(entry["instance_id"], entry["train_trial_index"], entry.get("perturbation"))
        means = stats.setdefault(key, {})
        for stat in entry["stats"]:
            if (name := stat["name"]["name"]) in _WANTED:
                means.setdefault(name, stat.get("mean"))
    return stats


def _key(instance: str, trial: int, perturbation: Record | None) -> tuple[Any, ...]:
    return instance, trial, perturbation and str(sorted(perturbation.items()))


def _gold(state: Record) -> str | list[str] | None:
    references = state["instance"].get("references") or ()
    right = [reference["output"]["text"] for reference in references if "correct" in reference["tags"]]
    letters = [letter for letter, text in (state.get("output_mapping") or {}).items() if text in right]
    return gold(letters or right)


def _is_side_file(record: Record) -> bool:
    return any(matches(record) for matches in _SIDE_FILES)


READER = Reader(
    "a HELM run",
    has("adapter_spec", "request_states"),
    _read,
    (SideFile("one of HELM's side files", _is_side_file, "a run's folder that has scenario_state.json"),),
    cap_name="max_tokens",
)
