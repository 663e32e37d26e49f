"""The sentences at the top of a report: what limits its figures, and which run is best."""

from collections import Counter
from datetime import timedelta

import polars as pl

from thinkcost.analyse.ranking import Doubt, Ranking
from thinkcost.analyse.run_figures import Study
from thinkcost.analyse.runs import Run
from thinkcost.analyse.series import with_steps_from_names
from thinkcost.numerals import points, value_text, with_interval
from thinkcost.wording import count, listing

_MANY = 0.1  # of a run's responses
_MOST_RANKINGS = 3
_LONG_LOG = timedelta(days=7)


def headlines(study: Study, margin: float) -> list[str]:
    rankings = study.rankings
    lines = [
        *_about_series(study.runs),
        _about_failures(study),
        _about_unknown_cache(study),
        _about_unread_answers(study),
    ]
    if len(rankings) > _MOST_RANKINGS:
        lines.append(_tally(study))
    else:
        lines += [_about_ranking(ranking, study, margin) for ranking in rankings]
    if rankings:
        lines.append(_about_unranked(study))
    elif study.items_differ and sum(bool(each.accuracy) for each in study.figures.values()) > 1:
        lines.append("No best run: the runs have too few items in common, or the log does not name its items.")
    return [line for line in lines if line]


def _about_series(runs: list[Run]) -> list[str]:
    """The line by which a report points to `trend`."""
    rows = with_steps_from_names(pl.concat(run.rows["run", "step", "time", "correct"] for run in runs))
    if rows.is_empty():
        return []
    pointer = "`thinkcost trend` shows what changed, and when."
    if (steps := rows.drop_nulls("step").unique(["run", "step"])["run"].unique_counts().max() or 0) > 1:  # type: ignore[operator]
        return [f"These are {steps!s} steps of training. {pointer}"]
    spans = [run.rows.select(pl.max("time") - pl.min("time")).item() for run in runs if run.rows["time"].count() >= 50]
    if max(spans, default=timedelta()) >= _LONG_LOG:
        return [f"These calls span {rows.select(pl.max('time') - pl.min('time')).item().days:,} days. {pointer}"]
    return []


def _about_failures(study: Study) -> str | None:
    counts = [(run.failures.height, run.with_failures.rows.height, run.name) for run in study.runs]
    failing = sorted(
        (each for each in counts if each[0] >= max(1, _MANY * each[1])), key=lambda each: -each[0] / each[1]
    )
    where = listing((f"{failed:,} of {requests:,} in {name}" for failed, requests, name in failing), 3)
    return f"Many requests failed: {where}. The figures cover only the others, so retry them first." if where else None


def _about_unknown_cache(study: Study) -> str | None:
    names = listing((run.name for run in study.figures.values() if run.cost_is_upper_bound), 3)
    return (
        (
            f"The costs of {names} are upper bounds: the log does not say how much input was cached, "
            "so all of it is priced as fresh. "
            "With a cache, an agent's true bill can be a third of that, or less."
        )
        if names
        else None
    )


def _about_unread_answers(study: Study) -> str | None:
    shares = {}
    for run in study.runs:
        unread = int((run.where(pl.col("grader") == "undecided") & ~run.graded & ~run.cut).sum())
        if unread and unread >= _MANY * (completed := int((~run.cut).sum())):
            shares[run.name] = f"{unread:,} of {count(completed, 'completed response')}"
    if not shares:
        return None
    where = listing((f"{share} in {name}" for name, share in shares.items()), 3)
    return (
        f"thinkcost could not grade {where}. They count as ungraded, not as wrong, so accuracy and any ranking "
        "rest on the other responses. Give your own grades with --map correct=COLUMN."
    )


def _about_unranked(study: Study) -> str | None:
    accuracies = [
        (run.name, run.accuracy) for run in study.figures.values() if run.accuracy and not (run.mean_tokens or run.rank)
    ]
    accuracies.sort(key=lambda each: -each[1].value)
    names = listing((f"{name} ({value_text(accuracy, '%')} accurate)" for name, accuracy in accuracies), 3)
    return f"Not ranked, as there are no token figures: {names}." if names else None


