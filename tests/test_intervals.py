"""Coverage of truths that are known from the simulation, and agreement with other libraries."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import special, stats
from simulated import change, exact_run, report, reports
from statsmodels.stats.proportion import proportion_confint

from thinkcost.analyse.intervals import Items, interval, proportion, ratio_interval, student
from thinkcost.analyse.runs import Run
from thinkcost.analyse.workload import least_squares

SIZES = np.arange(5, 100)


def chance(hardness, skill=1.0):
    return special.expit(skill - 1.5 * hardness)


def draw(rng, items, samples, spread):
    """Two runs. Harder items are longer and less often right, and an item's responses are alike.

    `spread` is the standard deviation of log tokens at a given size. The noise has a mean of 1.
    """
    index = np.repeat(np.arange(items), samples)
    hardness, size = rng.normal(size=items)[index], rng.choice(SIZES, items)[index].astype(float)
    noise = np.exp(spread * (0.8 * hardness + 0.6 * rng.normal(size=len(index))) - spread**2 / 2)
    tokens, correct = (300 + 20 * size) * noise, rng.random(len(index)) < chance(hardness)
    other_tokens = tokens * rng.lognormal(0.1, 0.5, len(index))
    other_correct = rng.random(len(index)) < chance(hardness, skill=0.5)
    return Items(index, items), size, tokens, correct, other_tokens, other_correct


def truths(spread):
    """What `draw` gives on average, from its formulas. This uses no code of thinkcost."""
    accuracy, mean = stats.norm.expect(chance), 300 + 20 * SIZES.mean()
    # Weighting a standard normal by exp(c * h - c**2 / 2) moves its mean to c.
    noise_when_correct = stats.norm.expect(chance, loc=0.8 * spread) / accuracy
    return {
        "accuracy": accuracy,
        "mean_tokens": mean,
        "mean_tokens_correct": mean * noise_when_correct,
        "correct_per_1k_tokens": 1000 * accuracy / mean,
        "overhead": 300 * noise_when_correct,
        "coupling": 20 * noise_when_correct,
        "kappa": mean / (SIZES.mean() * (300 / SIZES + 20).mean()),
        "token_ratio": np.exp(0.1 + 0.5**2 / 2),
        "accuracy_difference": stats.norm.expect(lambda hardness: chance(hardness, skill=0.5)) - accuracy,
    }


def estimates(items, size, tokens, correct, other_tokens, other_correct):
    """The same intervals as a report and a comparison give, but fast enough for thousands of trials."""
    accuracy, mean = items.rate(correct), items.mean(tokens)
    run = Run("", None, pl.DataFrame(), pl.DataFrame(), items)
    overhead, coupling = least_squares(run, tokens, [size], correct).terms
    return {
        "accuracy": proportion(accuracy),
        "mean_tokens": interval(mean),
        "mean_tokens_correct": interval(items.mean(tokens, correct)),
        "correct_per_1k_tokens": ratio_interval((accuracy / mean).times(1000)),
        "overhead": interval(overhead),
        "coupling": interval(coupling),
        "kappa": ratio_interval(mean / (items.mean(size) * items.mean(tokens / size))),
        "token_ratio": ratio_interval(items.mean(other_tokens) / mean),
        "accuracy_difference": interval(items.rate(other_correct) - accuracy, skewed=False),
    }


def covers(estimate, truth):
    """A missing interval does not cover."""
    return estimate is not None and None not in (estimate.low, estimate.high) and estimate.low <= truth <= estimate.high


def two_runs(items, size, tokens, correct, other_tokens, other_correct):
    return pl.concat(
        pl.DataFrame({"run": run, "item": items.index, "workload": size, "tokens": lengths, "correct": grades})
        for run, lengths, grades in (("a", tokens, correct), ("b", other_tokens, other_correct))
    )


def with_whole_tokens(items, size, tokens, correct, other_tokens, other_correct):
    return items, size, tokens.round(), correct, other_tokens.round(), other_correct


@pytest.mark.parametrize(
    ("items", "samples", "spread"), [(100, 1, 0.5), (100, 1, 1.0), (100, 4, 1.0), (40, 8, 0.7), (3000, 1, 1.2)]
)
def test_intervals_cover_the_truth(items, samples, spread):
    rng = np.random.default_rng(items + samples)
    trials = [estimates(*draw(rng, items, samples, spread)) for _ in range(1000)]
    coverage = {
        name: np.mean([covers(trial[name], truth) for trial in trials]) for name, truth in truths(spread).items()
    }
    assert {name: share for name, share in coverage.items() if not 0.91 <= share <= 0.98} == {}


def test_the_results_give_the_intervals_whose_coverage_is_tested():
    drawn = with_whole_tokens(*draw(np.random.default_rng(0), 100, 4, 0.7))
    run = reports(two_runs(*drawn))["a"]
    given = run | run["workload"] | change(two_runs(*drawn))
    for name, estimate in estimates(*drawn).items():
        assert given[name] == pytest.approx({"value": estimate.value, "low": estimate.low, "high": estimate.high}), name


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
    drawn = with_whole_tokens(*draw(rng, 400, 1, 0.6))
    _, _, tokens, correct, other_tokens, other_correct = drawn
    ours = change(two_runs(*drawn))
    for name, sides, statistic in (
        ("token_ratio", (tokens, other_tokens), lambda a, b, axis: b.mean(axis) / a.mean(axis)),
        ("accuracy_difference", (correct, other_correct), lambda a, b, axis: b.mean(axis) - a.mean(axis)),
    ):
        low, high = stats.bootstrap(sides, statistic, paired=True, rng=rng).confidence_interval
        assert (ours[name]["low"], ours[name]["high"]) == pytest.approx((low, high), abs=0.07 * (high - low))


@pytest.mark.parametrize("degrees", [2, 5, 30, 1000])
def test_students_quantile(degrees):
    assert student(degrees, 0.05) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.01)
