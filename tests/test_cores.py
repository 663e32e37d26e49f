"""Large inputs are shared among processes, and must give what one process reading in order does."""

import gzip
import os
import signal
import subprocess
import sys
import time
from functools import partial

import polars as pl
import pytest
from simulated import write_lines

import thinkcost
from thinkcost.engine import spread
from thinkcost.engine.cores import on_cores
from thinkcost.engine.loading import load_source


def after_a_helper_has_begun(mark, parent, work, tasks):
    """Or this process would finish so small a job alone."""
    while os.getpid() == parent and not mark.exists():
        time.sleep(0.01)
    return work(mark.touch() or task for task in tasks)


@pytest.fixture
def both_ways(monkeypatch, tmp_path):
    whole_files = []

    def shared(work, tasks, processes):
        whole_files.extend(task for task in tasks if not task.span and task.size > 50_000)
        waiting = partial(after_a_helper_has_begun, tmp_path / ".mark", os.getpid(), work)
        return on_cores(waiting, tasks, processes)

    def load(source, part_bytes, read_again=None, **reading):
        in_order = load_source(source, reading, extras=True, wanted=pl.lit(True))
        with monkeypatch.context() as patch:
            patch.setattr(spread, "PART_BYTES", part_bytes)
            patch.setattr(spread, "cores", lambda: 2)
            patch.setattr(spread, "on_cores", shared)
            in_parts = load_source(source, reading, extras=True, wanted=pl.lit(True))
        assert (tmp_path / ".mark").exists() and read_again in (None, bool(whole_files))
        assert in_parts.table.equals(in_order.table) and in_parts.texts == in_order.texts
        assert sorted(in_parts.notes) == sorted(in_order.notes)
        return in_parts

    return load


def test_traces_their_excerpts_and_odd_files(both_ways, examples, tmp_path):
    lines = b"".join(gzip.decompress(path.read_bytes()) for path in sorted(examples.glob("simulated/*")))
    (tmp_path / "large.jsonl").write_bytes(lines.replace(b"}\n", b"}\n\n", 99) + b'{"run": "gr')
    write_lines(tmp_path / "no-log.jsonl", [{"colour": "red" * 999, "score": 7}] * 300)
    write_lines(tmp_path / "small.jsonl", [{"tokens": 5}])
    measured = both_ways(tmp_path, 300_000)
    assert measured.table.height == lines.count(b"\n") + 1 and len(measured.texts) == 500


def span(number):
    used = {"gen_ai.usage.output_tokens": number} if number % 3 else {}
    return {"spanId": str(number), "parentSpanId": str(number + 400), "attributes": used}


# A row from its number, and whether the parts differ so that the file has to be read again whole.
ROWS = {
    "spans, the first with no call": (span, False),
    "a column that appears late": (lambda n: {"tokens": n} | ({"size": n} if n > 900 else {}), True),
    "a long outage": (lambda n: {"id": n} | ({"error": "429"} if n > 100 else {"samples": [{"tokens": n}]}), False),
    "an outage first": (lambda n: {"answer": "4"} | ({"output": "4"} if n % 99 == 98 else {"error": "429"}), True),
    "rows that pass for a harness's": (lambda n: {"tokens": n} | ({"resourceSpans": []} if n else {}), False),
    "joined logs": (lambda n: {"completion": "a", "correct": 1} if n < 300 else {"output": "b", "score": 0}, False),
    "ids of runs, then of calls": (lambda n: {"tokens": n, "run_id": n // 9 if n < 600 else n}, True),
}


@pytest.mark.parametrize("name", ROWS)
def test_every_part_is_read_as_the_file_is(name, both_ways, tmp_path):
    row, read_again = ROWS[name]
    log = write_lines(tmp_path / "log.jsonl", ({"note": "x" * 50} | row(number) for number in range(1000)))
    options = {"workload": "size"} if "late" in name else {"map": {"gold": "note"}} if "first" in name else {}
    both_ways(log, 6000, read_again, **options)


def test_pipes_are_read_once_and_by_this_process(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5, "note": "x" * 50_000}] * 2000)
    for arguments, given in ([], {"stdin": log.open()}), ([log], {"input": '{"tokens": 5}'}):
        command = [sys.executable, "-m", "thinkcost", "responses", *arguments, "/dev/stdin"]
        rows = subprocess.check_output(command, text=True, timeout=60, **given).count("\n")
        assert rows == 2000 + len(arguments)
    log.unlink()


def test_absolute_paths_need_no_working_folder(tmp_path, monkeypatch):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5}])
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert thinkcost.load(log).height == 1


def test_a_saved_table_keeps_its_rows(both_ways, cli, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": number} for number in range(50)])
    (tmp_path / "tables").mkdir()
    for number in range(8):
        cli("responses", log, "-o", tmp_path / f"tables/{number}.jsonl")
    assert both_ways(tmp_path / "tables", 3000).table["row"].to_list() == [*range(1, 51)] * 8


def test_an_error_in_a_later_part_names_its_true_row(tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "PART_BYTES", 3000)
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": -1 if number == 777 else 5} for number in range(1, 1000)])
    with pytest.raises(thinkcost.InputError, match="log.jsonl, row 777"):
        thinkcost.load(log)


def squares(mark, parent, fate, tasks):
    """The helper meets its fate on its third task."""
    for turn, task in enumerate(tasks):
        if os.getpid() != parent and turn == 2:
            mark.write_text(str(task))
            fate()
        while os.getpid() == parent and not (mark.exists() and mark.read_text()):
            time.sleep(0.01)
        if fate is refuse and mark.exists() and mark.read_text() == str(task):
            refuse()
        yield task * task


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def refuse():
    raise thinkcost.InputError("a bad row")


def test_a_killed_helper_loses_nothing(tmp_path):
    results = on_cores(partial(squares, tmp_path / "mark", os.getpid(), die), range(30), 2)
    assert set(results) == {number * number for number in range(30)}


def test_a_helpers_error_is_raised_here(tmp_path):
    with pytest.raises(thinkcost.InputError, match="a bad row"):
        list(on_cores(partial(squares, tmp_path / "mark", os.getpid(), refuse), range(30), 2))


def test_work_goes_on_where_no_helper_can_start(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/python")
    assert list(on_cores(partial(map, abs), [-1, -2], 3)) == [1, 2]


def test_a_script_needs_no_main_guard_and_hears_nothing_of_helpers(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5, "note": "x" * 50_000}] * 2000)
    (tmp_path / "script.py").write_text(f"import thinkcost\nprint('once')\nprint(thinkcost.load({str(log)!r}).height)")
    done = subprocess.run([sys.executable, "-Wall", tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["once", "2000"], "")
    log.unlink()
