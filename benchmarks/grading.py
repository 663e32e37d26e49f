"""Agreement of our grader with the grades in real logs, and each disagreement.

python -m benchmarks.grading [DATA_FOLDER]
"""

import gzip
import json
import sys
import time
from collections import Counter
from pathlib import Path

import polars as pl

from thinkcost.measuring.grading import Grade, grade, near_miss
from thinkcost.measuring.markers import split_reasoning


def records(folder, pattern):
    """Each line of the matching files, with its place."""
    for path in sorted(folder.glob(pattern)):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            for number, line in enumerate(lines, 1):
                yield f"{path.parent.name}/{path.name}:{number}", json.loads(line)


def lineage(folder):
    for place, row in records(folder, "*.jsonl.gz"):
        yield place, row["answer"], row["gold"], row["correct"]


def qwen_math(folder):
    for place, row in records(folder, "*.jsonl.gz"):
        yield place, row["code"][0], row["gt"], row["score"][0]


def five_benchmarks(folder):
    for model in sorted(folder.iterdir()):
        for place, row in records(model, "math_eval/*/*.jsonl.gz"):
            yield f"{model.name}/{place}", row["code"][0], row["gt"], row["score"][0]


def nemo(folder):
    for place, row in records(folder, "*.jsonl"):
        yield place, row["generation"], row["expected_answer"], row["is_correct"]


def evalscope(folder):
    for place, row in records(folder, "*/reviews/*/*.jsonl"):
        score = row["sample_score"]["score"]
        yield place, score["prediction"], row["target"], score["value"]["acc"] == 1


def inspect(folder):
    for path in sorted(folder.glob("*.json")):
        for sample in json.loads(path.read_bytes())["samples"]:
            correct = sample["scores"]["choice"]["value"] == "C"
            yield f"{path.name}:{sample['id']}", sample["output"]["completion"], sample["target"], correct


def promptfoo(folder):
    rows = json.loads((folder / "multiplication.json").read_bytes())["results"]["results"]
    for number, row in enumerate(rows, 1):
        reply = (row["response"] or {}).get("output")
        yield f"result {number}", reply, row["vars"]["expected"], row["success"]


def gaokao(folder):
    for row in json.loads(next(folder.glob("*.json")).read_bytes())["example"]:
        gold = row["standard_answer"]
        yield f"index {row['index']}", row["model_output"], json.dumps(gold), row["model_answer"] == gold


def grade_school_math(folder):
    for place, row in records(folder, "*.jsonl"):
        for model, attempt in row.items():
            if isinstance(attempt, dict):
                yield f"{place} {model}", attempt["solution"], row["ground_truth"], attempt["is_correct"]


SOURCES = {
    "studies/lineage": lineage,
    "studies/lineage-two-caps": lineage,
    "studies/math500-graded": qwen_math,
    "studies/sky-t1": qwen_math,
    "studies/five-benchmarks": five_benchmarks,
    "harness/nemo-skills/math-3-seeds": nemo,
    "harness/evalscope": evalscope,
    "harness/inspect/json": inspect,
    "harness/promptfoo/multiplication": promptfoo,
    "wild/OpenLMLab--GAOKAO-Bench": gaokao,
    "wild/openai--grade-school-math": grade_school_math,
    "studies/lineage-clipped-tag": lineage,
}


def graded_replies(data, source):
    """(place, reply without its reasoning, gold, the log's grade) for each response of a source."""
    places, replies, golds, grades = zip(*SOURCES[source](data / source), strict=True)
    batch = pl.DataFrame({"answer": replies}).with_columns(trace=pl.lit(None, pl.String))
    replies = split_reasoning(batch)["answer"].fill_null("")
    return list(zip(places, replies, map(str, golds), map(bool, grades), strict=True))


def agrees(ours, logged):
    return ours is not Grade.UNDECIDED and (ours is Grade.CORRECT) == logged


def main(data):
    for source in SOURCES:
        rows = graded_replies(data, source)
        start = time.perf_counter()
        results = [grade(reply, gold) for _, reply, gold, _ in rows]
        seconds = time.perf_counter() - start
        differing = [(row, ours) for row, ours in zip(rows, results, strict=True) if not agrees(ours.grade, row[3])]
        misses = sum(near_miss(reply, gold) for _, reply, gold, logged in rows if not logged)
        print(
            f"{source}: {len(rows) - len(differing)} of {len(rows)} agree ({1 - len(differing) / len(rows):.1%}), "
            f"{misses} near misses, {seconds:.2f} s, {dict(Counter(str(ours.grade) for ours in results))}"
        )
        for (place, _, gold, logged), ours in differing:
            print(f"    {place}: log {logged}, ours {ours.grade}, gold {gold!r}, answer {ours.answer!r}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
