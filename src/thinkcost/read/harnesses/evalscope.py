"""evalscope: predictions/<model>/<task>_<subset>.jsonl, with reviews, reports and configs beside them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thinkcost.errors import InputError
from thinkcost.read.files import open_log
from thinkcost.read.harnesses.layout import has, place, run_name, side_file, twin
from thinkcost.read.harnesses.model_output import take_reply, take_usage
from thinkcost.read.harnesses.scores import gold, on_unit_scale, score
from thinkcost.read.log import Log, Record
from thinkcost.read.providers import prompt_text
from thinkcost.read.response import Format, Response, dig


class _Review(NamedTuple):
    group: int | None = None  # the item, where every repeat has its own index
    prompt: str | None = None
    gold: str | list[str] | None = None
    correct: bool | float | None = None


def _matches(record: Record) -> bool:
    return "index" in record and isinstance(dig(record, "model_output", "choices"), list)


def _read(log: Log) -> Iterator[Response]:
    path = place(log)
    subset = path.name.partition(".jsonl")[0] if path else None
    reviews = _reviews(twin(path, "reviews"), log) if path else {}
    folder = path.parent.name if path and path.parent.parent.name == "predictions" else None
    task, cap = (_task(path), _cap(path)) if path and folder else (subset, None)
    run = run_name(path.parent, depth=2) if path and folder else None
    for row in log.records():
        review = reviews.get(row["index"]) or _Review()
        model = row.get("model") or row["model_output"].get("model")
        item = row["index"] if review.group is None else review.group
        response = Response(
            row,
            # A folder named after its model says nothing more.
            run=None if str(model).rpartition("/")[2] == folder else run,
            model=model,
            task=task,
            item=f"{subset}/{item}" if subset else str(item),
            prompt=review.prompt or prompt_text(row.get("messages")),
            gold=review.gold,
            correct=review.correct,
            max_tokens=cap,
        )
        take_reply(response, row["model_output"])
        take_usage(response, [row["model_output"].get("usage")])
        yield response


def _reviews(path: Path, log: Log) -> dict[int, _Review]:
    if path == place(log) or not (path.is_file() and path.stat().st_size):
        log.note("evalscope's reviews/ folder was not found, so there are no grades or gold answers.")
        return {}
    reviews = {}
    metrics = set()
    for row in open_log(path, log.note).records():
        scored = row.get("sample_score") or {}
        values = dig(scored, "score", "value") or {}
        metric = dig(scored, "score", "main_score_name")
        metric = metric if metric in values else next(iter(values), None)
        if len(values) > 1:
            metrics.add(metric)
        prompt = prompt_text(row.get("messages") or row.get("input"))
        reviews[row["index"]] = _Review(
            scored.get("group_id"),
            prompt and prompt.removeprefix("**User**: \n"),
            gold(row.get("target")),
            score(values.get(metric)),
        )
    for metric in metrics:
        log.note(f"Grades are evalscope's {metric!r}.")
    return reviews


def _task(path: Path) -> str:
    """Task and subset can both hold underscores; the report's name tells where one ends."""
    tasks = [report.stem for report in twin(path, "reports").parent.glob("*.json")]
    return max((task for task in tasks if path.name.startswith(f"{task}_")), key=len, default=path.stem)


def _cap(path: Path) -> int | None:
    caps = set()
    for file in path.parents[2].glob("configs/*.yaml"):
        import yaml

        try:
            config = yaml.load(file.read_bytes(), yaml.CBaseLoader)  # builds strings only, whatever the tags
        except yaml.YAMLError:
            raise InputError(f"{file}: broken YAML. Repair or remove the file.") from None
        if dig(config, "model_id") in (None, path.parent.name):
            caps.add(str(dig(config, "generation_config", "max_tokens")))
    return int(cap) if len(caps) == 1 and (cap := caps.pop()).isdecimal() else None


_WHOLE = "the whole output folder, which has predictions/"
FORMATS = (
    Format("evalscope predictions", _matches, lambda log: on_unit_scale(_read(log), log)),
    side_file("an evalscope review", has("index", "sample_score"), lambda path: [twin(path, "predictions")], _WHOLE),
    side_file(
        "an evalscope report",
        has("dataset_name", "model_name", "score", "metrics"),
        lambda path: [twin(path, "predictions").parent],
        _WHOLE,
    ),
)
