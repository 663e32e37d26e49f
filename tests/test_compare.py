import math

import numpy as np
import polars as pl
import pytest
from simulated import base_and_fine_tuned, change, exact_run, report, reports, write_lines

import thinkcost
from thinkcost.analyse.contest import Contest
from thinkcost.analyse.differences import difference
from thinkcost.analyse.runs import split_runs
from thinkcost.diagnose.gate import Gate, check_gate


def test_a_doubled_cap_bought_tokens_and_noise(data, cli):
    folder = data / "studies/lineage-two-caps"
    result = change(folder, "minimax-m2@32768", max_token_increase=0.1)
    assert result["gate"] == "fail" and result["paired_items"] == 80
    assert all(words in result["verdict"] for words in ("38% more tokens", "5 more correct answers", "within noise"))
    assert result["at_lower_cap"]["accuracy"] == [37 / 80, 40 / 80]
    terms = {name: term["value"] for name, term in result["log_ratio"].items()}
    total = math.log(42 / 1993144) - math.log(37 / 1445225)
    assert terms.pop("total") == pytest.approx(total) and sum(terms.values()) == pytest.approx(total)
    assert cli("compare", folder, "--baseline", "cap-32768", "--max-token-increase", 0.1)[0] == 1


def test_two_points_for_three_times_the_tokens():
    result = change(base_and_fine_tuned(), "base")
    assert result["accuracy_difference"]["value"] == pytest.approx(0.02)
    assert (
        "2.82 times" in result["verdict"]
        and "+440 is overhead" in result["verdict"]
        and "is coupling" in result["verdict"]
    )
    split = {name: part["value"] for name, part in result["length_split"].items()}
    assert sum(split.values()) == pytest.approx(result["after"]["mean_tokens"] - result["before"]["mean_tokens"])
    assert result["trace_differences"]["repetition"]["value"] == pytest.approx(0.15, abs=0.01)
    assert result["profiles"] == ["balanced", "verbosity-bound"]


def gates(rise, trials=500, items=200, runs=2):
    rng = np.random.default_rng(0)
    template = thinkcost.load(
        [{"run": str(run), "item": item, "tokens": 1} for run in range(runs) for item in range(items)]
    )
    results, gate = [], Gate(0.02, 0.1)
    for _ in range(trials):
        length, skill = np.tile(rng.normal(7, 0.7, items), runs), np.tile(rng.beta(3, 1, items), runs)
        tokens = np.exp(length + rng.normal(0, 0.5, runs * items)) * np.repeat([1] + [rise] * (runs - 1), items)
        correct = pl.Series(rng.random(runs * items) < skill)
        outcome = pl.when(correct).then(pl.lit("correct")).otherwise(pl.lit("wrong"))
        base, *others = split_runs(template.with_columns(tokens=tokens.astype(int), correct=correct, outcome=outcome))
        results.append(
            any(check_gate(difference(Contest(base, run), 0.05 / len(others)), gate).status == "fail" for run in others)
        )
    return np.mean(results)


def test_the_gate_seldom_fails_equal_runs():
    assert gates(rise=1, trials=2000) <= 0.05


def test_the_gate_catches_a_real_rise():
    assert gates(rise=1.3) >= 0.9


def test_many_runs_widen_the_intervals():
    def width(names):
        rows = [
            row
            for place, name in enumerate(names)
            for row in exact_run(name, 100, 100, 60 + 9 * bool(place), lambda n: 50 + n)
        ]
        gap = thinkcost.compare(rows, "a").to_dict()["comparisons"][0]["accuracy_difference"]
        return gap["high"] - gap["low"]

    assert width("abcdefghijk") / width("ab") == pytest.approx(2.871 / 1.984, rel=0.03)


@pytest.mark.parametrize(("items", "gate", "codes"), [(400, "pass", (0, 0)), (20, "inconclusive", (0, 1))])
def test_equal_runs_pass_only_with_enough_items(tmp_path, cli, items, gate, codes):
    rows = [row for name in "ab" for row in exact_run(name, items, items, items - 5, lambda n: 100 + n)]
    command = ("compare", write_lines(tmp_path / "log.jsonl", rows), "--baseline", "a")
    assert change(rows)["gate"] == gate
    assert (cli(*command)[0], cli(*command, "--strict")[0]) == codes


def test_only_the_limits_given_are_checked():
    rows = exact_run("a", 400, 400, 300, lambda n: 100 + n) + exact_run("b", 400, 400, 300, lambda n: 300 + n)
    assert (change(rows)["gate"], change(rows, max_accuracy_drop=0.02)["gate"]) == ("fail", "pass")


def test_items_that_do_not_pair_are_counted_and_left_out():
    rows = exact_run("a", 50, 50, 50, lambda n: 100 if n < 40 else 9000) + exact_run("b", 40, 40, 37, lambda n: 100)
    result = change(rows)
    assert (result["paired_items"], result["unpaired_items"], result["token_ratio"]["value"]) == (40, [10, 0], 1)
    assert (result["gained"], result["lost"]) == (0, 3)


