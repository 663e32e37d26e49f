"""Real runs, against values computed by a separate implementation."""

import json
import re

import polars as pl
import pytest
from scipy.stats import spearmanr
from simulated import exact_run, remedies, report, reports

import thinkcost
from thinkcost.analyse.run_figures import make_study
from thinkcost.analyse.runs import split_runs


@pytest.fixture(scope="module")
def runs(data, lineage):
    return reports(lineage, workload="size") | reports(data / "studies/lineage-two-caps", workload="size")


def test_every_expected_value(data, runs):
    expected = json.loads((data / "studies/expected.json").read_text())
    assert runs.keys() == expected.keys()
    for name, values in expected.items():
        run = runs[name]
        ours = run | run["outcomes"] | run["workload"] | (run["traces"] or {})
        for key in values.keys() - {"path"}:
            value = ours[key]["value"] if isinstance(ours[key], dict) else ours[key]
            assert value == pytest.approx(values[key], rel=1e-5), (name, key)


@pytest.mark.parametrize("name", ["gpt-oss-120b", "minimax-m2@32768", "minimax-m2@65535"])
def test_looping_runs_are_not_sent_to_a_higher_cap(runs, name):
    assert runs[name]["profile"] == "degenerate"
    assert not re.search("raise|higher", remedies(runs[name]), re.IGNORECASE)


@pytest.mark.parametrize("name", ["qwen3-32b", "o3-mini"])
def test_wrong_runs_are_not_told_to_be_concise(runs, name):
    assert runs[name]["profile"] == "correctness-bound"
    assert not re.search("concise|shorte|lower the", remedies(runs[name]), re.IGNORECASE)


def test_summaries_and_hidden_reasoning_get_no_trace_measures(runs):
    assert {name for name, run in runs.items() if run["traces"] is None} == {"o3", "o3-mini"}


def test_the_best_run_is_not_the_one_that_gives_up(lineage):
    assert thinkcost.analyze(lineage).to_dict()["rankings"][0]["best"] == "deepseek-v3.2"


def test_token_shares_add_up(runs):
    assert all(sum(run["token_split"].values()) == run["total_tokens"] for run in runs.values())


def test_fixed_rules_send_a_looping_run_to_a_higher_cap(data):
    run = report(data / "studies/lineage-two-caps/cap-32768.jsonl.gz", rules="fixed")
    assert run["profile"] == "truncation-bound"


def test_counts_alone_show_the_cuts_that_say_stop(lineage):
    counts = lineage.filter(run="gpt-oss-120b").select("tokens", "correct", "finish_reason", "max_tokens")
    assert report(counts)["outcomes"]["cut"] == 12


def test_counts_alone_give_no_absurd_advice(data):
    runs = reports(data / "studies/lineage-counts.csv", workload="size")
    assert len(runs) == 16
    assert runs["deepseek-v3.2"]["profile"] == runs["qwen3-max"]["profile"] == "balanced"
    assert "No response finished above 45,134" in remedies(runs["minimax-m2"])
    assert "Raise" not in remedies(runs["minimax-m2"])
    assert "lower the effort" not in remedies(runs["o3"])  # it is only just correct enough


def test_a_clipped_tag_is_a_finding_about_the_format(data):
    path = data / "studies/lineage-clipped-tag"
    run = report(path)
    assert run["outcomes"]["correct"] == 0
    assert "61 of those graded wrong" in run["findings"][0]["evidence"]
    assert "format" in remedies(run) and "stronger model" not in remedies(run)
    assert report(path, regrade=True)["outcomes"]["correct"] == 61


def test_rank_correlation_of_the_papers_table(data):
    rows = []
    for model in pl.read_csv(data / "studies/paper-table.csv").to_dicts():
        tokens = round(model["accuracy_pct"] * 1000 / model["correct_per_100k_tokens"])
        rows += exact_run(model["model"], 100, 100, model["accuracy_pct"], lambda _, tokens=tokens: tokens)
    assert thinkcost.analyze(rows).to_dict()["rank_correlation"] == pytest.approx(0.63, abs=0.005)


def test_peers_supply_a_workload_that_follows_the_true_size(data):
    runs = make_study(split_runs(thinkcost.load(data / "studies/lineage-counts.csv")), peer_workload=True).runs
    assert min(spearmanr(run.rows["workload"], run.rows["size"]).statistic for run in runs) > 0.9


def test_sky_t1_cuts_are_uncertain_and_its_two_data_sets_are_ranked_apart(data):
    table = thinkcost.load(data / "studies/sky-t1")
    result = thinkcost.analyze(table).to_dict()
    assert 84 <= table["cut_uncertain"].sum() <= 90
    assert all(run["tokens_estimated"] for run in result["runs"])
    assert sorted(len(ranking["runs"]) for ranking in result["rankings"]) == [3, 5]
    assert result["rank_correlation"] is None


def test_token_economy_adds_up_with_the_count_that_holds_the_reasoning(data):
    folder = data / "studies/token-economy"
    runs = reports(folder, prices=folder / "model_prices.csv").values()
    assert (len(runs), sum(run["responses"] for run in runs)) == (23, 2178)
    assert sum(run["total_tokens"] for run in runs) == 9_209_812
    assert sum(run["graded_correct"] for run in runs) == 2008
    o4 = next(run for run in runs if run["name"] == "o4-mini-high-long")
    assert o4["cost_per_correct"]["value"] == pytest.approx(o4["total_tokens"] * 4.4e-6 / o4["outcomes"]["correct"])
