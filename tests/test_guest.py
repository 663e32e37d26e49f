"""thinkcost inside other people's programs, and other people's readers inside thinkcost."""

import json
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest
from simulated import write_lines

import thinkcost


def python(tmp_path, script):
    (tmp_path / "script.py").write_text(script)
    return subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=100)


POOL = """
import multiprocessing, thinkcost
def height(path):
    return thinkcost.load(path).height
if __name__ == "__main__":
    {before}
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        print(pool.map(height, ["log.jsonl"]))
"""


@pytest.mark.parametrize(("method", "before"), [("fork", "pass"), ("spawn", "height('log.jsonl')")])
def test_it_works_in_a_pool_even_on_a_log_of_several_shards(tmp_path, method, before):
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5, "note": "x" * 50_000}] * 2000)
    assert python(tmp_path, POOL.format(method=method, before=before)).stdout == "[2000]\n"
    log.unlink()


def test_a_pool_forked_after_use_fails_at_once_and_says_to_spawn(tmp_path):
    write_lines(tmp_path / "log.jsonl", [{"tokens": 5}])
    assert 'get_context("spawn")' in python(tmp_path, POOL.format(method="fork", before="height('log.jsonl')")).stderr


def test_long_cells_are_read_without_changing_the_limit_of_the_csv_module(tmp_path):
    (tmp_path / "log.csv").write_text("tokens,note\n5," + "x" * 200_000 + "\n")
    script = "import csv, thinkcost\nprint(thinkcost.load('log.csv').height, csv.field_size_limit())"
    assert python(tmp_path, script).stdout == "1 131072\n"


def test_no_import_cycle():
    graph = grimp.build_graph("thinkcost", cache_dir=None, exclude_type_checking_imports=True)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # which raises on a cycle


@pytest.fixture
def with_reader(tmp_path):
    """Runs the command line where the manual's example reader is installed, with one change to its code."""
    [code] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/readers.md").read_text(), re.DOTALL)
    (tmp_path / "quizlog-1.dist-info").mkdir()
    (tmp_path / "quizlog-1.dist-info/METADATA").write_text("Name: quizlog\nVersion: 1\n")
    (tmp_path / "quizlog-1.dist-info/entry_points.txt").write_text("[thinkcost.readers]\nquizlog = quizlog:READER\n")
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/setup.json").write_text('{"quizlog_setup": 1, "model": "m"}')

    def run(rows, old="", new=""):
        assert old in code
        (tmp_path / "quizlog.py").write_text(code.replace(old, new))
        write_lines(tmp_path / "logs/quiz.jsonl", rows)
        command = [sys.executable, "-m", "thinkcost", "report", "logs", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


QUIZ = [{"quiz": "sums", "number": n, "won": n > 0, "turns": [{"said": "a", "spent": 5}] * 2} for n in range(4)]


def test_another_package_can_add_a_reader(with_reader):
    result = json.loads(with_reader(QUIZ).stdout)
    [run] = result["runs"]
    assert (run["name"], run["calls"], run["total_tokens"], run["accuracy"]["value"]) == ("m", 8, 40, 0.75)
    assert result["notes"][0] == "Read as a quiz log." and not any("Passed over" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('row["won"]', 'row["wno"]'),
        ('row["won"]', '1 / (row["number"] - 3)'),
        ('row["won"]', 'row["won"].real if row["number"] < 3 else None.x'),
    ],
)
def test_a_bug_in_a_reader_is_not_the_rows_fault(with_reader, old, new):
    done = with_reader(QUIZ, old, new)
    assert done.returncode == 2 and "bug in the reader" in done.stderr and "quizlog.py line" in done.stderr
    assert "Repair" not in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("damage", "words"),
    [({"turns": 7}, "'turns' is a number"), ({"turns": [{"said": "a"}]}, "'turns.0.spent' is missing")],
)
def test_a_damaged_row_is_named_with_its_damage(with_reader, damage, words):
    assert f"row 5: {words}" in with_reader([*QUIZ, QUIZ[0] | damage]).stderr


def test_the_records_are_public():
    assert thinkcost.Response([thinkcost.Call(tokens=5)], item=0).calls[0].cost is None
