"""Notes on figures that are missing or unreliable, and the options that would give them. They go with the details."""

from collections.abc import Iterator

import polars as pl

from thinkcost.analyse.run_figures import Figures
from thinkcost.analyse.runs import Run
from thinkcost.analyse.workload import RELIABLE_POINTS, RELIABLE_R2
from thinkcost.wording import count


def about_missing_figures(run: Run, figures: Figures, peer_workload: bool) -> Iterator[str]:
    if not len(run.cut):
        return
    if figures.items < 3:
        yield "A mean needs 3 items to have an interval."
    if figures.tokens_estimated and figures.traces:
        yield "To count the tokens of the text exactly, give --tokenizer NAME."
    fit, traces, reference = figures.workload, figures.traces, figures.reference
    if not traces and run.where(pl.col("trace_kind") == "hidden").any():
        yield "No trace measures: the log has no reasoning, or only a summary of it. Loops are unknown."
    elif not traces:
        yield "No trace measures: the log has no traces. Loops are unknown."
    elif traces.measured < 0.95 * len(run.cut):
        yield f"Trace measures cover the {count(traces.measured, 'response')} with a full trace."
    elif not run.rows["prompt_id"].count():
        yield "The log has no prompts, so grounding and prompt copying are unknown."
    if not fit and peer_workload:
        yield "No workload figures: --workload peers needs three runs on the same items, with correct responses."
    elif not fit:
        yield "No workload figures: give --workload COLUMN, or --workload peers with three runs on the same items."
    elif fit.points < RELIABLE_POINTS:
        yield f"The workload fit is unreliable: it has under {RELIABLE_POINTS} points."
    elif not fit.reliable:
        yield f"The workload fit is unreliable: R² is under {RELIABLE_R2}, or nothing varies."
    if fit and not run.graded.any():
        yield "With no grades, the workload fit is on completed responses."
    if not run.graded.any():
        return
    if reference and reference.kind == "peers":
        yield (
            "The verbosity reference is the shortest correct response to each item in any run, so it changes when "
            "you add runs. For a fixed one, give --reference-tokens N or --reference-run RUN."
        )
    elif reference:
        source = {
            "tokens": "as given",
            "shortest": "the shortest correct response",
            "run": f"the mean of {reference.run}",
        }
        yield f"The verbosity reference is {reference.tokens:,.0f} tokens, {source[reference.kind]}."
    elif figures.mean_tokens_correct:
        yield "No verbosity score: add a run on the same items, or give --reference-tokens (a number, or shortest)."
