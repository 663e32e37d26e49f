"""The gate for CI: is a change within the limits?"""

import math
from dataclasses import dataclass
from typing import Literal

from thinkcost import numerals as n
from thinkcost.analyse.differences import Difference
from thinkcost.analyse.intervals import Estimate
from thinkcost.errors import InputError

Result = Literal["pass", "fail", "inconclusive"]
ENOUGH_COVERAGE = 0.9  # a run that mostly crashed must not pass on what is left


@dataclass(frozen=True)
class Gate:
    max_accuracy_drop: float | None
    max_token_increase: float | None


def gate_from(drop: float | None, increase: float | None) -> Gate:
    """The limits given; with neither, the usual two."""
    if drop is not None and not 0 <= drop <= 1:
        raise InputError(f"--max-accuracy-drop is a share from 0 to 1, such as 0.02 for two points, not {drop}.")
    if increase is not None and not 0 <= increase < math.inf:
        raise InputError(f"--max-token-increase is a share of zero or more, such as 0.10 for 10%, not {increase}.")
    return Gate(0.02, 0.10) if drop is None and increase is None else Gate(drop, increase)


def judge(change: Difference, gate: Gate) -> tuple[Result, str]:
    if change.retry:
        return "inconclusive", "A retry of cut items is no test of the whole run."
    checks: list[tuple[Result, str]] = []
    if change.coverage < ENOUGH_COVERAGE:
        checks.append(("inconclusive", f"only {n.percent(change.coverage)} of the responses could be compared"))
    if gate.max_accuracy_drop is not None and change.accuracy_difference is None:
        checks.append(("inconclusive", "accuracy cannot be checked without grades in both runs"))
    elif gate.max_accuracy_drop is not None:
        result = _check(change.accuracy_difference, -1, 0, gate.max_accuracy_drop)
        checks.append((result, f"accuracy {_PHRASES[result]} a drop of {n.points(gate.max_accuracy_drop)}"))
    if gate.max_token_increase is not None:
        result = _check(change.token_ratio, 1, 1, gate.max_token_increase)
        checks.append((result, f"token use {_PHRASES[result]} a rise of {gate.max_token_increase * 100:g}%"))
    checks.sort(key=lambda check: list(_PHRASES).index(check[0]))
    return checks[0][0], "; ".join(reason for _, reason in checks).capitalize() + "."


_PHRASES: dict[Result, str] = {"fail": "is past", "inconclusive": "cannot be shown to be within", "pass": "is within"}


def _check(estimate: Estimate | None, worse: int, unchanged: float, limit: float) -> Result:
    if estimate is None or estimate.low is None or estimate.high is None:
        return "inconclusive"
    least, harm, most = sorted(
        round(worse * (end - unchanged), 12) for end in (estimate.low, estimate.value, estimate.high)
    )
    if harm > limit and least > 0:
        return "fail"
    return "pass" if most <= limit else "inconclusive"
