"""The default output is short, and --details has the rest."""

import pytest
from simulated import exact_run, report

import thinkcost


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_the_six_lineage_runs_fit_in_60_lines(data, cli):
    short, full = (cli("report", data / "studies/lineage", *options)[1] for options in ([], ["--details"]))
    assert len(short.splitlines()) <= 60 and short.count("Stop each loop") == 1
    for detail in ("Outcomes", "Lengths", "--workload", "--reference-tokens", "Nothing to change"):
        assert detail in full and detail not in short


def test_many_runs_show_the_ten_that_matter_and_a_total():
    rows = [row for n in range(30) for row in exact_run(f"r{n:02}", 50, 50, 10 + n, lambda _: 100)]
    result = thinkcost.analyze(rows)
    lines = result.render().splitlines()
    shown = [line.split()[0] for line in lines if "█▒" in line]
    assert shown == ["r29", "r28", "r27", *(f"r{n:02}" for n in range(6, -1, -1)), "all"]
    assert next(line for line in lines if line.startswith("all 30 runs")).split()[3:5] == ["49%", "200"]
    assert len(lines) < 70 and "r15" in result.render(details=True)


def test_long_names_lose_what_they_share():
    names = [f"deepseek-ai/DeepSeek-R1-Distill-Qwen-{size}B_temperature_0.6" for size in (7, 14, 32)]
    text = thinkcost.analyze([row for name in names for row in exact_run(name, 50, 50, 20, lambda n: 9 + n)]).render()
    assert text.count("Distill") == 1 and all(f"\n…{size}B…" in text for size in (7, 14, 32))


def test_an_ungraded_runs_bar_splits_its_tokens():
    rows = [{"tokens": 100 if n else 1100, "finish_reason": "stop"} for n in range(10)]
    assert report(rows)["ungraded_split"] == {"longest_tenth": 1100, "the_rest": 900}
    rows = [row | {"reasoning_tokens": row["tokens"] - 50} for row in rows]
    assert report(rows)["ungraded_split"] == {"reasoning": 1500, "reply": 500}
    assert "▚" * 24 + "▀" * 8 in thinkcost.analyze(rows).render()


def test_a_comparison_of_many_groups_is_short(data, cli):
    log = data / "faults/advice/regression-split-by-subject.csv"
    code, out, _ = cli("compare", log, "--baseline", "a", "--by", "subject")
    assert code == 1 and len(out.splitlines()) < 60 and "overall gate: fail" in out
