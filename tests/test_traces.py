import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
import slow_traces
from hypothesis import given
from hypothesis import strategies as st

import thinkcost
from benchmarks.loops import lineage, sky_t1
from thinkcost.measure.traces import fold, measure_traces

WHITESPACE = [chr(code) for code in range(0x3001) if chr(code).isspace()]
WORDS = ["a", "b", "a\0", "é", "好", "の", "ก", "𠀀", "😀", "한", "\u200b", "x" * 8, "x" * 16, "x" * 17, "y" * 70]


def measure(traces, prompts=None):
    return measure_traces(*(pl.Series(texts, dtype=pl.String) for texts in (traces, prompts or [None] * len(traces))))


def assert_grams_match(traces, prompts):
    expected = list(map(slow_traces.repetition_and_copying, traces, prompts))
    assert measure(traces, prompts).select("repetition", "prompt_copying").rows() == expected


@given(st.lists(st.tuples(st.text(), st.text()), min_size=1, max_size=4))
def test_grams_match_the_definition_on_any_text(pairs):
    assert_grams_match([f"{a} {b} {a} . {b} {a}" for a, b in pairs], [f"{b} {a} . {b}" for a, b in pairs])


def test_grams_match_the_definition_across_blocks_and_scripts():
    rng = random.Random(0)
    traces, prompts = [], []
    for _ in range(400):
        pieces = rng.sample(WORDS, 4) + rng.sample(WHITESPACE, 2)
        for texts in traces, prompts:
            texts.append("".join(rng.choices(pieces, k=rng.choice([rng.randrange(70), rng.randrange(2000)]))))
    assert_grams_match(traces, prompts)


def test_every_character_splits_words_as_python_does():
    characters = [chr(code) for code in range(0x3100)]
    assert_grams_match([f"a b c{c}d a b c d" for c in characters], ["a b c d"] * len(characters))


def test_words_that_differ_in_any_two_bytes_are_distinct():
    words = [
        "".join(a if at == i else b if at == j else "x" for at in range(size))
        for size in (8, 9, 16, 17, 25)
        for j in range(size)
        for i in range(j)
        for a in "abcd"
        for b in "abcd"
    ]
    assert measure([" ".join(f"{word} {word} {word} {word}" for word in words)])["repetition"][0] == 0


def test_a_trace_that_outgrows_the_table_is_measured_whole():
    words = " ".join(map(str, range(300_000)))
    assert_grams_match(["a b c d a b c d", f"{words} {words[:50_000]}", "a b c d e"], ["", words[:9000], "a b c d"])


