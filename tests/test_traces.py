import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
import slow_traces
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.loops import lineage, sky_t1
from thinkcost.measuring.traces import LoopGuard, fold, kernel_loader, measure_traces
from thinkcost.measuring.traces.kernel_buffers import MARGIN

WHITESPACE = [chr(code) for code in range(0x3001) if chr(code).isspace()]
WORDS = ["a", "b", "a\0", "é", "好", "の", "ก", "𠀀", "😀", "한", "\u200b", "x" * 8, "x" * 16, "x" * 17, "y" * 70]


def measure(traces, prompts=None):
    return measure_traces(*(pl.Series(texts, dtype=pl.String) for texts in (traces, prompts or [None] * len(traces))))


def assert_grams_match(traces, prompts):
    expected = list(map(slow_traces.repetition_and_copying, traces, prompts, strict=True))
    assert measure(traces, prompts).select("repetition", "prompt_copying").rows() == expected


@given(st.lists(st.tuples(st.text(), st.text()), min_size=1, max_size=4))
def test_grams_match_the_definition_on_any_text(pairs):
    assert_grams_match([f"{a} {b} {a} . {b} {a}" for a, b in pairs], [f"{b} {a} . {b}" for a, b in pairs])


def test_grams_match_the_definition_across_blocks_and_scripts():
    rng = random.Random(0)
    traces, prompts = [], []
    for _ in range(400):
        symbols = rng.sample(WORDS, 4) + rng.sample(WHITESPACE, 2)
        for texts in traces, prompts:
            texts.append("".join(rng.choices(symbols, k=rng.choice([rng.randrange(70), rng.randrange(2000)]))))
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
    symbols = [*WORDS, *WHITESPACE[:3], "Ann", "12", "13", ".", " ", " ", " "]
    traces, prompts = [], []
    for _ in range(150):
        opening, cycle = ("".join(rng.choices(symbols, k=rng.choice([1, 2, 5, 40, 400]))) for _ in range(2))
        size = rng.randrange(3000, 15_000) + rng.randrange(2, 15) * len(cycle)
        traces.append(opening + (cycle * (size // len(cycle) + 1))[:size])
        prompts.append(f"{opening} {cycle * 3}")
    assert_grams_match(traces, prompts)
    for trace, row in zip(traces, measure(traces).iter_rows(named=True), strict=True):
        guard = LoopGuard()  # It reads every round.
        guard.feed(trace)
        assert (row["loop_start"], row["loop_stop"]) == (guard.loop_start, guard.loop_stop)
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
    symbols = ["Ann", "Bob", "Éva", "Юрий", "A", "is", "7", "12", ".", ",", "\n", " ", " ", " ", " "]
    prompts, traces = (["".join(rng.choices(symbols, k=rng.randrange(1, 150))) for _ in range(300)] for _ in "pt")
    for prompt, trace, share in zip(prompts, traces, measure(traces, prompts)["grounding"], strict=True):
        wanted = slow_traces.numbers_and_names(prompt, of_prompt=True)
        found = wanted & slow_traces.numbers_and_names(trace, of_prompt=False)
        assert share == (len(found) / len(wanted) if wanted else None)


def test_grounding_matches_the_definition_with_many_elements_and_long_ones():
    rng = random.Random(0)
    names = [first + "a" * size + last for first in "AÉЮ" for size in (0, 1, 7, 70, 140) for last in "bcd"]
    symbols = [*names, *map(str, range(40)), "3.5", "9" * 200, "9" * 201, "is", *[" "] * 90, *[", "] * 20, ".", "\n"]
    prompts, traces = (["".join(rng.choices(symbols, k=rng.randrange(700))) for _ in range(150)] for _ in "pt")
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
def test_folding_loses_nothing(repeats):
    trace = "".join(text * times for text, times in repeats)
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


# The kernel's reads and writes are not checked. To check them here, each buffer is copied next to a page of memory
# that may not be touched, first on its left and then on its right. One byte too far then ends the process.
NEXT_TO_FORBIDDEN_PAGES = """
import ctypes, mmap, random, resource, sys
import polars as pl
from thinkcost.measuring.traces import LoopGuard, fold, folding, kernel_buffers, kernel_loader, loop_guard, trace_table

side, margin, entry = sys.argv[1], int(sys.argv[2]), sys.argv[3]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
ROOM, PAGE = 4 << 20, mmap.PAGESIZE


def fenced_memory():
    memory = mmap.mmap(-1, ROOM + 2 * PAGE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for page in address, address + PAGE + ROOM:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), ctypes.c_size_t(PAGE), 0) == 0
    return memoryview(memory)[PAGE:-PAGE]


def fenced_call(name, *arguments):
    arguments, copies = list(arguments), []
    for index, value in enumerate(arguments):
        if type(value) is not int:
            size = memoryview(value).nbytes
            original = memoryview((ctypes.c_char * size).from_buffer(value)).cast("B")
            arguments[index] = copy = memories[index][:size] if side == "left" else memories[index][-size:]
            copy[:] = original
            copies.append((original, copy))
    result = kernel_loader.call_kernel(name, *arguments)
    for original, copy in copies:
        original[:] = copy
    return result


memories = [fenced_memory() for _ in range(10)]
for module in folding, loop_guard, trace_table:
    module.call_kernel, module.MARGIN = fenced_call, margin
kernel_buffers.MARGIN = margin

units = ["a", " ", "7", "12 ", "1.", "A", "Ab ", "É", "好", "😀", "\\u3000"]
units += ["n<2 ", "<", "≤", "x \\\\leq ", '"a" ', "“", "`"]
rng = random.Random(0)
for size in [*range(1, 70), 119, 120, 121, 127, 128, 129, 1919, 1920, 1921, 3840, 20_000]:
    texts = [(unit * size)[:size] for unit in units] + ["".join(rng.choices(units, k=size))]
    for text in texts if size % 60 < 3 or size > 70 else rng.sample(texts, 5):
        if entry == "measure_traces":
            for trace, prompt in (text, text), (text, ""), (text, f"Is Ab, 12, n<2 or `{text[:60]}`"):
                trace_table.measure_traces(pl.Series([trace]), pl.Series([prompt]))
        elif entry == "fold":
            fold(text[:4000])
        elif size > 100:  # The guard's buffer is filled to its last byte, and then moved.
            guard, filler = LoopGuard(), loop_guard._CAPACITY - margin - len(text[:200].encode())
            guard.feed(rng.randbytes(filler).hex()[:filler] + text[:200])
            guard.feed(text)
"""


def run_fenced(side, margin, entry):
    LoopGuard()  # Compile here, not in the process that may crash.
    return subprocess.run([sys.executable, "-c", NEXT_TO_FORBIDDEN_PAGES, side, str(margin), entry]).returncode


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
@pytest.mark.parametrize("entry", ["measure_traces", "fold", "LoopGuard"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_the_kernel_stays_inside_its_buffers(side, entry):
    assert run_fenced(side, MARGIN, entry) == 0
    assert run_fenced(side, 1, entry) in (-signal.SIGSEGV, -signal.SIGBUS), "too small a margin must be noticed"


FIRST_USE = """
import sys
from thinkcost.measuring.traces import LoopGuard, fold
assert LoopGuard().feed("ab" * 999) and fold("ab" * 999).segments == [(0, "ab", 999)]
assert not {"polars", "numba"} & set(sys.modules)
"""


def test_processes_that_start_together_compile_once(tmp_path):
    def first_use(_):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_DISABLE_JIT": "1"}
        done = subprocess.run([sys.executable, "-c", FIRST_USE], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    with ThreadPoolExecutor(3) as pool:
        assert "".join(pool.map(first_use, range(3))).count("Compiling") == 1
    assert first_use(3) == ""


@pytest.fixture
def load_code(tmp_path, monkeypatch):
    """Loads as a new process would, with folders under tmp_path. The "code" says which compilation made it."""
    compilations = itertools.count(1)
    monkeypatch.setattr(kernel_loader, "_compile", lambda: b"%d" % next(compilations))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    return lambda: int(kernel_loader._machine_code.__wrapped__())


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-1], lambda old: old[:-1] + b"7"])
def test_a_damaged_cache_file_is_replaced(load_code, tmp_path, damage):
    assert [load_code(), load_code()] == [1, 1]
    (path,) = tmp_path.rglob("*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert [load_code(), load_code()] == [2, 2]


@pytest.mark.parametrize("change", ["processor", "features", "llvmlite", "source"])
def test_code_for_another_processor_or_version_is_kept_apart(load_code, tmp_path, change):
    source = shutil.copytree(Path(kernel_loader.__file__).parent, tmp_path / "traces")
    with (source / "kernel/loop_rule.py").open("a") as file:
        file.write("PASSAGE = 32")
    changes = {
        "processor": (kernel_loader.llvm, "get_host_cpu_name", lambda: "another"),
        "features": (kernel_loader.llvm, "get_host_cpu_features", kernel_loader.llvm.FeatureMap),
        "llvmlite": (kernel_loader.llvmlite, "__version__", "0"),
        "source": (kernel_loader, "__file__", str(source / "kernel_loader.py")),
    }
    assert load_code() == 1
    with mock.patch.object(*changes[change]):
        assert load_code() == 2
    assert load_code() == 1


@pytest.mark.parametrize(("blocked", "compilations"), [(["home"], [1, 1]), (["home", "temp"], [1, 2])])
def test_the_kernel_works_where_its_cache_cannot_be_written(load_code, tmp_path, blocked, compilations):
    for name in blocked:
        (tmp_path / name).touch()  # A file in a folder's place stops root too, unlike a permission.
    assert [load_code(), load_code()] == compilations


@pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
@pytest.mark.parametrize("problem", ["others can write", "another owner"])
def test_code_is_not_loaded_from_a_folder_that_another_user_can_write(load_code, tmp_path, monkeypatch, problem):
    assert load_code() == 1
    (folder,) = (tmp_path / "home").iterdir()
    if problem == "others can write":
        folder.chmod(0o777)
    else:
        user = os.getuid() + 1
        folder.rename(folder.with_name(f"thinkcost-kernel-{user}"))
        monkeypatch.setattr(os, "getuid", lambda: user)
    assert load_code() == 2
