"""What changed along a series, in a few sentences, and which checkpoint to ship."""

import math
from collections.abc import Iterator
from functools import partial

import polars as pl

from thinkcost.analyse.change_points import Shift
from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.run_figures import make_study
from thinkcost.analyse.runs import split_runs
from thinkcost.analyse.trend_figures import FIGURES, Change, Course, Moved
from thinkcost.diagnose.headlines import about_doubt
from thinkcost.numerals import money, percent, points, rounded, small_percent, value_text
from thinkcost.wording import count, listing

_MOST_TOLD, _MOST_RANKED, _FEWEST_RESPONSES, _FEW_POINTS = 3, 20, 20, 20


def events(changes: list[Change]) -> list[list[Change]]:
    """The changes of different figures that may have come together. The clearest leads, and its event comes first."""
    found: list[list[Change]] = []
    for change in sorted(changes, key=lambda change: -change.shift.score):
        together = next((event for event in found if _may_join(change, event)), None)
        if together:
            together.append(change)
        else:
            found.append([change])
    return found


def _may_join(change: Change, event: list[Change]) -> bool:
    own, lead = change.shift, event[0].shift
    overlap = own.earliest <= lead.latest and lead.earliest <= own.latest
    is_vaguer = own.latest - own.earliest > 2 * (lead.latest - lead.earliest) + 4
    is_there = own.at == own.reached and abs(own.at - lead.at) <= 1
    return overlap and (is_there or not is_vaguer) and all(other.of != change.of for other in event)


def about_changes(course: Course, found: list[list[Change]], figures: list[dict[str, Estimate | None]]) -> list[str]:
    told = sorted(found, key=partial(_importance, course), reverse=True)[:_MOST_TOLD]
    sentences = [" ".join(_about_event(course, event)) for event in sorted(told, key=lambda event: event[0].shift.at)]
    if rest := len(found) - len(told):
        sentences.append(f"--details lists {count(rest, 'lesser change')}.")
    explained = {*course.cyclic, *(change.of for event in found for change in event)}
    for key in ("accuracy", "mean_tokens") if len(figures) < _FEW_POINTS else ():
        sentences += [] if key in explained else _swings(course, key, [each[key] for each in figures])
    if not sentences:
        is_small = course.series.rows.height < _FEWEST_RESPONSES
        sentences.append("Too few responses to show a change." if is_small else "No change stands out from noise.")
    if titles := listing(FIGURES[key].title for key in course.cyclic):
        every = "day" if course.series.bin == "hour" else "week"
        sentences.append(f"A pattern that repeats every {every} is not counted as change: in {titles}.")
    return sentences


def _swings(course: Course, key: str, estimates: list[Estimate | None]) -> list[str]:
    """On two points that are much further apart than their intervals."""
    title, unit, *_ = FIGURES[key]
    known = [
        (each.value, each.high - each.low, course.series.label(point))
        for point, each in enumerate(estimates)
        if each and each.low is not None and each.high is not None
    ]
    if not known:
        return []
    (low, one, lowest), (high, other, highest) = min(known), max(known)
    if high - low <= max(1.5 * (one + other), 0.02 if unit == "%" else 0.1 * low):
        return []
    ends = f"{amount(low, unit)} ({lowest}) and {amount(high, unit)} ({highest})"
    return [f"There are swings in {title}, between {ends}. So few points cannot show whether they last."]


def _importance(course: Course, event: list[Change]) -> float:
    """How large the largest change is, times the responses on its smaller side. Ten points count as 1.6 times."""

    def weight(change: Change) -> float:
        start, at, reached, stop, *_ = change.shift
        low, high = sorted([change.before, change.after])
        size = 5 * (high - low) if FIGURES[change.of].unit == "%" else math.log(high / max(low, high / 20))
        return size * min(course.responses(start, at), course.responses(reached, stop))

    return max(map(weight, event))


def when(course: Course, change: Change) -> str:
    shift, label = change.shift, course.series.label
    if shift.reached > shift.at:
        return f"{'From' if course.series.bin else 'Starting at'} {label(shift.at)} and until {label(shift.reached)}"
    if course.series.follows_a_gap(shift.at):
        return f"Between {label(shift.at - 1)} and {label(shift.at)}, where the log has a gap"
    if shift.latest - shift.earliest > 2:
        return f"Around {label(shift.at)} (between {label(shift.earliest)} and {label(shift.latest)})"
    return (
        f"{'At' if course.series.bin in (None, 'second', 'minute', '10 minutes', 'hour') else 'From'} {label(shift.at)}"
    )


