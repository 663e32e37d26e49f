"""Notes on what the user must know before trusting a run's figures."""

from collections.abc import Iterator

import polars as pl

from thinkcost.analyse.call_list import call_list
from thinkcost.analyse.differences import Retry, retry_counts
from thinkcost.analyse.run_figures import Figures, Study
from thinkcost.analyse.runs import Run
from thinkcost.analyse.waste import wasteful_loops
from thinkcost.numerals import money, percent, rounded
from thinkcost.schema import LAST_CALL
from thinkcost.vocabulary import CRASHED, finish_meaning
from thinkcost.wording import count, listing

_SMALL_SAMPLE = 30
_NEAR_MISSES_SAID = 0.01  # of the graded responses
_SIGNS_OF_HIDDEN_REASONING = {
    "log": "The text leaves out the reasoning, or has only a summary of it",
    "model": "This is a reasoning model, but the text leaves out its reasoning",
    "empty_replies": "The replies are empty or short, so the text probably leaves out the reasoning",
    "short_replies": "The replies have only a few tokens, so the text may leave out the reasoning",
}


def data_notes(study: Study) -> dict[str, list[str]]:
    """The notes that every command gives, by run."""
    return {run.name: list(_about_data(run, study.figures[run.name])) for run in study.runs}


def _about_data(run: Run, figures: Figures) -> Iterator[str]:
    def how_many(condition: pl.Expr) -> int:
        return int(run.where(condition).sum())

    responses, outcomes = len(run.cut), figures.outcomes
    if outcomes["error"]:
        retried = outcomes["error"] - run.failures.height
        made_good = f" A retry has made good {retried:,} of them." if retried else ""
        yield (
            f"{count(outcomes['error'], 'episode' if run.is_agent else 'request')} failed: counted as errors, "
            f"and left out of every rate.{made_good}"
        )
    if not responses:
        return
    if retry := retry_counts(run):
        yield about_retry(retry)
    if figures.items < _SMALL_SAMPLE:
        yield f"The sample is small: under {_SMALL_SAMPLE} items."
    yield from _about_tokens(run)
    yield from _about_costs(run, figures)
    yield from _about_cuts(run, figures)
    yield from _about_thinking_budget(run)
    yield from _about_caps(run)
    if cut_but_correct := int((run.cut & run.where(pl.col("correct"))).sum()):
        yield (
            f"{count(cut_but_correct, f'cut {run.noun}')} graded correct: counted as cut. "
            f"By the log's own grades, accuracy is {figures.logged_accuracy:.1%}."
        )
    if earlier := how_many((pl.col("earlier_cuts") > 0) & (pl.col("outcome") != "cut")):
        yield f"{count(earlier, f'completed {run.noun}')} had an earlier call that was cut."
    if honest := int((run.looping & ~wasteful_loops(run)).sum()):
        yield (
            f"{count(honest, 'response')} repeated text in the reply and then ended. "
            "That shows as looping, but may be what was asked for, so it is no finding."
        )
    yield from _about_grades(run, figures)


def _about_costs(run: Run, figures: Figures) -> Iterator[str]:
    rows = run.rows
    if not rows["logged_cost"].count():
        return
    listed = call_list(run)
    if listed and listed.where(pl.col("cost_shared")).mean() > 0.1:
        yield "Costs are logged for whole episodes. Each call's is an estimate from its tokens, and so is each saving."
    if run.has_episodes and (calls := rows["unpriced_calls"].sum()):
        more = listed.spend.sum() - float(rows["logged_cost"].sum()) if listed and listed.in_dollars else 0
        yield (
            f"No cost for {count(int(calls), 'call')} in "
            f"{count(int(rows['unpriced_calls'].gt(0).sum()), run.noun)}, which the total leaves out."
            + (
                f" At this log's own rates they add about {money(more)}, and means, findings and replays count that."
                if more > 1e-9
                else ""
            )
        )
    elif lacking := rows["cost"].null_count():
        yield f"No cost for {count(lacking, run.noun)}, which the total leaves out."
    if 0 < (lacking := rows["input_tokens"].null_count()) < rows.height:
        yield f"No count of input tokens for {count(lacking, run.noun)}, which the total leaves out."
    if figures.total_cost and not figures.bill and rows["input_tokens"].count():
        yield "The costs do not show each kind of token's rate, so the bill is not split. For that, add --prices."


def _about_caps(run: Run) -> Iterator[str]:
    cap, length, asked = run.caps
    past = run.rows.filter(~pl.col("tokens_estimated") & LAST_CALL.gt(1.05 * pl.col("max_tokens")))
    if past.height and run.service.cap_limits_reasoning:
        instead = f", and cut at {cap:,} instead" if cap and asked else ""
        yield (
            f"{count(past.height, 'response')} ran past the cap asked for ({past['max_tokens'][0]:,}), "
            f"so the server did not apply it{instead}."
        )
    elif cap and asked:
        yield f"The requests asked for a cap of {asked:,}, but the server cut at {cap:,}."
    if length and cap != length:
        yield f"Its caps differ: some responses were cut at {length:,}, and others are longer."


