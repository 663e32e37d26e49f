"""Shards give what one process reading in order does: on several cores, from the cache, and on a real Ray cluster."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import polars as pl
import pytest
from simulated import reports, write_lines

import thinkcost
from thinkcost.engine import cache, excerpts, executor, loading, shards, work
from thinkcost.engine.ray_cluster import cluster


@pytest.fixture(scope="module")
def ray():
    with cluster(workers=2) as running:
        yield running


@pytest.fixture
def logs(examples, tmp_path):
    """A line file of several shards with an unfinished end, a compressed file, and one that is no log."""
    folder = tmp_path / "logs"
    folder.mkdir()
    greedy, base = (examples / f"simulated/{name}.jsonl.gz" for name in ("greedy", "base"))
    lines = gzip.decompress(greedy.read_bytes()).replace(b"}\n", b"}\n\n", 9)
    (folder / "large.jsonl").write_bytes(lines + b'{"run": "gr')
    (folder / "base.gz").write_bytes(base.read_bytes())
    (folder / "notes.txt").write_text("Nothing here.")
    return folder


@pytest.fixture
def shard_bytes(monkeypatch):
    return partial(monkeypatch.setattr, shards, "SHARD_BYTES")


def measured(source, **reading):
    result = loading.load_source(source, reading, "responses", wanted=pl.lit(True))
    return result.table.rows(named=True), sorted(result.notes), result.texts


def test_several_processes_give_the_same_table_notes_and_longest_excerpts(logs, shard_bytes, monkeypatch):
    table, notes, texts = measured(logs)
    shard_bytes(100_000)
    monkeypatch.setattr(loading, "processes_that_fit", lambda: 3)
    in_shards = measured(logs)
    assert in_shards[:2] == (table, notes) and in_shards[2].items() <= texts.items()
    assert set(sorted(texts, key=lambda place: table[place]["tokens"])[-3:]) <= in_shards[2].keys()


def span(number):
    used = {"gen_ai.usage.output_tokens": number} if number % 3 else {}
    return {"spanId": str(number), "parentSpanId": str(number + 400), "attributes": used}


ROWS = {
    "spans, the first with no call": span,
    "a column that appears late": lambda n: {"tokens": n} | ({"size": n} if n > 900 else {}),
    "a long outage": lambda n: {"id": n} | ({"error": "429"} if n > 100 else {"samples": [{"tokens": n}]}),
    "an outage first": lambda n: {"gold": "4"} | ({"output": "4"} if n % 99 == 98 else {"error": "429"}),
    "rows that pass for a harness's": lambda n: {"tokens": n} | ({"resourceSpans": []} if n else {}),
    "joined logs": lambda n: {"completion": "a", "correct": 1} if n < 300 else {"output": "b", "score": 0},
    "ids of runs, then of calls": lambda n: {"tokens": n, "run_id": n // 9 if n < 600 else n},
    "own values of mixed type": lambda n: {"tokens": n, "size": 976.0 if n < 500 else 976 if n < 900 else "n/a"},
}


@pytest.mark.parametrize("name", ROWS)
def test_every_range_is_read_as_its_file_is(name, shard_bytes, monkeypatch, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", ({"pad": "x" * 50} | ROWS[name](number) for number in range(1000)))
    options = {"workload": "size"} if "late" in name else {}
    whole, ranges = measured(log, **options)[:2], []
    shard_bytes(16_000)
    monkeypatch.setattr(loading, "processes_that_fit", lambda: 1)
    monkeypatch.setattr(
        loading, "measure_shard", lambda job, shard: ranges.append(shard.range) or work.measure_shard(job, shard)
    )
    assert measured(log, **options)[:2] == whole and len(ranges) > 4 and all(ranges)


@pytest.mark.parametrize("engine", ["local", "ray"])
def test_an_error_in_a_later_range_names_its_true_row(ray, engine, tmp_path, shard_bytes):
    shard_bytes(6000)
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": -1 if number == 777 else 5} for number in range(1, 1000)])
    with pytest.raises(thinkcost.InputError, match="log.jsonl, row 777"):
        thinkcost.load(log, engine=engine)


def test_a_saved_table_keeps_its_rows(cli, tmp_path, shard_bytes):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": number} for number in range(50)])
    cli("responses", log, "-o", tmp_path / "table.jsonl")
    shard_bytes(3000)
    assert thinkcost.load(tmp_path / "table.jsonl")["row"].to_list() == [*range(1, 51)]


def test_pipes_are_read_once(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5, "note": "x" * 50_000}] * 2000)
    for arguments, given in ([], {"stdin": log.open()}), ([log], {"input": '{"tokens": 6}'}):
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


def square_with_a_worker(mark, fate):
    """This process waits until a worker has met its fate, or it would finish so small a job alone."""
    parent = os.getpid()

    def square(number):
        if os.getpid() != parent:
            mark.write_text(str(number))
            if fate == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
        while not (mark.exists() and mark.read_text()):
            time.sleep(0.01)
        if fate == "refuses" and mark.read_text() == str(number):
            raise thinkcost.InputError("a bad row")
        return number * number

    return square


@pytest.mark.parametrize("fate", ["works", "killed"])
def test_each_shard_gives_one_result_even_if_a_worker_is_killed(tmp_path, fate):
    results = executor.on_cores(square_with_a_worker(tmp_path / "mark", fate), range(30), 3)
    assert sorted(results) == [(number, number * number) for number in range(30)]


def test_a_workers_error_is_raised_here(tmp_path):
    with pytest.raises(thinkcost.InputError, match="a bad row"):
        list(executor.on_cores(square_with_a_worker(tmp_path / "mark", "refuses"), range(30), 2))


@pytest.mark.parametrize(("cores", "free_gb", "processes"), [(64, 256, 64), (64, 8, 8), (2, 256, 2), (8, 0.3, 1)])
def test_as_many_cores_as_memory_allows(monkeypatch, cores, free_gb, processes):
    monkeypatch.setattr("loky.cpu_count", lambda: cores)
    monkeypatch.setattr(executor, "_free_bytes", lambda: int(free_gb * 2**30))
    assert executor.processes_that_fit() == processes


def test_a_script_needs_no_main_guard_and_hears_nothing_of_workers(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5, "note": "x" * 50_000}] * 2000)
    (tmp_path / "script.py").write_text(f"import thinkcost\nprint('once')\nprint(thinkcost.load({str(log)!r}).height)")
    done = subprocess.run([sys.executable, "-Wall", tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["once", "2000"], "")
    log.unlink()


def test_ray_gives_what_the_local_engine_does(ray, logs, shard_bytes):
    shard_bytes(150_000)
    assert measured(logs, engine="ray") == measured(logs)


def test_ray_joins_a_harnesss_files(ray, data, shard_bytes):
    folder = data / "harness/evalscope/math500"
    whole = thinkcost.load(folder)
    shard_bytes(1_000_000)
    assert thinkcost.load(folder, engine="ray").equals(whole)


def test_a_killed_ray_worker_loses_nothing(ray, logs, tmp_path, monkeypatch, shard_bytes):
    mark, whole = tmp_path / "killed", thinkcost.load(logs)

    def dies_once(job, shard):
        if shard.range and shard.range.start and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return work.measure_shard(job, shard)

    shard_bytes(150_000)
    monkeypatch.setattr(loading, "measure_shard", dies_once)
    assert thinkcost.load(logs, engine="ray").equals(whole) and mark.exists()


@pytest.fixture
def rerun(cli, tmp_path, monkeypatch):
    """Writes parts to a folder, and gives how many shards had to be measured."""
    done = []
    monkeypatch.setattr(loading, "processes_that_fit", lambda: 1)
    monkeypatch.setattr(loading, "measure_shard", lambda *both: done.append(1) or work.measure_shard(*both))

    def run(*arguments):
        done.clear()
        assert cli("responses", *arguments, "-o", tmp_path / "out")[0] == 0
        return len(done)

    return run


def test_a_rerun_measures_only_what_changed(rerun, logs, tmp_path, shard_bytes, monkeypatch):
    shard_bytes(150_000)
    first = rerun(logs)
    assert first > 4 and reports(tmp_path / "out") == reports(logs)
    assert rerun(logs) == 0
    write_lines(logs / "z.jsonl", [{"run": "new", "tokens": 5}])
    assert rerun(logs) == 1 and "new" in reports(tmp_path / "out")
    (logs / "z.jsonl").unlink()
    assert rerun(logs, "--regrade") == first and "new" not in reports(tmp_path / "out")
    next((tmp_path / "out/.thinkcost").iterdir()).write_bytes(b"damaged")
    assert rerun(logs, "--regrade") == 1


def test_a_rerun_notices_side_files_even_outside_the_input(rerun, data, tmp_path):
    original, copy = data / "harness/evalscope/gsm8k", tmp_path / "run"
    shutil.copytree(original / "predictions", copy / "predictions")
    assert rerun(copy / "predictions") == 1 and thinkcost.load(tmp_path / "out")["correct"].count() == 0
    shutil.copytree(original / "reviews", copy / "reviews", copy_function=shutil.copyfile)
    assert rerun(copy / "predictions") == 1
    assert thinkcost.load(tmp_path / "out")["correct"].equals(thinkcost.load(original)["correct"])
    assert rerun(copy / "predictions") == 0
    review = next((copy / "reviews").glob("*/*"))
    review.write_text(json.dumps({"index": 0, "sample_score": {}}))
    assert rerun(copy / "predictions") == 1


def test_a_rerun_notices_a_new_package(rerun, logs, tmp_path, monkeypatch):
    assert (rerun(logs), rerun(logs)) == (1, 0)
    (tmp_path / "site/extra-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(cache, "_software", cache._software.__wrapped__)
    assert rerun(logs) == 1


def test_a_folder_of_other_files_is_left_alone(cli, logs, tmp_path):
    write_lines(tmp_path / "mine/keep.jsonl", [{}])
    assert cli("responses", logs, "-o", tmp_path / "mine")[0] == cli("responses", logs, "-o", logs / "out")[0] == 2
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["keep.jsonl"]


def test_workers_that_start_early_do_the_work_and_are_stopped(tmp_path, cli, monkeypatch):
    log = write_lines(tmp_path / "log.jsonl", [{"id": item, "tokens": item + 1} for item in range(3000)])
    expected = cli("report", log)
    pools, start_pool = [], executor._pool
    monkeypatch.setattr(executor, "_pool", lambda workers: pools.append(start_pool(workers)) or pools[-1])
    monkeypatch.setattr(executor, "processes_that_fit", lambda: 2)
    monkeypatch.setattr(executor, "_LARGE_BYTES", 1000)
    for shard_bytes in (shards.SHARD_BYTES, 20_000):  # too large to need the workers, and small enough
        monkeypatch.setattr(shards, "SHARD_BYTES", shard_bytes)
        assert cli("report", log) == expected
    assert len(pools) == 2 and all(pool._flags.shutdown for pool in pools)


@pytest.mark.parametrize("killed", [False, True])
def test_forked_workers_give_the_same_report_and_end_with_the_command(tmp_path, cli, killed):
    log = write_lines(tmp_path / "log.jsonl", [{"id": item, "tokens": item + 1} for item in range(3000)])
    program = f"""
