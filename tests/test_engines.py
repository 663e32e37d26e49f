"""Parts, on this machine and on a real Ray cluster on loopback."""

import gzip
import os
import signal

import pytest
from simulated import reports, write_lines

import thinkcost
from thinkcost.engine import parts, spread
from thinkcost.engine.cluster import cluster


@pytest.fixture(scope="module")
def ray():
    with cluster(workers=2) as running:
        yield running


@pytest.fixture
def logs(examples, tmp_path, monkeypatch):
    """A line file of several parts with an unfinished end, a compressed file, and one that is no log."""
    monkeypatch.setattr(spread, "PART_BYTES", 150_000)
    monkeypatch.setattr(spread, "_worth_sharing", lambda _: False)  # so that the local engine reads in order
    folder = tmp_path / "logs"
    folder.mkdir()
    greedy, base = (examples / f"simulated/{name}.jsonl.gz" for name in ("greedy", "base"))
    (folder / "large.jsonl").write_bytes(
        gzip.decompress(greedy.read_bytes()).replace(b"}\n", b"}\n\n", 9) + b'{"run": "gr'
    )
    (folder / "base.gz").write_bytes(base.read_bytes())
    (folder / "notes.txt").write_text("Nothing here.")
    return folder


def test_ray_gives_what_the_local_engine_does(ray, logs):
    assert thinkcost.load(logs, engine="ray").equals(thinkcost.load(logs))
    assert thinkcost.analyze(logs, engine="ray").to_dict() == thinkcost.analyze(logs).to_dict()


def test_ray_joins_a_harnesss_files(ray, data, monkeypatch):
    monkeypatch.setattr(spread, "PART_BYTES", 1_000_000)
    folder = data / "harness/evalscope/math500"
    assert thinkcost.load(folder, engine="ray").equals(thinkcost.load(folder))


def test_a_killed_worker_loses_nothing(ray, logs, tmp_path, monkeypatch):
    mark = tmp_path / "killed"

    def dies_once(task):
        from thinkcost.engine.parts import measure_part

        part = measure_part(task)
        if task.span and task.span[0] and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    monkeypatch.setattr(parts, "measure_part", dies_once)
    assert thinkcost.load(logs, engine="ray").equals(thinkcost.load(logs)) and mark.exists()


def test_an_error_in_a_later_part_names_its_true_row(ray, tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "PART_BYTES", 3000)
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": -1 if number == 777 else 5} for number in range(1, 1000)])
    with pytest.raises(thinkcost.InputError, match="log.jsonl, row 777"):
        thinkcost.load(log, engine="ray")


def test_a_rerun_measures_only_what_changed(cli, logs, tmp_path, monkeypatch):
    measured, measure_part = [], parts.measure_part
    monkeypatch.setattr(parts, "measure_part", lambda task, kept: measured.append(task) or measure_part(task, kept))

    def rerun(*options):
        measured.clear()
        assert cli("responses", logs, "-o", tmp_path / "out", *options)[0] == 0
        return len(measured)

    first = rerun()
    assert first > 4 and reports(tmp_path / "out") == reports(logs)
    assert rerun() == 0
    write_lines(logs / "z.jsonl", [{"run": "new", "tokens": 5}])
    assert rerun() == 1 and "new" in reports(tmp_path / "out")
    (logs / "z.jsonl").unlink()
    assert rerun("--regrade") == first and "new" not in reports(tmp_path / "out")


def test_a_folder_of_other_files_is_left_alone(cli, logs, tmp_path):
    write_lines(tmp_path / "mine/keep.jsonl", [{}])
    assert cli("responses", logs, "-o", tmp_path / "mine")[0] == cli("responses", logs, "-o", logs / "out")[0] == 2
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["keep.jsonl"]
