"""Where a run's wrong answers are: in one benchmark, in its large items, or in items that another run solves."""

from typing import NamedTuple

import numpy as np

from thinkcost.analyse.contest import Contest, price_ratio
from thinkcost.analyse.intervals import Mask
from thinkcost.analyse.runs import Run

# Several places are tried, so a gap must be more than the usual two standard errors.
_LEAST_GAP, _STANDARD_ERRORS, _FEWEST_ITEMS = 0.15, 3, 5


class WeakSpot(NamedTuple):
    column: str  # benchmark, workload or input_tokens
    value: str | float  # the benchmark, or the size from which items count as large
    correct: float
    correct_elsewhere: float


class Solver(NamedTuple):
    name: str
    missed: int  # items that the run mostly gets wrong
    solved: int  # those of them that the solver mostly gets right
    price_ratio: float | None  # the solver's over the run's, on all their items
    unit: str


def weak_spot(run: Run) -> WeakSpot | None:
    """The clearest of the places where the run is correct much less often than elsewhere."""
    benchmarks = run.rows["benchmark"]
    places: dict[tuple[str, str | float], Mask] = {
        ("benchmark", name): benchmarks.eq_missing(name).to_numpy()
        for name in benchmarks.drop_nulls().unique().sort().head(200)
    }
    column = "workload" if run.rows["workload"].count() else "input_tokens"
    sizes = run.numbers(column)
    if not np.isnan(sizes).any() and not run.has_episodes:  # an episode's input grows because it goes badly
        places |= {
            (column, float(size)): sizes >= size for size in np.quantile(sizes, [0.25, 0.5, 0.75], method="higher")
        }
    found = []
    for place, inside in places.items():
        here, elsewhere = (run.items.rate(run.correct, run.judged & side) for side in (inside, ~inside))
        gap = elsewhere - here
        if gap.items >= _FEWEST_ITEMS and gap.value >= max(_LEAST_GAP, _STANDARD_ERRORS * gap.error):
            found.append((gap.value / gap.error, WeakSpot(*place, here.value, elsewhere.value)))
    return max(found, key=lambda each: each[0])[1] if found else None


def solver(run: Run, peer: Run) -> Solver | None:
    """How `peer` does on the items that `run` misses. None unless it is clearly the more accurate of the two."""
    contest = Contest(run, peer, on_shared_items=True)
    if not contest.is_more_accurate:
        return None
    mine, theirs = contest.answered.runs
    missed = mine.item_means(mine.judged & ~mine.correct) > 0.5
    solved = missed & (theirs.item_means(theirs.correct) > 0.5)
    ratio = price_ratio(contest.answered, contest.unit)
    return Solver(peer.name, int(missed.sum()), int(solved.sum()), ratio.known, contest.unit) if solved.any() else None
