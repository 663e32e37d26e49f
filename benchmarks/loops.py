"""The tables of docs/loops.md: the loop rule beside three simpler ones, on real traces, and its speed.

python benchmarks/loops.py [../shared/data]
"""

import gzip
import json
import re
import sys
import sysconfig
import time
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

import polars as pl

import thinkcost
from thinkcost.measuring.traces import LoopGuard, measure_traces


class Trace(NamedTuple):
    text: str
    prompt: str | None = None
    cut: bool = False
    correct: bool = False


def records(data, pattern):
    for path in sorted(data.glob(pattern)):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            yield from map(json.loads, lines)


def lineage(data, pattern):
    traces = []
    for row in records(data, f"studies/{pattern}"):
        if row["trace"] and row["model"] != "o3":  # o3 gives summaries.
            cut = row["finish_reason"] == "length" or (row["output_tokens"] == 65535 and not row["answer"])
            traces.append(Trace(row["trace"], row["prompt"], cut, row["correct"] and not cut))
    return traces


def sky_t1(data):
    return [
        Trace(text, row["question"], cut := "<|end_of_thought|>" not in text, correct and not cut)
        for row in records(data, "studies/sky-t1/*")
        for text, correct in zip(row["code"], row["score"], strict=True)
    ]


def pooled(data):
    return lineage(data, "lineage/*") + lineage(data, "lineage-two-caps/*") + sky_t1(data)


def other_models(data):
    """All of DeepSeek's and OLMo's responses count as good: these files hold no usable grade."""
    evalscope = [
        Trace(content["reasoning"], correct=True)
        for row in records(data, "harness/evalscope/math500/predictions/*/*")
        for content in row["model_output"]["choices"][0]["message"]["content"]
        if content["type"] == "reasoning"
    ]
    olmo = [trace._replace(correct=True) for trace in lineage(data, "lineage-clipped-tag/*")]
    qwen = [Trace(row["code"][0], correct=row["score"][0]) for row in records(data, "studies/math500-graded/*")]
    nemo = records(data, "harness/nemo-skills/math-3-seeds/*")
    return evalscope + olmo + qwen + [Trace(row["generation"], correct=row["is_correct"]) for row in nemo]


def cap_512(data):
    return [Trace(row["resps"][0][0], cut=True) for row in records(data, "harness/lm-eval/math-pert*/samples*")]


def context_2048(data):
    (details,) = data.glob("harness/lighteval/aime24/details/*/*/*/*.parquet")
    return [
        Trace(text, cut=True)
        for row in pl.read_parquet(details, glob=False).iter_rows(named=True)
        for text, tokens in zip(row["predictions"], row["cont_tokens"][0], strict=True)
        if len(row["input_tokens"][0]) + len(tokens) >= 2048
    ]


def ten_languages(data):
    """Those that end with the gold answer. Each row's output begins with its prompt."""
    table = thinkcost.load(data / "studies/ten-languages")
    rows = zip(records(data, "studies/ten-languages/*"), table["outcome"], strict=True)
    return [
        Trace(row["output"].partition("<|im_start|>assistant")[2], row["prompt"], correct=outcome == "correct")
        for row, outcome in rows
    ]


def source_code():
    folder = Path(sysconfig.get_path("stdlib"))
    paths = [path for path in sorted(folder.rglob("*.py")) if not {"site-packages", "test"} & set(path.parts)]
    return [Trace(path.read_text(errors="replace"), correct=True) for path in paths if path.stat().st_size]


# A rule gives the number of characters read when it fires, or None.


def grams(words, size):
    return zip(*(words[skip:] for skip in range(size)), strict=False)


def word_grams(text, size):
    ends = [word.end() for word in re.finditer(r"\S+", text)]
    return zip(grams(text.split(), size), ends[size - 1 :], strict=True)


def high_repetition(text, _):
    counts = Counter(grams(text.split(), 4))
    return len(text) if sum(count > 1 for count in counts.values()) > 0.15 * len(counts) else None


