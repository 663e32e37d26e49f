"""Weighing the evidence that a response was cut. Some of it shows only across the whole run."""

import polars as pl

_GREAT_LENGTH = 256  # tokens; below this, equal lengths are everyday


def with_cuts(table: pl.DataFrame) -> pl.DataFrame:
    """Add `cut`, `cut_by` and `cut_uncertain`."""
    finish, ending, cap = pl.col("finish"), pl.col("ending"), pl.col("max_tokens")
    length = pl.coalesce("last_call_tokens", "tokens")
    exact = pl.when(~pl.col("tokens_estimated")).then(length)
    table = table.with_columns(
        length=exact,
        with_prompt=exact + pl.col("input_tokens"),
        empty=ending.is_in(["empty", "unclosed"]).fill_null(False),
        answered=pl.when(ending.is_null())
        .then(pl.col("correct").fill_null(False))
        .otherwise((ending == "final") & ~pl.col("loops_to_the_end")),
        longest=pl.col("tokens").max().over("run"),
    )
    length, empty, answered = pl.col("length"), pl.col("empty"), pl.col("answered")
    in_doubt = finish.is_null() & pl.col("completed").is_null()
    # A server may stop a few tokens short of the cap, which only a missing answer can tell from chance.
    at_cap = ((length - cap).abs() <= pl.when(empty | in_doubt).then(cap // 100).otherwise(0)).fill_null(False)
    piled, capped = (_pile_ups(table, "length"), _is_cap_like(length) | length.is_in(cap.drop_nulls().implode()))
    at_window = pl.col("at_window")
    table = table.with_columns(at_window=table.select(in_doubt.any()).item() and _pile_ups(table, "with_prompt"))

    said = finish.is_in(["cut", "context", "guard"]) | ~pl.col("completed")
    shown = empty | (ending == "midway") | pl.col("loops_to_the_end")
    belied = (
        (finish == "stop")
        & pl.col("completed").is_null()
        & ~answered
        & (at_cap & (ending.is_not_null() | (cap > 16)) | piled & (shown | ending.is_null() & capped))
    )
    far_below_cap = (length < 0.9 * pl.min_horizontal(cap, "longest")).fill_null(False)
    long_for_run = (pl.col("tokens") >= pl.max_horizontal(pl.col("longest") / 2, 100)) & ~far_below_cap
    spare_room = (length < 0.9 * cap).fill_null(False)
    inferred = in_doubt & (
        (ending == "unclosed")
        | at_cap & (~answered | ending.is_null() & (cap > 16))
        | (piled | at_window) & ~answered
        | (empty | (ending == "midway")) & long_for_run & ~spare_room
        | pl.col("loops_to_the_end") & ~answered
    )
    cut = (said | belied | inferred).fill_null(False)
    window = inferred & at_window & ~at_cap & (pl.col("input_tokens").filter(at_window).n_unique().over("run") > 1)
    limit = pl.when(finish.is_in(["context", "guard"])).then(finish).when(window).then(pl.lit("context"))
    return table.with_columns(
        cut=cut, cut_by=pl.when(cut).then(limit.otherwise(pl.lit("cap"))), cut_uncertain=inferred.fill_null(False)
    )


def _is_cap_like(length: pl.Expr) -> pl.Expr:
    """A large power of two, or one less."""
    return length.is_in([2**power - less for power in range(11, 22) for less in (0, 1)])


def _pile_ups(table: pl.DataFrame, name: str) -> pl.Series:
    """Whether each response stands in a heap of unanswered ones, at a length that chance does not explain."""
    length = pl.col(name)
    heaps = (
        table.lazy()
        .drop_nulls(name)
        .group_by("run", name)
        .agg(size=pl.len(), unanswered=(~pl.col("answered")).sum(), empty=pl.sum("empty"))
        .sort("run", name)
        .with_columns(beside=(pl.col("size").rolling_sum_by(name, "50i", closed="left") / 50).over("run"))
        .filter(
            length >= _GREAT_LENGTH,
            pl.col("unanswered") >= pl.max_horizontal(2, 0.8 * pl.col("size"), 10 * pl.col("beside").fill_null(0)),
            (length == length.max().over("run")) & (pl.len().over("run") > 1)
            | _is_cap_like(length) & (pl.col("unanswered") >= 3)
            | (pl.col("empty") >= 2)
            & (_is_cap_like(length) | (length % 500 == 0) | (length == length.max().over("run"))),
        )
        .select("run", name, piled=True)
    )
    marked = table.lazy().select("run", name).join(heaps, on=["run", name], how="left", maintain_order="left")
    return marked.collect()["piled"].fill_null(False)
