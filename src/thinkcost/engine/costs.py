"""Filling in what each response cost, where the log does not say."""

import polars as pl

from thinkcost.engine.assemble import Measured
from thinkcost.read.prices import PriceSource, read_prices
from thinkcost.wording import listing


def add_costs(measured: Measured, source: PriceSource) -> None:
    table = measured.table
    prices, origin = read_prices(source, pl.concat([table["run"], table["model"]]).drop_nulls().unique().to_list())

    def price(side: str) -> pl.Expr:
        known = {name.casefold(): getattr(each, side) for name, each in prices.items()}
        names = (pl.col(name).str.to_lowercase() for name in ("run", "model"))
        return pl.coalesce(name.replace_strict(known, default=None, return_dtype=pl.Float64) for name in names)

    def runs_where(condition: pl.Expr) -> list[str]:
        without_cost = table.filter(pl.col("cost").is_null(), pl.col("outcome") != "error", condition)
        return without_cost["run"].unique(maintain_order=True).to_list()

    of_input = pl.col("input_tokens") * price("input")
    priced = (pl.col("tokens") * price("output") + of_input.fill_null(0)) / 1e6
    measured.notes.append(f"Costs that the log lacks come from {origin}, with no discount for caching or batches.")
    if runs := runs_where(price("output").is_null()):
        measured.notes.append(f"No price for {listing(runs)}, so the cost is unknown.")
    if runs := runs_where(priced.is_not_null() & of_input.is_null()):
        measured.notes.append(
            f"{listing(runs)}: costs leave out the input, since its token counts or its price are missing."
        )
    cost = pl.col("cost").fill_null(priced)
    measured.table = table.with_columns(cost)
    measured.calls = None if measured.calls is None else measured.calls.with_columns(cost)
