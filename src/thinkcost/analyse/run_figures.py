"""All the figures of a report."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from thinkcost.analyse import decomposition as parts
from thinkcost.analyse.intervals import Estimate, Quantity, interval, proportion, ratio_interval
from thinkcost.analyse.pairing import PEERS, SAME_ITEMS, item_sets
from thinkcost.analyse.peers import verbosity_against_peers, with_peer_workload
from thinkcost.analyse.ranking import Rank, Ranking, standing
from thinkcost.analyse.replay import cap_in_use
from thinkcost.analyse.runs import Run, split_runs
from thinkcost.analyse.workload import Workload, workload_figures
from thinkcost.errors import InputError
from thinkcost.schema import OUTCOMES
from thinkcost.wording import listing, nearest


class Reference(msgspec.Struct):
    kind: Literal["tokens", "shortest", "run", "peers"]
    tokens: float | None  # null where the run has no correct response to average over
    run: str | None = None


class Figures(msgspec.Struct):
    name: str
    responses: int
    items: int
    total_tokens: int | None
    tokens_estimated: bool
    graded_correct: int | None
    logged_accuracy: float | None  # with cut responses as the log graded them
    outcomes: dict[str, int]
    cap: int | None
    completion_range: tuple[float, float] | None
    completion: Estimate | None
    conditional_correctness: Estimate | None
    accuracy: Estimate | None
    mean_tokens: Estimate | None
    mean_tokens_correct: Estimate | None
    correct_per_1k_tokens: Estimate | None
    tokens_per_correct: Estimate | None
    verbosity_score: Estimate | None
    efficiency: Estimate | None
    reference: Reference | None
    cost_per_correct: Estimate | None
    token_split: parts.Split | None
    cost_split: parts.Split | None
    lengths: dict[str, int | None] | None
    workload: Workload | None
    traces: parts.Traces | None
    rank: Rank | None


@dataclass
class Study:
    """Runs, in sets of peers that share most of their items, with their figures by name."""

    runs: list[Run]
    sets: list[list[Run]]
    figures: dict[str, Figures]
    rankings: list[Ranking]
    peer_workload: bool
    items_differ: bool


def runs_of(table: pl.DataFrame, peer_workload: bool) -> tuple[list[Run], list[list[Run]]]:
    runs = split_runs(table)
    sets = item_sets(runs, PEERS)
    if peer_workload:
        sets = [with_peer_workload(peers) for peers in sets]
        by_name = {run.name: run for peers in sets for run in peers}
        runs = [by_name[run.name] for run in runs]
    return runs, sets


def check_run(name: str, names: Iterable[str], option: str) -> None:
    if name not in (known := list(dict.fromkeys(names))):
        raise InputError(
            f"{option}: there is no run {name!r}.{nearest(name, known)} The runs are: {listing(known, 60)}."
        )


def study(
    table: pl.DataFrame,
    peer_workload: bool = False,
    reference_tokens: float | str | None = None,
    reference_run: str | None = None,
    ranked: bool = True,
) -> Study:
    runs, sets = runs_of(table, peer_workload)
    factors = {run.name: parts.factors(run) for run in runs}
    alike = [each for peers in sets if ranked for each in item_sets(peers, SAME_ITEMS)]
    standings = [standing(each, factors) for each in alike]
    ranks = {name: rank for each in standings for name, rank in each.ranks.items()}
    scores = _verbosity(runs, sets, reference_tokens, reference_run)
    figures = {run.name: _figures(run, factors[run.name], scores.get(run.name), ranks.get(run.name)) for run in runs}
    rankings = [each.ranking for each in standings if each.ranking]
    return Study(runs, sets, figures, rankings, peer_workload, len(alike) > len({run.group for run in runs}))


def _verbosity(
    runs: list[Run], sets: list[list[Run]], tokens: float | str | None, named: str | None
) -> dict[str, tuple[Quantity, Reference]]:
    own = {run.name: run.items.mean(run.tokens, run.correct) for run in runs}
    if named is None and tokens is None:
        scores = {name: score for peers in sets for name, score in verbosity_against_peers(peers).items()}
        return {
            name: (score, Reference("peers", _known(score.value * own[name].value))) for name, score in scores.items()
        }
    if named is not None:
        check_run(named, (run.base for run in runs), "--reference-run")
        lengths = {run.group: own[run.name].value for run in runs if run.base == named}
        references = {run.name: Reference("run", _known(lengths.get(run.group, math.nan)), named) for run in runs}
    elif isinstance(tokens, str):
        shortest = min(run.tokens[run.correct & (run.tokens > 0)].min(initial=np.inf) for run in runs)
        references = dict.fromkeys(own, Reference("shortest", _known(float(shortest))))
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


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _figures(
    run: Run, factors: parts.Factors, verbosity: tuple[Quantity, Reference] | None, rank: Rank | None
) -> Figures:
    rows, errors = run.rows, run.errors
    outcomes = dict.fromkeys(OUTCOMES, 0) | dict(rows["outcome"].value_counts().rows()) | {"error": errors.height}
    counted = rows["tokens"].count() + errors["tokens"].count() > 0
    graded_correct = int(rows["correct"].sum()) if run.graded.any() else None
    completion, cost = factors.completion.value, parts.mean_cost(run)
    uncertain = int(rows["cut_uncertain"].sum())
    return Figures(
        name=run.name,
        responses=rows.height + errors.height,
        items=run.items.count,
        total_tokens=int(rows["tokens"].sum()) + int(errors["tokens"].sum()) if counted else None,
        tokens_estimated=bool(rows["tokens_estimated"].any()),
        graded_correct=graded_correct,
        logged_accuracy=None if graded_correct is None else graded_correct / int(run.graded.sum()),
        outcomes=outcomes,
        cap=cap_in_use(run),
        completion_range=(completion, (rows.height - outcomes["cut"] + uncertain) / rows.height)
        if rows.height
        else None,
        completion=proportion(factors.completion),
        conditional_correctness=proportion(factors.conditional_correctness),
        accuracy=proportion(factors.accuracy),
        mean_tokens=interval(factors.mean_tokens, least=0),
        mean_tokens_correct=interval(run.items.mean(run.tokens, run.correct), least=0),
        correct_per_1k_tokens=parts.correct_per_1k_tokens(factors),
        tokens_per_correct=ratio_interval(factors.mean_tokens / factors.accuracy),
        verbosity_score=ratio_interval(verbosity[0]) if verbosity else None,
        efficiency=ratio_interval(factors.accuracy * verbosity[0]) if verbosity else None,
        reference=verbosity[1] if verbosity else None,
        cost_per_correct=ratio_interval(cost / factors.accuracy),
        token_split=parts.split(run, "tokens") if counted else None,
        cost_split=None if math.isnan(cost.value) else parts.split(run, "cost"),
        lengths=parts.length_spread(run),
        workload=workload_figures(run),
        traces=parts.traces(run),
        rank=rank,
    )
