"""OpenCompass: predictions/<model>/<dataset>.json, with results/ and configs/ beside them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from thinkcost.read.harnesses.folders import counterpart
from thinkcost.read.harnesses.scores import gold, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Call, Record, Response, dig, first_of

_NUMBERED = re.compile(r"(.+)_(\d{1,4})")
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
    path, rows = log.path, log.first
    benchmark, offset = _benchmark(log, path) if path else (None, 0)
    model, details, cap = None, None, None
    if path and path.parent.parent.name == "predictions":
        model, cap = path.parent.name, _cap(log, path.parents[2])
        details = log.side_record(counterpart(path, "results").with_name(f"{benchmark}.json")).get("details")
    counts_from_zero = any(type(row.get("gold")) is int for row in rows.values())  # a gold of 0 is left out
    thinks = sum(_END in str(row["prediction"]) for row in rows.values()) > len(rows) / 2
    for key, row in zip(rows, log.numbered(rows.values()), strict=True):
        index = offset + int(key)
        item, target, grade = _scored(details, index) if details else (index, None, None)
        target = gold(row.get("gold", 0 if target is None and counts_from_zero else target))
        prompt, lengths = prompt_text(row.get("origin_prompt")), row.get("res_length")
        texts = row["prediction"] if "origin_prompt" in row else None  # else it is the likeliest label
        texts = texts if isinstance(texts, list) else [texts]
        for number, text in enumerate(texts):
            call = Call(model=model, prompt=prompt, answer=text, max_tokens=cap)
            if thinks and text and not grade and _END not in text and "<think>" not in text:
                call.trace, call.answer = text, ""  # reasoning that no answer followed has no tag
            if lengths:  # a recount with a local tokenizer
                call.tokens, call.tokens_estimated = _of_repeat(lengths, number), True
            own_grade = grade if len(texts) == 1 else None
            yield Response([call], row, benchmark=benchmark, item=item, gold=target, score=own_grade)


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


def _benchmark(log: Log, path: Path) -> tuple[str, int]:
    """The name, and how many rows the numbered files before this one hold. A name can itself end in a number."""
    if (numbered := _NUMBERED.fullmatch(path.stem)) and not log.exists(counterpart(path, "results")):
        earlier = [path.with_stem(f"{numbered[1]}_{number}") for number in range(int(numbered[2]))]
        if all(map(log.exists, earlier)):
            return numbered[1], sum(len(log.side_record(each)) for each in earlier)
    return path.stem, 0


def _cap(log: Log, root: Path) -> int | None:
    """The configs are Python, so they are searched and never run. Only a cap that all agree on is sure."""
    caps = {cap for config in log.find(root, "configs/*.py") for cap in _CAP.findall(config.read_bytes())}
    return int(caps.pop()) if len(caps) == 1 else None


def _is_results(record: Record) -> bool:
    details = record.get("details")
    row = dig(details, "0") or dig(details, 0)
    if not isinstance(row, dict):
        return False
    return "example_abbr" in row or "origin_prediction" in row or ("pred" in row and len(row.keys() & _GOLD) > 0)


_SCORES = SideFile("OpenCompass's scores", _is_results, "the whole output folder, which has predictions/")
READER = Reader("OpenCompass predictions", _matches, _read, (_SCORES,))
