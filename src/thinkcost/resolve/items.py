"""Which item each response answers, and which sample of it that is."""

import polars as pl


def with_items(table: pl.DataFrame) -> pl.DataFrame:
    table = _with_true_ids(table)
    key = pl.struct("run", "step", "benchmark", "item").hash()
    has_samples = table.select(key.n_unique()).item() < table.height  # counting within each of many items is slow
    in_order = pl.int_range(pl.len()).over(key) if has_samples else pl.lit(0, pl.Int64)
    numbered = pl.when(pl.col("item").is_not_null() & pl.col("sample").is_null().all().over("run")).then(in_order)
    return table.with_columns(sample=pl.coalesce("sample", numbered))


def _with_true_ids(table: pl.DataFrame) -> pl.DataFrame:
    """Where a run's ids number its samples or requests, or start again in each subject, the prompt is the item."""
    if not table["prompt_id"].count():
        return table
    ids, prompts = pl.struct("benchmark", "item").n_unique(), pl.col("prompt_id").n_unique()
    loose = pl.col("loose_id").any()
    many_prompts = pl.struct("benchmark", "item", "prompt_id").n_unique() > 1.5 * ids
    # Shuffled choices change an item's prompt and its gold letter, and leave it the same item.
    many_golds = (pl.struct("item", "gold").n_unique() > 1.5 * ids) & pl.col("benchmark").is_null().all()
    misleading = many_prompts & (loose | many_golds) | loose & (prompts >= 5) & (ids >= 2 * prompts)
    runs = table.group_by("run").agg(misleading=misleading).filter("misleading")["run"]
    by_prompt = pl.when(pl.col("run").is_in(runs.implode())).then("prompt_id")
    table = table.with_columns(item=by_prompt.fill_null(pl.col("item")))
    if not table["gold"].count():
        return table
    # One prompt with many gold answers asks about something that the log lacks, such as a picture.
    has_no_ids = (pl.col("item") == pl.col("prompt_id")).all()
    unknown = has_no_ids & (pl.struct("prompt_id", "gold").n_unique() > 1.5 * prompts)
    return table.with_columns(pl.when(~unknown.over("run")).then(pl.col("item", "prompt_id")))