def _about_event(course: Course, event: list[Change]) -> Iterator[str]:
    keys = {change.of for change in event}
    implied = {"mean_tokens_correct", "mean_tokens_wrong"}  # if both moved, the mean of all says it
    told = [each for each in event if each.of not in implied or not {*implied, "mean_tokens"} <= keys]
    told.sort(key=lambda change: list(FIGURES).index(change.of))
    yield f"{when(course, event[0])}, {'; '.join(_movement(course, each, event[0].shift) for each in told)}."
    if moved := course.moved(event[0].shift):
        yield f"With it, {'; '.join(map(_about_moved, moved))}."
    for change in event:
        if change.of == "mean_tokens_wrong" and change.after < 0.8 * change.before:
            start, at, reached, stop, *_ = change.shift
            right = course.mean("mean_tokens_correct", reached, stop) / course.mean("mean_tokens_correct", start, at)
            if right > 0.95:
                yield "Only the failures got shorter, so the model may be learning to give up."


def amount(value: float, unit: str) -> str:
    return (
        small_percent(value)
        if unit == "%"
        else money(value)
        if unit == "$"
        else rounded(value, 2 + (100 <= value < 200))
    )


def _movement(course: Course, change: Change, told_at: Shift) -> str:
    start, stop = change.shift.start, change.shift.stop
    if start < told_at.at <= told_at.reached < stop:  # the means must be on either side of the place that is named
        before, after = course.mean(change.of, start, told_at.at), course.mean(change.of, told_at.reached, stop)
        if after > before if change.shift.is_rise else after < before:
            change = change._replace(before=before, after=after)
    title, unit, *_ = FIGURES[change.of]
    old, new = (amount(value, unit) for value in (change.before, change.after))
    size = "" if unit == "%" or not change.before else f" ({rounded(change.after / change.before)}×)"
    return f"{title} {'rose' if change.shift.is_rise else 'fell'} from {old} to {new}{size}"


def _about_moved(moved: Moved) -> str:
    before, after = moved.shares
    if before < 0.05 and after > 0.95:
        return f"{moved.column} changed from {moved.before} to {moved.after}"
    return (
        f"{moved.column} moved from {moved.before} towards {moved.after}, "
        f"which went from {percent(before)} to {percent(after)} of the responses"
    )


def _unplaced_rivals(course: Course, least: float) -> str:
    """Such as a last checkpoint that is named final."""
    rows = course.series.unplaced.drop_nulls("correct")
    runs = rows.group_by("run", "file", maintain_order=True).agg(accuracy=(pl.col("outcome") == "correct").mean())
    rivals = runs.filter(pl.col("accuracy") >= least).sort("accuracy", descending=True).head(1).rows()
    return "".join(f"{run} in {file} ({percent(accuracy)} accurate)" for run, file, accuracy in rivals)


def to_ship(course: Course, accuracies: list[Estimate | None], margin: float) -> tuple[float | None, str]:
    """The checkpoint that the data shows to be best, by the rule that names a best run."""
    graded = {point: accuracy.value for point, accuracy in enumerate(accuracies) if accuracy}
    cannot = "The data cannot tell which checkpoint to ship"
    if len(graded) < 2:
        return None, f"{cannot}: that needs grades."
    if not course.is_paired:
        return None, f"{cannot}, as the steps answer different items. Evaluate a few on the same ones."
    if others := _unplaced_rivals(course, max(graded.values()) - margin):
        return None, f"{cannot}: {others} may be the best, but has no step. `thinkcost report` ranks them all."
    best = sorted(graded, key=graded.__getitem__, reverse=True)[:_MOST_RANKED]
    names = {point: course.series.label(point) for point in best}
    rows = course.series.rows.filter(pl.col("point").is_in(best))
    rows = rows.with_columns(run=pl.col("point").replace_strict(names), step=pl.lit(None, pl.Int64))
    study = make_study(split_runs(rows), rank_margin=margin)
    if not study.rankings or len(study.rankings) > 1:
        return None, f"{cannot}: that needs grades and token counts on the same items."
    ranking = study.rankings[0]
    unranked = [name for name in names.values() if name not in ranking.runs]
    aside = f" Not ranked, for lack of the same items: {listing(unranked, 3)}." if unranked else ""
    if ranking.doubt:
        doubt = about_doubt(ranking, ranking.doubt, study).removeprefix("the data cannot tell. ")
        among = f", of the {len(best)} most accurate" if len(best) < len(graded) else ""
        close = (
            f" Within noise of the top{among}: {listing(ranking.within_noise)}."
            if len(ranking.within_noise) > 2
            else ""
        )
        return None, f"{cannot}: {doubt}{close}{aside}"
    figures, point = study.as_ranked[str(ranking.best)], next(each for each in best if names[each] == ranking.best)
    reason = "No other is as accurate."
    if ranking.within_noise != [ranking.best]:
        reason = f"It is cheaper than those of like accuracy, and at most {points(margin)} behind any."
    text = f"{value_text(figures.accuracy, '%')} accurate at {value_text(figures.mean_tokens, 'tokens')} tokens"
    return course.series.ats[point], f"Ship {ranking.best}: {text}. {reason}{aside}"
