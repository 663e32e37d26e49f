"""Compute all the figures of each run, and the rankings of the runs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse import decomposition
from thinkcost.analyse.anatomy import Answers, anatomy, answers
from thinkcost.analyse.benchmarks import (
    FEW_BENCHMARKS,
    MOST_BENCHMARKS,
    by_benchmark,
    macro_average,
    on_shared_benchmarks,
)
from thinkcost.analyse.bill import PerCall, Spent, per_call, spent_by_outcome
from thinkcost.analyse.decomposition import Split, Traces
from thinkcost.analyse.intervals import Estimate, Quantity, interval, proportion, ratio_interval, value_or_none
from thinkcost.analyse.pairing import item_overlap, item_sets
from thinkcost.analyse.peers import verbosity_against_peers, with_peer_workload
from thinkcost.analyse.ranking import Rank, Ranking, rank_runs
from thinkcost.analyse.runs import Run
from thinkcost.analyse.workload import Workload, workload_figures
from thinkcost.errors import InputError
from thinkcost.schema import OUTCOMES
from thinkcost.wording import listing, nearest

# The share of their items that two runs need in common: to be peers, and to be ranked together.
_PEER_OVERLAP, _RANK_OVERLAP = 0.5, 0.9


class Reference(msgspec.Struct):
    kind: Literal["tokens", "shortest", "run", "peers"]
    tokens: float | None  # null where the run has no correct response to average over
    run: str | None = None


class Figures(msgspec.Struct):
    name: str
    responses: int
    items: int
    calls: int | None
    total_tokens: int | None
    input_tokens: int | None  # with the cached ones
    cached_tokens: int | None
    total_cost: float | None
    cost_estimated: bool  # some of it comes from prices
    cost_is_upper_bound: bool  # an agent's input was priced with no counts of the cache
    bill: dict[str, float | None] | None
    by_outcome: dict[str, Spent] | None
    is_agent: bool
    per_call: PerCall | None
    tokens_estimated: bool
    graded_correct: int | None
    logged_accuracy: float | None  # with cut responses as the log graded them
    outcomes: dict[str, int]
    cap: int | None
    cap_asked: int | None  # where the server applied another cap, or none
    completion_range: tuple[float, float] | None
    completion: Estimate | None
    conditional_correctness: Estimate | None
    accuracy: Estimate | None
    macro_accuracy: Estimate | None  # these two only with several benchmarks, each of which has the same weight
    macro_tokens: Estimate | None
    mean_tokens: Estimate | None
    mean_tokens_correct: Estimate | None
    correct_per_1k_tokens: Estimate | None
    tokens_per_correct: Estimate | None
    verbosity_score: Estimate | None
    efficiency: Estimate | None
    reference: Reference | None
    cost_per_correct: Estimate | None
    token_split: Split | None
    cost_split: Split | None
    ungraded_split: dict[str, int] | None
    lengths: dict[str, int | None] | None
    workload: Workload | None
    traces: Traces | None
    anatomy: dict[str, Estimate | None] | None
    answers: Answers | None
    after_answer_split: dict[str, int] | None
    rank: Rank | None


@dataclass
class Study:
    """The runs of one analysis, and what was computed from them. The keys are the runs' names."""

    runs: list[Run]
    peers: dict[str, list[Run]]  # includes the run itself
    figures: dict[str, Figures]
    rankings: list[Ranking]
    peer_workload: bool
    items_differ: bool  # so not all runs could be ranked together
    as_ranked: dict[str, Figures]  # on the benchmarks that each run shares with its rivals
    references: tuple[float | str | None, str | None]

    @cached_property
    def parts(self) -> dict[str, dict[str, Run]]:
        """By run and benchmark; empty unless some run has several."""
        return by_benchmark(self.runs)

    @cached_property
    def of_parts(self) -> Study:
        parts = [part for own in self.parts.values() for part in own.values()]
        tokens, named = self.references
        named = named if any(part.log_name == named for part in parts) else None
        are_few = max(map(len, self.parts.values())) <= FEW_BENCHMARKS
        return make_study(parts, self.peer_workload and are_few, tokens, named, has_peers=are_few)


def check_run(name: str, names: Iterable[str], option: str) -> None:
    if name not in (known := list(dict.fromkeys(names))):
        raise InputError(
            f"{option}: there is no run {name!r}.{nearest(name, known)} The runs are: {listing(known, 60)}."
        )


def make_study(
    runs: list[Run],
    peer_workload: bool = False,
    reference_tokens: float | str | None = None,
    reference_run: str | None = None,
    rank_margin: float | None = None,
    has_peers: bool = True,
) -> Study:
    """Runs are ranked if there is a `rank_margin`: how much less accurate than another run the best may be."""
    overlap = cache(item_overlap)
    peer_sets = item_sets(runs, overlap, _PEER_OVERLAP) if has_peers else [[run] for run in runs]
    ranked = runs if rank_margin is None else on_shared_benchmarks(runs)
    narrowed = [run for run, whole in zip(ranked, runs, strict=True) if run is not whole]
    rank_sets = [
        (each, peers)
        for peers in (item_sets(ranked, overlap, _PEER_OVERLAP) if narrowed else peer_sets)
        for each in item_sets(peers, overlap, _RANK_OVERLAP)
    ]
    if peer_workload:
        peer_sets = [with_peer_workload(peers) for peers in peer_sets]
        by_name = {run.name: run for peers in peer_sets for run in peers}
        runs = [by_name[run.name] for run in runs]

    results = [] if rank_margin is None else [rank_runs(*each, rank_margin) for each in rank_sets]
    ranks = {name: rank for _, set_ranks in results for name, rank in set_ranks.items()}
    scores = _verbosity(runs, peer_sets, reference_tokens, reference_run)
    figures = {run.name: _figures(run, scores.get(run.name), ranks.get(run.name)) for run in runs}
    return Study(
        runs=runs,
        peers={run.name: peers for peers in peer_sets for run in peers},
        figures=figures,
        rankings=[ranking for ranking, _ in results if ranking],
        peer_workload=peer_workload,
        items_differ=len(rank_sets) > len({run.group for run in runs}),
        as_ranked=figures | {run.name: _figures(run, None, ranks.get(run.name)) for run in narrowed},
        references=(reference_tokens, reference_run),
    )


