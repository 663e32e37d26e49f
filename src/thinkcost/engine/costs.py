"""Filling in what each response cost, where the log does not say."""

import polars as pl

from thinkcost.read.prices import PriceSource, read_prices
from thinkcost.wording import listing


def with_costs(table: pl.DataFrame, source: PriceSource) -> tuple[pl.DataFrame, list[str]]:
    names = pl.concat([table["run"], table["model"]]).drop_nulls().unique()
    prices, origin = read_prices(source, names.to_list())

    def price(side: str) -> pl.Expr:
        known = {name.casefold(): getattr(each, side) for name, each in prices.items()}
        names = (pl.col(name).str.to_lowercase() for name in ("run", "model"))
        return pl.coalesce(name.replace_strict(known, default=None, return_dtype=pl.Float64) for name in names)

    prompt = pl.col("input_tokens") * price("input")
    priced = (pl.col("tokens") * price("output") + prompt.fill_null(0)) / 1e6
    unpriced, partly = (
        table.filter(pl.col("cost").is_null(), pl.col("outcome") != "error", lacking)["run"].unique(maintain_order=True)
        for lacking in (price("output").is_null(), priced.is_not_null() & prompt.is_null())
    )
    notes = [f"Costs that the log lacks come from {origin}, with no discount for caching or batches."]
    notes += [f"No price for {listing(unpriced)}, so the cost is unknown."] * bool(len(unpriced))
    notes += [f"{listing(partly)}: costs are of generated tokens only, for want of prompt counts or prices."] * bool(
        len(partly)
    )
    return table.with_columns(cost=pl.col("cost").fill_null(priced)), notes
