"""The table of responses is an input that gives the same report."""

from pathlib import Path

import pytest
from simulated import report, reports, write_lines

import thinkcost

FORMS = ["jsonl", "csv", "parquet"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("study", "options"), [("lineage", {"workload": "size", "by": "relation"}), ("sky-t1", {})])
def test_the_same_report_without_the_traces(data, tmp_path, cli, study, options, form):
    log, table = data / "studies" / study, tmp_path / f"table.{form}"
    assert cli("responses", log, "-o", table)[0] == 0
    assert reports(table, **options) == reports(log, **options)


@pytest.mark.parametrize("form", FORMS)
def test_awkward_names_come_back_whole(tmp_path, cli, form):
    names = ["=1+1", "'quoted", "-5", "\x1b[31mred", "007", "null", 'a,"b"\nc']
    log = write_lines(tmp_path / "log.jsonl", [{"run": name, "item": name, "tokens": 5} for name in names])
    cli("responses", log, "-o", tmp_path / f"table.{form}")
    assert thinkcost.load(tmp_path / f"table.{form}").equals(thinkcost.load(log))


def test_long_texts_and_keys_stay_out_of_the_table():
    row = {
        "prompt": "p",
        "trace": "t",
        "answer": "a",
        "tokens": 1,
        "solution": "x" * 500,
        "api_key": "sk-1",
        "topic": "sums",
    }
    assert set(row) & set(thinkcost.load([row]).columns) == {"tokens", "topic"}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_of_version_1_opens_whole(form):
    """These files were written by the first release, from the simulated example. Never write them again."""
    run = report(Path(__file__).parent / f"stored/table-1.{form}", workload="steps")
    assert (run["responses"], run["total_tokens"], run["outcomes"]["cut"], run["traces"]["looping"]) == (
        20,
        19136,
        2,
        2,
    )


def test_a_run_log_of_version_1_opens_whole():
    table = thinkcost.load(Path(__file__).parent / "stored/log-1.jsonl")
    assert table.select("outcome", "tokens", "tokens_estimated", "cut_by").rows() == [
        ("correct", 7, False, None),
        ("cut", 64, False, "cap"),
        ("cut", 63, True, "guard"),
        ("error", None, False, None),
    ]
