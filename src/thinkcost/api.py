"""The library's functions. A source is a path, several paths, dicts or SDK objects, a frame, or `load`'s table."""

import math
import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from thinkcost.analyse.limits import Limit
from thinkcost.analyse.run_figures import make_study
from thinkcost.analyse.runs import split_runs
from thinkcost.diagnose.budget_data import Asked, make_budget
from thinkcost.diagnose.comparison_data import make_comparison
from thinkcost.diagnose.gate import gate_from
from thinkcost.diagnose.report_data import make_report
from thinkcost.diagnose.thresholds import thresholds_from
from thinkcost.engine.assemble import Measured
from thinkcost.engine.loading import Reading, inputs_of, load_source
from thinkcost.errors import InputError
from thinkcost.read.paths import inputs_in
from thinkcost.results import Budget, Comparison, Report
from thinkcost.schema import MOST_TOKENS

if TYPE_CHECKING:
    from thinkcost.study_results import Samples, Trend


def load(source: Any, *, calls: bool = False, **reading: Unpack[Reading]) -> pl.DataFrame:
    """One row for each response, which the other functions accept as a source; or with `calls`, for each call."""
    return load_source(source, reading, "calls" if calls else "responses").table_of(calls)


def analyze(
    source: Any,
    *,
    rules: str = "default",
    reference_tokens: float | str | None = None,
    reference_run: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    text: bool = True,
    **reading: Unpack[Reading],
) -> Report:
    """Where each run's tokens went, what holds it back, and what to change. `text=False` keeps no excerpts."""
    limits = thresholds_from(thresholds)
    if rules not in ("default", "fixed"):
        raise InputError(f"there are no rules {rules!r}. Choose default or fixed.")
    if reference_tokens is not None and reference_run is not None:
        raise InputError("give --reference-tokens or --reference-run, not both.")
    if reference_tokens not in (None, "shortest") and (
        isinstance(reference_tokens, str) or not 0 < reference_tokens < math.inf
    ):
        raise InputError(f"--reference-tokens takes a number above zero, or shortest; not {reference_tokens!r}.")
    measured = _measure(source, reading, text)
    reference_run = reference_run and measured.run_named(str(reference_run))
    runs, peers = split_runs(measured.table, measured.calls_of_episodes()), reading.get("workload") == "peers"
    study = make_study(runs, peers, reference_tokens, reference_run, rank_margin=limits.peer_accuracy)
    report = make_report(study, limits, rules == "fixed", measured.notes)
    return Report(report, study, measured.texts, limits, inputs_of(source, reading))


def budget(
    source: Any,
    caps: Iterable[int] | None = None,
    *,
    thinking: Iterable[int] | None = None,
    steps: Iterable[int] | None = None,
    dollars: Iterable[float] | None = None,
    max_loss: float = 0.01,
    thresholds: Mapping[str, float] | None = None,
    text: bool = True,
    **reading: Unpack[Reading],
) -> Budget:
    """Each run at other caps, `thinking` budgets, and limits on an episode's `steps` and `dollars`; and what to set.

    `max_loss` is the accuracy that may be lost.
    """
    limits = thresholds_from({"max_loss": max_loss, **(thresholds or {})})
    on_episodes = [Limit("steps", each) for each in _whole_numbers(steps, "a limit on steps")]
    on_episodes += [Limit("dollars", each) for each in _amounts(dollars)]
    asked = Asked(_whole_numbers(caps, "a cap"), _whole_numbers(thinking, "a thinking budget"), on_episodes)
    measured = _measure(source, reading, text)
    study = make_study(split_runs(measured.table, measured.calls_of_episodes()), reading.get("workload") == "peers")
    result = make_budget(study, asked, limits, measured.notes)
    return Budget(result, study, measured.texts, limits, inputs_of(source, reading))


def compare(
    source: Any,
    baseline: str | os.PathLike[str],
    *,
    max_accuracy_drop: float | None = None,
    max_token_increase: float | None = None,
    max_cost_increase: float | None = None,
    thresholds: Mapping[str, float] | None = None,
    text: bool = True,
    **reading: Unpack[Reading],
) -> Comparison:
    """Compare each run with the baseline. The gate checks only the limits given; by default, 0.02 and 0.10.

    Where both runs have costs, the limit on tokens also holds for cost, unless cost has its own.
    """
    gate, limits = gate_from(max_accuracy_drop, max_token_increase, max_cost_increase), thresholds_from(thresholds)
    if not isinstance(baseline, str | int | os.PathLike):
        raise InputError('give the baseline as a run\'s name. For two frames: compare({"old": a, "new": b}, "old").')
    if (file := Path(str(baseline))).suffix and os.path.isfile(file):  # noqa: PTH113
        source = [file, *inputs_in(source)]
    measured = _measure(source, reading, text, str(baseline))
    baseline = measured.run_named(str(baseline))
    table, peers = measured.table, reading.get("workload") == "peers"
    study = make_study(split_runs(table, measured.calls_of_episodes()), peers)
    whole = (
        make_study(split_runs(table.with_columns(table["group"].clear(table.height))), peers)
        if table["group"].count()
        else None
    )
    result = make_comparison(study, whole, baseline, gate, limits, measured.notes)
    return Comparison(result, study, measured.texts, limits, inputs_of(source, reading))


def samples(
    source: Any, k: Iterable[int] | None = None, *, tokens: int | None = None, **reading: Unpack[Reading]
) -> Samples:
    """What `k` samples for each item give and cost, by each strategy; and how best to spend `tokens` on an item."""
    from thinkcost.diagnose.samples_data import make_samples  # here, so that the other commands do not wait for it
    from thinkcost.study_results import Samples

    ks, budgets = _whole_numbers(k, "k"), _whole_numbers(tokens, "a budget of tokens")
    measured = load_source(source, reading, "samples")
    result = make_samples(split_runs(measured.table), ks, budgets[0] if budgets else None, measured.notes)
    return Samples(result, inputs_of(source, reading))


def trend(
    source: Any, over: str | None = None, *, thresholds: Mapping[str, float] | None = None, **reading: Unpack[Reading]
) -> Trend:
    """What changed `over` "step", "time" or a column, and when. The default is steps if the log has them."""
    from thinkcost.analyse.series import series_in
    from thinkcost.diagnose.trend_data import make_trend
    from thinkcost.study_results import Trend

    limits, measured = thresholds_from(thresholds), load_source(source, reading, "trend")
    series = series_in(measured.table, over, measured.notes)
    return Trend(make_trend(series, limits, measured.notes), inputs_of(source, reading))


def _measure(source: Any, reading: Reading, text: bool, baseline: str | None = None) -> Measured:
    return load_source(source, reading, wanted=pl.lit(True) if text else None, baseline=baseline)


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, Iterable) else [given]


def _whole_numbers(given: Any, what: str) -> list[int]:
    for limit in (limits := _listed(given)):
        if not hasattr(limit, "__index__") or not 0 < limit <= MOST_TOKENS:
            raise InputError(f"{what} must be a whole number above zero, not {limit!r}.")
    return list(dict.fromkeys(map(operator.index, limits)))


def _amounts(given: Any) -> list[float]:
    for limit in (limits := _listed(given)):
        if not isinstance(limit, numbers.Real) or not 0 < float(limit) < math.inf:
            raise InputError(f"a limit on cost must be a number of dollars above zero, not {limit!r}.")
    return list(dict.fromkeys(map(float, limits)))
