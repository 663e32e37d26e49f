"""lighteval: details/<model>/<time>/details_<task>_<time>.parquet, in the current or the older layout."""

import ast
import re
from collections.abc import Iterator, Sequence
from glob import escape
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from thinkcost.read.files import load_json
from thinkcost.read.harnesses.layout import has, place, side_file, text_id
from thinkcost.read.harnesses.scores import gold, main_metric, on_unit_scale, score
from thinkcost.read.log import Log, Record
from thinkcost.read.providers.usage import counted
from thinkcost.read.response import Format, Response, dig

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
    try:
        return ast.literal_eval(cell) if isinstance(cell, str) else cell
    except (SyntaxError, MemoryError):
        raise ValueError("a cell is neither a list nor a printed list") from None


def _chosen(choices: Any, indices: Any) -> list[Any]:
    return [dig(choices, index) for index in (indices if isinstance(indices, list) else [indices])]


def _rows(log: Log) -> Iterator[tuple[Record, _Row]]:
    """Token ids stay in the frame: as Python objects they would take longer than all the rest."""
    current = "model_response" in log.first
    for chunk in log.chunks:
        rows = chunk.rows
        outputs: Any
        if not isinstance(rows, pl.DataFrame):
            outputs = [dig(row, "model_response", "output_tokens") or row.get("cont_tokens") for row in rows]
        elif current:
            outputs = rows["model_response"].struct.unnest().get_column("output_tokens", default=None)
            rows = rows.with_columns(pl.col("model_response").struct.with_fields(output_tokens=None)).to_dicts()
        else:
            outputs, rows = rows["cont_tokens"], rows.drop("cont_tokens").to_dicts()
        for index, (log.line, row) in enumerate(zip(chunk.lines, rows, strict=True)):  # noqa: B020
            yield row, (_current if current else _older)(row, dig(outputs, index))


def _read(log: Log) -> Iterator[Response]:
    path = place(log)
    named = path and _NAME.match(path.name)
    task = named[1] if named else dig(log.first, "doc", "task_name")
    model, run_cap, task_cap = _settings(path, named[2], named[1]) if path and named else (None, None, None)
    for record, row in _rows(log):
        texts = [text for text in row.texts if isinstance(text, str)]  # log-likelihoods are not text
        right = gold(row.gold)
        grade = _grade(row.scores, len(texts), bool(right), log)
        inputs = row.inputs[0] if isinstance(dig(row.inputs, 0), list) else row.inputs
        outputs = list(row.outputs) if texts and row.outputs is not None else ()
        for number, text in enumerate(texts or [None]):
            response = Response(
                record,
                model=model,
                task=task,
                item=f"{task}/{row.item}" if task else str(row.item),
                prompt=row.prompt,
                trace=dig(row.traces, number),
                answer=text,
                gold=right,
                correct=grade,
                max_tokens=run_cap or row.cap or task_cap,
            )
            tokens = _unpadded(outputs[number], text) if text is not None and number < len(outputs) else None
            yield counted(response, tokens or None, None, len(inputs) if isinstance(inputs, list) else None)


def _grade(scores: Record, samples: int, has_gold: bool, log: Log) -> bool | float | None:
    scores = {name: value for name, value in scores.items() if value is not None}
    means = [name for name in scores if _MEAN_OF_SAMPLES.search(name)]
    metric = means[-1] if samples > 1 and means else main_metric(scores)
    if len(scores) > 1:
        log.note(f"Grades are lighteval's {metric!r}.")
    value = score(scores.get(metric or ""))
    # With no gold for the mixed rows, grading the others would measure only the easiest and hardest items.
    if samples <= 1 or (has_gold and means and value in (0, 1)):
        return value
    fate = "Where that leaves a sample open, it is graded here" if has_gold else "With no gold answer, none has a grade"
    log.note(f"lighteval scores a row's samples together. {fate}.")
    return None


def _unpadded(ids: Any, text: str) -> int:
    """Batch padding repeats the last id. So does a loop on one token, but then the text repeats too."""
    if len(ids) < 2 or ids[-1] != ids[-2]:
        return len(ids)
    padding = pl.Series(ids).rle().struct.field("len")[-1] - 1
    repeats = min(padding + 1, 8)
    loops = text and any(text.endswith(text[-size:] * repeats) for size in range(1, _LONGEST_TOKEN))
    return len(ids) if loops else len(ids) - padding


def _settings(path: Path, time: str, task: str) -> tuple[str | None, int | None, int | None]:
    """The model, the run's cap and the task's."""
    details = next((folder for folder in path.parents if folder.name == "details"), None)
    if details is None or details == path.parent:
        return None, None, None
    model = path.parent.parent.relative_to(details)
    results = load_json(details.with_name("results") / model / f"results_{time}.json") or {}
    general, tasks = results.get("config_general") or {}, results.get("config_tasks") or {}
    cap = dig(general.get("model_config") or general, "generation_parameters", "max_new_tokens")
    size = dig(tasks.get(task) or tasks.get(task.rpartition("|")[0]), "generation_size")
    return general.get("model_name") or "/".join(model.parts) or None, cap, size if size != -1 else None


def _details_of(results: Path) -> Iterator[Path]:
    time = escape(results.stem.removeprefix("results_"))
    for folder in results.parents:
        if folder.name == "results":
            yield from (folder.with_name("details") / results.parent.relative_to(folder)).glob(f"{time}/*")


def _matches(record: Record) -> bool:
    current = isinstance(record.get("model_response"), dict) and {"doc", "metric"} <= record.keys()
    return current or {"full_prompt", "predictions", "metrics", "cont_tokens"} <= record.keys()


FORMATS = (
    Format("lighteval details", _matches, lambda log: on_unit_scale(_read(log), log)),
    side_file(
        "lighteval's summary",
        has("config_general", "results"),
        _details_of,
        "the details/ folder, which lighteval writes with --save-details",
    ),
)
