"""OpenCompass: predictions/<model>/<dataset>.json, with results/ and configs/ beside them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from glob import escape
from pathlib import Path
from typing import Any

from thinkcost.read.files import load_json
from thinkcost.read.harnesses.layout import place, side_file, twin
from thinkcost.read.harnesses.scores import gold, on_unit_scale, score
from thinkcost.read.log import Log, Record
from thinkcost.read.providers import prompt_text
from thinkcost.read.providers.traced import first_of
from thinkcost.read.response import Format, Response, dig

_SHARD = re.compile(r"(.+)_(\d{1,4})")
_CAP = re.compile(rb"\bmax_out_len ?= ?(\d{1,9})\b")
_GRADE = ("cascade_correct", "correct", "is_correct", "passed")
_GOLD = ("references", "answer", "refr")
_END = "</think>"


def _matches(record: Record) -> bool:
    row = record.get("0")
    if not isinstance(row, dict) or "prediction" not in row:
        return False
    return "origin_prompt" in row or any(key.startswith("label: ") for key in row)


def _read(log: Log) -> Iterator[Response]:
    path, rows = place(log), log.first
    task, offset = _dataset(path) if path else (None, 0)
    model, details, cap = None, None, None
    if path and path.parent.parent.name == "predictions":
        model, cap = path.parent.name, _cap(path.parents[2])
        details = dig(load_json(twin(path, "results").with_name(f"{task}.json")), "details")
    counts_from_zero = any(type(row.get("gold")) is int for row in rows.values())  # a gold of 0 is left out
    thinks = sum(_END in str(row["prediction"]) for row in rows.values()) > len(rows) / 2
    prefix = f"{task}/" if task else ""
    for log.line, (key, row) in enumerate(rows.items(), 1):  # noqa: B020
        index = offset + int(key)
        item, target, grade = _scored(details, index) if details else (index, None, None)
        target = gold(row.get("gold", 0 if target is None and counts_from_zero else target))
        prompt, lengths = prompt_text(row.get("origin_prompt")), row.get("res_length")
        texts = row["prediction"] if "origin_prompt" in row else None  # else the likeliest label
        texts = texts if isinstance(texts, list) else [texts]
        for number, text in enumerate(texts):
            response = Response(
                row,
                model=model,
                task=task,
                item=f"{prefix}{item}",
                prompt=prompt,
                answer=text,
                gold=target,
                correct=grade if len(texts) == 1 else None,
                max_tokens=cap,
            )
            if thinks and text and not grade and _END not in text and "<think>" not in text:
                response.trace, response.answer = text, ""  # reasoning that no answer followed has no tag
            if lengths:  # a recount with a local tokenizer
                response.tokens, response.tokens_estimated = _of_repeat(lengths, number), True
            yield response


def _scored(details: Any, index: int) -> tuple[int, Any, bool | float | None]:
    """The item, its gold and its grade. Repeats follow each other as whole copies of the data set."""
    if isinstance(details, list):
        repeat, index = divmod(index, len(details))
        detail = details[index]
    else:
        repeat, detail = 0, details.get(str(index)) or {}
    target, grade = (_of_repeat(first_of(detail, names), repeat) for names in (_GOLD, _GRADE))
    return index, target, score(grade)


def _of_repeat(value: Any, repeat: int) -> Any:
    return dig(value, repeat) if isinstance(value, list) else value


def _dataset(path: Path) -> tuple[str, int]:
    """The name, and how many rows the shards before this one hold. A name can itself end in a number."""
    if (shard := _SHARD.fullmatch(path.stem)) and not twin(path, "results").exists():
        earlier = [path.with_stem(f"{shard[1]}_{number}") for number in range(int(shard[2]))]
        if all(each.is_file() for each in earlier):
            return shard[1], sum(_size(each, each.stat().st_mtime_ns) for each in earlier)
    return path.stem, 0


@lru_cache(maxsize=1024)
def _size(shard: Path, _modified: int) -> int:
    return len(load_json(shard))


def _cap(root: Path) -> int | None:
    """The configs are Python, so they are searched and never run. Only a cap that all agree on is sure."""
    caps = {cap for config in root.glob("configs/*.py") for cap in _CAP.findall(config.read_bytes())}
    return int(caps.pop()) if len(caps) == 1 else None


def _is_results(record: Record) -> bool:
    details = record.get("details")
    row = dig(details, "0") or dig(details, 0)
    if not isinstance(row, dict):
        return False
    return "example_abbr" in row or "origin_prediction" in row or ("pred" in row and len(row.keys() & _GOLD) > 0)


FORMATS = (
    Format("OpenCompass predictions", _matches, lambda log: on_unit_scale(_read(log), log)),
    side_file(
        "OpenCompass's scores",
        _is_results,
        lambda path: twin(path, "predictions").parent.glob(f"{escape(path.stem)}*.json"),
        "the whole output folder, which has predictions/",
    ),
)