def _verbosity(
    runs: list[Run], sets: list[list[Run]], tokens: float | str | None, named: str | None
) -> dict[str, tuple[Quantity, Reference]]:
    """Each run's verbosity score and its reference. `named` is the name of a reference run."""
    own = {run.name: run.items.mean(run.tokens, run.correct) for run in runs}
    if named is None and tokens is None:
        scores = {name: score for peers in sets for name, score in verbosity_against_peers(peers).items()}
        return {
            name: (score, Reference("peers", value_or_none(score.value * own[name].value)))
            for name, score in scores.items()
        }
    if named is not None:
        check_run(named, (run.log_name for run in runs), "--reference-run")
        lengths = {run.group: own[run.name].value for run in runs if run.log_name == named}
        references = {
            run.name: Reference("run", value_or_none(lengths.get(run.group, math.nan)), named) for run in runs
        }
    elif isinstance(tokens, str):
        shortest = min(run.tokens[run.correct & (run.tokens > 0)].min(initial=np.inf) for run in runs)
        references = dict.fromkeys(own, Reference("shortest", value_or_none(float(shortest))))
    else:
        references = dict.fromkeys(own, Reference("tokens", tokens))
    return {
        run.name: (
            run.items.ratio(np.full(len(run.tokens), float(reference.tokens)), run.tokens * run.correct),
            reference,
        )
        for run in runs
        if (reference := references[run.name]).tokens is not None
    }


def _total(run: Run, column: str) -> Any:
    """Failed requests are included. None if no response has a value."""
    known = pl.concat([run.rows[column], run.errors[column]]).drop_nulls()
    return known.sort().sum() if len(known) else None  # sorted, so that the order of rows changes no digit


def _macro(run: Run, figure: Callable[[Run], Quantity], most: float = math.inf) -> Estimate | None:
    is_several = 1 < len(run.benchmarks) <= MOST_BENCHMARKS
    return interval(macro_average(run, figure), 0, most, skewed=most > 1) if is_several else None


def _figures(run: Run, verbosity: tuple[Quantity, Reference] | None, rank: Rank | None) -> Figures:
    rows, errors, factors = run.rows, run.errors, decomposition.factors(run)
    outcomes = dict.fromkeys(OUTCOMES, 0) | dict(rows["outcome"].value_counts().rows()) | {"error": errors.height}
    graded_correct = int(rows["correct"].sum()) if run.graded.any() else None
    completion, cost = factors.completion.value, decomposition.mean_cost(run)
    most_completed = rows.height - outcomes["cut"] + int(rows["cut_uncertain"].sum())
    by_outcome = spent_by_outcome(run)
    return Figures(
        name=run.name,
        responses=rows.height + errors.height,
        items=run.items.count,
        calls=None if rows["calls"].has_nulls() else _total(run, "calls"),
        total_tokens=_total(run, "tokens"),
        input_tokens=_total(run, "input_tokens"),
        cached_tokens=_total(run, "cached_tokens"),
        total_cost=_total(run, "logged_cost"),
        cost_estimated=bool(rows["cost_estimated"].any()),
        cost_is_upper_bound=run.is_agent and bool(rows["cost_estimated"].any()) and not rows["cached_tokens"].count(),
        bill=by_outcome["all"].bill if by_outcome else None,
        by_outcome=by_outcome,
        is_agent=run.is_agent,
        per_call=per_call(run),
        tokens_estimated=bool(rows["tokens_estimated"].any()),
        graded_correct=graded_correct,
        logged_accuracy=None if graded_correct is None else graded_correct / int(run.graded.sum()),
        outcomes=outcomes,
        cap=run.cap,
        cap_asked=run.caps.asked,
        completion_range=(completion, most_completed / rows.height) if rows.height else None,
        completion=proportion(factors.completion),
        conditional_correctness=proportion(factors.conditional_correctness),
        accuracy=proportion(factors.accuracy),
        macro_accuracy=_macro(run, decomposition.accuracy, most=1),
        macro_tokens=_macro(run, lambda part: part.items.mean(part.tokens)),
        mean_tokens=interval(factors.mean_tokens, least=0),
        mean_tokens_correct=interval(run.items.mean(run.tokens, run.correct), least=0),
        correct_per_1k_tokens=decomposition.correct_per_1k_tokens(factors),
        tokens_per_correct=ratio_interval(factors.mean_tokens / factors.accuracy),
        verbosity_score=ratio_interval(verbosity[0]) if verbosity else None,
        efficiency=ratio_interval(factors.accuracy * verbosity[0]) if verbosity else None,
        reference=verbosity[1] if verbosity else None,
        cost_per_correct=ratio_interval(cost / factors.accuracy),
        token_split=None if _total(run, "tokens") is None else decomposition.split(run, "tokens"),
        cost_split=None if math.isnan(cost.value) else decomposition.split(run, "logged_cost"),
        ungraded_split=decomposition.ungraded_split(run),
        lengths=decomposition.length_quantiles(run),
        workload=workload_figures(run),
        traces=decomposition.traces(run),
        anatomy=anatomy(run),
        answers=answers(run),
        after_answer_split=decomposition.after_answer_split(run),
        rank=rank,
    )
