"""How tokens grow with the size of the problem."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from thinkcost.analyse.intervals import Array, Estimate, Mask, Quantity, interval, ratio_interval
from thinkcost.analyse.runs import Run

RELIABLE_POINTS, RELIABLE_R2 = 20, 0.3


class Knee(msgspec.Struct):
    workload: float
    tokens: float
    slope_before: float
    slope_after: float


class Workload(msgspec.Struct):
    overhead: Estimate | None
    coupling: Estimate | None
    tokens_per_unit: Estimate | None
    kappa: Estimate | None
    elasticity: Estimate | None
    r2: float | None
    reliable: bool
    points: int
    knee: Knee | None


class Fit(NamedTuple):
    terms: list[Quantity]
    unexplained: float  # share of the variance


def least_squares(run: Run, outcome: Array, predictors: list[Array], where: Mask) -> Fit | None:
    """An intercept and a slope for each predictor; None if the data cannot determine them."""
    y = outcome[where]
    if len(y) <= len(predictors) or any(np.ptp(each[where]) == 0 for each in predictors):
        return None
    x = np.column_stack([np.ones(len(y)), *(each[where] for each in predictors)])
    scale = np.abs(x).max(axis=0)
    weights = (x / scale) @ np.linalg.pinv((x / scale).T @ (x / scale)) / scale  # each response's weight in each term
    values = y @ weights
    residuals = y - x @ values
    # A response with high leverage pulls the line toward itself, so its residual is too small (the HC2 correction).
    inflated = residuals / np.sqrt(np.maximum(1 - np.einsum("ij,ij->i", weights, x), 0.01))
    terms = [run.items.quantity(value, each * inflated, where) for value, each in zip(values, weights.T, strict=True)]
    return Fit(terms, float(residuals @ residuals / (y.var() * len(y))) if np.ptp(y) else math.nan)


def fitted_responses(run: Run) -> Mask:
    """The line is fitted to the correct responses, or to the completed ones if there are no grades."""
    known = ~np.isnan(run.numbers("workload") + run.tokens)
    return known & (run.correct if run.graded.any() else ~run.cut)


def fit_line(run: Run) -> Fit | None:
    return least_squares(run, run.tokens, [run.numbers("workload")], fitted_responses(run))


def workload_figures(run: Run) -> Workload | None:
    size, tokens, mean = run.numbers("workload"), run.tokens, run.items.mean
    if np.isnan(size + tokens).all():
        return None
    positive = (size > 0) & ~np.isnan(tokens)
    per_unit = mean(tokens / np.where(positive, size, 1), positive)
    kappa = mean(tokens, positive) / (mean(size, positive) * per_unit)
    logged = positive & (tokens > 0)
    power = least_squares(run, np.log(np.where(logged, tokens, 1)), [np.log(np.where(logged, size, 1))], logged)
    fit, points = fit_line(run), int(fitted_responses(run).sum())
    r2 = max(0.0, 1 - fit.unexplained) if fit and not math.isnan(fit.unexplained) else None
    return Workload(
        overhead=interval(fit.terms[0]) if fit else None,
        coupling=interval(fit.terms[1]) if fit else None,
        tokens_per_unit=interval(per_unit, least=0),
        kappa=ratio_interval(kappa),
        elasticity=interval(power.terms[1]) if power else None,
        r2=r2,
        reliable=points >= RELIABLE_POINTS and r2 is not None and r2 >= RELIABLE_R2,
        points=points,
        knee=_knee(run, fit) if fit else None,
    )


def _knee(run: Run, straight: Fit) -> Knee | None:
    """Where the slope changes. The bend must remove 10% of the unexplained variance, and be 4 standard errors."""
    size, where = run.numbers("workload"), fitted_responses(run)
    where &= np.arange(len(where)) % (1 + len(where) // 20_000) == 0  # a sample of this size is enough
    known = size[where]
    if len(known) < 2 * RELIABLE_POINTS or len(np.unique(known)) < 4 or not straight.unexplained > 1e-9:
        return None
    places = np.unique(np.quantile(known, np.linspace(0.15, 0.85, 15), method="nearest"))
    fits = {
        float(place): fit
        for place in places
        if min((known < place).sum(), (known > place).sum()) >= RELIABLE_POINTS / 2
        and (fit := least_squares(run, run.tokens, [size, np.maximum(size - place, 0)], where))
    }
    if not fits:
        return None
    place = min(fits, key=lambda place: fits[place].unexplained)
    start, slope, bend = fits[place].terms
    if fits[place].unexplained > 0.9 * straight.unexplained or abs(bend.value) < 4 * bend.error:
        return None
    return Knee(place, start.value + slope.value * place, slope.value, slope.value + bend.value)
