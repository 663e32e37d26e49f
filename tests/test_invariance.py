"""The same rows give the same figures, however they reach us."""

import gzip
import json
import math
import random

import polars as pl
import pytest
from simulated import prose, reports, write_lines

import thinkcost
from thinkcost.engine import loading, shards
from thinkcost.measuring.step import MeasureOptions, measure
from thinkcost.read.log import Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import InMemory
from thinkcost.read.sources import laid_out, read


def simulated_log(seed):
    """Rows of two models, which count their reasoning in different ways; and each model's true total of tokens."""
    rng = random.Random(seed)
    count, grade = rng.choice(["output_tokens", "completionTokens", "n_new_tokens"]), rng.choice(["correct", "passed"])
    with_text, with_total, with_reasons = (rng.random() < 0.5 for _ in range(3))
    rows, totals = [], {}
    for model, apart in (("inside", False), ("apart", True)):
        for number in range(120):
            row = {"model": model, "dataset": "ab"[number % 2], "question_id": number // 4}
            if rng.random() < 0.05:
                rows.append(row | {"error": "429 rate limit"})
                continue
            reply, reasoning = rng.randint(40, 200), min(int(rng.lognormvariate(6.5, 0.8)), 2000)
            cut = reasoning == 2000
            totals[model] = totals.get(model, 0) + reply + reasoning
            row |= {count: reply + reasoning * (not apart), "reasoning_tokens": reasoning}
            row |= {grade: rng.random() < 0.7 and not cut, "cost": round((reply + reasoning) * 1e-6, 6)}
            if with_total:
                row |= {"prompt_tokens": 50, "total_tokens": 50 + reply + reasoning}
            if with_reasons:
                row["finish_reason"] = "length" if cut else "stop"
            if with_text:
                thought = prose(reasoning, rng.random()) + 'Wait, "again".\n' * 200 * cut
                row |= {
                    "question": f"Sum {number // 4} in {row['dataset']}?",
                    "reasoning": thought,
                    "response": prose(reply, number),
                }
            rows.append(row)
    return rows, totals


def frame(rows):
    return pl.DataFrame(rows, infer_schema_length=None)


WRITERS = {
    "jsonl": lambda rows, path: write_lines(path, rows),
    "jsonl.gz": lambda rows, path: path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode())),
    "json": lambda rows, path: path.write_text(json.dumps({"results": rows}, indent=1)),
    "csv": lambda rows, path: frame(rows).write_csv(path),
    "tsv": lambda rows, path: path.write_bytes(
        frame(rows).write_csv(separator=";", decimal_comma=True).encode("utf-16")
    ),
    "parquet": lambda rows, path: frame(rows).write_parquet(path),
    "xlsx": lambda rows, path: frame(rows).write_excel(path),
}


def close(got, right, path=""):
    if isinstance(right, dict):
        assert got.keys() == right.keys(), path
        for key in right.keys() - {"examples"}:  # those are places in the log
            close(got[key], right[key], f"{path}.{key}")
    elif isinstance(right, list):
        for first, second in zip(got, right, strict=True):
            close(first, second, path)
    else:
        assert got == right or math.isclose(got, right, rel_tol=1e-5, abs_tol=1e-9), path


@pytest.mark.parametrize("seed", range(8))
def test_in_any_order_format_number_of_files_company_or_number_of_cores(seed, tmp_path, monkeypatch, cli):
    rows, totals = simulated_log(seed)
    rng, right = random.Random(seed), reports(rows)
    assert {name: run["total_tokens"] for name, run in right.items()} == totals
    assert min(run["items"] for run in right.values()) > 55  # each benchmark has 30

    def check(source):
        got = reports(source)
        close({name: got[name] for name in right}, right)

    # Every file is then too large to be its own sample.
    for container in ("json_text", "delimited"):
        monkeypatch.setattr(f"thinkcost.read.containers.{container}.BLOCK_BYTES", rng.choice([2000, 1 << 20]))
    for form, write in WRITERS.items():
        ordered = rng.choice(
            [
                rng.sample(rows, len(rows)),
                sorted(rows, key=lambda row: ("error" not in row, row.get("reasoning_tokens"))),
            ]
        )
        write(ordered, tmp_path / f"one.{form}")
        check(tmp_path / f"one.{form}")
    folder = tmp_path / "many"
    folder.mkdir()
    for item in range(3):
        form = rng.choice(list(WRITERS))
        WRITERS[form]([row for row in rows if row["question_id"] % 3 == item], folder / f"{'xyz'[item]}.{form}")
    check(folder)
    other = [
        {"model": "other", "id": f"z{n}", "output_tokens": 100, "reasoning_tokens": 900, "score": 7} for n in range(300)
    ]
    write_lines(folder / "a-first.jsonl", other)
    check(folder)
    saved = tmp_path / f"saved.{rng.choice(['csv', 'jsonl', 'parquet'])}"
    assert cli("responses", folder, "-o", saved)[0] == 0
    check(saved)
    monkeypatch.setattr(shards, "SHARD_BYTES", 20_000)
    monkeypatch.setattr(loading, "processes_that_fit", lambda: 1 + seed % 2)
    check(tmp_path / "one.jsonl")


@pytest.mark.parametrize("seed", range(3))
def test_a_response_is_measured_alike_alone_and_among_others(seed, examples):
    lines = gzip.decompress((examples / "simulated/greedy.jsonl.gz").read_bytes()).splitlines()
    rng = random.Random(seed)
    rows = [
        {key: value for key, value in json.loads(line).items() if rng.random() < 0.7} for line in rng.sample(lines, 60)
    ]
    [batch] = read(laid_out([InMemory("data", rows)], ReadOptions(), Remarks()), ReadOptions())
    alone = [measure(row, MeasureOptions()).row(0, named=True) for row in batch.iter_slices(1)]
    close(alone, measure(batch, MeasureOptions()).rows(named=True))
    assert any(row["looping"] for row in alone)


def test_a_folder_with_a_file_for_each_response_is_read_as_one_log(tmp_path):
    rows, totals = simulated_log(1)
    for number, row in enumerate(rows):
        (tmp_path / f"{number}.json").write_text(json.dumps(row))
    assert dict(thinkcost.load(tmp_path).group_by("run").agg(pl.sum("tokens")).rows()) == totals
