"""What closing the reasoning early would do."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import prose, remedies, report
from test_claims import rows_of, simulated

import thinkcost


def budget(source, thinking=None, **options):
    [run] = thinkcost.budget(source, thinking=thinking, **options).to_dict()["runs"]
    return run


def test_against_answers_that_a_model_was_made_to_give(data):
    log = data / "studies/forced-answers.jsonl.gz"
    for point in budget(log, [1000, 2000, 4000, 8000])["thinking"]:
        limit, estimate = point["budget"], point["accuracy"]
        truth = np.mean(
            [
                row["probe_answers"][round(10 * limit / row["reasoning_tokens"])] == row["gold"]
                if row["reasoning_tokens"] > limit
                else row["correct"]
                for row in rows_of(log)
            ]
        )
        assert estimate["low"] <= truth <= estimate["high"]
        assert limit < 4000 or estimate["value"] == pytest.approx(truth, abs=0.05)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_the_replay_equals_a_recount(seed):
    """Each trace states a value at once and then every 100 tokens, so the last claim is always known."""
    rng = random.Random(seed)
    claimed = [rng.choices(["41", "42", "43"], k=rng.randint(1, 8)) for _ in range(20)]
    rows = [
        {
            "trace": "".join(f"The answer is {value}. {prose(200, rng.random())[:480]}. " for value in values),
            "answer": values[-1],
            "gold": "42",
            "reasoning_tokens": 100 * len(values),
            "tokens": 100 * len(values) + 10,
            "finish_reason": "stop",
        }
        for values in claimed
    ]
    steps = rng.randint(1, 7)
    run = budget(rows, [100 * steps - 50])
    [point] = run["thinking"]
    assert point["accuracy"]["value"] == pytest.approx(np.mean([values[:steps][-1] == "42" for values in claimed]))
    spent = [min(100 * len(values), 100 * steps - 50) + 10 for values in claimed]
    assert point["mean_tokens"]["value"] == pytest.approx(np.mean(spent))
    for rule in run["repeats"]:
        times = rule["times"]
        streaks = (
            [each[n] for n in range(len(each) - times + 1) if len(set(each[n : n + times])) == 1] for each in claimed
        )
        answers = [(streak or values[-1:])[0] for streak, values in zip(streaks, claimed, strict=True)]
        assert rule["accuracy"]["value"] == pytest.approx(answers.count("42") / 20)


def test_traces_with_no_claim_yet_widen_the_interval():
    early, middle, late = budget(simulated("a", 600, 600), [100, 600, 1000])["thinking"]
    assert (early["without_claim"], late["without_claim"]) == (60, 0) and early["accuracy"] is None
    assert middle["accuracy"]["low"] < 1 - middle["without_claim"] / 60 and late["accuracy"]["low"] > 0.9


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("hosted_vllm/Qwen3-8B", " (thinking_token_budget)"),
        ("Qwen3-8B", ", if your server has one"),
        ("deepseek-reasoner", None),
    ],
)
def test_a_budget_is_advised_where_it_beats_every_cap(model, setting):
    rows = [row | {"model": model} for row in simulated("a", 300, 1500)]
    run, advised = budget(rows), remedies(report(rows))
    if setting is None:
        assert run["recommended_thinking_budget"] is None and "Set a thinking budget" not in advised
        return
    size = run["recommended_thinking_budget"]
    assert 450 <= size <= 600 and size in [point["budget"] for point in run["thinking"]]
    assert all(f"Set a thinking budget of {size}{setting}" in text for text in (run["advice"], advised))


def test_no_budget_is_advised_where_the_answer_comes_last():
    assert budget(simulated("a", 1500, 10))["recommended_thinking_budget"] is None


def test_a_budget_saves_cut_responses_that_had_the_answer():
    rows = simulated("a", 300, 1500)
    cut = {"answer": "", "finish_reason": "length", "tokens": 2000, "reasoning_tokens": 2000}
    rows = [row | cut | {"trace": row["trace"][:10_000]} if row["tokens"] > 2000 else row for row in rows]
    run = report(rows)
    [finding] = (each for each in run["findings"] if each["kind"] == "truncation-bound")
    assert finding["loss"]["value"] == pytest.approx(run["accuracy"]["value"] - 1)
    assert "had claimed the gold answer" in finding["evidence"] and "--thinking-budget" in finding["run_options"]


def test_with_no_grades_a_budget_says_how_many_answers_stay():
    [point] = budget([row | {"gold": None} for row in simulated("a", 300, 900)], [600])["thinking"]
    assert point["accuracy"] is None and point["same_answer"]["value"] == 1


def test_with_hidden_reasoning_only_the_tokens_are_known():
    rows = [{"tokens": 1100 + n, "reasoning_tokens": 1000 + n, "correct": True} for n in range(40)]
    [point] = budget(rows, [500])["thinking"]
    assert point["mean_tokens"]["value"] == 600 and point["accuracy"] is point["loss"] is None
    assert budget(rows)["thinking"] == []


def test_a_loop_after_the_answer_is_closed_and_not_thrown_away():
    rows = simulated("a", 300, 10)
    for row in rows[:30]:
        row["trace"] += " Let me see again." * 300
        row |= {"reasoning_tokens": len(row["trace"]) // 5, "tokens": len(row["trace"]) // 5 + 20}
    closed = budget(rows)["close_loops"]
    assert (closed["closed"], closed["accuracy"]["value"]) == (30, 1)
    assert "close its reasoning there" in remedies(report(rows))


@pytest.mark.parametrize("size", [0, -5])
def test_a_budget_must_be_above_zero(examples, cli, size):
    code, _, error = cli("budget", examples / "simulated", f"--thinking={size}")
    assert code == 2 and "a thinking budget must be" in error
