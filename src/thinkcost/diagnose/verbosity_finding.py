"""Whether a run spends more tokens than it needs."""

from typing import NamedTuple

import numpy as np

from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.intervals import Estimate, Quantity, proportion, ratio_interval
from thinkcost.analyse.pairing import pair
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import VERBOSITY
from thinkcost.diagnose.finding import Finding, longest_examples
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.numerals import percent, value_text, with_interval

_WELL_GROUNDED = 0.7
_LESS_EFFORT = "--reasoning-effort low"


class _Sign(NamedTuple):
    """One reason to think that a run is verbose."""

    evidence: str
    remedy: str
    options: str | None
    close: bool


def was_assessed(figures: Figures, peers: list[Run]) -> bool:
    return bool(len(peers) > 1 or figures.reference or figures.workload and figures.workload.reliable)


def verbosity(run: Run, study: Study, limits: Thresholds) -> Finding | None:
    own = study.figures[run.name]
    found = (_against_reference(own, limits), _against_peer(run, study, limits), *_from_fit(own, limits))
    signs = [sign for sign in found if sign]
    if not signs:
        return None
    remedy = " ".join(dict.fromkeys(sign.remedy for sign in signs))
    traces = own.traces
    grounded = traces and traces.grounding and traces.grounding.value >= _WELL_GROUNDED
    if traces and grounded and traces.looping < 0.02 * traces.measured:
        remedy += " Its reasoning uses the prompt's details and rarely loops, so shortening it may cost accuracy."
    else:
        remedy += " Check with `compare` that accuracy does not fall."
    evidence = " ".join(sign.evidence for sign in signs)
    examples = longest_examples(run, run.correct if run.correct.any() else ~run.cut)
    return Finding(VERBOSITY, evidence, remedy, examples, signs[0].options, all(sign.close for sign in signs))


def _against_reference(own: Figures, limits: Thresholds) -> _Sign | None:
    # The default reference takes each item's shortest correct response from any run. No single run can match that.
    score, reference = own.verbosity_score, own.reference
    if not score or not reference or reference.kind == "peers" or not 0 < score.value * limits.verbosity <= 1:
        return None
    times = Estimate(1 / score.value, score.high and 1 / score.high, score.low and 1 / score.low)
    return _Sign(
        f"Its correct responses take {with_interval(times, '×')} the reference of {reference.tokens:,.0f} tokens.",
        f"Ask for less text or lower the effort: matching the reference saves {percent(1 - score.value)} on each.",
        _LESS_EFFORT,
        times.allows(limits.verbosity),
    )


def _without_loops(run: Run) -> Quantity:
    return run.items.mean(run.tokens - np.nan_to_num(run.numbers("loop_tokens")))


def _costs_more(peer: Figures, own: Figures) -> bool:
    theirs, mine = peer.cost_per_correct, own.cost_per_correct
    return theirs is not None and mine is not None and theirs.value > mine.value


def _shortest_peer(run: Run, study: Study, limits: Thresholds) -> Run | None:
    """The peer with the fewest tokens, among those that are about as accurate, much shorter and no more expensive."""
    own, spent = study.figures[run.name], _without_loops(run).value
    if not own.accuracy or not run.correct.any():
        return None
    lengths = {}
    for peer in study.peers[run.name]:
        theirs = study.figures[peer.name]
        if peer is run or not theirs.accuracy or not theirs.mean_tokens or _costs_more(theirs, own):
            continue
        as_accurate = theirs.accuracy.value >= own.accuracy.value - limits.peer_accuracy - 1e-9
        if as_accurate and 0 < theirs.mean_tokens.value * limits.verbosity <= spent:
            lengths[peer] = theirs.mean_tokens.value
    return min(lengths, key=lengths.__getitem__, default=None)


def _against_peer(run: Run, study: Study, limits: Thresholds) -> _Sign | None:
    if (peer := _shortest_peer(run, study, limits)) is None:
        return None
    paired = pair(peer, run)
    times = ratio_interval(_without_loops(paired.other) / paired.base.items.mean(paired.base.tokens))
    # Peers may not share every item, so check again on the shared items only.
    theirs, mine = (proportion(factors(side).accuracy) for side in paired.runs)
    if (
        not (times and theirs and mine)
        or times.value < limits.verbosity
        or theirs.value < mine.value - limits.peer_accuracy - 1e-9
    ):
        return None
    correctness = study.figures[run.name].conditional_correctness
    barely_correct = correctness is not None and correctness.value < limits.correctness + 0.05
    same = " on the same items" if paired.key else ""
    return _Sign(
        f"It takes {with_interval(times, '×')} the tokens of {peer.name}, which is "
        f"{value_text(theirs, '%')} accurate{same}, against its {value_text(mine, '%')}.",
        f"Use {peer.name}, which saves {percent(1 - 1 / times.value)} of the tokens"
        + ("." if barely_correct else ", or lower the effort."),
        None if barely_correct else _LESS_EFFORT,
        times.allows(limits.verbosity),
    )


def _from_fit(own: Figures, limits: Thresholds) -> list[_Sign]:
    fit, mean, signs = own.workload, own.mean_tokens, []
    if not fit or not fit.reliable or not mean:
        return []
    least = max(limits.overhead, mean.value / 3)
    if fit.overhead and fit.overhead.value > least:
        signs.append(
            _Sign(
                f"It spends {with_interval(fit.overhead, 'tokens')} tokens on every item, even the smallest.",
                f"Shorten the standard opening and the re-checking, which are up to "
                f"{percent(min(1, fit.overhead.value / mean.value))} of the tokens.",
                '--system "Start on the problem at once, and stop when it is solved."',
                fit.overhead.allows(least),
            )
        )
    if fit.elasticity and fit.elasticity.value > limits.elasticity:
        signs.append(
            _Sign(
                f"Its tokens grow faster than the workload: elasticity {with_interval(fit.elasticity)}.",
                "Split large items, or route them to another model: two halves would take "
                f"{percent(1 - 2 ** (1 - fit.elasticity.value))} fewer tokens than the whole.",
                _LESS_EFFORT,
                fit.elasticity.allows(limits.elasticity),
            )
        )
    return signs
