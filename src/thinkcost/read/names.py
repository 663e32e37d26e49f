"""The names under which tables keep each field."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

# Names in one string are equals: if a table has two and they disagree, the user is asked.
# A later string is used only when the table has no name from an earlier one.
ALIASES: dict[str, tuple[str, ...]] = {
    "run": ("run run_name", "experiment experiment_name", "variant prompt_variant prompt_version", "run_id"),
    "model": ("model", "model_name", "model_id llm", "checkpoint"),
    "item": (
        "item item_id",
        "question_id problem_id prompt_id task_id doc_id example_id instance_id",
        "unique_id custom_id qid",
        "id",
        "idx",
        "sample_id",
    ),
    "prompt": (
        "prompt",
        "question",
        "problem",
        "query",
        "prompt_text",
        "instruction",
        "input",
        "messages",
        "request.messages",
    ),
    "trace": (
        "trace traces",
        "reasoning reasoning_content reasoning_trace reasoning_text thinking thought thoughts",
        "cot",
    ),
    "answer": (
        "response responses completion completions generation generations reply generated_text model_output "
        "model_response response_text output_text",
        "output outputs",
        "answer model_answer final_answer prediction predicted_answer pred text",
    ),
    "gold": (
        "gold gold_answer ground_truth gt expected_answer correct_answer reference_answer",
        "target expected expected_output reference",
    ),
    "correct": (
        "correct is_correct",
        "correctness passed pass exact_match acc accuracy",
        "score scores success_rate reward rewards",
    ),
    "tokens": (
        "tokens token_count token_counts output_tokens completion_tokens generated_tokens num_tokens n_tokens "
        "num_generated_tokens num_output_tokens num_completion_tokens tokens_output tokens_completion "
        "tokens_generated response_tokens tokens_out output_token_count completion_token_count gen_tokens "
        "usage.completion_tokens usage.output_tokens",
    ),
    "reasoning_tokens": (
        "reasoning_tokens thinking_tokens tokens_reasoning num_reasoning_tokens reasoning_token_count",
        "usage.completion_tokens_details.reasoning_tokens usage.output_tokens_details.reasoning_tokens "
        "usage.reasoning_tokens",
    ),
    "input_tokens": (
        "input_tokens prompt_tokens tokens_input tokens_prompt tokens_in num_input_tokens num_prompt_tokens "
        "usage.prompt_tokens usage.input_tokens",
    ),
    "answer_tokens": ("answer_tokens",),
    "total_tokens": ("total_tokens tokens_total usage.total_tokens",),
    "finish_reason": ("finish_reason finish_reasons", "stop_reason done_reason finish"),
    "completed": ("completed is_completed", "complete finished is_finished"),
    "truncated": ("truncated is_truncated was_truncated",),
    "error": ("error", "error_message exception"),
    "max_tokens": (
        "max_tokens max_completion_tokens max_output_tokens max_new_tokens",
        "cap token_cap token_limit request.max_tokens request.max_completion_tokens",
    ),
    "tokens_estimated": ("tokens_estimated",),
    "reasoning_hidden": ("reasoning_hidden",),
    "retry_of": ("retry_of",),
    "retry_cap": ("retry_cap",),
    "workload": ("workload",),
    "cost": ("cost cost_usd total_cost usage.cost",),
}
LOOSE_IDS = {"id", "idx", "sampleid"}  # may number rows or samples rather than problems
LOOSE_REPLIES = {name.replace("_", "") for name in ALIASES["answer"][-1].split()}  # may be the gold, or an extract


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Output Tokens`, `outputTokens` and `output-tokens` are one name."""
    return re.sub(r"[\W_]+", "", name).casefold()


@cache
def names_for(*fields: str) -> frozenset[str]:
    return frozenset(plain(name) for field in fields for tier in ALIASES[field] for name in tier.split())


def known_names(cells: Iterable[str]) -> int:
    return len({plain(cell) for cell in cells if len(cell) < 100} & names_for(*ALIASES))
