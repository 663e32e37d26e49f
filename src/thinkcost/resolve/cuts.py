"""Weighing the evidence that a response was cut. Some of it shows only across the whole run."""

import polars as pl

from thinkcost.schema import LAST_CALL

_GREAT_LENGTH = 256  # tokens; below this, equal lengths and ragged endings are everyday
_TINY_CAP = 16  # up to here, a whole answer can fill the cap

_finish, _ending, _cap = pl.col("finish"), pl.col("ending"), pl.col("max_tokens")
_length, _empty, _answered = pl.col("length"), pl.col("empty"), pl.col("answered")
_in_doubt = _finish.is_null() & pl.col("completed").is_null()
_loops_to_the_end = pl.col("loops_to_the_end")


def with_cuts(table: pl.DataFrame) -> pl.DataFrame:
    """Add `cut`, `cut_by` and `cut_uncertain`."""
    table = _with_evidence(table)
    said = _finish.is_in(["cut", "context", "guard"]) | ~pl.col("completed")
    table = table.with_columns(cut_uncertain=(_in_doubt & _inferred()).fill_null(False))
    cut = (said | _cut_despite_stop() | pl.col("cut_uncertain")).fill_null(False)
    return table.with_columns(cut=cut).with_columns(cut_by=pl.when("cut").then(_limit()))


def _with_evidence(table: pl.DataFrame) -> pl.DataFrame:
    exact = pl.when(~pl.col("tokens_estimated")).then(LAST_CALL)
    right = pl.col("correct").fill_null(False)
    table = table.with_columns(
        length=exact,
        with_prompt=exact + pl.col("input_tokens"),
        empty=_ending.is_in(["empty", "unclosed"]).fill_null(False),
        answered=(_ending.eq_missing("final") | (_ending.fill_null("brief") == "brief") & right) & ~_loops_to_the_end,
        longest=pl.col("tokens").max().over("run"),
    )
    # A server may stop a few tokens short of the cap, which only a missing answer can tell from chance.
    slack = pl.when(_empty | _in_doubt).then(_cap // 100).otherwise(0)
    return table.with_columns(
        at_cap=((_length - _cap).abs() <= slack).fill_null(False),
        heaped=_heaps(table, "length"),
        at_window=table.select(_in_doubt.any()).item() and _heaps(table, "with_prompt"),
    )


def _cut_despite_stop() -> pl.Expr:
    shown = _empty | (_ending == "midway") | _loops_to_the_end
    known_cap = _is_power_of_two(_length) | _length.is_in(_cap.drop_nulls().implode())
    # A few hundred tokens under a generous cap is a model that gave up, not a hidden cap.
    could_be_cap = (_length >= 1000) | _cap.is_null()
    in_heap = pl.col("heaped") & could_be_cap & (shown | _ending.is_null() & known_cap)
    at_cap = pl.col("at_cap") & (_ending.is_not_null() | (_cap > _TINY_CAP))
    return (_finish == "stop") & pl.col("completed").is_null() & ~_answered & (at_cap | in_heap)


def _inferred() -> pl.Expr:
    # Without the text, a grade does not show that the response ended: harnesses grade cut ones too.
    at_limit = pl.col("at_cap") | pl.col("heaped") | pl.col("at_window")
    unseen = _ending.is_null() & (_length > _TINY_CAP)
    ragged = _empty | (_ending == "midway") & ~pl.col("correct").fill_null(False)
    long_for_run = pl.col("tokens") >= pl.max_horizontal(pl.col("longest") / 2, _GREAT_LENGTH)
    had_room = (_length < 0.9 * _cap).fill_null(False)
    return (
        (_ending == "unclosed")
        | at_limit & (~_answered | unseen)
        | _loops_to_the_end
        | ragged & long_for_run & ~had_room
    )


def _limit() -> pl.Expr:
    """Which limit ended a cut response."""
    prompts_vary = pl.col("input_tokens").filter("at_window").n_unique().over("run") > 1
    window = pl.col("cut_uncertain") & pl.col("at_window") & ~pl.col("at_cap") & prompts_vary
    # Alone at its length, while others under the same cap went further: the cap was not what stopped it.
    further = _length.filter(~pl.col("cut")).max().over("run", "max_tokens")
    alone = (
        (_length > 0) & (_length < 0.9 * further) & ~pl.col("at_cap") & (pl.col("cut").sum().over("run", "length") < 2)
    )
    return pl.coalesce(
        pl.when(_finish.is_in(["context", "guard"])).then(_finish),
        pl.when(window).then(pl.lit("context")),
        pl.when(alone).then(pl.lit("other")),
        pl.lit("cap"),
    )


def _is_power_of_two(length: pl.Expr) -> pl.Expr:
    return length.is_in([2**power - less for power in range(11, 22) for less in (0, 1)])


def _heaps(table: pl.DataFrame, name: str) -> pl.Series:
    """Whether each response stands in a heap of unanswered ones, at a length that chance does not explain."""
    length, unanswered, empties = pl.col(name), pl.col("unanswered"), pl.col("empty")
    is_round = _is_power_of_two(length) | (length % 1000 == 0) | (length % 1024 == 0)
    is_longest = length == length.max().over("run")
    lengths_vary = pl.len().over("run") >= 5
    heaps = (
        table.lazy()
        .drop_nulls(name)
        .group_by("run", name)
        .agg(size=pl.len(), unanswered=(~_answered).sum(), empty=_empty.sum())
        .sort("run", name)
        .with_columns(beside=(pl.col("size").rolling_sum_by(name, "50i", closed="left") / 50).over("run"))
        .filter(
            length >= _GREAT_LENGTH,
            unanswered >= pl.max_horizontal(2, 0.6 * pl.col("size"), 10 * pl.col("beside").fill_null(0)),
            (empties >= 2) & (is_longest | is_round)
            | (is_longest & (lengths_vary | _is_power_of_two(length)) | is_round & lengths_vary & (unanswered >= 3)),
        )
        .select("run", name, heaped=True)
    )
    marked = table.lazy().select("run", name).join(heaps, on=["run", name], how="left", maintain_order="left")
    return marked.collect()["heaped"].fill_null(False)
