"""The columns that the layers hand on: a batch of calls as read, and the tables of responses and of calls."""

from functools import lru_cache
from typing import Any

import polars as pl

TABLE_MARK, TABLE_VERSION = "thinkcost_table", 3
CALLS_MARK, CALLS_VERSION = "thinkcost_calls", 2
LOG_MARK, LOG_VERSION = "thinkcost_log", 1

OUTCOMES = ("correct", "wrong", "no_answer", "refused", "ungraded", "cut", "error")
TEXTS = ("prompt", "trace", "answer")
Texts = dict[int, tuple[bytes | None, ...]]  # the texts of some responses, as UTF-8, by position in the table
PREVIEW = 160  # characters that are kept of a tool call and of its result
MOST_TOKENS = 10**10
NO_ID = "?"  # the `response_id` of a record that has none, but may be part of a stream

KEYS = {"run": pl.String, "benchmark": pl.String, "item": pl.String, "sample": pl.Int64, "step": pl.Int64}
_ORIGIN = {"file": pl.String, "row": pl.Int64}
_OF_RESPONSE = {
    "episode": pl.String,  # the id of an agent's episode
    "group": pl.String,  # from --by, as "column=value"
    "gold": pl.String,
    "completed": pl.Boolean,
    "calls": pl.Int64,
    "workload": pl.Float64,
    "retry_of": pl.String,  # the run whose cut items this one repeats
    "retry_cap": pl.Int64,
}
# The kinds of tokens that have a price of their own, and the columns of what each cost.
BILL = {kind: f"{kind}_cost" for kind in ("fresh_input", "cached_input", "cache_write", "output")}
_FRESH = (pl.col("input_tokens") - pl.sum_horizontal("cached_tokens", "cache_write_tokens")).clip(0)
TOKEN_KINDS = [_FRESH, *map(pl.col, ["cached_tokens", "cache_write_tokens", "tokens"])]  # their counts
USUAL_RATES = (1.0, 0.1, 1.25, 5.0)  # of those kinds, as multiples of fresh input's
DEAREST_TOKEN = 0.002  # in dollars; three times the highest list price
OF_COST: dict[str, Any] = dict.fromkeys(BILL.values(), pl.Float64) | {"cost_estimated": pl.Boolean}
# A response has the sum of these over its calls.
SUMMED: dict[str, Any] = {
    "tokens": pl.Int64,
    "reasoning_tokens": pl.Int64,
    "input_tokens": pl.Int64,
    "cached_tokens": pl.Int64,
    "cache_write_tokens": pl.Int64,
    "tool_calls": pl.Int64,
    "cost": pl.Float64,
}
_OF_CALL: dict[str, Any] = SUMMED | {
    "tokens_estimated": pl.Boolean,
    "usage_shared": pl.Boolean,  # the log counts only the whole episode, so each call has an equal share
    "model": pl.String,
    "time": pl.Datetime("us", "UTC"),
    "finish_reason": pl.String,
    "max_tokens": pl.Int64,
    "cap_name": pl.String,  # what the log's harness or API calls the cap
    "thinking_budget": pl.Int64,
}
TRACE_MEASURES = {
    "grounding": pl.Float64,
    "repetition": pl.Float64,
    "prompt_copying": pl.Float64,
    "looping": pl.Boolean,
    "loop_start": pl.Int64,
    "loop_tokens": pl.Int64,
    "loop_text": pl.String,
    "guard_tokens": pl.Int64,  # spent by the time that LoopGuard would stop the response
    "compression": pl.Float64,
}
# From the claims in the trace of a response's last call.
OF_CLAIMS = {
    "answer_reached": pl.Int64,
    "answer_settled": pl.Int64,
    "tokens_after_answer": pl.Int64,
    "reply_tokens": pl.Int64,  # after the trace, and outside loops
    "lost_answer": pl.Boolean,
    "claims": pl.String,
}
_OF_TEXT = {
    "reasoning_estimated": pl.Boolean,
    "at_thinking_budget": pl.Boolean,
    "hidden_evidence": pl.String,  # why the text gives no token count: log, model, empty_replies or short_replies
    "trace_kind": pl.String,
    "prompt_id": pl.String,
    "gibberish": pl.Boolean,
} | TRACE_MEASURES

