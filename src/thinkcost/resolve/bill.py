"""What each call cost, and how much of that went to each kind of token. A log's own cost comes before any price."""

from collections.abc import Callable

import numpy as np
import polars as pl

from thinkcost.resolve.rates import Matrix, counts_of, fitted_rates
from thinkcost.schema import BILL, DEAREST_TOKEN, OF_COST, USUAL_RATES
from thinkcost.wording import count, listing

# Gives each call's rates in dollars for a token, with NaN where it has none, and adds to the notes.
Prices = Callable[[pl.DataFrame, list[str]], Matrix]

_TOO_FAR = 10  # times, between a cost and what its tokens come to
_MOST_UNSPLIT = 0.05  # of a run's cost, which may be split at the usual rates


def with_bill(calls: pl.DataFrame, prices: Prices | None, notes: list[str]) -> pl.DataFrame:
    """Also adds `likely_cost`, which fills missing costs at the log's own rates. Only replays use it."""
    has_usage = pl.sum_horizontal("tokens", "input_tokens") > 0
    calls = calls.with_columns(
        pl.when((pl.col(name) > 0) | ~has_usage & (name == "cost")).then(name) for name in ("cost", "episode_cost")
    )
    if not (prices or calls["cost"].sum() or calls["episode_cost"].sum()):
        if calls["episode"].count() and calls["tokens"].count():
            notes.append("No costs were read. For dollars, add --prices genai, or --prices FILE.")
        unknown = OF_COST | {"likely_cost": pl.Float64, "cost_shared": pl.Boolean, "cost": pl.Float64}
        return calls.with_columns(pl.lit(None, kind).alias(name) for name, kind in unknown.items())
    counts = counts_of(calls)
    fitted = fitted_rates(calls, counts)
    listed = prices(calls, notes) if prices else np.full(counts.shape, np.nan)
    at_fitted, at_listed = _parts(counts, fitted), _parts(counts, listed)
    parts = np.where(np.isnan(at_fitted), at_listed, at_fitted)
    at_usual = np.nan_to_num(counts) * USUAL_RATES
    logged = _with_totals_shared(calls, parts.sum(axis=1), at_usual.sum(axis=1))
    is_priced = np.isnan(logged) & ~np.isnan(counts[:, 3]) & ~np.isnan(at_listed[:, 0])
    cost = np.where(is_priced, at_listed.sum(axis=1), logged)
    parts = np.where(is_priced[:, None], at_listed, parts)
    calls = calls.with_columns(
        pl.Series("cost", cost, nan_to_null=True),
        pl.Series("likely_cost", np.where(np.isnan(cost), at_fitted.sum(axis=1), cost), nan_to_null=True),
        cost_shared=pl.Series(calls["cost"].is_null().to_numpy() & ~np.isnan(logged)),
        cost_estimated=pl.when(pl.lit(pl.Series(~np.isnan(cost)))).then(pl.Series(is_priced)),
    )
    notes += _about_odd_costs(calls, logged, counts, parts.sum(axis=1))
    return calls.with_columns(_split(calls, counts, parts, at_usual))


def with_saved_bill(table: pl.DataFrame, prices: Prices | None, notes: list[str]) -> pl.DataFrame:
    """A saved table keeps its bill. Without one, each response is taken as one call."""
    if table["output_cost"].count() and not prices:
        return table
    absent = {
        "episode_cost": pl.Float64,
        "provider": pl.String,
        "thread": pl.String,
        "long_cache_write_tokens": pl.Int64,
    }
    calls = table.with_columns(
        *(pl.lit(None, kind).alias(name) for name, kind in absent.items()),
        run_name="run",
        response=pl.int_range(pl.len()),
    )
    new, kept = with_bill(calls, prices, notes), pl.col("output_cost").is_not_null()
    return table.with_columns(
        *(pl.when(kept).then(name).otherwise(new[name]) for name in BILL.values()),
        *(pl.col(name).fill_null(new[name]) for name in ("cost", "cost_estimated")),
        unpriced_calls=pl.when(pl.col("cost").is_null() & new["cost"].is_not_null())
        .then(0)
        .otherwise("unpriced_calls"),
    )


def _parts(counts: Matrix, rates: Matrix) -> Matrix:
    """A whole row is NaN if any kind of token that the call has lacks a rate."""
    parts = np.where(np.nan_to_num(counts) > 0, counts * rates, 0 * rates[:, 3:])
    return np.where(np.isnan(parts).any(axis=1, keepdims=True), np.nan, parts)


def _with_totals_shared(calls: pl.DataFrame, at_rates: np.ndarray, at_usual: np.ndarray) -> np.ndarray:
    """What an episode's total holds beyond its calls' costs goes to those that have none, or else to all."""
    cost, total, response = (calls[name].to_numpy() for name in ("cost", "episode_cost", "response"))

    def over_episode(values: np.ndarray) -> np.ndarray:
        return np.bincount(response, values)[response]

    lacking = np.isnan(cost)
    rest = total - over_episode(np.nan_to_num(cost))
    weights = (np.where(over_episode(np.isnan(at_rates)) > 0, at_usual, at_rates) + 1e-12) * (
        lacking | (over_episode(lacking) == 0)
    )
    return np.where(rest > 1e-6 * total, np.nan_to_num(cost) + rest * weights / over_episode(weights), cost)


def _split(calls: pl.DataFrame, counts: Matrix, parts: Matrix, at_usual: Matrix) -> list[pl.Series]:
    """Each cost in proportion to its parts. A kind that the log does not count stays unknown."""
    costs = calls.select("run", "cost", unsplit=pl.col("cost") * pl.Series(np.isnan(parts[:, 0])))
    is_little = costs.select((pl.sum("unsplit") < _MOST_UNSPLIT * pl.sum("cost")).over("run")).to_numpy()
    parts = np.where(np.isnan(parts) & is_little, at_usual, parts)
    whole = parts.sum(axis=1, keepdims=True)
    paid = np.where(
        np.isnan(counts), np.nan, costs["cost"].to_numpy()[:, None] * parts / np.where(whole > 0, whole, np.nan)
    )
    return [pl.Series(name, each, nan_to_null=True) for name, each in zip(BILL.values(), paid.T, strict=True)]


def _about_odd_costs(calls: pl.DataFrame, logged: np.ndarray, counts: Matrix, at_rates: np.ndarray) -> list[str]:
    tokens = np.where(np.isnan(counts[:, 0]), np.nan, np.nansum(counts, axis=1))
    at_rates = np.where(np.isnan(tokens) | (at_rates == 0), np.nan, at_rates)
    odd = (
        (logged > DEAREST_TOKEN * tokens) & (tokens > 0)
        | (logged > _TOO_FAR * at_rates)
        | (logged < at_rates / _TOO_FAR)
    )
    if not odd.any():
        return []
    worst = int(np.argmax(np.where(odd, np.abs(logged - np.nan_to_num(at_rates)), -1)))
    row, runs = calls.row(worst, named=True), listing(calls["run"].filter(odd).unique(maintain_order=True), 3)
    expected = "" if np.isnan(at_rates[worst]) else f", which come to ${at_rates[worst]:,.4g}"
    return [
        f"{runs}: the logged cost of {count(int(odd.sum()), 'call')} cannot be right for the tokens, "
        "and still counts in totals. "
        f"{row['file']}, row {row['row']} has ${logged[worst]:,.4g} for {tokens[worst]:,.0f} tokens{expected}."
    ]
