"""Changes along steps and over time: where they are, and that quiet series have none."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import thinkcost
from thinkcost.analyse.series import series_in
from thinkcost.analyse.trend_figures import Course
from thinkcost.schema import TABLE, conform


def rollouts(seed, steps=20, items=16, samples=4, paired=False, longer=lambda step: 1, better=lambda step: 0, noise=0):
    """Items differ in length and in how hard they are. `noise` moves whole steps."""
    random, step = np.random.default_rng(seed), np.repeat(np.arange(steps), items * samples)
    item = np.tile(np.repeat(np.arange(items), samples), steps) + (0 if paired else step * items)
    hard = random.normal(size=item.max() + 1)[item]
    spread = 0.42 * (hard + random.normal(size=len(item))) + noise * random.normal(size=steps)[step]
    tokens = (600 * np.exp(spread) * longer(step)).astype(int) + 1
    correct = (random.random(len(item)) < 1 / (1 + np.exp(1.5 * hard - better(step)))) & (tokens < 4000)
    columns = {"step": step, "item": [f"q{each}" for each in item], "tokens": tokens.clip(0, 4000), "correct": correct}
    return pl.DataFrame(columns | {"finish_reason": np.where(tokens < 4000, "stop", "length")})


def changes(log):
    """Without reading and resolving the log, for speed."""
    outcome = pl.when(finish_reason="length").then(pl.lit("cut")).when("correct").then(pl.lit("correct"))
    table = conform(log.with_columns(outcome=outcome.otherwise(pl.lit("wrong")), run=pl.lit("r")), TABLE)
    return Course(series_in(table, None, [])[0]).changes()


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"steps": 2, "items": 40, "paired": True},
        {"steps": 6, "items": 64, "samples": 1},
        {"steps": 60, "noise": 0.1},
    ],
)
def test_few_quiet_series_show_a_change(design):
    assert sum(bool(changes(rollouts(seed, **design))) for seed in range(200)) <= 10


def test_samples_of_one_prompt_are_no_change_even_with_no_ids():
    assert sum(bool(changes(rollouts(seed, 8, 8, 8).drop("item"))) for seed in range(200)) <= 10


@pytest.mark.parametrize("design", [{"steps": 10, "items": 64, "samples": 1}, {"steps": 30}])
def test_a_rise_in_length_is_placed_within_one_step(design):
    hits = 0
    for seed in range(100):
        at = 2 + seed % (design["steps"] - 3)
        found = changes(rollouts(seed, **design, longer=lambda step, at=at: 1 + 0.65 * (step >= at)))
        hits += any(each.of == "mean_tokens" and abs(each.shift.at - at) <= 1 for each in found)
    assert hits >= 90


def of_length(log, **options):
    series = thinkcost.trend(log, **options).data.series[0]
    return series, [change for change in series.changes if change.of == "mean_tokens"]


def test_a_drift_is_one_gradual_change_and_a_spike_is_two_sudden_ones():
    series, [drift] = of_length(rollouts(0, 100, longer=lambda step: 1 + np.clip(step - 30, 0, 40) / 30))
    assert 20 < drift.at < 40 and 60 < drift.until < 80 and series.verdict.startswith("Starting at")
    _, spike = of_length(rollouts(0, 200, longer=lambda step: 1 + 2 * (abs(step - 101) <= 1)))
    assert [(each.at, each.until, each.after > each.before) for each in spike] == [
        (100, None, True),
        (103, None, False),
    ]


def test_shorter_failures_alone_are_giving_up():
    log = rollouts(0, items=64)
    shorter = pl.when(pl.col("step") >= 10, ~pl.col("correct"), finish_reason="stop").then(pl.col("tokens") // 3 + 1)
    assert "give up" in thinkcost.trend(log.with_columns(tokens=shorter.otherwise("tokens"))).data.series[0].verdict
    assert "give up" not in of_length(rollouts(0, items=64, longer=lambda step: 1 - 0.6 * (step >= 10)))[0].verdict


def test_which_checkpoint_to_ship():
    peak = rollouts(0, 5, 200, paired=True, better=lambda step: 1.5 * (step == 3))
    assert of_length(peak)[0].ship == 3
    named = peak.with_columns(model=pl.format("qwen-rl/checkpoint-{}", pl.col("step") * 100)).drop("step")
    assert (of_length(named)[0].name, of_length(named)[0].ship) == ("qwen-rl", 300)
    for log in rollouts(0, 5, 30, paired=True), rollouts(0, 5, 200, better=lambda step: 1.5 * (step == 3)):
        assert of_length(log)[0].ship is None and "cannot tell which checkpoint" in of_length(log)[0].verdict
    report = thinkcost.analyze(peak)
    assert report.data.headlines[0].startswith("These are 5 steps") and "`thinkcost trend`" in report.data.headlines[0]


def test_a_benchmark_that_one_checkpoint_lacks_is_no_change():
    easy, hard = (
        rollouts(seed, 6, 100, paired=True, better=lambda step, by=by: by).with_columns(benchmark=pl.lit(f"b{seed}"))
        for seed, by in enumerate((2, -2))
    )
    trend = thinkcost.trend(pl.concat([easy, hard.filter(pl.col("step") < 5)])).data
    assert not trend.series[0].changes and trend.series[0].ship is None and "lack items" in " ".join(trend.notes)


def test_over_any_column_in_its_natural_order():
    log = rollouts(0, 12, 40, longer=lambda step: 1 + (step >= 10))
    series, [rise] = of_length(log.select(pl.exclude("step"), release=pl.format("v{}", "step")), over="release")
    assert rise.at == "v10" and [point.at for point in series.points][-4:] == ["v8", "v9", "v10", "v11"]
    with pytest.raises(thinkcost.InputError, match="neither steps nor times"):
        thinkcost.trend(log.drop("step"))


@pytest.mark.parametrize(
    "spelled",
    [
        "2025-03-14T15:04:00Z",
        "2025-03-14 15:04",
        "2025-03-14 16:04:00.000+01:00",
        "2025-03-14 07:04:00 -0800",
        "2025-03-14 15:04:00,000",
        "2025-03-14 15:04:00 UTC",
        "2025-03-14 11:04:00 EDT",
        "2025-03-14T16:04:00+01:00[Europe/Paris]",
        "2025/03/14 15:04:00",
        "14.03.2025 15:04",
        "14/03/2025 15:04",
        "3/14/2025, 3:04:00 PM",
        "Fri, 14 Mar 2025 15:04:00 GMT",
        "Fri Mar 14 2025 16:04:00 GMT+0100 (Central European Standard Time)",
        "March 14, 2025 at 3:04 PM",
        "14/Mar/2025:15:04:00 +0000",
        1741964640,
        "1741964640000",
        1741964640000000,
        1741964640000000000,
    ],
)
def test_spellings_of_a_time(spelled):
    assert thinkcost.load([{"timestamp": spelled, "tokens": 5}])["time"][0] == datetime(2025, 3, 14, 15, 4, tzinfo=UTC)


def test_dates_whose_day_and_month_could_change_places_are_not_guessed():
    with pytest.raises(thinkcost.InputError, match="day and month"):
        thinkcost.trend([{"timestamp": f"3/{day}/2025", "tokens": 5} for day in range(1, 12)])


@pytest.mark.parametrize(("minutes", "unit"), [(0.03, "minute"), (2, "hour"), (30, "day"), (300, "week")])
def test_bins_of_time(minutes, unit):
    times = [datetime(2025, 1, 1) + timedelta(minutes=minutes * each) for each in range(2000)]
    assert of_length(pl.DataFrame({"timestamp": times, "tokens": range(1, 2001)}))[0].bin == unit


def test_a_change_of_model_on_one_route(data):
    series, [rise, *_] = of_length(data / "studies/calls-over-time.csv.gz", by="route")
    assert series.name == "diff" and abs(rise.at - datetime(2025, 2, 28, tzinfo=UTC)) < timedelta(days=5)
    assert 2.6 < rise.after / rise.before < 3.2 and "claude-3-7-sonnet" in series.verdict


def test_a_collapse(data):
    series, [rise] = of_length(data / "faults/advice/collapse-into-gibberish.parquet")
    assert rise.at == 60 and "step 60" in series.sentences[0]


@pytest.mark.parametrize("paired", [True, False])
def test_a_rise_and_a_fall_over_a_few_checkpoints(paired):
    placed = 0
    for seed in range(10):
        series, _ = of_length(rollouts(seed, 11, 400, 1, paired, better=lambda step: 2.5 - abs(step - 5) / 2))
        placed += [each.after > each.before for each in series.changes if each.of == "accuracy"] == [True, False]
        assert "accuracy" in " ".join(series.sentences[:-1])
    assert placed >= (10 if paired else 7)


def test_checkpoints_named_otherwise():
    log = rollouts(0, 5, 200, paired=True, better=lambda step: 1.5 * (step == 3) + 3 * (step == 4))

    def named(*names):
        return of_length(log.with_columns(model=pl.col("step").replace_strict(range(5), names)).drop("step"))[0]

    assert named(*(f"epoch_{each / 2}" for each in range(5))).ship == 2.0
    assert [each.at for each in named(*(f"step_{each / 2:g}k" for each in range(5))).points][:3] == [0, 500, 1000]
    last = named("step_0", "step_1", "step_2", "step_3", "final")
    assert last.ship is None and "final in" in last.verdict
    assert named("step_0", "base", "step_2", "step_3", "step_4").ship == 4


@pytest.mark.parametrize("values", [["1e-06", "5e-06", "0.0001"], ["low", "medium", "high"], ["500M", "7B", "32B"]])
def test_the_order_of_a_columns_values(values):
    log = rollouts(0, 3).with_columns(knob=pl.col("step").replace_strict(range(3), values)).drop("step")
    log = log.with_columns(model=pl.lit("qwen3"))
    ats = [point.at for point in of_length(log, over="knob")[0].points]
    assert ats in (values, [float(each) for each in values if each[-1].isdigit()])


def test_weekends_are_a_cycle_and_a_change_beside_them_is_found():
    def days(longer):
        log = rollouts(0, 42, 200, 1, longer=lambda day: longer(day) * (1 - 0.5 * (day % 7 > 4)))
        return log.select("tokens", timestamp=pl.datetime(2025, 1, 6) + pl.duration(days="step"))

    series, found = of_length(days(lambda day: 1))
    assert not found and "repeats every week" in series.verdict
    assert [each.at.day for each in of_length(days(lambda day: 1 + (day >= 16)))[1]] == [22]