# One row for each call. A response's calls stand together, and each repeats the response's columns.
BATCH = pl.Schema(
    KEYS
    | _OF_RESPONSE
    | _OF_CALL
    | _ORIGIN
    | dict.fromkeys([*TEXTS, "final_answer", "end_reason", "span", "parent_span", "response_id", "job"], pl.String)
    | dict.fromkeys(["action", "observation", "thread", "provider", "run_folder"], pl.String)
    | {"turn": pl.Float64, "episode_cost": pl.Float64, "long_cache_write_tokens": pl.Int64, "logged_calls": pl.Int64}
    | {"fragment": pl.Boolean, "job_started": _OF_CALL["time"]}
    | {"call": pl.Int64, "score": pl.Float64, "reasoning_hidden": pl.Boolean, "loose_id": pl.Boolean}
)
IS_LAST_CALL = pl.col("call") == pl.col("calls") - 1
ORIGIN = pl.coalesce("run_folder", "file")
BARE_MODEL = pl.col("model").str.extract("([^/]*)$")  # without the prefixes of gateways and providers
IN_EPISODE = pl.col("episode").is_not_null()

TABLE = pl.Schema(
    KEYS
    | {"outcome": pl.String, "correct": pl.Boolean}
    | _OF_CALL
    | _OF_RESPONSE
    | {
        "partial": pl.Boolean,  # scored above 0 and below full marks
        "grader": pl.String,  # log, thinkcost or undecided
        "final_answer": pl.String,  # as our grader found it, or else as the log gives it
        "near_miss": pl.Boolean,  # graded wrong, yet the final answer is the gold one
        "cut_by": pl.String,  # cap, context, guard, thinking (it stopped there), other, or one of vocabulary.LIMITS
        "cut_uncertain": pl.Boolean,
        "last_call_tokens": pl.Int64,  # set where there are several calls
        "earlier_cuts": pl.Int64,
        "unpriced_calls": pl.Int64,
        "likely_cost": pl.Float64,  # with those calls at the log's own rates, if it shows them
    }
    | OF_COST
    | _OF_TEXT
    | OF_CLAIMS
    | _ORIGIN
    | {TABLE_MARK: pl.Int64}
)
CALLS = pl.Schema(
    KEYS
    | {"response": pl.Int64, "call": pl.Int64, "cut": pl.Boolean}  # response: its row in the table of responses
    | dict.fromkeys(["episode", "group", "thread", "provider"], pl.String)
    | {"repeats": pl.Int64, "nothing_ran": pl.Boolean, "argument_loop_tokens": pl.Int64}
    | _OF_CALL
    | OF_COST
    | _OF_TEXT
    | _ORIGIN
    | {CALLS_MARK: pl.Int64}
)
# What the analyses and `show` take of each call. The last few are not in the user's table.
_OF_STEPS = ("repeats", "nothing_ran", "argument_loop_tokens", "loop_tokens", "exchange_id", "action", "observation")
_OF_BILLS = ("provider", "time", "usage_shared", "likely_cost", "cost_shared", *SUMMED, *OF_COST)
ANALYSED_CALLS = ["response", "call", "cut", "thread", "context", "said", *_OF_STEPS, *_OF_BILLS]

# A cap and a loop apply to one call, while `tokens` adds up all of a response's calls.
LAST_CALL = pl.coalesce("last_call_tokens", "tokens")
# Keys as one name, for people and for joins. These names are never stored.
ITEM_LABEL = pl.coalesce(pl.concat_str("benchmark", "item", separator="/"), "item")
RUN_LABEL = pl.coalesce(pl.concat_str("run", "step", separator=" step "), "run")  # each step is reported by itself

SOURCE = "source:"  # the input that a row came from, which for a saved table is not its `file`
GRADES_ONLY = "grades only:"  # marks the rows of a file that grades the responses of other files
POSITION = "position:"  # a row's place among all the rows that were read

# The log's own short columns travel under this prefix until they join the table.
EXTRA = "extra:"
EXTRA_CHARACTERS = 200
RENAMED = "log."  # goes before the name of an own column, if the table has a column of that name
SETTING = "setting:"  # an own column that may tell runs apart, such as the reasoning effort


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The schema's columns in order, null where absent, and then the frame's others."""
    present = set(frame.columns)
    absent = [_null_column(name, kind) for name, kind in schema.items() if name not in present]
    return frame.with_columns(absent)[[*schema, *(name for name in frame.columns if name not in schema)]]


@lru_cache(1024)
def _null_column(name: str, kind: pl.DataType) -> pl.Expr:
    return pl.lit(None, kind).alias(name)
