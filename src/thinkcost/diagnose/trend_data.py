"""The result of `trend`: each series' figures at each point, and its changes."""

from datetime import datetime
from typing import Any

import msgspec

from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.series import Series
from thinkcost.analyse.trend_figures import IS_ODD_COST, Course
from thinkcost.diagnose.merged_notes import merged
from thinkcost.diagnose.thresholds import Thresholds
from thinkcost.diagnose.trend_sentences import about_changes, events, to_ship, when
from thinkcost.numerals import money
from thinkcost.wording import count

At = int | float | str | datetime


class Point(msgspec.Struct):
    at: At  # for a time, the start of its bin
    label: str
    responses: int
    accuracy: Estimate | None
    mean_tokens: Estimate | None
    mean_tokens_correct: Estimate | None
    mean_tokens_wrong: Estimate | None
    mean_input_tokens: Estimate | None
    mean_cost: Estimate | None
    completion: Estimate | None
    cut_rate: Estimate | None
    loop_rate: Estimate | None
    format_failure_rate: Estimate | None
    after_answer: Estimate | None
    error_rate: Estimate | None


class TrendChange(msgspec.Struct):
    at: At  # the first point after it
    of: str
    before: float
    after: float
    until: At | None  # for a gradual change, the first point on the new level
    between: tuple[At, At]  # where it may be
    when: str
    alongside: list[dict[str, Any]]  # the other columns that changed there


class SeriesTrend(msgspec.Struct):
    name: str
    over: str
    bin: str | None
    responses: int
    tokens_estimated: bool
    verdict: str
    sentences: list[str]  # of the verdict
    ship: int | float | None
    changes: list[TrendChange]
    points: list[Point]


class TrendData(msgspec.Struct):
    schema: int
    notes: list[str]
    series: list[SeriesTrend]


def make_trend(all_series: list[Series], limits: Thresholds, notes: list[str]) -> TrendData:
    courses = [Course(series) for series in all_series]
    own_notes = {course.series.name: _notes(course) for course in courses}
    return TrendData(1, [*notes, *merged(own_notes)], [_trend(course, limits) for course in courses])


def _trend(course: Course, limits: Thresholds) -> SeriesTrend:
    series, points, estimates = course.series, [], list(course.estimates())
    for place, (responses, own) in enumerate(estimates):
        completion = cuts.mapped(lambda rate: 1 - rate) if (cuts := own["cut_rate"]) else None
        points.append(Point(series.ats[place], series.label(place), responses, completion=completion, **own))
    found = course.changes()
    ship, sentences = None, about_changes(course, events(found), [own for _, own in estimates])
    if series.over == "step":
        ship, advice = to_ship(course, [point.accuracy for point in points], limits.peer_accuracy)
        sentences.append(advice)
    changes = [
        TrendChange(
            at=series.ats[change.shift.at],
            of=change.of,
            before=change.before,
            after=change.after,
            until=series.ats[change.shift.reached] if change.shift.reached > change.shift.at else None,
            between=(series.ats[change.shift.earliest], series.ats[change.shift.latest]),
            when=when(course, change),
            alongside=[each._asdict() for each in course.moved(change.shift)],
        )
        for change in found
    ]
    estimated, verdict = bool(series.rows["tokens_estimated"].any()), " ".join(sentences)
    return SeriesTrend(
        series.name, series.over, series.bin, series.rows.height, estimated, verdict, sentences, ship, changes, points
    )


def _notes(course: Course) -> list[str]:
    rows, notes = course.series.rows, []
    if (odd := rows.filter(IS_ODD_COST)).height:
        total = money(float(odd["cost"].sum()))
        notes.append(f"The costs here leave out {total} for {count(odd.height, 'response')}, too much for the tokens.")
    if rows["tokens_estimated"].any():
        notes.append("Token counts are estimates from the text.")
    if course.is_paired and not course.has_same_items:
        notes.append(
            "Some points lack items that others have. That moves their figures, but is not taken for a change."
        )
    return notes
