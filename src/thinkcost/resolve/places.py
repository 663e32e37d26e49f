"""What the paths of files say: a name for their run, and a step or a benchmark that only a path gives."""

import re
from collections import defaultdict
from collections.abc import Collection
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import PurePath
from typing import NamedTuple

_EXTENSIONS = re.compile(r"(\.(jsonl?|ndjson|csv|tsv|txt|parquet|xlsx|eval|log|gz|zstd?))+$", re.IGNORECASE)
_REPEAT = re.compile(r"(?<![a-z])(seed|rs|rep|repeat|trial|shard|part)[-_= ]?\d+", re.IGNORECASE)
_STEP = re.compile(r"(?:global[-_]?)?(?:steps?|checkpoint|ckpt|iter)[-_= ]?(\d{1,9})", re.IGNORECASE)
_KNOWN = (
    r"(?i)(gsm-?8k|math|aime|amc|mmlu|gpqa|arc|bbh|hmmt|olympiad|minerva|aqua|sat|human-?eval|mbpp|live-?code-?bench|lcb"
    r"|hellaswag|ifeval|mgsm|svamp|gaokao|simple-?qa|hle|drop|medqa|theorem-?qa)"
)
_BENCHMARK = re.compile(rf"{_KNOWN}(?![a-z])(?!.eval)[\w.-]*|\w+bench")
# A file's name often goes on with its run, as in gsm8k_tuned.
_ONLY_BENCHMARK = re.compile(
    rf"{_KNOWN}([-_]?((20)?2\d|500|diamond|main|pro|math|bench|test|challenge|easy|plus))*|[a-z]+-?bench"
)
_MOST_COMPARED = 500  # files whose items are compared with each other's


class File(NamedTuple):
    name: str
    rows: int
    step: int | None  # if all of its rows have the same
    prompts: frozenset[str]  # some of their ids
    has_benchmark: bool


class Place(NamedTuple):
    run: str  # the name of the file's run, if nothing in the file names it
    own: str  # that name, if the file is a run of its own
    step: int | None
    benchmark: str | None


def without_extension(path: str) -> str:
    return _EXTENSIONS.sub("", path) or path


def places_of(files: list[File]) -> dict[str, Place]:
    paths = {file.name: list(PurePath(without_extension(file.name)).parts) for file in files}
    steps = _take_steps(files, paths)
    benchmarks = _take_benchmarks(files, paths)
    own = {name: "/".join(path) for name, path in paths.items()}
    # Seeds and shards of one name are one run, and so is a folder with a file for each response.
    pooled = {
        file.name: own[file.name].rpartition("/")[0] + "/" if file.rows == 1 else _REPEAT.sub("", own[file.name])
        for file in files
    }
    members = defaultdict(set)
    for name, pool in pooled.items():
        members[pool].add(own[name])
    pooled = {name: pool if len(members[pool]) > 1 else own[name] for name, pool in pooled.items()}
    runs = _shortest(set(pooled.values()))
    owns = _shortest(set(own.values())) if len(files) <= _MOST_COMPARED else {}
    return {
        name: Place(runs[pooled[name]], owns.get(own[name], own[name]), steps.get(name), benchmarks.get(name))
        for name in paths
    }


def _take_steps(files: list[File], paths: dict[str, list[str]]) -> dict[str, int]:
    """Remove each step from its path, so that the steps of a run have one name."""
    for file in files:  # a trainer names each file after the step that its rows give
        *folders, stem = paths[file.name]
        number = re.fullmatch(r"(?:[a-z]+_)?(\d{1,9})", stem)
        if folders and number and int(number[1]) == file.step:
            paths[file.name] = folders[:-1] if folders[-1] == "completions" and len(folders) > 1 else folders
    found = {
        name: (place, int(step[1]))
        for name, path in paths.items()
        for place, folder in enumerate(path[:-1])
        if (step := _STEP.fullmatch(folder))
    }
    if len({step for _, step in found.values()}) < 2:
        return {}
    after = {tuple(paths[name][place + 1 :]) for name, (place, _) in found.items()}
    for name, (place, _) in found.items():
        path = paths[name]
        paths[name] = path[:place] if len(after) == 1 and place else path[:place] + path[place + 1 :]
    return {name: step for name, (_, step) in found.items()}


