"""Notes on what the user must know before trusting a run's figures."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from thinkcost.analyse.differences import Retry, retry_counts
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.analyse.workload import RELIABLE_POINTS, RELIABLE_R2
from thinkcost.numerals import percent
from thinkcost.schema import LAST_CALL
from thinkcost.wording import count, listing

_SMALL_SAMPLE = 30


def merged(notes: dict[str, list[str]]) -> list[str]:
    """Give each note once. A note that is not about every run starts with the names of its runs."""
    runs = defaultdict(list)
    for name, texts in notes.items():
        for text in texts:
            runs[text].append(name)
    return [text if len(names) == len(notes) else f"{listing(names, 8)}: {text}" for text, names in runs.items()]


def data_notes(study: Study) -> dict[str, list[str]]:
    """The notes that every command gives, by run."""
    return {run.name: list(_about_data(run, study.figures[run.name])) for run in study.runs}


def _about_data(run: Run, figures: Figures) -> Iterator[str]:
    def how_many(condition: pl.Expr) -> int:
        return int(run.where(condition).sum())

    responses, outcomes = len(run.cut), figures.outcomes
    if outcomes["error"]:
        yield f"{count(outcomes['error'], 'request')} failed: counted as errors, and left out of every rate."
    if not responses:
        return
    if retry := retry_counts(run):
        yield about_retry(retry)
    if figures.items < _SMALL_SAMPLE:
        yield f"The sample is small: under {_SMALL_SAMPLE} items" + (
            ". A mean needs 3 items to have an interval." if figures.items < 3 else "."
        )
    if estimated := how_many(pl.col("tokens_estimated")):
        some = "" if estimated == responses else f" for {count(estimated, 'response')}"
        yield f"Token counts are estimates{some}, because the log has none. Use --tokenizer NAME to count them."
    if unknown := how_many(pl.col("tokens").is_null()):
        some = (
            "No response has a token count"
            if unknown == responses
            else f"No token count for {count(unknown, 'response')}"
        )
        yield f"{some}; token figures cover only those that have one."
    for column, what in (("cost", "cost"), ("input_tokens", "count of input tokens")):
        if 0 < (lacking := how_many(pl.col(column).is_null())) < responses and run.rows["cost"].count():
            yield f"No {what} for {count(lacking, 'response')}, which the total leaves out."
    if uncertain := how_many(pl.col("cut_uncertain")):
        least, most = figures.completion_range or (None, None)
        yield (
            f"{count(uncertain, 'response')} with no finish reason seemed to be cut. That is not certain, "
            f"so completion is between {percent(least)} and {percent(most)}."
        )
    elif how_many(pl.col("finish_reason").is_null()) == responses and not outcomes["cut"]:
        yield "The log gives no finish reasons, and no response seems to be cut."
    if cut_despite_stop := how_many(
        (pl.col("outcome") == "cut") & (pl.col("finish_reason").str.to_lowercase() == "stop")
    ):
        some = count(cut_despite_stop, "response")
        yield f"{some} with finish reason 'stop' ended at a cap with no answer: counted as cut."
    if past := how_many(~pl.col("tokens_estimated") & LAST_CALL.gt(1.05 * pl.col("max_tokens"))):
        yield f"{count(past, 'response')} ran past the cap asked for, so the server did not apply it."
    if (length := run.cut_length) and run.cap != length:
        yield f"Its caps differ: some responses were cut at {length:,}, and others are longer. Try --by max_tokens."
    if cut_but_correct := int((run.cut & run.where(pl.col("correct"))).sum()):
        yield (
            f"{count(cut_but_correct, 'cut response')} graded correct: counted as cut. "
            f"If they count as correct, as in the log, accuracy is {figures.logged_accuracy:.1%}."
        )
    if earlier := how_many((pl.col("earlier_cuts") > 0) & (pl.col("outcome") != "cut")):
        yield f"{count(earlier, 'completed response')} had an earlier call that was cut."
    yield from _about_grades(run, figures)


def _about_grades(run: Run, figures: Figures) -> Iterator[str]:
    graders = dict(run.rows["grader"].filter(~run.cut).value_counts().rows())
    if not run.graded.any():
        yield "No grades, so correctness is unknown. Give --map correct=COLUMN or --map gold=COLUMN if the log has one."
    elif ungraded := int((~run.graded & ~run.cut).sum()):
        yield f"No grade for {count(ungraded, 'completed response')}; correctness is measured on the others."
    if graders.get("thinkcost") and run.graded.any():
        yield "Answers were graded by thinkcost against the gold answer."
    if partial := int(run.where(pl.col("partial")).sum()):
        yield f"{count(partial, 'partial score')} counted as wrong: only full marks are correct."
    if run.cut.all():
        yield "No response was completed, so there is no conditional correctness."
    elif run.graded.any() and not figures.outcomes["correct"]:
        yield "No response is correct, so the figures that need correct responses are unknown."


def about_retry(retry: Retry) -> str:
    return (
        f"This is a subset, not a whole run: it repeats the items that were cut in {retry.of}. Of its "
        f"{count(retry.responses, 'response')}, {retry.finished_by_cap:,} finished beyond the old cap "
        f"({retry.correct_by_cap:,} correct). Only those needed the higher cap. Another {retry.finished_by_retry:,} "
        f"finished within the old cap ({retry.correct_by_retry:,} correct), so a retry was enough for them."
    )


def about_missing_figures(run: Run, figures: Figures, peer_workload: bool) -> Iterator[str]:
    """Why some of the report's figures are missing or unreliable."""
    if not len(run.cut):
        return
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