def _tally(study: Study) -> str:
    log_names = {run.name: run.log_name for run in study.runs}
    wins = Counter(log_names[ranking.best] for ranking in study.rankings if ranking.best)
    sets, undecided = f"{len(study.rankings):,} sets of items", len(study.rankings) - wins.total()
    if not wins:
        return f"No best run in any of the {sets}: the data cannot tell."
    winners = listing((f"{name} in {times:,}" for name, times in wins.most_common()), 3)
    return f"Best, of {sets}: {winners}." + (f" In {undecided:,} the data cannot tell." if undecided else "")


def _about_ranking(ranking: Ranking, study: Study, margin: float) -> str:
    scope = f" of {listing(ranking.runs, 3)}" if len(ranking.runs) < len(study.runs) else ""
    if ranking.items_left_out:
        scope += f", leaving out up to {count(ranking.items_left_out, 'item')} that not every run has"
    if any(study.as_ranked[name] is not study.figures[name] for name in ranking.runs):
        scope += f", on what they share ({listing(ranking.benchmarks)})"
    if not any(study.as_ranked[name].outcomes["correct"] for name in ranking.runs):
        return f"No best run{scope}: none has a correct response."
    if ranking.doubt:
        return f"No best run{scope}: {about_doubt(ranking, ranking.doubt, study)}{_about_pooling(ranking, study)}"
    best = study.as_ranked[str(ranking.best)]
    price = f"{'an estimated ' if best.tokens_estimated else ''}{value_text(best.tokens_per_correct, 'tokens')} tokens"
    if best.cost_per_correct:
        dollars = value_text(best.cost_per_correct, "$")
        price = f"{price} ({dollars})" if best.tokens_per_correct and not best.is_agent else dollars
    if ranking.within_noise == [best.name] and best.name == ranking.most_accurate:
        reason = "No other run is as accurate." if not scope else "None of the others is as accurate."
    else:
        reason = f"It is cheaper, in {ranking.cheapest_by}, than the runs of like accuracy, "
        reason += f"and at most {points(margin)} behind any of them."
    accuracy = value_text(best.accuracy, "%")
    reason += _about_pooling(ranking, study)
    return f"Best{scope}: {best.name}, {accuracy} accurate at {price} per correct answer. {reason}"


def _about_pooling(ranking: Ranking, study: Study) -> str:
    averages = {name: macro for name in ranking.runs if (macro := study.as_ranked[name].macro_accuracy)}
    if not averages:
        return ""
    leader = max(averages, key=lambda name: averages[name].value)
    text = " Here each item has the same weight."
    if leader not in (ranking.best, ranking.most_accurate):
        text += f" With the same weight for each benchmark, {leader} is ahead."
    return text


def about_doubt(ranking: Ranking, doubt: Doubt, study: Study) -> str:
    top = study.as_ranked[ranking.most_accurate]
    if doubt.cause == "few_items":
        return f"{count(top.items, 'item')} cannot show one."
    if doubt.cause == "missing":
        return f"failed, ungraded or absent responses could change the order of {top.name} and {doubt.rival}."
    if doubt.cause == "input":
        return f"of {top.name} and {doubt.rival}, one generates less and the other reads less. Add --prices."
    gap = with_interval(doubt.accuracy_difference, "points", "+")
    if doubt.cause == "unranked":
        return f"{top.name} leads them, but {doubt.rival} differs from it by {gap} on the items that both have."
    text = (
        f"the data cannot tell. {top.name} is {value_text(top.accuracy, '%')} accurate. {doubt.rival} differs by {gap}"
    )
    if doubt.price_ratio:
        text += f", at {with_interval(doubt.price_ratio, '×')} the {ranking.cheapest_by} per correct answer"
    return f"{text}."
