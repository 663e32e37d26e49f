"""The anatomy of a run's tokens: up to the answer, after it, in loops, in the reply, and unknown."""

import msgspec
import polars as pl

from thinkcost.analyse.claim_list import claim_list
from thinkcost.analyse.intervals import Array, Estimate, proportion
from thinkcost.analyse.runs import Run
from thinkcost.schema import LAST_CALL

_LOOPS, _REPLY = pl.col("loop_tokens").fill_null(0), pl.col("reply_tokens").fill_null(0)
_AFTER = pl.col("tokens_after_answer")
_REST = LAST_CALL - _LOOPS - _REPLY  # of the trace
_PARTS = {
    "to_answer": (_REST - _AFTER).fill_null(0),
    "after_answer": _AFTER.fill_null(0),
    "looping": _LOOPS,
    "reply": _REPLY,
    "unknown": pl.col("tokens") - LAST_CALL + pl.when(_AFTER.is_null()).then(_REST).otherwise(0),
}


class Answers(msgspec.Struct):
    """What happens around the answer, in the responses whose trace claims their final answer."""

    found: int
    after_share: Estimate | None  # of those traces' tokens outside loops
    changed: int  # the first value claimed is not the final answer
    for_better: int
    for_worse: int
    lost: int | None  # of all responses: those that claimed the gold answer, and ended wrong or cut


def parts(run: Run) -> dict[str, Array]:
    """Each response's tokens in each part. They are NaN where it has no count."""
    known = pl.col("tokens").is_not_null()
    table = run.rows.select(**{name: pl.when(known).then(part).cast(pl.Float64) for name, part in _PARTS.items()})
    return {column.name: column.to_numpy() for column in table}


def anatomy(run: Run) -> dict[str, Estimate | None] | None:
    whole = run.with_errors
    if not whole.rows["tokens"].sum():
        return None
    return {name: proportion(whole.items.ratio(part, whole.tokens)) for name, part in parts(whole).items()}


def answers(run: Run) -> Answers | None:
    found = run.where(pl.col("answer_reached").is_not_null())
    if not run.rows["claims"].count():
        return None
    own, claims = parts(run), claim_list(run)
    first = claims.first(len(found))
    changed = found & ~claims.is_final[first]
    return Answers(
        found=int(found.sum()),
        after_share=proportion(run.items.ratio(own["after_answer"], own["after_answer"] + own["to_answer"])),
        changed=int(changed.sum()),
        for_better=int((changed & run.correct).sum()),
        for_worse=int((changed & claims.is_gold[first]).sum()),
        lost=int(run.rows["lost_answer"].sum()) if run.rows["lost_answer"].count() else None,
    )
