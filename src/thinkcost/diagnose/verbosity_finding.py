"""Whether a run spends more tokens than it needs."""

from typing import NamedTuple

import numpy as np

from thinkcost import numerals as n
from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.intervals import Estimate, Quantity, proportion, ratio_interval
from thinkcost.analyse.pairing import pair
from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import VERBOSITY
from thinkcost.diagnose.finding import Finding, costliest
from thinkcost.diagnose.thresholds import Thresholds

_ENGAGED = 0.7  # grounding
_LESS_EFFORT = "--reasoning-effort low"


class _Sign(NamedTuple):
    evidence: str
    remedy: str
    options: str | None
    close: bool


def was_assessed(figures: Figures, peers: list[Run]) -> bool:
    return bool(len(peers) > 1 or figures.reference or figures.workload and figures.workload.reliable)


def verbosity(run: Run, peers: list[Run], figures: dict[str, Figures], limits: Thresholds) -> Finding | None:
    own = figures[run.name]
    found = (_against_reference(own, limits), _against_peer(run, peers, figures, limits), *_from_fit(own, limits))
    signs = [sign for sign in found if sign]
    if not signs:
        return None
    remedy = " ".join(dict.fromkeys(sign.remedy for sign in signs))
    traces = own.traces
    if traces and traces.grounding and traces.grounding.value >= _ENGAGED and traces.looping < 0.02 * traces.measured:
        remedy += " Its reasoning is engaged (well grounded, not looping), so shortening it may cost accuracy."
    else:
        remedy += " Check with `compare` that accuracy holds."
    evidence = " ".join(sign.evidence for sign in signs)
    examples = costliest(run, run.correct if run.correct.any() else ~run.cut)
    return Finding(VERBOSITY, evidence, remedy, examples, signs[0].options, all(sign.close for sign in signs))


def _against_reference(own: Figures, limits: Thresholds) -> _Sign | None:
    # The default reference takes each item's luckiest response from any run, which no one run can match.
    score, reference = own.verbosity_score, own.reference
    if not score or not reference or reference.kind == "peers" or not 0 < score.value * limits.verbosity <= 1:
        return None
    times = Estimate(1 / score.value, score.high and 1 / score.high, score.low and 1 / score.low)
    return _Sign(
        f"Its correct responses take {n.ranged(times, '×')} the reference of {reference.tokens:,.0f} tokens.",
        f"Cut the boilerplate or lower the effort: matching the reference saves {n.percent(1 - score.value)} on each.",
        _LESS_EFFORT,
        times.straddles(limits.verbosity),
    )


def _without_loops(run: Run) -> Quantity:
    return run.items.mean(run.tokens - np.nan_to_num(run.numbers("loop_tokens")))


def _costs_more(peer: Figures, own: Figures) -> bool:
    theirs, mine = peer.cost_per_correct, own.cost_per_correct
    return theirs is not None and mine is not None and theirs.value > mine.value


def _against_peer(run: Run, peers: list[Run], figures: dict[str, Figures], limits: Thresholds) -> _Sign | None:
    accuracy, spent = figures[run.name].accuracy, _without_loops(run).value
    rivals = {
        peer.name: (mean.value, peer)
        for peer in peers
        if accuracy
        and run.correct.any()
        and (theirs := figures[peer.name].accuracy)
        and theirs.value >= accuracy.value - limits.peer_accuracy - 1e-9
        and (mean := figures[peer.name].mean_tokens)
        and 0 < mean.value * limits.verbosity <= spent
        and not _costs_more(figures[peer.name], figures[run.name])
        and peer is not run
    }
    if not rivals:
        return None
    _, peer = min(rivals.values(), key=lambda rival: rival[0])
    paired = pair(peer, run)
    times = ratio_interval(_without_loops(paired.other) / paired.base.items.mean(paired.base.tokens))
    # Peers need not share every item, so the case must hold on those that they do.
    theirs, mine = (proportion(factors(side).accuracy) for side in (paired.base, paired.other))
    if (
        not (times and theirs and mine)
        or times.value < limits.verbosity
        or theirs.value < mine.value - limits.peer_accuracy - 1e-9
    ):
        return None
    correctness = figures[run.name].conditional_correctness
    barely_correct = correctness is not None and correctness.value < limits.correctness + 0.05
    same = " on the same items" if paired.key else ""
    return _Sign(
        f"It takes {n.ranged(times, '×')} the tokens of {peer.name}, which is "
        f"{n.value(theirs, '%')} accurate{same}, against its {n.value(mine, '%')}.",
        f"Use {peer.name}, which saves {n.percent(1 - 1 / times.value)} of the tokens"
        + ("." if barely_correct else ", or lower the effort."),
        None if barely_correct else _LESS_EFFORT,
        times.straddles(limits.verbosity),
    )


def _from_fit(own: Figures, limits: Thresholds) -> list[_Sign]:
    fit, mean, signs = own.workload, own.mean_tokens, []
    if not fit or not fit.reliable or not mean:
        return []
    least = max(limits.overhead, mean.value / 3)
    if fit.overhead and fit.overhead.value > least:
        signs.append(
            _Sign(
                f"It spends {n.ranged(fit.overhead, 'tokens')} tokens on an item however small.",
                f"Cut the fixed preamble and re-checking, which are up to "
                f"{n.percent(min(1, fit.overhead.value / mean.value))} of the tokens.",
                '--system "Start on the problem at once, and stop when it is solved."',
                fit.overhead.straddles(least),
            )
        )
    if fit.elasticity and fit.elasticity.value > limits.elasticity:
        signs.append(
            _Sign(
                f"Its tokens grow faster than the workload: elasticity {n.ranged(fit.elasticity)}.",
                "Split large items, or route them to another model: two halves would take "
                f"{n.percent(1 - 2 ** (1 - fit.elasticity.value))} fewer tokens than the whole.",
                _LESS_EFFORT,
                fit.elasticity.straddles(limits.elasticity),
            )
        )
    return signs
