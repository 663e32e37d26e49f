"""lm-evaluation-harness: samples_<task>_<time>.jsonl beside results_<time>.json or <name>_<time>.json."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from string import ascii_uppercase
from typing import Any

from thinkcost.read.cells import unquoted
from thinkcost.read.harnesses.scores import gold, main_metric, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, Response, dig, first_of
from thinkcost.vocabulary import cap_in

_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.:-]*\d)")
_OWN_KEYS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_STRICT, _FLEXIBLE = "strict-match", "flexible-extract"


def _read(log: Log) -> Iterator[Response]:
    metric, named = _metric(log), log.path and _NAME.match(log.path.name)
    benchmark = named[1] if named else None
    results = _results(log, log.path.parent, named[2]) if log.path and named else {}
    settings = _model_args(dig(results, "config", "model_args"))
    model = results.get("model_name") or first_of(settings, ("pretrained", "model"))
    choices = dig(results, "configs", benchmark or "", "doc_to_choice")
    drops_thinking = bool(settings.get("think_end_token"))
    if drops_thinking:
        log.note("think_end_token made lm-eval drop finished reasoning, so the lengths are far too short.")
    if not isinstance(_request(log.first)[1], dict):
        log.note("Log-likelihood tasks generate no text, so they have grades but no tokens.")
    shared_scores = []  # of the items that have repeats
    for row in _one_filter(log):
        context, options = _request(row)
        generates = isinstance(options, dict)
        texts = [text or "" for text in row["resps"][0]] if generates else [None]
        grade = score(row.get(metric))
        if len(texts) > 1 and grade is not None:
            shared_scores.append(grade)
        for text in texts:
            call = Call(model=model, prompt=_prompt(context), answer=text)
            if generates:
                call.max_tokens = cap_in(options) or cap_in(settings)
                call.reasoning_hidden = drops_thinking and "<think>" not in (text or "")
            yield Response(
                [call],
                row,
                benchmark=benchmark,
                item=row["doc_id"],
                gold=_gold(row, choices) if generates else None,
                score=grade if len(texts) == 1 else None,
            )
    if shared_scores:
        log.note(
            f"{benchmark or log.name}: lm-eval's own {metric} is {fmean(shared_scores):.1%} "
            f"({sum(shared_scores):g} of {len(shared_scores)} items). It scores each item once, by its first repeat "
            "or by a vote. Here every repeat is graded by the gold answer."
        )


def _results(log: Log, folder: Path, time: str) -> Record:
    """If --output_path names a file, the results have that name. They always share their time with the samples."""
    candidates = (log.side_record(path) for path in log.find(folder, f"*_{time}.json"))
    return next((record for record in candidates if "results" in record), {})


def _metric(log: Log) -> str:
    metrics = log.first.get("metrics") or [key for key in log.first if key not in _OWN_KEYS and "_hash" not in key]
    metric = main_metric(metrics) or ""
    if len(metrics) > 1:
        log.note(f"Grades are lm-eval's {metric!r}. For another metric: --map correct=NAME.")
    return metric


def _one_filter(log: Log) -> Iterator[Record]:
    """The rows of one filter, since each filter repeats all responses. The strict one rejects some right answers."""
    passes: Counter[Any] = Counter()
    names: dict[str, None] = {}
    strict: dict[int, Record] = {}
    chosen = log.first.get("filter") or "number 1"
    for row in log.records():
        passes[row["doc_id"]] += 1
        name = row.get("filter") or f"number {passes[row['doc_id']]}"
        names[name] = None
        if (chosen, name) == (_STRICT, _FLEXIBLE):
            chosen, strict = name, {}
        if name == chosen == _STRICT:
            strict[log.row] = row
        elif name == chosen:
            yield row
    yield from log.numbered(strict.values(), strict)
    if len(names) > 1:
        log.note(f"lm-eval wrote each response once per filter ({', '.join(names)}); kept filter {chosen}.")


def _model_args(given: Any) -> Record:
    if isinstance(given, str):
        return {name: value for name, _, value in (pair.partition("=") for pair in given.split(","))}
    return given or {}


def _request(row: Record) -> tuple[Any, Any]:
    """The context, and the generation settings or the continuation that was scored."""
    arguments = row["arguments"]
    if isinstance(arguments, list):
        return arguments[0][0], dig(arguments, 0, 1)
    return arguments["gen_args_0"]["arg_0"], arguments["gen_args_0"].get("arg_1")


def _prompt(context: Any) -> str | None:
    """For chat APIs, the messages are JSON in a string in a list."""
    if isinstance(context, list) and len(context) == 1:
        return prompt_text(unquoted(context[0]))
    return prompt_text(context)


def _gold(row: Record, task_choices: Any) -> str | list[str] | None:
    target = row.get("target")
    if not (isinstance(target, str) and target.isdecimal()):
        return None if str(target).startswith("['") else gold(target)  # a list, printed by Python
    if isinstance(task_choices, list) and int(target) < len(task_choices):
        return gold(task_choices[int(target)])
    choices = dig(row, "doc", "choices")
    is_index = isinstance(choices, list) and int(target) < len(choices) <= 26 and target not in choices
    return ascii_uppercase[int(target)] if is_index else target


_SAMPLES = "the samples_*.jsonl files, which lm-eval writes with --log_samples"
READER = Reader(
    "lm-evaluation-harness samples",
    has("doc_id", "resps", "filtered_resps", "arguments"),
    _read,
    (SideFile("lm-eval's summary", has("results", "configs", "n-shot"), _SAMPLES),),
    cap_name="max_gen_toks",
)