@pytest.mark.parametrize(
    ("keys", "paired_by"),
    [
        (lambda run, n: {"prompt": f"What is {n}?"}, "prompt"),
        (lambda run, n: {"id": f"{run}{n}", "prompt": f"What is {n}?"}, "prompt"),
        (lambda run, n: {"id": n, "prompt": f"{run}: what is {n}?", "gold": n}, "item"),
        (lambda run, n: {"id": n, "prompt": f"{run}: what is {n}?", "gold": f"{run}{n}"}, None),
        (lambda run, n: {}, None),
    ],
)
def test_what_pairs(keys, paired_by):
    rows = [{"run": run, "tokens": 10 + n, "correct": n % 2} | keys(run, n) for run in "ab" for n in range(30)]
    result = thinkcost.compare(rows, "a").to_dict()
    assert result["comparisons"][0]["paired_items"] == 30 * bool(paired_by)
    assert any("unpaired" in note for note in result["notes"]) == (paired_by is None)


def test_an_unknown_baseline_gets_the_list_of_runs(examples, cli):
    code, _, error = cli("compare", examples / "simulated", "--baseline", "nope")
    assert code == 2 and "base, concise, fine-tuned, greedy, low-cap" in error


def test_a_retry_of_cut_items_is_no_whole_run_and_the_cap_gets_only_its_due():
    rows = exact_run("a", 40, 30, 30, lambda n: 500 + n, cap=1000)
    retried = {"run": "b", "correct": True, "completed": True, "retry_of": "a", "retry_cap": 1000}
    rows += [retried | {"item": n, "token_count": 1500 if n < 33 else 700} for n in range(30, 40)]
    result = change(rows)
    assert (result["retry"]["correct_by_cap"], result["retry"]["correct_by_retry"]) == (3, 7)
    assert result["gate"] == "inconclusive" and "subset" in result["verdict"]
    assert thinkcost.analyze(rows).to_dict()["rankings"] == []


def test_the_frontier():
    runs = {"cheap": (50, 100), "good": (90, 300), "beaten": (80, 400)}
    rows = [
        row for name, (right, tokens) in runs.items() for row in exact_run(name, 100, 100, right, lambda _, t=tokens: t)
    ]
    assert [run["rank"]["frontier"] for run in reports(rows).values()] == [True, True, False]


def test_costs_come_from_the_log_then_from_prices_and_else_stay_unknown(tmp_path):
    row = {"tokens": 1000, "input_tokens": 500, "correct": True, "completed": True}
    rows = [
        row | {"model": "logged", "cost": 0.5},
        row | {"model": "priced"},
        row | {"model": "priced", "completed": False},
        row | {"model": "other"},
    ]
    (tmp_path / "prices.csv").write_text("model,input,output\nlogged,9,9\npriced,2,10\n")
    logged, priced, other = reports(rows, prices=tmp_path / "prices.csv").values()
    assert logged["cost_per_correct"]["value"] == 0.5
    assert priced["cost_per_correct"]["value"] == pytest.approx(0.022) and priced["cost_split"]["cut"] == pytest.approx(
        0.011
    )
    assert other["cost_per_correct"] is None


def test_published_prices():
    row = {"tokens": 1_000_000, "correct": True}
    assert report([row | {"model": "openai/gpt-4o-mini"}], prices="genai")["cost_per_correct"][
        "value"
    ] == pytest.approx(0.6)
    assert report([row | {"model": "my-own-model"}], prices="genai")["cost_per_correct"] is None


@pytest.mark.parametrize("shared", [{}, {"model": "m"}, {"run": "nightly"}, {"model": "m", "item": None}])
@pytest.mark.parametrize("rise", [1, 2])
def test_a_stored_baseline_and_a_new_log_in_the_same_place(tmp_path, cli, shared, rise):
    def write(times):
        rows = [{"item": n, "tokens": times * (50 + n), "correct": True} | shared for n in range(300)]
        return write_lines(tmp_path / "out.jsonl", rows)

    cli("responses", write(1), "-o", tmp_path / "baseline.parquet")
    result = change([tmp_path / "baseline.parquet", write(rise)], "baseline.parquet")
    assert result["token_ratio"]["value"] == pytest.approx(rise) and result["before"]["responses"] == 300


def test_a_baseline_file_is_set_apart_from_its_namesakes(tmp_path):
    for name, tokens in (("old", 10), ("new", 30)):
        write_lines(tmp_path / f"{name}.jsonl", [{"run": "eval", "item": n, "tokens": tokens} for n in range(5)])
    assert change(tmp_path, "old")["token_ratio"]["value"] == 3


def test_a_frame_keeps_its_name_beside_a_baseline_file(tmp_path):
    rows = [{"item": n, "tokens": 100 + n, "correct": True} for n in range(40)]
    baseline = write_lines(tmp_path / "base.jsonl", rows)
    assert change({"new": pl.DataFrame(rows)}, baseline)["name"] == "new"
