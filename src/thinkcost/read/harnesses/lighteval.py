"""lighteval: details/<model>/<time>/details_<task>_<time>.parquet, in the current or the older layout."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from thinkcost.errors import BadRow
from thinkcost.read.harnesses.folders import text_id
from thinkcost.read.harnesses.scores import gold, main_metric, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import Usage, with_usage
from thinkcost.vocabulary import cap_in, summarises

_NAME = re.compile(r"details_(.+)_(\d{4}-\d\d-\d\dT[\d.:-]*\d)")
_MEAN_OF_SAMPLES = re.compile(r"pass@1(?!\d)|pass@k.{0,9}k=1(?!\d)|avg@")
_LONGEST_TOKEN = 32  # characters


class _Row(NamedTuple):
    item: Any
    prompt: str | None
    gold: Any
    texts: Sequence[Any]
    traces: Any
    outputs: Any  # token ids for each sample
    inputs: Any
    scores: Record
    cap: int | None = None


def _current(row: Record, outputs: Any) -> _Row:
    doc, reply = row["doc"], row["model_response"]
    right = _chosen(doc.get("choices"), doc.get("gold_index"))
    texts, traces, inputs = reply.get("text") or (), reply.get("reasonings"), reply.get("input_tokens")
    item = doc.get("id") or text_id(doc["query"])
    return _Row(item, doc["query"], right, texts, traces, outputs, inputs, row["metric"], doc.get("generation_size"))


def _older(row: Record, outputs: Any) -> _Row:
    right = _value(row.get("gold")) or _chosen(_value(row.get("choices")), _value(row.get("gold_index")))
    texts = _value(row["predictions"])
    if texts and isinstance(texts[0], list):
        texts = texts[0]
    outputs = dig(_value(outputs), 0)
    if isinstance(dig(outputs, 0), int):  # some backends leave out the level for samples
        outputs = [outputs]
    item, inputs = text_id(row.get("example") or row["full_prompt"]), dig(_value(row.get("input_tokens")), 0)
    return _Row(item, row["full_prompt"], right, texts, None, outputs, inputs, _value(row["metrics"]))


def _value(cell: Any) -> Any:
    """Some older versions wrote every cell as Python prints it."""
    return ast.literal_eval(cell) if isinstance(cell, str) else cell


def _chosen(choices: Any, indices: Any) -> list[Any]:
    return [dig(choices, index) for index in (indices if isinstance(indices, list) else [indices])]


def _with_token_ids(log: Log, current: bool) -> Iterator[tuple[Record, Any]]:
    """Each row, and its generated token ids. Those stay in the frame, as Python's lists would be far slower."""
    for block in log.blocks():
        rows = block.rows
        outputs: Any
        if not isinstance(rows, pl.DataFrame):
            outputs = [dig(row, "model_response", "output_tokens") or row.get("cont_tokens") for row in rows]
        elif current:
            outputs = rows["model_response"].struct.unnest().get_column("output_tokens", default=None)
            rows = rows.with_columns(pl.col("model_response").struct.with_fields(output_tokens=None)).to_dicts()
        else:
            outputs, rows = rows["cont_tokens"], rows.drop("cont_tokens").to_dicts()
        yield from ((row, dig(outputs, index)) for index, row in enumerate(rows))


def _read(log: Log) -> Iterator[Response]:
    named, current = log.path and _NAME.match(log.path.name), "model_response" in log.first
    benchmark = named[1] if named else dig(log.first, "doc", "task_name")
    model, run_cap, task_cap = _settings(log, log.path, named[2], named[1]) if log.path and named else (None,) * 3
    reasons = bool(model and summarises(model))
    for record, token_ids in log.numbered(_with_token_ids(log, current)):
        try:
            row = _current(record, token_ids) if current else _older(record, token_ids)
        except SyntaxError, MemoryError:
            raise BadRow(log.name, log.row, "a cell is not a list, nor a printed one. Repair that row.") from None
        texts = [text for text in row.texts if isinstance(text, str)]  # log-likelihoods are not text
        right = gold(row.gold)
        grade = _grade(row.scores, len(texts), bool(right), log)
        inputs = row.inputs[0] if isinstance(dig(row.inputs, 0), list) else row.inputs
        outputs = list(row.outputs) if texts and row.outputs is not None else ()
        # The LiteLLM backend, which logs no token ids, raises the task's cap up to tenfold for a reasoning model.
        reasons = reasons or any(row.traces or ())
        cap_was_raised = reasons and not any(map(len, outputs))
        for number, text in enumerate(texts or [None]):
            call = Call(model=model, prompt=row.prompt, trace=dig(row.traces, number), answer=text)
            call.max_tokens = run_cap or (None if cap_was_raised else row.cap or task_cap)
            tokens = _unpadded(outputs[number], text) if text is not None and number < len(outputs) else None
            with_usage(call, Usage(tokens or None, input=len(inputs) if isinstance(inputs, list) else None))
            yield Response([call], record, benchmark=benchmark, item=row.item, gold=right, score=grade)


def _grade(scores: Record, samples: int, has_gold: bool, log: Log) -> bool | float | None:
    scores = {name: value for name, value in scores.items() if value is not None}
    means = [name for name in scores if _MEAN_OF_SAMPLES.search(name)]
    metric = means[-1] if samples > 1 and means else main_metric(scores)
    if len(scores) > 1:
        log.note(f"Grades are lighteval's {metric!r}.")
    value = score(scores.get(metric or ""))
    # A mean of 0 or 1 grades every sample. But with no gold answer for the other rows,
    # accuracy would then come from the easiest and the hardest items only.
    if samples <= 1 or (has_gold and means and value in (0, 1)):
        return value
    if has_gold:
        log.note("lighteval scores a row's samples together. If they differ, each is graded by the gold answer.")
    else:
        log.note("lighteval scores a row's samples together. With no gold answer, none has a grade.")
    return None


def _unpadded(ids: Any, text: str) -> int:
    """Batch padding repeats the last id. So does a loop on one token, but then the text repeats too."""
    if len(ids) < 2 or ids[-1] != ids[-2]:
        return len(ids)
    padding = pl.Series(ids).rle().struct.field("len")[-1] - 1
    repeats = min(padding + 1, 8)
    loops = text and any(text.endswith(text[-size:] * repeats) for size in range(1, _LONGEST_TOKEN))
    return len(ids) if loops else len(ids) - padding


def _settings(log: Log, path: Path, time: str, task: str) -> tuple[str | None, int | None, int | None]:
    """The model, the run's cap and the task's."""
    details = next((folder for folder in path.parents if folder.name == "details"), None)
    if details is None or details == path.parent:
        return None, None, None
    model = path.parent.parent.relative_to(details)
    results = log.side_record(details.with_name("results") / model / f"results_{time}.json")
    general, tasks = results.get("config_general") or {}, results.get("config_tasks") or {}
    cap = cap_in(dig(general.get("model_config") or general, "generation_parameters"))
    size = dig(tasks.get(task) or tasks.get(task.rpartition("|")[0]), "generation_size")
    return general.get("model_name") or "/".join(model.parts) or None, cap, size if size != -1 else None


def _matches(record: Record) -> bool:
    current = isinstance(record.get("model_response"), dict) and {"doc", "metric"} <= record.keys()
    return current or {"full_prompt", "predictions", "metrics", "cont_tokens"} <= record.keys()


_DETAILS = "the details/ folder, which lighteval writes with --save-details"
READER = Reader(
    "lighteval details",
    _matches,
    _read,
    (SideFile("lighteval's summary", has("config_general", "results"), _DETAILS),),
    cap_name="max_new_tokens",
)
