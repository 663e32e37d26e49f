"""For `--rules fixed`: a widely copied list of rules, of which the first that matches is used."""

from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.diagnose.bottlenecks import BALANCED, CORRECTNESS, DEGENERATE, TRUNCATION, VERBOSITY
from thinkcost.diagnose.finding import Finding, longest_examples
from thinkcost.diagnose.profiles import BORDERLINE, NOTHING_TO_CHANGE, Diagnosis
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.numerals import with_interval


def diagnose_by_fixed_rules(run: Run, own: Figures, limits: Thresholds) -> Diagnosis:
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
            evidence = f"{measure} is {with_interval(estimate)}, {side} {limit:g}." + (BORDERLINE if close else "")
            if kind == TRUNCATION and traces and traces.looping_cut:
                remedy += (
                    f" That is the fixed rule. It will not help the {traces.looping_cut:,} cut responses that loop."
                )
            examples = longest_examples(run, where)
            return Diagnosis([Finding(kind, evidence, remedy, evidence, remedy, examples=examples, close=close)], [])
    balanced = Finding(BALANCED, "None of the fixed rules applies.", NOTHING_TO_CHANGE)
    return Diagnosis([balanced] if own.conditional_correctness else [], [])
