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
from thinkcost.wording import count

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
    benchmark, offset, total = _place(log, path) if path else (None, 0, len(rows))
    model, details, cap = None, None, None
    if path and path.parent.parent.name == "predictions":
        model, cap = path.parent.name, _cap(log, path.parents[2])
        details = log.side_record(counterpart(path, "results").with_name(f"{benchmark}.json")).get("details")
    items = max(total // _repeats(details), 1)  # repeats follow each other as whole copies of the data set
    if details and not _lines_up(details, total):
        log.note(
            f"{benchmark}: OpenCompass's details do not line up with its {count(total, 'prediction')}, "
            "so they are not used. The replies are graded by their gold answers."
        )
        details = None
    counts_from_zero = any(type(row.get("gold")) is int for row in rows.values())  # a gold of 0 is left out
    thinks = sum(_END in str(row["prediction"]) for row in rows.values()) > len(rows) / 2
    for key, row in zip(rows, log.numbered(rows.values()), strict=True):
        repeat, item = divmod(offset + int(key), items) if items < total else (0, offset + int(key))
        target, grade = _scored(details, item, repeat) if details else (None, None)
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


def _repeats(details: Any) -> int:
    """In a list of details, each field has a value for each repeat."""
    values = first_of(details[0], (*_GRADE, "pred")) if isinstance(details, list) and details else None
    return len(values) if isinstance(values, list) and values else 1


def _lines_up(details: Any, predictions: int) -> bool:
    """Details are numbered by position. If an evaluator skips one prediction, all later ones get a wrong number."""
    if isinstance(details, list):
        return len(details) * _repeats(details) == predictions
    return sum(key.isdecimal() for key in details) == predictions


def _scored(details: Any, item: int, repeat: int) -> tuple[Any, bool | float | None]:
    """The gold answer and the grade."""
    detail = dig(details, item if isinstance(details, list) else str(item)) or {}
    target, grade = (_of_repeat(first_of(detail, names), repeat) for names in (_GOLD, _GRADE))
    return target, score(grade)


def _of_repeat(value: Any, repeat: int) -> Any:
    return dig(value, repeat) if isinstance(value, list) else value


def _place(log: Log, path: Path) -> tuple[str, int, int]:
    """The benchmark, how many of its rows come before this file's, and how many it has in all its files."""
    # A number ends the name of a shard, but it can also end a benchmark's own name.
    if (numbered := _NUMBERED.fullmatch(path.stem)) and not log.exists(counterpart(path, "results")):
        sizes: list[int] = []
        while log.exists(shard := path.with_stem(f"{numbered[1]}_{len(sizes)}")):
            sizes.append(len(log.first if shard == path else log.side_record(shard)))
        if int(numbered[2]) < len(sizes):
            return numbered[1], sum(sizes[: int(numbered[2])]), sum(sizes)
    return path.stem, 0, len(log.first)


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
READER = Reader("OpenCompass predictions", _matches, _read, (_SCORES,), cap_name="max_out_len")
