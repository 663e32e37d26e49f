"""evalscope: predictions/<model>/<benchmark>_<subset>.jsonl, with reviews, reports and configs beside them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thinkcost.errors import InputError
from thinkcost.read.harnesses.folders import counterpart, run_name
from thinkcost.read.harnesses.model_output import call_of
from thinkcost.read.harnesses.scores import gold, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.records import Record, Response, dig
from thinkcost.vocabulary import cap_in


class _Review(NamedTuple):
    group: int | None = None  # the item, where every repeat has its own index
    prompt: str | None = None
    gold: str | list[str] | None = None
    score: bool | float | None = None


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
        call = call_of(row["model_output"], row.get("model") or row["model_output"].get("model"), cap)
        call.prompt = review.prompt or prompt_text(row.get("messages"))
        index = row["index"] if review.group is None else review.group
        yield Response(
            [call],
            row,
            # A folder that is named after its model says nothing more.
            run=None if str(call.model).rpartition("/")[2] == folder else run,
            benchmark=benchmark,
            item=f"{subset}/{index}" if subset else index,  # each subset counts from 0
            gold=review.gold,
            score=review.score,
        )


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
        prompt = prompt_text(row.get("messages") or row.get("input"))
        prompt = prompt and prompt.removeprefix("**User**: \n")
        reviews[row["index"]] = _Review(
            scored.get("group_id"), prompt, gold(row.get("target")), score(values.get(metric))
        )
    if not reviews:
        log.note("evalscope's reviews/ folder was not found, so there are no grades or gold answers.")
    return reviews


def _benchmark_and_subset(log: Log, path: Path) -> tuple[str, str]:
    """Both can hold underscores. The report's name tells where the first one ends."""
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
)
