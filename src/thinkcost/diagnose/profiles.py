"""A run's findings, the most valuable first. The kind of the first one is the run's profile."""

import math
from typing import NamedTuple

from thinkcost.analyse.call_list import call_list
from thinkcost.analyse.run_figures import Study
from thinkcost.analyse.runs import Run
from thinkcost.analyse.waste import runaways
from thinkcost.diagnose.bottlenecks import BALANCED, CORRECTNESS, DEGENERATE, TRUNCATION, Bottlenecks, bottlenecks
from thinkcost.diagnose.cap_advice import CapAdvice, search_caps
from thinkcost.diagnose.correctness_finding import correctness
from thinkcost.diagnose.cut_finding import truncation
from thinkcost.diagnose.finding import Finding, longest_examples
from thinkcost.diagnose.limit_advice import ended_by_limits
from thinkcost.diagnose.money_findings import money_findings
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.verbosity_finding import verbosity, was_assessed
from thinkcost.diagnose.waste_findings import degenerate, runaway
from thinkcost.numerals import value_text
from thinkcost.wording import listing

BORDERLINE = " This is borderline: the interval includes the threshold."
_ONLY_TOTALS = (
    "The log has only each episode's totals, not its calls, so it cannot show cache misses, "
    "repeats or what a limit saves."
)
_USUAL_RATES = (
    "With no rates, the findings' amounts are estimates: cached input counts 0.1, "
    "a cache write 1.25 and output 5 times as much as fresh input."
)
NOTHING_TO_CHANGE = "Nothing to change."


class Diagnosis(NamedTuple):
    findings: list[Finding]
    notes: list[str]

    @property
    def profile(self) -> str | None:
        """What holds the run back; or else the first finding on an agent's money that has a saving."""
        kinds = [each.kind for each in self.findings if each.cost_share is None]
        return next(iter(kinds + [each.kind for each in self.findings if each.saving]), None)


def diagnose(run: Run, study: Study, limits: Thresholds) -> Diagnosis:
    findings, notes = _of_responses(run, study, limits)
    calls = call_list(run) if run.is_agent else None
    if not calls:
        return Diagnosis(findings, notes + ([_ONLY_TOTALS] if run.is_agent and run.rows.height else []))
    of_money = money_findings(calls, limits.max_loss)
    if of_money and not study.figures[run.name].bill:
        notes.append(_USUAL_RATES)
    can_save = any(each.saving for each in of_money)
    return Diagnosis(of_money + [each for each in findings if each.kind != BALANCED or not can_save], notes)


def _of_responses(run: Run, study: Study, limits: Thresholds) -> Diagnosis:
    own, found = study.figures[run.name], bottlenecks(run, limits)
    findings = [finding for kind in found.gains for finding in _findings_of(kind, run, study, found, limits.max_loss)]
    if CORRECTNESS not in found.gains and (verbose := verbosity(run, study, found, limits)):
        findings.append(verbose)
    if not found.gains.keys() & {DEGENERATE, TRUNCATION} and not run.is_agent and runaways(run).any():
        findings += filter(None, [runaway(run, search_caps(run, found, limits.max_loss).advice, limits.loop_share)])
    for finding in findings:
        finding.evidence += BORDERLINE if finding.close else ""
    if findings or not own.completion:
        return Diagnosis(_by_worth(findings), [])

    advice = search_caps(run, found, limits.max_loss).advice
    worth_saying = advice if advice.is_worth_saying(run) else None
    if not own.conditional_correctness or not _has_enough_results(run, limits):
        return Diagnosis([], [advice.text] if worth_saying else [])
    return Diagnosis([_balanced(run, study, found, worth_saying)], [])


def _findings_of(kind: str, run: Run, study: Study, found: Bottlenecks, max_loss: float) -> list[Finding]:
    if kind == DEGENERATE:
        return degenerate(run, found)
    finding = (
        (ended_by_limits(run) or truncation(run, found, max_loss))
        if kind == TRUNCATION
        else correctness(run, study, found)
    )
    finding.close = all(check.close for check in found.checks if check.kind == kind and check.applies)
    return [finding]


def _by_worth(findings: list[Finding]) -> list[Finding]:
    """They come with the largest bottleneck first. If its worth is unknown it stays first, and other such go last."""

    def worth(finding: Finding) -> float:
        if finding.worth is None:
            return math.inf if finding is findings[0] else -math.inf
        return finding.worth

    return sorted(findings, key=worth, reverse=True)


def _has_enough_results(run: Run, limits: Thresholds) -> bool:
    """A run with many failed requests or few grades is not known to be healthy."""
    answered = run.rows.height / run.with_failures.rows.height
    return answered >= limits.completion and float((run.graded | run.cut).mean()) >= 0.5


def _balanced(run: Run, study: Study, found: Bottlenecks, cap: CapAdvice | None) -> Finding:
    own = study.figures[run.name]
    completed, correct = (value_text(rate, "%") for rate in (own.completion, own.conditional_correctness))
    evidence = f"{completed} of the {run.noun}s are completed, and {correct} of those are correct."
    borderline = [check.measure for check in found.checks if check.close]
    if borderline:
        evidence += f" This is borderline for {listing(borderline)}: the interval includes the threshold."
    if not run.is_agent and not was_assessed(own, study.peers[run.name]):
        evidence += " Verbosity was not checked: that needs traces, a reference or another run."
    if cap is None:
        return Finding(BALANCED, evidence, NOTHING_TO_CHANGE, close=bool(borderline))
    examples = longest_examples(run, run.tokens >= 0)
    action = "Change the cap. `thinkcost budget` shows the risk on new items."
    return Finding(
        BALANCED, evidence, cap.text, cap.brief, action, *cap.effect, examples, cap.options, bool(borderline)
    )
