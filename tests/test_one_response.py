"""`measure` gives what the table does, also in threads and other processes."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

import thinkcost
from benchmarks.loops import records

TEXT = "<think>9 times 2 is 18, so the answer is 18. Let me check: 9 + 9 = 18. Yes, it is.</think>It is \\boxed{18}."


def assert_as_in_the_table(rows):
    table = thinkcost.load(
        [row | {"id": number} for number, row in enumerate(rows)], map={"answer": "text", "gold": "gold"}
    )
    for number, (row, expected) in enumerate(zip(rows, table.iter_rows(named=True), strict=True)):
        found = asdict(thinkcost.measure(**row))
        assert found == pytest.approx({name: expected[name] for name in found}), number


def test_real_responses_with_counts(data):
    rows = [*records(data, "studies/lineage/qwen*"), *records(data, "studies/lineage-two-caps/*")]
    names = {"text": "answer", "tokens": "output_tokens"} | {
        name: name for name in ("prompt", "trace", "finish_reason")
    }
    assert_as_in_the_table(
        [{ours: row[its] or "" for ours, its in names.items()} | {"gold": str(row["gold"])} for row in rows]
    )


@pytest.mark.parametrize("study", ["sky-t1", "math500-graded"])
def test_real_responses_with_inline_reasoning_or_none(data, study):
    rows = [
        {"text": text, "prompt": row["question"], "gold": row["gt"], "finish_reason": "stop"}
        for row in records(data, f"studies/{study}/*")
        for text in row["code"]
    ]
    assert_as_in_the_table(rows[::2])


def test_a_loop_a_cut_and_odd_input():
    row = thinkcost.measure(TEXT, gold=18)
    assert (row.outcome, row.final_answer, row.looping) == ("correct", "18", False) and row.tokens_after_answer > 10
    loop = thinkcost.measure("<think>The answer is 18. " + "Wait, let me check. " * 300, gold=["18", "eighteen"])
    assert (loop.outcome, loop.looping, loop.lost_answer) == (
        "cut",
        True,
        True,
    ) and loop.loop_tokens > 0.95 * loop.tokens
    assert thinkcost.measure("").outcome == "no_answer" and thinkcost.measure("\ud83e half").looping is False
    with pytest.raises(thinkcost.InputError, match="as strings"):
        thinkcost.measure([{"role": "assistant", "content": TEXT}])


def test_threads_do_not_disturb_each_other():
    texts = [TEXT + f" Again {number}." * number for number in range(300)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(thinkcost.measure, texts)) == list(map(thinkcost.measure, texts))


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_in_worker_processes_after_other_use(method):
    program = f"""
import multiprocessing, thinkcost
from functools import partial
thinkcost.load([{{"tokens": 5}}])
measure, texts = partial(thinkcost.measure, gold=r"\\sqrt{{324}}"), [{TEXT!r}] * 4
expected = measure(texts[0])
with multiprocessing.get_context({method!r}).Pool(2) as pool:
    assert expected.correct and pool.map(measure, texts) == [expected] * 4
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=100).returncode == 0


@pytest.mark.parametrize("finish_reason", ["stop", "length", "error", "content_filter", "time_limit", "loop_guard"])
def test_finish_reasons_and_hidden_reasoning(finish_reason):
    given = {"text": "The answer is 168.", "tokens": 5000, "gold": "168", "finish_reason": finish_reason}
    row, expected = thinkcost.measure(**given), thinkcost.load([given], map={"answer": "text"}).row(0, named=True)
    assert (row.outcome, row.completed, row.reply_tokens) == (expected["outcome"], expected["completed"], None)
    assert thinkcost.measure("It is 4.", gold=float("nan")).outcome == "ungraded"
