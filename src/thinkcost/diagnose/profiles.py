"""A run's findings, the most important first. The kind of the first one is the run's profile."""

from typing import NamedTuple

from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.diagnose import failure_findings
from thinkcost.diagnose.bottlenecks import BALANCED, CORRECTNESS, DEGENERATE, TRUNCATION, VERBOSITY, bottlenecks
from thinkcost.diagnose.cap_advice import LEAST_SAVING, cap_advice
from thinkcost.diagnose.finding import Finding, longest_examples
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.verbosity_finding import verbosity, was_assessed
from thinkcost.numerals import value_text, with_interval
from thinkcost.wording import listing

_BUILDERS = {
    DEGENERATE: failure_findings.degenerate,
    TRUNCATION: failure_findings.truncation,
    CORRECTNESS: failure_findings.correctness,
}
_BORDERLINE = " This is borderline: the interval includes the threshold."


class Diagnosis(NamedTuple):
    findings: list[Finding]
    notes: list[str]

    @property
    def profile(self) -> str | None:
        return self.findings[0].kind if self.findings else None


def diagnose(run: Run, study: Study, limits: Thresholds) -> Diagnosis:
    own = study.figures[run.name]
    found = bottlenecks(run, own, limits)
    findings = [_BUILDERS[kind](run, own, found) for kind in found.gains]
    for finding in findings:
        finding.close = all(check.close for check in found.checks if check.kind == finding.kind and check.applies)
    if CORRECTNESS not in found.gains and (verbose := verbosity(run, study, limits)):
        if found.needs_higher_cap:
            verbose.remedy = f"Fix the cuts first, and then the length. {verbose.remedy}"
        findings.append(verbose)
    for finding in findings:
        if finding.close:
            finding.evidence += _BORDERLINE
    if findings or not own.completion:
        return Diagnosis(findings, [])

    advice = cap_advice(run, found, limits.max_loss)
    if not own.conditional_correctness:
        return Diagnosis([], [advice.text] if advice.cap else [])
    completed, correct = (value_text(rate, "%") for rate in (own.completion, own.conditional_correctness))
    evidence = f"{completed} of the responses are completed, and {correct} of those are correct."
    borderline = [check.measure for check in found.checks if check.close]
    if borderline:
        evidence += f" This is borderline for {listing(borderline)}: the interval includes the threshold."
    if not was_assessed(own, study.peers[run.name]):
        evidence += " Verbosity was not checked: that needs a reference, another run or a reliable workload fit."
    saves_nothing = advice.lower and advice.lower.saving < LEAST_SAVING
    options = f"--max-tokens {advice.cap}" if advice.cap and not saves_nothing else None
    return Diagnosis(
        [Finding(BALANCED, evidence, advice.text, longest_examples(run, run.tokens >= 0), options, bool(borderline))],
        [],
    )


def diagnose_by_fixed_rules(run: Run, own: Figures, limits: Thresholds) -> Diagnosis:
    """For `--rules fixed`: a widely copied list of rules, of which the first that matches is used."""
    traces, fit = own.traces, own.workload
    rules = (
        (TRUNCATION, "Completion", own.completion, "under", limits.completion, run.cut, "Raise the cap."),
        (CORRECTNESS, "Conditional correctness", own.conditional_correctness, "under", limits.correctness,
         ~run.cut & ~run.correct, "Try worked examples or a stronger model."),
        (DEGENERATE, "Repetition", traces.repetition if traces else None, "above", limits.repetition,
         run.numbers("repetition") > limits.repetition, "Try a repetition penalty or another prompt."),
        (VERBOSITY, "Overhead", fit.overhead if fit else None, "above", limits.overhead,
         run.correct, "Shorten the text that every response repeats."),
        (VERBOSITY, "Coupling", fit.coupling if fit else None, "above", limits.coupling,
         run.correct, "Split large items."),
    )  # fmt: skip
    for kind, measure, estimate, side, limit, where, remedy in rules:
        if estimate and (estimate.value < limit if side == "under" else estimate.value > limit):
            close = estimate.allows(limit)
            evidence = f"{measure} is {with_interval(estimate)}, {side} {limit:g}." + (_BORDERLINE if close else "")
            if kind == TRUNCATION and traces and traces.looping_cut:
                remedy += (
                    f" That is the fixed rule. It will not help the {traces.looping_cut:,} cut responses that loop."
                )
            return Diagnosis([Finding(kind, evidence, remedy, longest_examples(run, where), None, close)], [])
    balanced = Finding(BALANCED, "None of the fixed rules applies.", "Nothing to change.")
    return Diagnosis([balanced] if own.conditional_correctness else [], [])
