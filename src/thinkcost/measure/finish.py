"""What providers' finish reasons mean. An unlisted one is unknown, never finished."""

import polars as pl

_MEANINGS = {
    "stop": "stop stopped eos eos_token end end_turn stop_sequence completed complete finished endoftext",
    "cut": "length max_tokens max_output_tokens max_new_tokens max_completion_tokens max_length "
    "continuation incomplete truncated token_limit "
    "max_messages reasoning_deadline_exceeded",
    "context": "model_length model_context_window_exceeded context_length",
    "guard": "loop_guard repetition",
    "refused": "refusal refused content_filter content_filtered guardrail_intervened safety recitation language "
    "blocklist prohibited_content spii model_armor escalation pup_limited_disabled image_safety "
    "image_prohibited_content image_recitation",
    "tool": "tool_calls tool_call function_call tool_use pause_turn compaction",
    "garbled": "malformed_function_call unexpected_tool_call too_many_tool_calls malformed_response "
    "malformed_model_output malformed_tool_use schema_enforcement_failed",
    "error": "error errored failed cancelled canceled abort aborted timeout server_timeout expired queued "
    "in_progress insufficient_system_resource",
}
_BY_WORD = {word.replace("_", ""): meaning for meaning, words in _MEANINGS.items() for word in words.split()}


def finish_meaning(reason: pl.Expr) -> pl.Expr:
    word = reason.str.to_lowercase().str.replace_all(r"^\w+\.|[^a-z]", "")  # FinishReason.MAX_TOKENS too
    return word.replace_strict(_BY_WORD, default=None, return_dtype=pl.String)
