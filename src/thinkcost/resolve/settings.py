"""A table that holds the same items under several settings, such as two efforts or prompts, is several runs."""

import polars as pl

from thinkcost.schema import ITEM_LABEL, SETTING
from thinkcost.vocabulary import SETTING_WORDS, words_of

_FEWEST_ITEMS = 8  # for a column whose name does not say that it is a setting


def split_by_settings(table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """`unnamed` marks the rows whose run is named only after its file."""
    columns = [name for name in table.columns if name.startswith(SETTING) and table[name].drop_nulls().n_unique() > 1]
    for column in sorted(columns, key=lambda name: (not _is_named_as_setting(name), table[name].n_unique(), name)):
        runs = _crossed_runs(table, column)
        if runs.is_empty():
            continue
        name, value, crossed = (
            column.removeprefix(SETTING),
            pl.col(column).fill_null("none"),
            pl.col("run").is_in(runs.implode()),
        )
        label = (
            pl.when(value.str.contains(r"^([\d.]+|(?i:true|false|none))$"))
            .then(pl.lit(f"{name}=") + value)
            .otherwise(value)
        )
        alone = pl.col("unnamed") & (table["run"].n_unique() == 1)
        table = table.with_columns(
            run=pl.when(~crossed).then("run").when(alone).then(label).otherwise(pl.col("run") + " / " + label),
            unnamed=pl.col("unnamed") & ~crossed,
        )
        notes.append(f"The same items were answered under several values of {name!r}, so each is a run.")
    return table


def _is_named_as_setting(column: str) -> bool:
    return not SETTING_WORDS.isdisjoint(words_of(column.removeprefix(SETTING)))


def _crossed_runs(table: pl.DataFrame, column: str) -> pl.Series:
    """A setting is planned, so items have each of its values equally often. An outcome does that only by chance."""
    # Subjects can number their items alike. So unless it is named as a setting, it must leave the prompt as it is.
    item = ITEM_LABEL if _is_named_as_setting(column) else pl.struct(ITEM_LABEL, "prompt_id", "gold").hash()
    rows = table.drop_nulls("item").select("run", "step", item=item, value=pl.col(column))
    counts = rows.group_by("run", "step", "item", "value").len()
    items = counts.group_by("run", "step", "item").agg(values=pl.len(), even=pl.min("len") == pl.max("len"))
    items = items.join(counts.group_by("run").agg(all_values=pl.col("value").n_unique()), on="run").filter(
        pl.col("all_values") > 1
    )
    complete = (pl.col("values") == pl.col("all_values")) & pl.col("even")
    if _is_named_as_setting(column):
        crossed = (pl.col("values") > 1).mean() >= 0.5
    else:
        crossed = (pl.len() >= _FEWEST_ITEMS) & (complete.mean() >= 0.85)
    return items.group_by("run").agg(crossed=crossed).filter("crossed")["run"]