def _take_benchmarks(files: list[File], paths: dict[str, list[str]]) -> dict[str, str]:
    """Remove each benchmark from its path, so that a model's benchmarks are one run."""
    files = [file for file in files if not file.has_benchmark and file.rows > 1]
    for depth in range(2, min((len(paths[file.name]) for file in files), default=0) + 1):
        folders = {file.name: paths[file.name][-depth] for file in files}
        names = set(folders.values())
        mostly_known = sum(bool(_BENCHMARK.fullmatch(name)) for name in names) >= max(2, 0.6 * len(names))
        if len(names) < 2 or not (mostly_known or _part_items(files, folders)):
            continue
        rests = defaultdict(list)
        for name in folders:
            rests[tuple(paths[name][:-depth])].append((folders[name], "/".join(paths[name][1 - depth :])))
        for name in folders:
            before, rest = paths[name][:-depth], paths[name][1 - depth :]
            paths[name] = before if before and _one_run(rests[tuple(before)]) else before + rest
        # A folder that is the same for every run names none of them.
        while len({tuple(paths[name]) for name in folders}) > 1 and len({paths[name][-1] for name in folders}) == 1:
            for name in folders:
                paths[name] = paths[name][:-1] or paths[name]
            if any(len(paths[name]) == 1 for name in folders):
                break
        return folders
    return _take_benchmark_files(files, paths)


def _take_benchmark_files(files: list[File], paths: dict[str, list[str]]) -> dict[str, str]:
    """The same, where a run's folder has a file for each benchmark."""
    stems = {file.name: paths[file.name][-1] for file in files}
    names = set(stems.values())
    mostly_known = sum(bool(_ONLY_BENCHMARK.fullmatch(name)) for name in names) >= max(2, 0.6 * len(names))
    are_numbered = len({re.sub(r"\d+", "", name) for name in names}) == 1  # as shards and steps are
    if not mostly_known and (are_numbered or not _part_items(files, stems)):
        return {}
    for name in stems:
        paths[name] = paths[name][:-1] or ["responses"]
    return stems


def _part_items(files: list[File], folders: dict[str, str]) -> bool:
    """Whether files share their items if, and only if, they share the folder's name."""
    if len(files) > _MOST_COMPARED or not all(file.prompts for file in files):
        return False
    pairs = [
        (folders[a.name] == folders[b.name], not a.prompts.isdisjoint(b.prompts)) for a, b in combinations(files, 2)
    ]
    return any(same for same, _ in pairs) and all(same == shared for same, shared in pairs)


def _one_run(files: list[tuple[str, str]]) -> bool:
    """Whether these benchmarks have one file each, under much the same name."""
    benchmarks = [benchmark for benchmark, _ in files]
    rests = [_REPEAT.sub("", rest.replace(benchmark, "")) for benchmark, rest in files]
    one_each = len(set(zip(benchmarks, rests, strict=True))) == len(set(benchmarks))
    numbers = {tuple(re.findall(r"\d+", rest)) for rest in rests}
    return one_each and len(numbers) == 1 and all(SequenceMatcher(None, rests[0], rest).ratio() > 0.9 for rest in rests)


def _shortest(places: Collection[str]) -> dict[str, str]:
    """The fewest trailing parts of each path that tell it from the others."""
    parts = {place: [part.strip("-_. ") for part in PurePath(place).parts if part.strip("-_./ ")] for place in places}
    names: dict[str, str] = {}
    for depth in range(1, max(map(len, parts.values())) + 1):
        ends = defaultdict(list)
        for place in parts:
            ends["/".join(parts[place][-depth:])].append(place)
        for end, sharing in ends.items():
            if len(sharing) == 1 and end:
                names.setdefault(sharing[0], end)
    return {place: names.get(place) or place.strip("/") or "responses" for place in places}
