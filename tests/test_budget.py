import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import exact_run, prose, remedies, report

import thinkcost
from benchmarks.caps import forecast_errors, left_out_error, promises_kept


def budget(source, caps=None, **options):
    [run] = thinkcost.budget(source, caps, **options).to_dict()["runs"]
    return run


def lognormal_run(items, cap=10**9, seed=0, graded=True):
    rng = np.random.default_rng(seed)
    lengths = rng.lognormal(7, 0.8, items).astype(int)
    frame = pl.DataFrame({"tokens": lengths.clip(max=cap), "completed": lengths <= cap})
    return frame.with_columns(correct=pl.Series(rng.random(items) < 0.9) & pl.col("completed")) if graded else frame


@given(st.lists(st.tuples(st.integers(1, 120), st.booleans()), min_size=1, max_size=30), st.integers(1, 100))
def test_replay_equals_a_recount(responses, cap):
    rows = [{"tokens": min(n, 100), "completed": n <= 100, "correct": right} for n, right in responses]
    [point] = budget(rows, [cap])["caps"]
    assert point["kind"] == "replay"
    assert point["completion"]["value"] == pytest.approx(np.mean([n <= cap for n, _ in responses]))
    assert point["accuracy"]["value"] == pytest.approx(np.mean([n <= cap and right for n, right in responses]))
    assert point["mean_tokens"]["value"] == pytest.approx(np.mean([min(n, cap) for n, _ in responses]))


@pytest.mark.parametrize("cap", [0, -1])
def test_a_cap_must_be_above_zero(examples, cli, cap):
    code, _, error = cli("budget", examples / "simulated", f"--cap={cap}")
    assert code == 2 and "above zero" in error


def test_the_forecast_on_models_left_out(data):
    errors = forecast_errors(thinkcost.load(data / "studies/lineage-counts.csv"))
    assert left_out_error(errors) <= 3.5 and errors["thumb"].mean() > 13
    assert errors["accuracy held"].mean() >= 0.9


@pytest.mark.parametrize("with_traces", [True, False])
def test_a_looping_run_is_not_promised_much(data, with_traces):
    log = pl.read_ndjson(data / "studies/lineage-two-caps/cap-65535.jsonl.gz", infer_schema_length=None)
    assert budget(log, [32768])["caps"][0]["accuracy"]["value"] == 40 / 80
    over = pl.col("output_tokens") > 32768
    halved = log.select(
        tokens=pl.col("output_tokens").clip(upper_bound=32768),
        completed=~over,
        correct=pl.col("correct") & ~over,
        trace=pl.col("trace").str.head(
            pl.col("trace").str.len_chars().cast(pl.Int64) * 32768 // pl.col("output_tokens")
        ),
    )
    [point] = budget(halved if with_traces else halved.drop("trace"), [65535])["caps"]
    assert point["kind"] == "forecast" and 80 * point["accuracy"]["value"] == pytest.approx(42, abs=3)
    assert point["accuracy"]["low"] <= 42 / 80 <= point["accuracy"]["high"]


def test_a_recommended_cap_keeps_its_promise(data):
    assert promises_kept(thinkcost.load(data / "studies/lineage-counts.csv"), splits=10) >= 0.9


def test_a_promised_cap_holds_on_new_items_and_is_not_timid():
    fresh = lognormal_run(200_000, seed=99)
    advice = [budget(lognormal_run(1500, seed=seed))["lower"] for seed in range(40)]
    losses = np.array([(fresh["correct"] & (fresh["tokens"] > lower["cap"])).mean() for lower in advice])
    assert all(lower["promised"] for lower in advice)
    assert (losses <= 0.01).mean() >= 0.9 and np.median(losses) > 0.004


def test_a_small_sample_promises_nothing():
    run = budget(lognormal_run(60))
    assert not run["lower"]["promised"] and "too small" in run["advice"]


def test_a_truncated_run_gets_the_same_higher_cap_in_budget_and_report():
    rows = lognormal_run(800, cap=1500, graded=False)
    run = budget(rows)
    assert run["recommended_cap"] == 3000 and "Raise the cap to 3,000" in remedies(report(rows))
    assert all(point["accuracy"] is None for point in run["caps"])
    for point in run["caps"][-2:]:
        for name in ("completion", "mean_tokens"):
            least, most = point["bounds"][name]
            assert least <= point[name]["low"] <= point[name]["value"] <= point[name]["high"] <= most


@pytest.mark.parametrize(("cap", "asked"), [(1500, 50_000), (200, 400)])
def test_a_forecast_is_declined_where_the_data_cannot_carry_it(cap, asked):
    [point] = budget(lognormal_run(300, cap=cap), [asked])["caps"]
    assert point["declined"] and point["accuracy"] is None and point["bounds"]["accuracy"]


def test_loops_recover_nothing_and_cost_the_whole_cap():
    rows = [{"tokens": 500, "completed": True, "correct": True, "trace": prose(400, n)} for n in range(30)]
    rows += [{"tokens": 1000, "completed": False, "correct": False, "trace": "Let me see again. " * 250}] * 10
    run = budget(rows, [9000])
    assert run["caps"][0]["accuracy"]["high"] == 0.75
    assert run["caps"][0]["mean_tokens"]["value"] == (30 * 500 + 10 * 9000) / 40
    assert run["guard"]["stopped"] == 10 and run["guard"]["correct_lost"] == 0
    assert 5000 < run["guard"]["tokens_saved"] < 10_000


def test_the_guard_is_unknown_without_traces():
    assert set(budget(lognormal_run(50))["guard"].values()) == {None}


def test_bands_only_where_they_save_more():
    def rows(length):
        def tokens(number):
            return 20_000 if number % 11 == 0 else length(number)

        run = exact_run("a", 900, 900, 900, tokens, workload=lambda number: 1 + number % 3)
        return [row | {"correct": row["token_count"] < 20_000} for row in run]

    bands = budget(rows(lambda number: 100 * 10 ** (number % 3) + number % 50))["bands"]
    assert [band["cap"] for band in bands["bands"]] == [149, 1050, 10_100]
    assert budget(rows(lambda number: 1000 + number % 50))["bands"] is None
