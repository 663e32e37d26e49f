"""Winners, gates and remedies hold in simulation, and in the worst case for missing responses."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import change, exact_run, prose, reports

import thinkcost
from thinkcost.analyse.ranking import rank_runs
from thinkcost.analyse.runs import split_runs

GATES = ["fail", "inconclusive", "pass"]
seeds = st.integers(0, 10**6)


def random_run(rng, name, items, accuracy, length=1000):
    tokens = (length * rng.lognormal(0, 0.4, items)).astype(int)
    right = rng.random(items) < accuracy
    return [{"run": name, "item": n, "tokens": int(tokens[n]), "correct": bool(right[n])} for n in range(items)]


def failing(rows, which):
    return [{"run": row["run"], "item": row["item"], "error": "timeout"} if which(row) else row for row in rows]


def ranking(rows):
    [only] = thinkcost.analyze(rows).to_dict()["rankings"]
    return only


def winners(accuracies, items, trials):
    """The second run is 3% shorter."""
    rng = np.random.default_rng(0)
    template = thinkcost.load([{"run": run, "item": n, "tokens": 1} for run in ("good", "bad") for n in range(items)])
    for _ in range(trials):
        tokens = 1000 * np.tile(rng.lognormal(0, 0.7, items), 2) * rng.lognormal(0, 0.2, 2 * items)
        correct = pl.Series(rng.random(2 * items) < np.repeat(accuracies, items))
        outcome = pl.when(correct).then(pl.lit("correct")).otherwise(pl.lit("wrong"))
        table = template.with_columns(
            tokens=(tokens * np.repeat([1, 0.97], items)).astype(int), correct=correct, outcome=outcome
        )
        yield rank_runs(split_runs(table), [], 0.03)[0].best


@pytest.mark.parametrize("items", [30, 100])
def test_the_worse_run_is_seldom_the_best(items):
    assert list(winners([0.7, 0.6], items, 300)).count("bad") <= 0.05 * 300


def test_a_clearly_better_run_is_named():
    assert list(winners([0.8, 0.6], 200, 200)).count("good") >= 0.9 * 200


def test_the_same_answers_for_half_the_tokens_win_and_equal_runs_tie():
    base = exact_run("a", 100, 100, 80, lambda n: 1000 + n)
    assert ranking(base + exact_run("b", 100, 100, 80, lambda n: 500 + n))["best"] == "b"
    assert ranking(base + exact_run("b", 100, 100, 80, lambda n: 1000 + n))["best"] is None


def test_three_times_the_tokens_for_a_gain_within_noise_is_not_the_best():
    rows = exact_run("a", 100, 100, 80, lambda n: 500 + n) + exact_run("b", 100, 100, 83, lambda n: 1500 + n)
    result = ranking(rows)
    assert (result["best"], result["most_accurate"], result["doubt"]["rival"]) == (None, "b", "a")


@settings(max_examples=40)
@given(seeds)
def test_no_best_run_is_beaten_on_both_counts(seed):
    rng, rows = np.random.default_rng(seed), []
    items, luck = int(rng.choice([20, 300])), rng.random(300)
    for name in "abc":
        accuracy, length = rng.choice([0.6, 0.8, 0.81]), rng.choice([500, 980, 1000])
        run = [row | {"correct": bool(luck[row["item"]] < accuracy)} for row in random_run(rng, name, items, 0, length)]
        share = rng.choice([0, 0, 0.02])
        rows += failing(run, lambda _, share=share: rng.random() < share)
    result = thinkcost.analyze(rows).to_dict()
    figures = {run["name"]: (run["accuracy"]["value"], run["tokens_per_correct"]["value"]) for run in result["runs"]}
    if best := figures.get(result["rankings"][0]["best"]):
        assert not any(other != best and other[0] >= best[0] and other[1] <= best[1] for other in figures.values())


@settings(max_examples=20)
@given(seeds, st.sampled_from(["any", "wrong", "long"]), st.sampled_from([0.02, 0.2, 1.0]))
def test_failing_more_requests_never_improves_a_gate_or_a_rank(seed, which, share):
    rng = np.random.default_rng(seed)
    base = random_run(rng, "a", 400, 0.7)
    drop, rise = rng.choice([-0.1, 0, 0.03, 0.1]), rng.choice([0.8, 1, 1.5])
    flipped = [row["correct"] != (drop < 0) and rng.random() < abs(drop) for row in base]
    new = [
        row | {"run": "b", "tokens": int(rise * row["tokens"]), "correct": row["correct"] != bool(flip)}
        for row, flip in zip(base, flipped, strict=True)
    ]
    kinds = {"any": lambda row: True, "wrong": lambda row: not row["correct"], "long": lambda row: row["tokens"] > 1500}
    worse = failing(new, lambda row: kinds[which](row) and rng.random() < share)
    before, after = (thinkcost.load(base + run) for run in (new, worse))
    for limits in ({}, {"max_accuracy_drop": 0.02}, {"max_token_increase": 0.1}):
        assert GATES.index(change(after, **limits)["gate"]) <= GATES.index(change(before, **limits)["gate"])
    was, now = (reports(table)["b"]["rank"] for table in (before, after))
    assert now is None or now["accuracy"] >= was["accuracy"]
    assert now is None or ranking(after)["best"] != "b" or ranking(before)["best"] == "b"


@settings(max_examples=20)
@given(seeds, st.integers(1, 6))
def test_repeating_hard_items_does_not_change_a_comparison(seed, times):
    rng = np.random.default_rng(seed)
    base, new = random_run(rng, "a", 60, 0.7), random_run(rng, "b", 60, 0.6, 1200)
    hard = [row | {"sample": n + 1} for row in new if not row["correct"] for n in range(times)]
    plain, repeated = change(base + new), change(base + new + hard)
    for key in ("accuracy_difference", "token_ratio"):
        assert repeated[key] == pytest.approx(plain[key])
    assert [repeated[key] for key in ("gate", "gained", "lost")] == [plain[key] for key in ("gate", "gained", "lost")]


@settings(max_examples=25)
@given(seeds)
def test_no_remedy_is_a_net_loss(seed):
    rng = np.random.default_rng(seed)
    looping, recovers, accuracy = rng.choice([0, 0.1, 0.4]), rng.choice([0, 0.5, 1]), rng.choice([0.1, 0.9])
    cap, rows = int(rng.choice([400, 10_000])), []
    for n in range(60):
        tokens, loops = int(rng.lognormal(5.5, 0.5)) * (30 if n == 0 and seed % 2 else 1), bool(rng.random() < looping)
        trace = prose(min(tokens, cap) // 2, n) + " Let me see again." * 150 * loops
        tokens += 700 * loops
        done = bool(rng.random() < recovers if loops else tokens < cap)
        row = {"item": n, "trace": trace, "answer": "4." * done, "tokens": tokens if done or loops else cap}
        rows.append(row | {"completed": done, "correct": bool(done and rng.random() < accuracy)})
    table = thinkcost.load(rows)
    [run] = reports(table).values()
    good, total = table["outcome"] == "correct", table["tokens"].sum()
    for finding in run["findings"]:
        options = (finding["run_options"] or "").split()
        if options[:1] == ["--guard"]:
            lost, saved = (good & table["looping"]).sum(), (table["tokens"] - table["guard_tokens"]).sum()
        elif options[:1] == ["--max-tokens"] and int(options[1]) < table["tokens"].max():
            over = table["tokens"] - int(options[1])
            lost, saved = (good & (over > 0)).sum(), over.clip(0).sum()
        else:
            continue
        assert (finding["saving"]["value"], finding["loss"]["value"]) == pytest.approx((saved / total, lost / 60))
        assert saved / total > lost / max(good.sum(), 1)
    worths = [each["saving"]["value"] - 10 * each["loss"]["value"] for each in run["findings"] if each["loss"]]
    assert worths == sorted(worths, reverse=True) and all(worth > 0 for worth in worths)


def test_failures_of_the_baseline_do_not_make_a_run_pass_or_win():
    base = failing(exact_run("a", 1000, 1000, 900, lambda n: 100 + n), lambda row: 800 <= row["item"] < 880)
    rows = base + exact_run("b", 1000, 1000, 800, lambda n: 100 + n)
    result = change(rows, max_accuracy_drop=0.05)
    assert result["gate"] == "inconclusive" and "80 failed requests" in result["verdict"].split(". ")[0]


def test_a_clear_gain_passes_despite_a_few_failures():
    new = failing(exact_run("b", 500, 500, 450, lambda n: 100 + n), lambda row: row["item"] % 100 == 0)
    rows = exact_run("a", 500, 500, 350, lambda n: 100 + n) + new
    assert (change(rows)["gate"], ranking(rows)["best"]) == ("pass", "b")


@pytest.mark.parametrize(
    ("limits", "gate"),
    [
        ({}, "fail"),
        ({"max_token_increase": 0.1}, "fail"),
        ({"max_token_increase": 0.1, "max_cost_increase": 0.5}, "pass"),
        ({"max_cost_increase": 0.2}, "fail"),
        ({"max_accuracy_drop": 0.02}, "pass"),
    ],
)
def test_which_limit_holds_for_cost(limits, gate):
    rows = exact_run("a", 400, 400, 300, lambda n: 100 + n, cost=lambda n: 0.01)
    rows += exact_run("b", 400, 400, 300, lambda n: 100 + n, cost=lambda n: 0.013)
    assert change(rows, **limits)["gate"] == gate


def test_a_limit_on_cost_does_not_pass_without_costs():
    rows = [row for name in "ab" for row in exact_run(name, 400, 400, 300, lambda n: 100 + n)]
    assert change(rows, max_cost_increase=0.1)["gate"] == "inconclusive"


def test_the_overall_gate_is_the_gate_without_groups():
    """One group doubles and the other shrinks as much."""
    rows = exact_run("a", 400, 400, 300, lambda n: [100, 1000][n % 2] + n % 7, half=lambda n: n % 2)
    rows += exact_run("b", 400, 400, 300, lambda n: [200, 900][n % 2] + n % 7, half=lambda n: n % 2)
    result = thinkcost.compare(rows, "a", by="half")
    assert [each["gate"] for each in result.to_dict()["comparisons"]][0] == "fail"
    [overall] = result.to_dict()["overall"]
    assert overall.pop("verdict").endswith("the gate fails for b (half=0).")
    assert overall.items() <= change(rows).items() and not result.failed(strict=True)
    assert "overall gate: pass" in result.render() and "overall gate: pass" in result.render("html")


@pytest.mark.parametrize(
    ("keys", "options", "paired"),
    [
        (lambda run, n: {"id": n, "prompt": f"{run}: what is {n}?"}, {}, 0),
        (lambda run, n: {"id": f"q{n}", "prompt": f"{run}: what is {n}?"}, {}, 0),
        (lambda run, n: {"id": n, "prompt": f"{run}: what is {n}?"}, {"map": {"prompt": "none"}}, 30),
        (lambda run, n: {"id": n, "prompt": f"{run}: what is {n}?", "benchmark": "sums"}, {}, 30),
        (lambda run, n: {"id": f"HumanEval/{n}", "prompt": f"{run}: what is {n}?"}, {}, 30),
        (lambda run, n: {"id": n, "prompt": f"What is {n}{run * (n < 8)}?"}, {}, 22),
        (lambda run, n: {"id": n, "prompt": f"{run}: {n}?", "gold": "yes" if n % 4 or run == "a" else "no"}, {}, 0),
    ],
)
@pytest.mark.parametrize("saved", [False, True])
def test_ids_pair_only_where_they_name_the_same_items(keys, options, paired, saved):
    rows = [{"run": run, "tokens": 10 + n, "correct": n % 2} | keys(run, n) for run in "ab" for n in range(30)]
    assert change(thinkcost.load(rows) if saved else rows, **options)["paired_items"] == paired


def test_runs_that_name_no_items_have_no_winner_and_can_only_fail():
    def rows(tokens):
        return [
            {"run": run, "tokens": length + n, "correct": True}
            for run, length in (("a", 1000), ("b", tokens))
            for n in range(300)
        ]

    assert thinkcost.analyze(rows(100)).to_dict()["rankings"] == []
    assert [change(rows(tokens))["gate"] for tokens in (100, 3000)] == ["inconclusive", "fail"]


def twins(items=400, correct=320, **changed):
    """Two runs with the same answers. `changed` gives the second run's columns from the first's rows."""
    base = exact_run("a", items, items, correct, lambda n: 1000 + 5 * n, cost=lambda n: None)
    return base + [row | {"run": "b"} | {name: make(row) for name, make in changed.items()} for row in base]


def test_missing_counts_of_the_longest_responses_are_no_saving():
    result = change(twins(token_count=lambda row: row["token_count"] if row["item"] < 280 else None))
    assert result["token_ratio"]["value"] == 1 < result["missing"]["worst_token_ratio"]["value"]
    assert "120 responses with no count" in result["verdict"].split(". ")[0]


def test_costs_that_are_only_partly_logged_still_count():
    rows = twins(token_count=lambda row: row["token_count"] // 2, cost=lambda row: 0.08 if row["item"] % 3 else None)
    rows = [row | {"cost": 0.01} if row["run"] == "a" else row for row in rows]
    assert (change(rows)["gate"], ranking(rows)["best"]) == ("fail", "a")


def test_less_output_for_far_more_input_is_no_saving():
    rows = twins(token_count=lambda row: row["token_count"] // 2)
    rows = [row | {"input_tokens": 500 if row["run"] == "a" else 40_000} for row in rows]
    result = change(rows)
    assert result["gate"] == "inconclusive" and "saving" not in result["verdict"] and "80" in result["verdict"]
    assert ranking(rows)["best"] is None and reports(rows)["a"]["profile"] == "balanced"


def test_absent_rows_count_as_missing_results():
    rows = twins(1000, 800, token_count=lambda row: row["token_count"] // 2)
    rows = [row for row in rows if row["run"] == "a" or row["item"] >= 70]
    result = change(rows)
    assert result["missing"]["worst_accuracy"]["value"] == pytest.approx(-0.07)
    assert "no verdict" in result["verdict"] and ranking(rows)["best"] is None


def test_a_retry_makes_a_failure_good_but_another_sample_does_not():
    def gate(samples, failed_samples):
        rows = [row | {"sample": n} for row in twins() for n in range(samples)]
        failed = [row for row in rows if row["run"] == "b" and row["item"] < 80 and row["sample"] == 0]
        kept = [row for row in rows if not (failed_samples and row in failed)]
        return change(failing(failed, lambda row: True) + kept)["gate"]

    assert (gate(1, False), gate(2, True)) == ("pass", "fail")


def test_a_third_of_the_correct_answers_is_not_the_best():
    rows = exact_run("a", 1000, 1000, 28, lambda n: 1000) + exact_run("b", 1000, 1000, 9, lambda n: 100)
    assert ranking(rows)["best"] == "a"


def test_a_better_run_on_most_of_the_items_leaves_no_best():
    rows = exact_run("a", 400, 400, 200, lambda n: 100) + exact_run("b", 400, 400, 100, lambda n: 100)
    result = ranking(rows + exact_run("c", 300, 300, 290, lambda n: 100))
    assert (result["best"], result["doubt"]["rival"]) == (None, "c")


def test_many_more_cuts_fail_the_gate_without_grades():
    rows = [
        {"run": run, "item": n, "tokens": 500, "completed": run == "a" or n < 30} for run in "ab" for n in range(99)
    ]
    assert change(rows)["gate"] == "fail"
