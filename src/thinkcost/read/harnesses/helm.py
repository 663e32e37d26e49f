"""HELM: scenario_state.json, with per_instance_stats.json and run_spec.json in the same folder."""

from collections.abc import Iterator
from typing import Any

from thinkcost.read.files import load_json
from thinkcost.read.harnesses.layout import has, place, side_file
from thinkcost.read.harnesses.scores import CORRECTNESS, gold, score
from thinkcost.read.log import Log, Record
from thinkcost.read.providers import prompt_text
from thinkcost.read.providers.usage import counted
from thinkcost.read.response import Format, Response, dig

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
    path = place(log)
    task = _task(path and load_json(path.with_name("run_spec.json")))
    stats = _stats((path and load_json(path.with_name("per_instance_stats.json"))) or [])
    found = {name for means in stats.values() for name in means}
    metric = next((name for name in CORRECTNESS if name in found), "")
    log.note(f"Grades are HELM's {metric!r}." if metric else "No per_instance_stats.json with grades was found.")
    adapter = log.first["adapter_spec"]
    for log.line, state in enumerate(log.first["request_states"], 1):  # noqa: B020
        if state.get("reference_index") or state.get("request_mode") == "calibration":
            continue  # further requests that score the choices of one instance
        instance, request, result = state["instance"], state["request"], state.get("result") or {}
        means = stats.get(_key(instance["id"], state["train_trial_index"], instance.get("perturbation")), {})
        completions = result.get("completions") if request.get("max_tokens") != 0 else None
        for number, completion in enumerate(completions or [{}]):
            reason = dig(completion.get("finish_reason"), "reason") if result.get("success") else "error"
            response = Response(
                state,
                model=adapter.get("model"),
                task=task,
                item=f"{task}/{instance['id']}" if task else instance["id"],
                prompt=prompt_text(request.get("prompt") or request.get("messages")),
                answer=completion.get("text"),
                trace=dig(completion.get("thinking"), "text"),
                gold=_gold(state),
                correct=None if number else score(means.get(metric)),  # only the first is scored
                finish_reason=None if reason == "unknown" else reason,
                max_tokens=request.get("max_tokens") or None,
            )
            # The token list is empty for chat APIs, and leaves out thinking that is kept apart.
            tokens = None if response.trace else len(completion.get("tokens") or ()) or None
            yield counted(response, tokens, None, round(means.get("num_prompt_tokens") or 0))


def _task(spec: Any) -> str | None:
    """The scenario with its arguments. The run's own name holds the model too."""
    if not spec:
        return None
    arguments = sorted((dig(spec, "scenario_spec", "args") or {}).items())
    return ":".join([spec["name"].partition(":")[0], *(f"{name}={value}" for name, value in arguments)])


def _stats(entries: list[Record]) -> dict[tuple[Any, ...], Record]:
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


FORMATS = (
    Format("a HELM run", has("adapter_spec", "request_states"), _read),
    side_file(
        "one of HELM's side files",
        lambda record: any(matches(record) for matches in _SIDE_FILES),
        lambda path: path.parent.glob("scenario_state.json*"),
        "a run's folder that has scenario_state.json",
    ),
)
