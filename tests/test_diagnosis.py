import gzip
import json
import re

import numpy as np
import pytest
from simulated import base_and_fine_tuned, exact_run, prose, remedies, report, reports

import thinkcost
from examples.simulate import logs


def test_equal_accuracy_for_opposite_reasons():
    rows = exact_run("standard", 1000, 880, 722, lambda n: 2847 + (900 if n % 2 else -900), cap=4096)
    rows += exact_run("concise", 1000, 970, 718, lambda n: 1203 + (300 if n % 2 else -300), cap=4096)
    standard, concise = reports(rows, reference_tokens=880).values()
    assert [round(run["accuracy"]["value"], 2) for run in (standard, concise)] == [0.72, 0.72]
    assert [round(run["verbosity_score"]["value"], 2) for run in (standard, concise)] == [0.31, 0.73]
    assert (standard["profile"], concise["profile"]) == ("truncation-bound", "correctness-bound")
    assert standard["efficiency"]["value"] == pytest.approx(0.722 * 880 / 2847)
    assert "Raise the cap to" in remedies(standard)
    assert [finding["kind"] for finding in concise["findings"]] == ["correctness-bound"]


def test_a_fine_tune_that_rambles():
    rows = base_and_fine_tuned()
    base, tuned = reports(rows, rules="fixed").values()
    assert (base["profile"], tuned["profile"]) == ("balanced", "degenerate")
    for run, overhead, coupling, repetition in ((base, 180, 12, 0.04), (tuned, 620, 28, 0.19)):
        assert run["workload"]["overhead"]["value"] == pytest.approx(overhead)
        assert run["workload"]["coupling"]["value"] == pytest.approx(coupling)
        assert run["traces"]["repetition"]["value"] == pytest.approx(repetition, abs=0.01)
    assert reports(rows)["fine-tuned"]["profile"] == "verbosity-bound"


def test_the_example_shows_the_five_profiles_and_is_what_its_script_makes(examples):
    profiles = {run["profile"] for run in reports(examples / "simulated").values()}
    assert profiles == {"balanced", "degenerate", "truncation-bound", "correctness-bound", "verbosity-bound"}
    for name, rows in logs().items():
        assert list(map(json.loads, gzip.decompress((examples / f"{name}.jsonl.gz").read_bytes()).splitlines())) == rows


def test_a_wrong_and_cut_run_is_never_told_to_shorten():
    run = report(exact_run("a", 200, 120, 50, lambda n: 300 + n, cap=8192), reference_tokens=10)
    assert {finding["kind"] for finding in run["findings"]} == {"truncation-bound", "correctness-bound"}
    assert not re.search("shorter|less text|Raise|more reasoning effort", remedies(run))


@pytest.mark.parametrize(("loops", "cuts", "profile"), [(40, 15, "degenerate"), (12, 40, "truncation-bound")])
def test_remedies_for_loops_and_cuts_agree(loops, cuts, profile):
    rows = [{"tokens": 400 + 12 * n, "correct": True, "completed": True} for n in range(100 - loops - cuts)]
    rows += [{"tokens": 1000, "correct": False, "completed": False}] * cuts
    rows = [row | {"trace": prose(row["tokens"], n)} for n, row in enumerate(rows)]
    rows += [{"tokens": 1000, "correct": False, "completed": False, "trace": "Let me see again. " * 250}] * loops
    run = report(rows)
    assert run["profile"] == profile and len(run["findings"]) == 2
    assert ("Raise the cap" in remedies(run)) == (profile == "truncation-bound")
    assert ("More room would only" in remedies(run)) == (profile == "degenerate")


def test_missing_answers_point_to_the_format():
    rows = [{"answer": "" if n % 2 else "4", "gold": "4", "tokens": 50 + n, "finish_reason": "stop"} for n in range(40)]
    run = report(rows)
    assert run["outcomes"]["no_answer"] == 20 and "answer format" in remedies(run)


def test_thresholds_can_be_set_and_close_calls_are_named():
    rows = exact_run("a", 100, 100, 78, lambda n: 100 + n)
    assert report(rows)["findings"][0]["close"]
    assert report(rows, thresholds={"correctness": 0.5})["profile"] == "balanced"
    with pytest.raises(thinkcost.InputError, match="Did you mean 'correctness'"):
        report(rows, thresholds={"corectness": 0.5})


