"""The measure step: a plain function from a batch of calls to one small row for each."""

from dataclasses import dataclass

import polars as pl

from thinkcost.measuring.actions import with_actions
from thinkcost.measuring.claims.columns import MAY_CLAIM, with_claims, with_compression
from thinkcost.measuring.echo import without_echoed_prompts
from thinkcost.measuring.endings import with_answers_of_unclosed_blocks, with_endings
from thinkcost.measuring.gibberish import with_gibberish
from thinkcost.measuring.grades import with_final_answers, with_grades
from thinkcost.measuring.markers import split_reasoning
from thinkcost.measuring.text_ids import with_text_ids
from thinkcost.measuring.text_tokens import with_text_tokens
from thinkcost.measuring.trace_measures import with_trace_measures
from thinkcost.schema import EXTRA_CHARACTERS, IN_EPISODE
from thinkcost.vocabulary import finish_meaning


@dataclass(frozen=True)
class MeasureOptions:
    regrade: bool = False
    tokenizer: str | None = None
    compression: bool = True
    all_final_answers: bool = True  # and not only those that claims are compared with


def measure(batch: pl.DataFrame, options: MeasureOptions) -> pl.DataFrame:
    """Each row is measured by itself. The texts stay, for the caller to take excerpts from and then drop."""
    meanings = {reason: finish_meaning(reason) for reason in batch["finish_reason"].drop_nulls().unique()}
    finish = pl.col("finish_reason").replace_strict(meanings, default=None, return_dtype=pl.String)
    batch = split_reasoning(without_echoed_prompts(batch.with_columns(finish=finish)))
    batch = with_grades(with_text_ids(with_answers_of_unclosed_blocks(batch)), options.regrade)
    batch = with_gibberish(with_trace_measures(with_endings(with_text_tokens(batch, options.tokenizer))))
    batch = with_claims(with_final_answers(batch, (MAY_CLAIM | options.all_final_answers) & ~IN_EPISODE))
    batch = with_compression(batch, options.compression)
    return with_actions(batch).with_columns(
        item=pl.coalesce("item", pl.when(~IN_EPISODE).then("prompt_id")), gold=pl.col("gold").str.head(EXTRA_CHARACTERS)
    )
