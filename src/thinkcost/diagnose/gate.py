"""The gate for CI: is a change within the limits?

A check fails only on what the data shows, and passes only if it would pass in the worst case for missing responses.
"""

import math
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from thinkcost.analyse.differences import Difference, Missing
from thinkcost.analyse.intervals import Estimate
from thinkcost.errors import InputError
from thinkcost.numerals import percent, points
from thinkcost.wording import count

GateStatus = Literal["pass", "fail", "inconclusive"]
_WORST_FIRST: list[GateStatus] = ["fail", "inconclusive", "pass"]
_DEFAULT_DROP, _DEFAULT_RISE = 0.02, 0.10
_ENOUGH_COVERAGE = 0.9


@dataclass(frozen=True)
class Gate:
    max_accuracy_drop: float | None
    max_token_increase: float | None
    max_cost_increase: float | None = None


class Check(NamedTuple):
    status: GateStatus
    reason: str


def gate_from(drop: float | None, tokens: float | None, cost: float | None) -> Gate:
    """Check only the limits that are given. If none is given, use the defaults."""
    if drop is not None and not 0 <= drop <= 1:
        raise InputError(f"--max-accuracy-drop is a share from 0 to 1, such as 0.02 for two points, not {drop}.")
    for option, rise in (("--max-token-increase", tokens), ("--max-cost-increase", cost)):
        if rise is not None and not 0 <= rise < math.inf:
            raise InputError(f"{option} is a share of zero or more, such as 0.10 for 10%, not {rise}.")
    return Gate(_DEFAULT_DROP, _DEFAULT_RISE) if (drop, tokens, cost) == (None,) * 3 else Gate(drop, tokens, cost)


def worst_of(statuses: Iterable[GateStatus]) -> GateStatus:
    return min(statuses, key=_WORST_FIRST.index)


def check_gate(change: Difference, gate: Gate) -> Check:
    if change.retry:
        return Check("inconclusive", "This run only repeats cut items, so it does not test the whole run.")
    checks = [*_failures(change.missing, gate), *_coverage(change)]
    # With other items, even a clear change may come from the items. Runs that name none may well have the same.
    if change.after.responses and (change.paired_items or not change.names_items):
        checks += _limits(change, gate)
    checks.sort(key=lambda check: _WORST_FIRST.index(check.status))
    return Check(checks[0].status, " ".join(check.reason for check in checks))


def is_surely_past(change: Difference, gate: Gate) -> bool:
    """Whether the whole interval of the change in accuracy is past its limit."""
    gap, limit = change.accuracy_difference, gate.max_accuracy_drop
    return gap is not None and limit is not None and gap.is_below(-limit)


def _failures(missing: Missing | None, gate: Gate) -> Iterator[Check]:
    """Checked whatever limits are given, so that a run cannot pass on its few answers."""
    if not missing or not (rise := missing.failure_difference):
        return
    limit = _DEFAULT_DROP if gate.max_accuracy_drop is None else gate.max_accuracy_drop
    (before, after), requests = missing.failed, missing.requests[1]
    reason = f"{after:,} of {count(requests, 'request')} failed, against {before:,} in the baseline."
    if after == requests or _is_past(rise, limit):
        yield Check("fail", reason)
    elif rise.value > limit:
        yield Check("inconclusive", reason)


def _coverage(change: Difference) -> Iterator[Check]:
    if not change.paired_by:
        yield Check("inconclusive", "No item pairs with the baseline, so the runs may have had different items.")
    elif change.after.responses and change.coverage < _ENOUGH_COVERAGE:
        yield Check("inconclusive", f"Only {percent(change.coverage)} of the baseline's items could be compared.")


def _limits(change: Difference, gate: Gate) -> Iterator[Check]:
    missing, gain = change.missing, change.accuracy_difference
    if gate.max_accuracy_drop is not None:
        yield _accuracy(change, gate.max_accuracy_drop)
    elif gain and gain.is_below(0):
        yield Check("pass", f"Accuracy fell by {points(-gain.value)}, but no limit on it was given.")
    if (limit := gate.max_token_increase) is not None:
        worst = missing.worst_token_ratio if missing else change.token_ratio
        yield _spending("Token use", "token counts", change.token_ratio, worst, limit)
        whole, read = change.all_tokens_ratio, change.input_ratio
        if not change.cost_ratio and whole and read and _is_past(_rise(whole), limit) and _is_past(_rise(read), limit):
            yield Check("inconclusive", f"Input rose by {percent(read.value - 1)}. Add --prices to check the cost.")
    if gate.max_cost_increase is not None:
        limit = gate.max_cost_increase
    if limit is not None and (change.cost_ratio or gate.max_cost_increase is not None):
        worst = missing.worst_cost_ratio if missing else change.cost_ratio
        yield _spending("Cost", "costs", change.cost_ratio, worst, limit)


def _rise(ratio: Estimate) -> Estimate:
    return ratio.mapped(lambda times: times - 1)


def _accuracy(change: Difference, limit: float) -> Check:
    seen, missing = change.accuracy_difference, change.missing
    charged, worst = (missing.charged_accuracy, missing.worst_accuracy) if missing else (seen, seen)
    allowed = f"the limit of {points(limit)}"
    if charged is None or worst is None:
        done = change.completion_difference
        if done and _is_past(done.mapped(operator.neg), limit):  # a cut response is never correct
            return Check("fail", f"Completion fell by {points(-done.value)}, which is past {allowed}.")
        return Check("inconclusive", "Accuracy cannot be checked without grades in both runs.")
    if _is_past(charged.mapped(operator.neg), limit):
        counting = ", counting failed requests as wrong" if missing and any(missing.failed) else ""
        return Check("fail", f"Accuracy fell by {points(-charged.value)}{counting}, which is past {allowed}.")
    if worst.low is None:
        return Check("inconclusive", "There are too few items to check accuracy.")
    most = -worst.low
    if round(most, 12) <= limit:
        return Check("pass", f"Accuracy is within {allowed}.")
    unknown = " if missing results go against the run" if worst != seen else ""
    return Check("inconclusive", f"Accuracy may have fallen by up to {points(most)}{unknown}, which is past {allowed}.")


def _spending(what: str, needs: str, ratio: Estimate | None, worst: Estimate | None, limit: float) -> Check:
    if ratio is None or worst is None:
        return Check("inconclusive", f"{what} cannot be checked without {needs} in both runs.")
    allowed = f"the limit of {limit * 100:g}%"
    if _is_past(_rise(ratio), limit):
        return Check("fail", f"{what} rose by {percent(ratio.value - 1)}, which is past {allowed}.")
    if ratio.high is None or worst.high is None:
        return Check("inconclusive", f"There are too few items to check {what.lower()}.")
    most = max(ratio.high, worst.high) - 1
    if round(most, 12) <= limit:
        return Check("pass", f"{what} is within {allowed}.")
    unknown = " if what is missing was as high as anything seen" if ratio.high - 1 <= limit else ""
    return Check("inconclusive", f"{what} may have risen by up to {percent(most)}{unknown}, which is past {allowed}.")


def _is_past(harm: Estimate, limit: float) -> bool:
    """Past the limit, and more than noise."""
    return round(harm.value, 12) > limit and harm.is_above(0)