def test_references():
    rows = exact_run("a", 4, 4, 3, lambda n: [100, 400, 300, 5][n]) + exact_run(
        "b", 4, 4, 2, lambda n: [200, 200, 7, 7][n]
    )

    def scores(**options):
        return [run["verbosity_score"]["value"] for run in reports(rows, **options).values()]

    assert scores() == pytest.approx([600 / 800, 300 / 400])
    assert scores(reference_tokens="shortest") == pytest.approx([300 / 800, 0.5])
    assert scores(reference_run="b") == pytest.approx([600 / 800, 1])
    lone = report(rows[:4])
    assert lone["verbosity_score"] is None and lone["efficiency"] is None


def test_by_splits_each_run_and_ranks_within_a_group():
    rows = [
        {"run": run, "item": n, "level": [2, 10][n % 2], "tokens": 5 + n, "correct": True}
        for run in "ab"
        for n in range(8)
    ]
    result = thinkcost.analyze(rows, by="level").to_dict()
    assert [run["name"] for run in result["runs"]] == ["a (level=2)", "a (level=10)", "b (level=2)", "b (level=10)"]
    assert [len(ranking["runs"]) for ranking in result["rankings"]] == [2, 2]


@pytest.mark.parametrize("bend", [0, 60])
def test_a_knee_is_found_only_where_there_is_one(bend):
    rng = np.random.default_rng(0)
    size = rng.integers(1, 100, 400)
    tokens = (200 + 10 * size + bend * (size - 50).clip(0)) * rng.lognormal(0, 0.15, 400)
    rows = [{"workload": int(w), "tokens": int(t), "correct": True} for w, t in zip(size, tokens, strict=True)]
    knee = report(rows)["workload"]["knee"]
    assert knee["workload"] == pytest.approx(50, abs=8) if bend else knee is None


EDGES = {
    "nothing correct": exact_run("a", 5, 5, 0, lambda n: 10 + n, workload=lambda n: n),
    "nothing completed": exact_run("a", 5, 0, 0, lambda n: 64, workload=lambda n: n),
    "one row": exact_run("a", 1, 1, 1, lambda n: 10, workload=lambda n: 3),
    "no grades": [{"run": "a", "tokens": 9, "answer": text, "finish_reason": "stop"} for text in ("", "Hi.")],
    "only errors": [{"run": "a", "tokens": None, "finish_reason": "error"}] * 2,
    "zero tokens": exact_run("a", 40, 40, 20, lambda n: 0, workload=lambda n: 0),
}


@pytest.mark.parametrize("name", EDGES)
def test_runs_with_little_in_them_give_nulls_in_every_format(name):
    alone = EDGES[name]
    for rows in (
        alone + [row | {"run": "b"} for row in alone],
        alone + exact_run("b", 40, 35, 30, lambda n: 9 + n, cap=64),
    ):
        results = (
            thinkcost.analyze(rows),
            thinkcost.budget(rows),
            thinkcost.compare(rows, "a"),
            thinkcost.compare(rows, "b"),
        )
        for result in results:
            for form in ("table", "json", "csv", "markdown", "html"):
                text = re.sub(r"<script>.*</script>", "", result.render(form), flags=re.DOTALL)
                assert not re.search(r"\b(nan|NaN|inf|None)\b", text.replace("None of", "")), form
    run = report(alone)
    unknown = {
        "nothing correct": "mean_tokens_correct",
        "nothing completed": "conditional_correctness",
        "one row": "verbosity_score",
        "no grades": "accuracy",
        "only errors": "completion",
        "zero tokens": "correct_per_1k_tokens",
    }
    assert run[unknown[name]] is None
    assert (run["profile"] is None) == (name in ("no grades", "only errors"))


def test_a_fixed_rule_with_a_threshold_of_zero_keeps_its_direction():
    rows = exact_run("a", 100, 100, 50, lambda n: 300 + n)
    assert report(rows, rules="fixed", thresholds={"completion": 0})["profile"] == "correctness-bound"
    assert report(rows, rules="fixed", thresholds={"completion": 0, "correctness": 0})["profile"] == "balanced"


def test_examples_of_copying_follow_the_threshold():
    rows = [{"item": n, "prompt": prose(30, n), "trace": f"{prose(30, n)} {prose(60, 99 + n)}"} for n in range(20)]
    [finding] = report(rows, thresholds={"prompt_copying": 0.2})["findings"]
    assert finding["kind"] == "degenerate" and len(finding["examples"]) == 3
