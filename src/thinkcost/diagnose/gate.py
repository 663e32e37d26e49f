"""The gate for CI: is a change within the limits?"""

import math
from dataclasses import dataclass
from typing import Literal

from thinkcost.analyse.differences import Difference
from thinkcost.analyse.intervals import Estimate
from thinkcost.errors import InputError
from thinkcost.numerals import percent, points

GateStatus = Literal["pass", "fail", "inconclusive"]
ENOUGH_COVERAGE = 0.9  # so that a run with many failed requests cannot pass on the remaining ones


@dataclass(frozen=True)
class Gate:
    max_accuracy_drop: float | None
    max_token_increase: float | None


def gate_from(drop: float | None, increase: float | None) -> Gate:
    """Check only the limits that are given. If neither is given, use the default for both."""
    if drop is not None and not 0 <= drop <= 1:
        raise InputError(f"--max-accuracy-drop is a share from 0 to 1, such as 0.02 for two points, not {drop}.")
    if increase is not None and not 0 <= increase < math.inf:
        raise InputError(f"--max-token-increase is a share of zero or more, such as 0.10 for 10%, not {increase}.")
    return Gate(0.02, 0.10) if drop is None and increase is None else Gate(drop, increase)


def check_gate(change: Difference, gate: Gate) -> tuple[GateStatus, str]:
    if change.retry:
        return "inconclusive", "This run only repeats cut items, so it does not test the whole run."
    checks: list[tuple[GateStatus, str]] = []
    if change.coverage < ENOUGH_COVERAGE:
        checks.append(("inconclusive", f"only {percent(change.coverage)} of the responses could be compared"))
    if gate.max_accuracy_drop is not None and change.accuracy_difference is None:
        checks.append(("inconclusive", "accuracy cannot be checked without grades in both runs"))
    elif gate.max_accuracy_drop is not None:
        status = _check(change.accuracy_difference, -1, 0, gate.max_accuracy_drop)
        checks.append((status, f"accuracy {_PHRASES[status]} a drop of {points(gate.max_accuracy_drop)}"))
    if gate.max_token_increase is not None:
        status = _check(change.token_ratio, 1, 1, gate.max_token_increase)
        checks.append((status, f"token use {_PHRASES[status]} a rise of {gate.max_token_increase * 100:g}%"))
    checks.sort(key=lambda check: list(_PHRASES).index(check[0]))
    return checks[0][0], "; ".join(reason for _, reason in checks).capitalize() + "."


_PHRASES: dict[GateStatus, str] = {
    "fail": "is past",
    "inconclusive": "cannot be shown to be within",
    "pass": "is within",
}


def _check(estimate: Estimate | None, worse: int, unchanged: float, limit: float) -> GateStatus:
    """`worse` is 1 if a higher value is worse, and -1 if a lower one is. `unchanged` is the value for no change."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return "inconclusive"
    least, harm, most = sorted(
        round(worse * (end - unchanged), 12) for end in (estimate.low, estimate.value, estimate.high)
    )
    if harm > limit and least > 0:
        return "fail"
    return "pass" if most <= limit else "inconclusive"