def frequent_gram(text, _):
    seen = Counter()
    for gram, end in word_grams(text, 30):
        seen[gram] += 1
        if seen[gram] == 20:
            return end
    return None


def stale_words(text, _):
    seen, window, stale = Counter(), deque([False] * 1000), 0
    for gram, end in word_grams(text, 12):
        window.append(seen[gram] >= 2)
        stale += window[-1] - window.popleft()
        seen[gram] += 1
        if stale >= 950:
            return end
    return None


def loop_guard(text, prompt=None, part=None):
    guard = LoopGuard(prompt, part)
    guard.feed(text)
    return guard.loop_stop


RULES = {
    "repetition above 0.15": high_repetition,
    "a 30-gram occurs 20 times": frequent_gram,
    "95% of 1,000 words are stale": stale_words,
    "**thinkcost**": loop_guard,
}


class Tally(NamedTuple):
    cut: int
    cut_stopped: int
    saved: float
    correct: int
    correct_stopped: int


def tally(rule, traces):
    cut = [(len(trace.text), rule(trace.text, trace.prompt)) for trace in traces if trace.cut]
    correct = [rule(trace.text, trace.prompt) is not None for trace in traces if trace.correct]
    saved = [size - stop for size, stop in cut if stop is not None]
    return Tally(len(cut), len(saved), sum(saved) / max(sum(size for size, _ in cut), 1), len(correct), sum(correct))


def print_table(columns):
    print("| rule |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for index, name in enumerate(RULES):
        print(f"| {name} |", " | ".join(cells[index] for cells in columns.values()), "|")
    print()


def cpu_seconds(work, tries=1):
    times = []
    for _ in range(tries):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def plain_python(traces):
    for trace in traces:
        counts = Counter(grams(trace.text.split(), 4))
        sum(count > 1 for count in counts.values())
        len(counts.keys() & set(grams(trace.prompt.split(), 4)))


def print_speed(traces):
    frame = pl.DataFrame({"trace": [t.text for t in traces], "prompt": [t.prompt for t in traces]})
    kernel = cpu_seconds(lambda: [measure_traces(*batch) for batch in frame.iter_slices(128)], tries=5)
    plain = cpu_seconds(lambda: plain_python(traces), tries=3)
    size = sum(column.str.len_bytes().sum() for column in frame)
    print(f"Every measure, one thread: {size / kernel / 1e6:.0f} MB/s, {plain / kernel:.1f} times plain Python")
    text = next(trace.text for trace in traces if len(trace.text) > 40_000 and not loop_guard(trace.text))
    chunks, guard = [text[start : start + 4] for start in range(0, len(text), 4)], LoopGuard()
    seconds = cpu_seconds(lambda: [guard.feed(chunk) for chunk in chunks])
    print(f"LoopGuard.feed: {seconds / len(chunks) * 1e6:.1f} µs for a chunk of four characters")


def main(data):
    def tallies(traces):
        return [tally(rule, traces) for rule in RULES.values()]

    pool = tallies(pooled(data))
    print_table(
        {
            f"cut responses stopped, of {pool[0].cut}": [str(t.cut_stopped) for t in pool],
            "their text saved": [f"{t.saved:.1%}" for t in pool],
            f"correct responses stopped, of {pool[0].correct}": [
                f"{t.correct_stopped} ({t.correct_stopped / t.correct:.2%})" for t in pool
            ],
        }
    )
    columns = {}
    for name, traces in ("cut at 512 tokens", cap_512(data)), ("cut at 2,048 tokens", context_2048(data)):
        columns[f"{name}, of {len(traces)}"] = [str(t.cut_stopped) for t in tallies(traces)]
    good = {"other models' good responses": other_models(data), "correct, in ten languages": ten_languages(data)}
    for name, traces in (good | {"source files": source_code()}).items():
        found = tallies(traces)
        columns[f"{name}, of {found[0].correct:,}"] = [str(t.correct_stopped) for t in found]
    print_table(columns)
    print_speed(lineage(data, "lineage/*"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