def _about_tokens(run: Run) -> Iterator[str]:
    responses = len(run.cut)
    if estimated := int(run.where(pl.col("tokens_estimated")).sum()):
        some = "" if estimated == responses else f" for {count(estimated, 'response')}"
        yield f"Token counts are estimates{some}, as no exact count was read. They leave out any hidden reasoning."
    unknown = run.rows["tokens"].null_count()
    if unknown == responses and (why := why_no_tokens(run)):
        yield f"No token figures, no ranking by tokens and no advice on the cap. {why}"
    elif unknown == responses:
        yield "No token counts were read, so there are no token figures."
    elif unknown:
        yield f"No token count for {count(unknown, 'response')}; token figures cover only those that have one."


def why_no_tokens(run: Run) -> str | None:
    """For a run whose tokens were not estimated from its text."""
    signs = run.rows["hidden_evidence"].drop_nulls()
    if signs.is_empty():
        return None
    return (
        f"{_SIGNS_OF_HIDDEN_REASONING.get(signs[0], _SIGNS_OF_HIDDEN_REASONING['log'])}, and no token counts were "
        "read. Log the usage that the server reports, or give --map tokens=COLUMN."
    )


def _about_cuts(run: Run, figures: Figures) -> Iterator[str]:
    if uncertain := int(run.where(pl.col("cut_uncertain")).sum()):
        least, most = figures.completion_range or (None, None)
        yield (
            f"{count(uncertain, 'response')} with no finish reason seemed to be cut, from the length or from an empty "
            f"or unfinished reply. That is not certain, so completion is between {percent(least)} and {percent(most)}."
        )
    elif not run.rows["finish_reason"].count() and not run.cut.any():
        yield f"No finish reasons were read, and no {run.noun} seems to be cut."
    ends = run.rows["finish_reason"].filter(~run.cut).drop_nulls().unique().sort() if run.is_agent else ()
    if unknown := [end for end in ends if not finish_meaning(end) and end not in (CRASHED, "success")]:
        yield (
            f"Episodes that end with {listing(map(repr, unknown))} count as completed, since that names no known limit."
        )
    while_thinking = run.where(pl.col("cut_by") == "thinking")
    said_stop = run.where(pl.col("finish_reason").str.to_lowercase() == "stop")
    if at_cap := int((run.cut & said_stop & ~while_thinking).sum()):
        yield f"{count(at_cap, 'response')} with finish reason 'stop' ended at a cap with no answer: counted as cut."
    if while_thinking.any():
        yield f"{count(int(while_thinking.sum()), 'response')} stopped while thinking, with no reply: counted as cut."


def _about_thinking_budget(run: Run) -> Iterator[str]:
    reached = run.rows.filter("at_thinking_budget")
    if reached.is_empty():
        return
    # A response with several calls has their sum, so the lower quartile is nearer to one call's budget.
    seen = int(reached.select(pl.col("reasoning_tokens").quantile(0.25, "higher")).item() or 0)
    logged = reached["thinking_budget"].drop_nulls().unique().sort()
    if len(logged):
        budget = f"the thinking budget of {listing(f'{size:,}' for size in logged)} tokens"
    elif reached["reasoning_estimated"].any():
        budget = f"what seems to be a thinking budget, at an estimated {rounded(seen, 2)} tokens"
    else:
        budget = f"what seems to be a thinking budget, at about {seen:,} tokens"
    if far_past := reached.filter(pl.col("reasoning_tokens") > 2 * pl.col("thinking_budget") * pl.col("calls")).height:
        budget += f", and {far_past:,} went on to over twice that"
    yield (
        f"{reached.height:,} of {count(len(run.cut), 'trace')} reached {budget}. That alone is not a cut, since the "
        "model can still answer. Without the budget, lengths and accuracy could differ."
    )


def _about_grades(run: Run, figures: Figures) -> Iterator[str]:
    graders = dict(run.rows["grader"].filter(~run.cut).value_counts().rows())
    if not run.graded.any() and graders.get("undecided"):
        yield "No answer could be compared with its gold answer, so correctness is unknown."
    elif not run.graded.any():
        hint = "" if run.is_agent else " Give --map correct=COLUMN or --map gold=COLUMN."
        yield f"No grades were read, so correctness is unknown.{hint}"
    elif ungraded := int((~run.graded & ~run.cut).sum()):
        yield f"No grade for {count(ungraded, f'completed {run.noun}')}; correctness is measured on the others."
    if graders.get("thinkcost") and run.graded.any():
        yield "Answers were graded by thinkcost against the gold answer."
    near = run.where(pl.col("near_miss")) & run.judged
    if near.sum() >= max(1, _NEAR_MISSES_SAID * run.judged.sum()) and figures.completion:
        accuracy = figures.completion.value * (run.correct | near).sum() / run.judged.sum()
        yield (
            f"Our grader finds the gold answer in {count(near.sum(), 'response')} that the log grades wrong. "
            f"If it is right, accuracy is {percent(accuracy)}. Check with --regrade."
        )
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
