"""What a call's tool calls and their results show. Their texts are then replaced by short ids and previews."""

import polars as pl

from thinkcost.schema import IN_EPISODE, PREVIEW
from thinkcost.vocabulary import OUT_OF_ROOM

_SURE_LOOP = 30_000  # characters; a shorter one counts only if the call was cut


def may_loop(size: pl.Expr) -> pl.Expr:
    """In an episode, only a call that was cut or has a long text is searched for loops."""
    return (size > _SURE_LOOP) | pl.col("finish").is_in(OUT_OF_ROOM).fill_null(False)


def with_actions(batch: pl.DataFrame) -> pl.DataFrame:
    """Add `exchange_id`, which is equal for calls with the same action and the same observation."""
    action, observation = pl.col("action"), pl.col("observation")
    is_agents = IN_EPISODE | pl.col("span").is_not_null()
    return batch.with_columns(
        exchange_id=pl.when(action.is_not_null() & observation.is_not_null()).then(
            pl.struct(action, observation).hash()
        ),
        argument_loop_share=_loop_shares(batch),
        action=action.str.head(PREVIEW) + "",  # a copy, which lets go of the whole text
        observation=observation.str.head(PREVIEW) + "",
        said=pl.when(is_agents & action.is_null()).then(pl.col("answer").str.head(PREVIEW) + ""),
    )


def _loop_shares(batch: pl.DataFrame) -> pl.Expr:
    """Of all the call's text. Files and data repeat themselves, so only a loop that runs to the end counts."""
    size = pl.col("action").str.len_bytes()
    actions = batch.select(pl.when(may_loop(size)).then("action")).to_series()
    if not actions.count():
        return pl.when(size.is_not_null()).then(0.0)
    from thinkcost.measuring.traces import measure_traces

    loops = measure_traces(actions, actions.clear(len(actions)))
    is_runaway = pl.lit(batch["finish"].is_in(OUT_OF_ROOM)) | (pl.col("loop_chars") > _SURE_LOOP)
    endless = loops.select(
        pl.when(pl.col("loop_end") >= pl.col("characters"), is_runaway).then("loop_chars")
    ).to_series()
    whole = size + pl.sum_horizontal(pl.col("trace", "answer").str.len_bytes())
    return pl.when(size.is_not_null()).then(pl.lit(endless).fill_null(0) / whole)