import multiprocessing, os, sys
from thinkcost.cli import main
from thinkcost.engine import executor
executor.processes_that_fit, executor._LARGE_BYTES = lambda: 3, 1000
call_with = main.call_with
def watched(*arguments):
    assert len(multiprocessing.active_children()) == 2
    if {killed}:
        os.kill(os.getpid(), 9)
    from thinkcost.engine import shards
    shards.SHARD_BYTES = 20_000
    return call_with(*arguments)
main.call_with = watched
main.launch()
"""
    # The output is complete only when every worker has let go of the pipe.
    done = subprocess.run([sys.executable, "-c", program, "report", log], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == ((-9, "", "") if killed else tuple(cli("report", log)))


def test_excerpts_do_not_pile_up_with_the_shards(logs, shard_bytes, monkeypatch):
    held, bounded = [], excerpts.Excerpts.bounded

    def watched(self, candidates):
        kept = bounded(self, candidates)
        held.append(sum(each["weight"].sum() for each in kept))
        return kept

    monkeypatch.setattr(excerpts.Excerpts, "bounded", watched)
    monkeypatch.setattr(excerpts, "_MOST_BYTES", 50_000)
    monkeypatch.setattr(loading, "processes_that_fit", lambda: 1)
    shard_bytes(100_000)
    assert measured(logs)[2] and max(held) <= 100_000 and held != sorted(held)