def test_a_loop_to_the_end_is_measured_as_if_read_whole():
    rng = random.Random(0)
    pieces = [*WORDS, *WHITESPACE[:3], "Ann", "12", "13", ".", " ", " ", " "]
    traces, prompts = [], []
    for _ in range(150):
        opening, cycle = ("".join(rng.choices(pieces, k=rng.choice([1, 2, 5, 40, 400]))) for _ in range(2))
        size = rng.randrange(3000, 15_000) + rng.randrange(2, 15) * len(cycle)
        traces.append(opening + (cycle * (size // len(cycle) + 1))[:size])
        prompts.append(f"{opening} {cycle * 3}")
    assert_grams_match(traces, prompts)
    for trace, row in zip(traces, measure(traces).iter_rows(named=True), strict=True):
        assert (row["loop_start"], row["loop_stop"]) == slow_traces.loop(trace)
        assert not row["looping"] or row["loop_end"] == len(trace) == row["loop_start"] + row["loop_chars"]


def test_a_loop_mentions_the_word_that_it_is_cut_in():
    traces = [("Then Annabel has 125. " * 2000)[:-cut] for cut in (1, 3, 14)]
    assert measure(traces, ["Has Ann 12, or has Annabel?"] * 3)["grounding"].to_list() == [1 / 3, 2 / 3, 2 / 3]


def test_what_cannot_be_known_is_null():
    rows = measure([None, "", "two words", "a b c d", "a b c d"], ["Add 2", "Add 2", "Add 2", None, "why?"])
    assert rows.select("grounding", "repetition", "prompt_copying", "looping").rows() == [
        (None, None, None, None),
        (None, None, None, None),
        (0, None, None, False),
        (None, 0, None, False),
        (None, 0, 0, False),
    ]
    assert rows.select(pl.selectors.starts_with("loop_")).null_count().row(0) == (5,) * 5
    assert measure([]).schema == rows.schema


@pytest.mark.parametrize(
    ("prompt", "trace", "share"),
    [
        ("Add 12 and 3.5, then 12 again.", "We have 12, 3 and 5.", 1 / 2),
        ("Add 12.", "Take 112 or 120 or 12.5.", 0),
        ("Is Ann older than Bob? Explain.", "Ann's age is given, but not Bobby's.", 1 / 2),
        ("Где живёт Иван, а где Élodie?", "Иван живёт тут.", 1 / 2),
        ("Suppose n ≤ 20.", "As $n \\leq 20$, stop.", 1),
        ("Suppose $n \\le 20$.", "As n<=20, stop.", 1),
        ("Suppose n ≤ 20.", "Say n ≥ 20, or n < 20, or k ≤ 20.", 1 / 2),
        ('Count "green apples", “ripe figs” and `pears`.', "No green apples, two pears.", 2 / 3),
        ("把“苹果”分成3份", "每份有两个苹果", 1 / 2),
        ("Reply in <answer>tags</answer> with \\Delta.", "Fine.", None),
    ],
)
def test_grounding(prompt, trace, share):
    assert measure([trace], [prompt])["grounding"][0] == share


def test_grounding_matches_the_definition():
    rng = random.Random(0)
    pieces = ["Ann", "Bob", "Éva", "Юрий", "A", "is", "7", "12", ".", ",", "\n", " ", " ", " ", " "]
    prompts, traces = (["".join(rng.choices(pieces, k=rng.randrange(1, 150))) for _ in range(300)] for _ in "pt")
    for prompt, trace, share in zip(prompts, traces, measure(traces, prompts)["grounding"], strict=True):
        wanted = slow_traces.numbers_and_names(prompt, of_prompt=True)
        found = wanted & slow_traces.numbers_and_names(trace, of_prompt=False)
        assert share == (len(found) / len(wanted) if wanted else None)


def test_grounding_matches_the_definition_with_many_elements_and_long_ones():
    rng = random.Random(0)
    names = [first + "a" * size + last for first in "AÉЮ" for size in (0, 1, 7, 70, 140) for last in "bcd"]
    pieces = [*names, *map(str, range(40)), "3.5", "9" * 200, "9" * 201, "is", *[" "] * 90, *[", "] * 20, ".", "\n"]
    prompts, traces = (["".join(rng.choices(pieces, k=rng.randrange(700))) for _ in range(150)] for _ in "pt")
    wanted = [slow_traces.numbers_and_names(prompt, of_prompt=True) for prompt in prompts]
    found = [slow_traces.numbers_and_names(trace, of_prompt=False) for trace in traces]
    assert min(map(len, wanted)) < 32 < max(map(len, wanted))
    shares = [len(some & others) / len(some) if some else None for some, others in zip(wanted, found, strict=True)]
    assert measure(traces, prompts)["grounding"].to_list() == shares


def test_traces_are_grounded_in_their_own_prompts(data):
    traces, prompts, *_ = zip(*sky_t1(data), strict=True)
    own, other = (measure(traces, prompts[turn:] + prompts[:turn])["grounding"].mean() for turn in (0, 7))
    assert own > 0.9 and other < 0.6


def test_real_runs_give_the_reference_values(data):
    runs = [run for run in json.loads((data / "studies/expected.json").read_text()).values() if "repetition" in run]
    assert len(runs) == 6
    for run in runs:
        traces, prompts, *_ = zip(*(trace for trace in lineage(data, run["path"]) if not trace.cut), strict=True)
        means = measure(traces, prompts).select("repetition", "prompt_copying").mean().row(0)
        assert means == pytest.approx((run["repetition"], run["prompt_copying"]), rel=1e-5)


def test_a_row_depends_on_neither_its_batch_nor_other_threads(data):
    traces, prompts, *_ = zip(*lineage(data, "lineage/gpt-oss*"), strict=True)
    with ThreadPoolExecutor(4) as pool:
        alone = pl.concat(pool.map(lambda trace, prompt: measure([trace], [prompt]), traces, prompts))
    assert alone.equals(measure(traces, prompts))


@pytest.mark.parametrize(("unit", "repetition"), [("word ", 1), ("ab", None)])
def test_fifty_megabytes_of_one_thing(unit, repetition):
    size = 50_000_000
    row = measure([unit * (size // len(unit))]).row(0, named=True)
    assert (row["repetition"], row["loop_end"]) == (repetition, size)


@given(st.lists(st.tuples(st.text(st.characters(), max_size=40), st.integers(1, 60)), max_size=6))
def test_folding_loses_nothing(parts):
    trace = "".join(text * times for text, times in parts)
    folded, rebuilt = fold(trace), ""
    for start, text, times in folded.segments:
        assert start == len(rebuilt) and text and times >= 1
        rebuilt += text * times
    assert rebuilt == trace
    assert len(folded.stale) <= 100 and all(0 <= share <= 1 for share in folded.stale)


@pytest.mark.parametrize("line", ["Let me check again.\n", "再检查一次。\n", " ".join(map(str, range(900))) + "\n"])
def test_folding_counts_whole_lines(line):
    opening = " ".join(str(n * n) for n in range(1000, 2000)) + ".\n"
    folded = fold(opening + line * 200 + "Done.")
    assert [segment[1:] for segment in folded.segments] == [(opening, 1), (line, 200), ("Done.", 1)]
    assert folded.stale[0] == 0 and folded.stale[-2] == 1


FIRST_USE = """
import polars as pl
from thinkcost.measure.traces import folding, guard, measures
print(measures.needs_compiling(), end=" ")
print(guard.LoopGuard().feed("ab" * 999), folding.fold("ab" * 999).segments[0][2], end=" ")
print(measures.measure_traces(pl.Series(["ab" * 999]), pl.Series(["a"]))["looping"][0])
print(measures.needs_compiling())
"""


def first_use(**environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", FIRST_USE]
    return subprocess.check_output(command, env=inherited | environment, text=True).split()


def test_kernels_compile_once(tmp_path):
    assert first_use(NUMBA_CACHE_DIR=str(tmp_path)) == ["True", "True", "999", "True", "False"]
    assert first_use(NUMBA_CACHE_DIR=str(tmp_path)) == ["False", "True", "999", "True", "False"]


def test_an_install_with_nowhere_to_write_works(tmp_path):
    shutil.copytree(Path(thinkcost.__file__).parent, tmp_path / "thinkcost", ignore=lambda *_: ["__pycache__"])
    blocked = tmp_path / "thinkcost/measure/traces/__pycache__"
    blocked.touch()  # A file in a folder's place stops root too, unlike a permission.
    answers = first_use(PYTHONPATH=str(tmp_path), HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert answers == ["True", "True", "999", "True", "False"]
    assert not list(tmp_path.rglob("*.nbi"))
