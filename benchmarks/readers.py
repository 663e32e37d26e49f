"""Time each reader against just decoding its files, on logs 100 times the size of the samples.

python benchmarks/readers.py [--data ../shared/data] [--times 100] [--only NAME]
"""

import argparse
import gc
import gzip
import json
import shutil
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import polars as pl

from thinkcost.read.log import Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import files_in
from thinkcost.read.providers.wrappers import parse_record
from thinkcost.read.registry import readers
from thinkcost.read.sources import laid_out, open_log

LIMIT = 3
SAMPLES = {
    "Chat Completions": "providers/chat_compatible.jsonl",
    "Chat Completions, short": "providers/openai_chat.jsonl",
    "Responses": "providers/openai_responses.jsonl",
    "Anthropic": "providers/anthropic_messages.jsonl",
    "Gemini": "providers/gemini.jsonl",
    "Bedrock": "providers/bedrock_converse.jsonl",
    "Ollama": "providers/ollama_native.jsonl",
    "OpenTelemetry": "providers/otel_spans.jsonl",
    "Langfuse": "providers/langfuse_observations.jsonl",
    "Anthropic batch": "providers/anthropic_batch.jsonl",
    "OpenAI batch": "harness/openai-batch/groq",
    "Inspect .eval": "harness/inspect/theory-of-mind",
    "Inspect .json": "harness/inspect/json",
    "evalscope": "harness/evalscope/gsm8k",
    "lm-eval": "harness/lm-eval/math-perturbed",
    "HELM": "harness/helm/mmlu",
    "NeMo-Skills": "harness/nemo-skills/math-3-seeds",
    "lighteval, older": "harness/lighteval/aime24",
    "lighteval": "harness/lighteval/new-layout",
    "OpenCompass": "harness/opencompass/subjective",
    "promptfoo": "harness/promptfoo/multiplication",
    "Qwen2.5-Math": "studies/sky-t1/correct-14b-amc23.jsonl.gz",
    "OTLP (simulated)": "otlp.jsonl",
}


def simulate(data, folder):
    """An OTLP export, which has no public sample, around real spans."""
    spans = list(open_log(files_in([data / SAMPLES["OpenTelemetry"]])[0], Remarks()).records())
    kinds = {int: "intValue", float: "doubleValue"}
    for span in spans:
        span["attributes"] = [
            {"key": key, "value": {kinds.get(type(value), "stringValue"): value}}
            for key, value in span["attributes"].items()
        ]
    (folder / "otlp.jsonl").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))


def enlarge(source, target, times):
    """Copy a file with its rows repeated. Summaries and configs stay as they are."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".jsonl":
        target.write_bytes((source.read_bytes().rstrip() + b"\n") * times)
    elif source.suffix == ".gz":
        target.with_suffix("").write_bytes(gzip.decompress(source.read_bytes()) * times)
    elif source.suffix == ".parquet":
        pl.concat([pl.read_parquet(source, glob=False)] * times, rechunk=False).write_parquet(
            target, row_group_size=100
        )
    elif source.suffix == ".eval":
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
            new.writestr("header.json", old.read("header.json"))
            for name in old.namelist():
                member = old.read(name)
                for copy in range(times if name.startswith("samples/") else 0):
                    new.writestr(name.replace("samples/", f"samples/{copy}-"), member)
    elif source.suffix == ".json":
        target.write_text(json.dumps(longer(json.loads(source.read_bytes()), source.name, times), indent=2))
    else:
        shutil.copyfile(source, target)


def longer(document, name, times):
    if isinstance(document, list):
        return document * times if name == "per_instance_stats.json" else document
    if "0" in document:
        return {str(index): row for index, row in enumerate(list(document.values()) * times)}
    for holder, key in ((document, "samples"), (document, "request_states"), (document.get("results"), "results")):
        if holder and key in holder:
            holder[key] *= times
    return document


def decode(files):
    for file in files:
        if file.suffix == ".jsonl":
            with file.open("rb") as lines:
                for line in lines:
                    json.loads(line)
        elif file.suffix == ".parquet":
            # To rows, as JSON is decoded, but the millions of token ids stay in their column.
            pl.read_parquet(file, glob=False).drop("cont_tokens", strict=False).to_dicts()
        elif file.suffix == ".eval":
            with zipfile.ZipFile(file) as archive:
                for name in archive.namelist():
                    json.loads(archive.read(name))
        else:
            json.loads(file.read_bytes())


def layouts_of(files):
    """Deciding a layout has a fixed cost, which would hide the readers' own on files this small."""
    return {log.name: layout for log, layout in laid_out(files_in(files), ReadOptions(), Remarks())}


def read(layouts, files):
    responses = 0
    for file in files_in(files):
        if file.name not in layouts:  # a side file, which its reader opens
            continue
        log, layout = open_log(file, Remarks()), layouts[file.name]
        if layout.reader:
            responses += sum(1 for _ in readers()[layout.reader].read(log))
        else:
            responses += sum(len(parse_record(record)) for record in log.records())
    return responses


def cpu_seconds(work, files):
    gc.collect()
    start = time.process_time()
    work(files)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--times", type=int, default=100)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    print("| reader | responses | MB | decoding, ms | reading, ms | ratio |\n|---|--:|--:|--:|--:|--:|")
    worst = 0
    for name, sample in SAMPLES.items():
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as simulated:
            simulate(options.data, Path(simulated))
            source = (Path(simulated) if "simulated" in name else options.data) / sample
            for file in filter(Path.is_file, [source, *source.rglob("*")]):
                enlarge(file, folder / file.relative_to(source.parent), options.times)
            files = sorted(file for file in Path(folder).rglob("*.*") if file.is_file() and file.suffix != ".yaml")
            megabytes = sum(file.stat().st_size for file in files) / 1e6
            read_all = partial(read, layouts_of(files))
            responses = read_all(files)
            pairs = [
                (cpu_seconds(decode, files), cpu_seconds(read_all, files)) for _ in range(3 if megabytes < 20 else 1)
            ]
        decoding, reading = map(min, zip(*pairs, strict=True))
        worst = max(worst, reading / decoding)
        print(
            f"| {name} | {responses:,} | {megabytes:.1f} | {decoding * 1000:,.0f} | {reading * 1000:,.0f} "
            f"| {reading / decoding:.1f} |",
            flush=True,
        )
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
