"""A run's findings, the weightiest first, and so its profile."""

from typing import NamedTuple

from thinkcost import numerals as n
from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose import failure_findings
from thinkcost.diagnose.bottlenecks import BALANCED, CORRECTNESS, DEGENERATE, TRUNCATION, VERBOSITY, bottlenecks
from thinkcost.diagnose.cap_advice import LEAST_SAVING, cap_advice
from thinkcost.diagnose.finding import Finding, costliest
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.verbosity_finding import verbosity, was_assessed
from thinkcost.wording import listing

_BUILDERS = {
    DEGENERATE: failure_findings.degenerate,
    TRUNCATION: failure_findings.truncation,
    CORRECTNESS: failure_findings.correctness,
}
_CLOSE = " The call is close: the interval straddles the threshold."


class Diagnosis(NamedTuple):
    findings: list[Finding]
    notes: list[str]

    @property
    def profile(self) -> str | None:
        return self.findings[0].kind if self.findings else None


def diagnose(run: Run, peers: list[Run], figures: dict[str, Figures], limits: Thresholds) -> Diagnosis:
    own = figures[run.name]
    found = bottlenecks(run, own, limits)
    findings = [_BUILDERS[kind](run, own, found) for kind in found.gains]
    for finding in findings:
        finding.close = all(test.close for test in found.tests if test.kind == finding.kind and test.applies)
    if CORRECTNESS not in found.gains and (wordy := verbosity(run, peers, figures, limits)):
        if found.wants_room:
            wordy.remedy = f"Once responses finish, go on to their length. {wordy.remedy}"
        findings.append(wordy)
    for finding in findings:
        finding.evidence += _CLOSE * finding.close
    if findings or not own.completion:
        return Diagnosis(findings, [])

    advice = cap_advice(run, found, limits.max_loss)
    if not own.conditional_correctness:
        return Diagnosis([], [advice.text] if advice.cap else [])
    completed, correct = (n.value(rate, "%") for rate in (own.completion, own.conditional_correctness))
    evidence = f"{completed} of the responses are completed, and {correct} of those are correct."
    near = [test.measure for test in found.tests if test.close]
    if near:
        evidence += f" The call is close on {listing(near)}: the interval straddles the threshold."
    if not was_assessed(own, peers):
        evidence += " Verbosity was not assessed: there is no reference, peer or reliable workload fit."
    saves_nothing = advice.lower and advice.lower.saving < LEAST_SAVING
    options = f"--max-tokens {advice.cap}" if advice.cap and not saves_nothing else None
    return Diagnosis(
        [Finding(BALANCED, evidence, advice.text, costliest(run, run.tokens >= 0), options, bool(near))], []
    )


def diagnose_by_fixed_rules(run: Run, own: Figures, limits: Thresholds) -> Diagnosis:
    """The widely copied recipe: the first match wins."""
    traces, fit = own.traces, own.workload
    rules = (
        (TRUNCATION, "Completion", own.completion, "under", limits.completion, run.cut, "Raise the cap."),
        (CORRECTNESS, "Conditional correctness", own.conditional_correctness, "under", limits.correctness,
         ~run.cut & ~run.correct, "Try worked examples or a stronger model."),
        (DEGENERATE, "Repetition", traces.repetition if traces else None, "above", limits.repetition,
         run.numbers("repetition") > limits.repetition, "Try a repetition penalty or another prompt."),
        (VERBOSITY, "Overhead", fit.overhead if fit else None, "above", limits.overhead,
         run.correct, "Cut the boilerplate."),
        (VERBOSITY, "Coupling", fit.coupling if fit else None, "above", limits.coupling,
         run.correct, "Split large items."),
    )  # fmt: skip
    for kind, measure, estimate, side, limit, where, remedy in rules:
        if estimate and (estimate.value < limit if side == "under" else estimate.value > limit):
            close = estimate.straddles(limit)
            evidence = f"{measure} is {n.ranged(estimate)}, {side} {limit:g}." + _CLOSE * close
            if kind == TRUNCATION and traces and traces.looping_cut:
                remedy += f" That is the recipe; it will not help the {traces.looping_cut:,} cut responses that loop."
            return Diagnosis([Finding(kind, evidence, remedy, costliest(run, where), None, close)], [])
    balanced = Finding(BALANCED, "None of the fixed rules applies.", "Nothing to change.")
    return Diagnosis([balanced] if own.conditional_correctness else [], [])
