"""Runs on several benchmarks, and results for papers."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from simulated import write_lines

import thinkcost

ODD = "[a]_b & 50% $x$ #1 {\\input{/etc/passwd}} ~^ <é>|*"


def rows(run, benchmark, items, accuracy, tokens=500, cut=0.0):
    """The first items are correct, and the last ones cut."""
    return [
        {"run": run, "benchmark": benchmark, "item": item, "correct": item < accuracy * items, "max_tokens": 4000}
        | ({"tokens": 4000, "finish_reason": "length"} if item >= (1 - cut) * items else {})
        | ({"tokens": tokens + 7 * item, "finish_reason": "stop"} if item < (1 - cut) * items else {})
        for item in range(items)
    ]


def study(first="a"):
    return [
        *rows(first, "easy", 200, 0.9),
        *rows(first, "hard", 50, 0.2, 3000, cut=0.6),
        *rows("b", "easy", 200, 0.7),
        *rows("b", "hard", 50, 0.6, 1000),
    ]


def test_five_benchmarks_are_two_runs_with_the_harnesss_accuracies(data):
    folder = data / "studies/five-benchmarks"
    report = thinkcost.analyze(folder)
    runs = report.to_dict()["runs"]
    assert [run["name"] for run in runs] == ["Qwen-2.5-3B-rlft", "Qwen2.5-3B-Instruct"]
    for run in runs:
        assert len(run["benchmarks"]) == 5
        for part in run["benchmarks"]:
            metrics = json.loads(next((folder / run["name"]).glob(f"*/{part['name']}/*_metrics.json")).read_text())
            assert 100 * part["logged_accuracy"] == pytest.approx(metrics["acc"], abs=0.051)
        mean = np.mean([part["accuracy"]["value"] for part in run["benchmarks"]])
        assert run["macro_accuracy"]["value"] == pytest.approx(mean)
    assert report.render().split("\n")[2] == "Accuracy"


def test_each_benchmark_has_its_own_diagnosis_cap_and_change():
    report = thinkcost.analyze(study())
    easy, hard = report.data.runs[0].benchmarks
    assert (easy.name, hard.name, hard.profile) == ("easy", "hard", "truncation-bound") and easy.profile != hard.profile
    assert "a on hard:" in report.render()
    assert "With the same weight for each benchmark, b is ahead" in report.data.headlines[0]
    easy, hard = thinkcost.budget(study()).data.runs[0].benchmarks
    assert easy.recommended_cap < 4000 <= (hard.recommended_cap or 4000)
    change = thinkcost.compare(study(), "a").data.comparisons[0]
    assert change.accuracy_difference.value == pytest.approx(-20 / 250)
    assert [part.accuracy_difference.value for part in change.benchmarks] == pytest.approx([-0.2, 0.4])
    assert change.macro_difference.value == pytest.approx(0.1)


def test_ranks_use_only_the_benchmarks_that_runs_share():
    log = [*rows("all", "x", 100, 0.9), *rows("all", "y", 300, 0.1), *rows("one", "x", 100, 0.5)]
    report = thinkcost.analyze(log)
    assert (report.data.rankings[0].best, report.data.rankings[0].benchmarks) == ("all", ["x"])
    assert "on what they share (x): all, 90% accurate" in report.data.headlines[0]
    assert [line.split() for line in report.render().splitlines() if line.startswith("one")][0] == [
        "one",
        "50%",
        "–",
        "–",
    ]


def test_a_run_with_one_benchmark_does_not_narrow_the_ranking_of_several():
    log = [row for run in "ab" for name in "vwxyz" for row in rows(run, name, 30, 0.5)] + rows("c", "x", 30, 0.5)
    [ranking] = thinkcost.analyze(log).data.rankings
    assert (ranking.runs, ranking.benchmarks) == (["a", "b"], list("vwxyz"))


def test_the_macro_averages_interval_holds_the_truth():
    random, chances, sizes = np.random.default_rng(0), (0.1, 0.5, 0.9), (30, 40, 200)
    log = [
        {"run": f"r{run}", "benchmark": f"b{size}", "item": item, "tokens": 100, "correct": bool(hit)}
        for run in range(100)
        for chance, size in zip(chances, sizes, strict=True)
        for item, hit in enumerate(random.random(size) < chance)
    ]
    averages = [run.macro_accuracy for run in thinkcost.analyze(log, text=False).data.runs]
    assert sum(each.allows(0.5) for each in averages) >= 91 and max(each.high - each.low for each in averages) < 0.19


@pytest.fixture(scope="module")
def results():
    steps = [row | {"step": step, "run": ODD} for step in range(3) for row in rows("a", "easy", 20, 0.5)]
    several = [row | {"step": None, "sample": row["step"]} for row in steps]
    return {
        "benchmarks": thinkcost.analyze(study(ODD)),
        "runs": thinkcost.analyze([row for row in study(ODD) if row["benchmark"] == "easy"]),
        "run": thinkcost.analyze(rows(ODD, "easy", 50, 0.5)),
        "budget": thinkcost.budget(study(ODD)),
        "compare": thinkcost.compare(study(ODD), "b"),
        "samples": thinkcost.samples(several),
        "trend": thinkcost.trend(steps),
    }


def test_the_latex_compiles_whatever_the_names(results, tmp_path, needs):
    needs(shutil.which("pdflatex"), "pdflatex is not installed")
    for name, result in results.items():
        result.save(tmp_path / f"{name}.tex")
    inputs = "\n\n".join(f"\\input{{{name}}}" for name in results)
    paper = f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}{inputs}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0 and b"(/etc/passwd" not in done.stdout, done.stdout[-1000:]
    assert r"b & 70\% & 60\% & 65\%" in (tmp_path / "benchmarks.tex").read_text()


def test_each_result_has_a_chart(results, tmp_path):
    for name, result in results.items():
        svg = result.render("svg")
        assert any(ODD[:12] in text for text in ElementTree.fromstring(svg).itertext()), name
        assert "var(" not in svg and "NaN" not in svg
    for extension, start in {"png": b"\x89PNG", "pdf": b"%PDF"}.items():
        results["benchmarks"].save(path := tmp_path / f"chart.{extension}")
        assert path.read_bytes().startswith(start)


def test_the_gate_fails_if_a_small_benchmark_surely_collapses():
    def gate(accuracy):
        both = [row for run in "ab" for row in rows(run, "large", 3000, 0.5)]
        return thinkcost.compare([*both, *rows("a", "small", 40, 0.6), *rows("b", "small", 40, accuracy)], "a").data

    assert (gate(0.1).gate, gate(0.55).gate) == ("fail", "pass")
    assert gate(0.1).comparisons[0].gate_reason.startswith("Accuracy changed on small by -50 points")


@pytest.mark.parametrize(
    ("names", "are_benchmarks"),
    [
        (["gsm8k", "math_500", "aime24"], True),
        (["gsm8k_low", "gsm8k_high"], False),
        (["math_4096", "math_8192"], False),
    ],
)
def test_a_file_for_each_benchmark(tmp_path, names, are_benchmarks):
    for run in "old", "new":
        (tmp_path / run).mkdir()
        for size, name in enumerate(names, 20):
            own = [
                {key: row[key] for key in ("item", "tokens", "correct")}
                for row in rows(run, name, size, 0.5, size * (10 if run == "old" else 20))
            ]
            write_lines(tmp_path / run / f"{name}.jsonl", own)
    found = {run.name: [part.name for part in run.benchmarks] for run in thinkcost.analyze(tmp_path).data.runs}
    assert (found == dict.fromkeys(["old", "new"], sorted(names))) == are_benchmarks
