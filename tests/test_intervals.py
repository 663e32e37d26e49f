"""Coverage by simulation, and agreement with other libraries."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from simulated import change, exact_run, report
from statsmodels.stats.proportion import proportion_confint

from thinkcost.analyse.intervals import Items, interval, proportion, ratio_interval, student
from thinkcost.analyse.runs import Run
from thinkcost.analyse.workload import least_squares


def draw(rng, items, samples, spread):
    """Harder items are longer and less often right, and an item's responses are alike."""
    index = np.repeat(np.arange(items), samples)
    hardness, size = rng.normal(size=items)[index], rng.integers(5, 100, items)[index].astype(float)
    noise = spread * (0.8 * hardness + 0.6 * rng.normal(size=len(index)))
    tokens = (300 + 20 * size) * np.exp(noise - spread**2 / 2)
    correct = rng.random(len(index)) < 1 / (1 + np.exp(1.5 * hardness - 1))
    return Items(index, items), size, tokens, correct, tokens * rng.lognormal(0.1, 0.5, len(index))


def estimates(items, size, tokens, correct, other):
    accuracy, mean = items.rate(correct), items.mean(tokens)
    run = Run("", None, pl.DataFrame(), pl.DataFrame(), items)
    overhead, coupling = least_squares(run, tokens, [size], correct).terms
    return {
        "accuracy": proportion(accuracy),
        "mean": interval(mean),
        "mean when correct": interval(items.mean(tokens, correct)),
        "correct per token": ratio_interval(accuracy / mean),
        "overhead": interval(overhead),
        "coupling": interval(coupling),
        "kappa": ratio_interval(mean / (items.mean(size) * items.mean(tokens / size))),
        "paired ratio": ratio_interval(items.mean(other) / mean),
    }


@pytest.mark.parametrize(
    ("items", "samples", "spread"), [(100, 1, 0.5), (100, 1, 1.0), (100, 4, 1.0), (40, 8, 0.7), (3000, 1, 1.2)]
)
def test_intervals_cover_the_truth(items, samples, spread):
    rng = np.random.default_rng(items + samples)
    truth = estimates(*draw(rng, 2_000_000, 1, spread))
    trials = [estimates(*draw(rng, items, samples, spread)) for _ in range(1500)]
    coverage = {name: np.mean([trial[name].straddles(truth[name].value) for trial in trials]) for name in truth}
    assert {name: share for name, share in coverage.items() if not 0.91 <= share <= 0.98} == {}


def test_twenty_of_twenty_is_not_certain():
    run = report(exact_run("a", 20, 20, 20, lambda n: 100 + n))
    for name in ("completion", "conditional_correctness", "accuracy"):
        assert (run[name]["low"], run[name]["high"]) == pytest.approx(proportion_confint(20, 20, method="wilson"))
    assert run["correct_per_1k_tokens"]["low"] < 0.95 * run["correct_per_1k_tokens"]["value"]


def test_copies_of_a_response_add_no_certainty():
    rows = exact_run("a", 50, 50, 30, lambda n: 100 + n * n)
    once, often = report(rows), report(rows * 8)
    for name in ("accuracy", "mean_tokens"):
        assert often[name] == pytest.approx(once[name], rel=1e-5)


def test_the_order_of_rows_changes_nothing():
    rows = [{"tokens": n * n % 997, "correct": n % 3 > 0} for n in range(200)]
    assert report(rows[::-1])["correct_per_1k_tokens"] == pytest.approx(report(rows)["correct_per_1k_tokens"])


def test_the_fit_and_its_error_are_those_of_statsmodels():
    items, size, tokens, *_ = draw(np.random.default_rng(0), 5000, 3, 0.5)
    terms = least_squares(Run("", None, pl.DataFrame(), pl.DataFrame(), items), tokens, [size], size > 0).terms
    theirs = sm.OLS(tokens, sm.add_constant(size)).fit(cov_type="cluster", cov_kwds={"groups": items.index})
    assert [term.value for term in terms] == pytest.approx(theirs.params)
    assert [term.error for term in terms] == pytest.approx(theirs.bse, rel=0.005)


def test_paired_intervals_are_those_of_scipy():
    rng = np.random.default_rng(0)
    _, _, tokens, correct, other = draw(rng, 400, 1, 0.6)
    tokens, other, flipped = tokens.round(), other.round(), correct ^ (rng.random(400) < 0.2)
    frame = pl.concat(
        pl.DataFrame({"run": run, "item": range(400), "tokens": lengths, "correct": grades})
        for run, lengths, grades in (("a", tokens, correct), ("b", other, flipped))
    )
    ours = change(frame)
    for name, sides, statistic in (
        ("token_ratio", (tokens, other), lambda a, b, axis: b.mean(axis) / a.mean(axis)),
        ("accuracy_difference", (correct, flipped), lambda a, b, axis: b.mean(axis) - a.mean(axis)),
    ):
        low, high = stats.bootstrap(sides, statistic, paired=True, rng=rng).confidence_interval
        assert (ours[name]["low"], ours[name]["high"]) == pytest.approx((low, high), abs=0.07 * (high - low))


@pytest.mark.parametrize("degrees", [2, 5, 30, 1000])
def test_students_quantile(degrees):
    assert student(degrees, 0.05) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.01)
