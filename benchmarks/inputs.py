"""Large inputs made from the real traces."""

import gzip
import json
import math
import random
import re
import string
from functools import cache
from itertools import count, islice

import numpy as np
import polars as pl

TRACED = ("deepseek-r1-0528", "deepseek-v3.2", "gpt-oss-120b", "qwen3-32b")


def responses(data):
    """Lineage's real responses without end. Each round renames the people, so that no cache helps."""
    files = [data / f"studies/lineage/{name}.jsonl.gz" for name in TRACED]
    files += sorted((data / "studies/lineage-two-caps").iterdir())
    rows = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    people = "|".join({name for row in rows for name in re.findall(r"(\w+)'s (?:ancestor|descendant)", row["prompt"])})
    texts = [
        {name: re.split(rf"\b({people})\b", row[name] or "") for name in ("prompt", "trace", "answer")} for row in rows
    ]
    letters = string.ascii_lowercase
    for turn in count():
        table = str.maketrans(letters, "".join(random.Random(turn).sample(letters, len(letters))))
        renamed = cache(lambda name, table=table: name.translate(table))
        for row, split in zip(rows, texts, strict=True):
            own = {
                name: "".join(renamed(part) if place % 2 else part for place, part in enumerate(parts))
                for name, parts in split.items()
            }
            yield row | own | {"item": f"{row['item']}-{turn}"}


def write_traces(data, path, rows, per_file=None):
    """One JSON Lines file, or a folder of them."""
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in islice(responses(data), rows))
    if per_file:
        path.mkdir()
    for number in range(-(-rows // (per_file or rows))):
        with (path / f"{number:06}.jsonl" if per_file else path).open("w") as file:
            file.writelines(islice(lines, per_file))
    return path


def counts(runs, items):
    """Simulated rows with no text."""
    rng, rows = np.random.default_rng(0), runs * items
    size = np.tile(rng.integers(8, 200, items), runs)
    tokens = ((500 + 40 * size) * rng.lognormal(0, 0.7, rows)).astype(int).clip(max=16384)
    return pl.DataFrame(
        {
            "model": np.repeat([f"run-{run}" for run in range(runs)], items),
            "item": np.tile([f"q{item}" for item in range(items)], runs),
            "size": size,
            "output_tokens": tokens,
            "finish_reason": np.where(tokens == 16384, "length", "stop"),
            "correct": (rng.random(rows) < 0.85) & (tokens < 16384),
        }
    )


def write_all(data, folder, scale):
    """2,000 long traces and 50,000 short rows, times the scale, in each container."""
    traces = pl.read_ndjson(write_traces(data, folder / "traces.jsonl", 2000 * scale), infer_schema_length=None)
    short = counts(5, 10_000 * scale)
    short.write_ndjson(folder / "short.jsonl")
    short.head(5000 * scale).write_excel(folder / "tenth-of-short.xlsx")
    for name, frame in (("traces", traces), ("short", short)):
        frame.write_csv(folder / f"{name}.csv")
        frame.write_json(folder / f"{name}.json")
        frame.write_parquet(folder / f"{name}.parquet")
    (folder / "traces.jsonl.gz").write_bytes(gzip.compress((folder / "traces.jsonl").read_bytes(), 1))


def write_transcripts(data, folder, megabytes):
    """Copies of the real Claude Code sessions, each with ids of its own."""
    root = data / "agents/claude-code"
    files = {
        path.relative_to(root).as_posix().removesuffix(".gz"): gzip.decompress(path.read_bytes())
        if path.suffix == ".gz"
        else path.read_bytes()
        for path in sorted(root.rglob("*.jsonl*"))
    }
    for turn in range(math.ceil(megabytes * 1e6 / sum(map(len, files.values())))):
        for name, content in files.items():
            path = folder / f"{turn:04}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(re.sub(rb'("sessionId": ?"|"msg_|"toolu_)', rb"\g<1>%d-" % turn, content))
    return folder


def write_rollouts(path, steps, size):
    """Simulated: 8 samples of each prompt, and longer responses after half of the steps."""
    random, row = np.random.default_rng(0), np.arange(steps * size)
    hard = random.normal(size=len(row) // 8 + 1)[row // 8]
    tokens = np.exp(7 + 0.4 * (hard + random.normal(size=len(row))) + 0.5 * (row >= len(row) // 2)).astype(int)
    columns = {"step": row // size, "item": row // 8, "output_tokens": tokens.clip(1, 8192)}
    columns |= {
        "correct": random.normal(size=len(row)) > hard,
        "finish_reason": np.where(tokens < 8192, "stop", "length"),
    }
    pl.DataFrame(columns).write_ndjson(path)
