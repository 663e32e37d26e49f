"""The two tables that the layers hand on: a batch of responses as read, and the measured table."""

import polars as pl

TABLE_MARK, TABLE_VERSION = "thinkcost_table", 1
LOG_MARK, LOG_VERSION = "thinkcost_log", 1

OUTCOMES = ("correct", "wrong", "no_answer", "refused", "ungraded", "cut", "error")
TEXTS = ("prompt", "trace", "answer")
Texts = dict[int, tuple[bytes | None, ...]]  # those of some responses, as UTF-8, by position in the table
MOST_TOKENS = 10**10

_SHARED = {
    "run": pl.String,
    "group": pl.String,  # from --by, as "column=value"
    "model": pl.String,
    "task": pl.String,
    "item": pl.String,
    "gold": pl.String,
    "correct": pl.Boolean,
    "partial": pl.Boolean,  # scored above 0 and below full marks
    "tokens": pl.Int64,
    "tokens_estimated": pl.Boolean,
    "reasoning_tokens": pl.Int64,
    "input_tokens": pl.Int64,
    "finish_reason": pl.String,
    "completed": pl.Boolean,
    "max_tokens": pl.Int64,
    "workload": pl.Float64,
    "cost": pl.Float64,
    "last_call_tokens": pl.Int64,  # set where `tokens` adds up several calls
    "earlier_cuts": pl.Int64,
    "retry_of": pl.String,  # the run whose cut items this one repeats
    "retry_cap": pl.Int64,
    "file": pl.String,
    "row": pl.Int64,
}

BATCH = pl.Schema(
    _SHARED
    | dict.fromkeys([*TEXTS, "span", "inside"], pl.String)
    | dict.fromkeys(["reasoning_hidden", "loose_id"], pl.Boolean)
)

TRACE_MEASURES = {
    "grounding": pl.Float64,
    "repetition": pl.Float64,
    "prompt_copying": pl.Float64,
    "looping": pl.Boolean,
    "loop_start": pl.Int64,
    "loop_tokens": pl.Int64,
    "loop_text": pl.String,
    "guard_tokens": pl.Int64,  # spent by the time that LoopGuard would stop the response
}

TABLE = pl.Schema(
    {"run": pl.String, "item": pl.String, "outcome": pl.String}
    | _SHARED
    | {
        "cut_by": pl.String,  # cap, context, guard or other
        "cut_uncertain": pl.Boolean,
        "grader": pl.String,  # log, thinkcost, undecided or needs_math
        "near_miss": pl.Boolean,  # graded wrong, yet the final answer is the gold one
        "trace_kind": pl.String,  # full or hidden
        "prompt_id": pl.String,
    }
    | TRACE_MEASURES
    | {TABLE_MARK: pl.Int64}
)

# A cap and a loop apply to one call, while `tokens` may add up several.
LAST_CALL = pl.coalesce("last_call_tokens", "tokens")

SOURCE = "source:"  # the input that a row came from, which for a saved table is not its `file`

# The log's own short columns travel under this prefix until they join the table.
EXTRA = "extra:"
EXTRA_CHARACTERS = 200


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The schema's columns in order, null where absent, and then the frame's others."""
    present = set(frame.columns)
    absent = [pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in present]
    return frame.with_columns(absent)[[*schema, *(name for name in frame.columns if name not in schema)]]
