"""Results can be pickled, and used in another process."""

import pickle
import subprocess
import sys

import pytest
from simulated import prose, write_lines

import thinkcost

FORMATS = ("table", "json", "csv", "markdown", "html")
RENDER_ALL = f"""
import pickle, sys
results = pickle.load(sys.stdin.buffer)
pickle.dump([{{form: result.render(form) for form in {FORMATS}}} for result in results], sys.stdout.buffer)
"""


@pytest.fixture
def log(tmp_path):
    rows = [
        {"run": run, "item": n, "workload": n, "tokens": 100 + 9 * n, "correct": n % 3 > 0}
        | {"trace": f"zanzibar {prose(60, n)}"}
        for run in "ab"
        for n in range(40)
    ]
    return write_lines(tmp_path / "log.jsonl", rows)


def test_another_process_gives_every_format_without_the_log(log, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    results = [thinkcost.analyze(log), thinkcost.budget(log), thinkcost.compare(log, "a")]
    pickled = pickle.dumps(results)
    log.unlink()
    child = subprocess.run([sys.executable, "-c", RENDER_ALL], input=pickled, stdout=subprocess.PIPE, check=True)
    for result, rendered in zip(results, pickle.loads(child.stdout), strict=True):
        assert [form for form in FORMATS if rendered[form] != result.render(form)] == []
        assert "zanzibar" in rendered["html"]


def test_an_unpickled_result_never_overwrites_its_input(log):
    result = pickle.loads(pickle.dumps(thinkcost.analyze(log)))
    with pytest.raises(thinkcost.InputError, match="is also an input"):
        result.save(log, "json")


def test_a_result_made_without_text_pickles_no_excerpts(log):
    assert b"zanzibar" in pickle.dumps(thinkcost.analyze(log))
    assert b"zanzibar" not in pickle.dumps(thinkcost.analyze(log, text=False))
