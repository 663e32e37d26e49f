"""The fields that a table can have, and the usual names of their columns."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from thinkcost.vocabulary import CAP_NAMES, words_of

# For each field, its names from the surest to the least sure. Those in one string are equally sure.
# Other names are not listed here: tables/hints.py reads the words in them.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "run": ("run run_name", "experiment experiment_name", "variant prompt_variant prompt_version", "run_id"),
    "model": ("model", "model_name", "model_id llm", "checkpoint"),
    "benchmark": ("benchmark benchmark_name", "dataset dataset_name", "data_source task_name task"),
    "item": (
        "item item_id",
        "question_id problem_id prompt_id task_id doc_id example_id instance_id",
        "unique_id custom_id qid",
        "id",
        "idx",
        "sample_id",
    ),
    "sample": ("sample", "sample_index sample_idx repeat trial attempt"),
    "step": ("step global_step training_step",),
    "time": ("time timestamp", "created_at created date datetime"),
    "prompt": ("prompt", "question", "problem", "query", "prompt_text", "instruction", "input", "messages"),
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
    "final_answer": ("extracted_answer parsed_answer",),
    "gold": (
        "gold gold_answer ground_truth gt gts expected_answer correct_answer reference_answer",
        "target expected expected_output reference cop",
    ),
    "correct": (
        "correct is_correct",
        "correctness passed pass exact_match acc accuracy",
        "score scores success_rate reward rewards",
    ),
    "tokens": (
        "tokens token_count token_counts output_tokens completion_tokens generated_tokens num_tokens n_tokens "
        "response_tokens eval_count",
    ),
    "reasoning_tokens": ("reasoning_tokens thinking_tokens",),
    "input_tokens": ("input_tokens prompt_tokens prompt_eval_count",),
    "cached_tokens": ("cached_tokens",),
    "cache_write_tokens": ("cache_write_tokens",),
    "answer_tokens": ("answer_tokens",),
    "total_tokens": ("total_tokens",),
    "finish_reason": ("finish_reason finish_reasons", "stop_reason done_reason finish"),
    "completed": ("completed is_completed", "complete finished is_finished"),
    "truncated": ("truncated is_truncated was_truncated",),
    "error": ("error", "error_message exception"),
    "max_tokens": (" ".join(CAP_NAMES), "cap token_cap token_limit"),
    "thinking_budget": ("thinking_budget budget_tokens",),
    "tokens_estimated": ("tokens_estimated",),
    "reasoning_hidden": ("reasoning_hidden",),
    "retry_of": ("retry_of",),
    "retry_cap": ("retry_cap",),
    "workload": ("workload",),
    "cost": ("cost cost_usd total_cost",),
    "provider": ("provider",),
    # These are taken only from a log of episodes.
    "episode": (
        "episode episode_id trajectory_id",
        "session_id session conversation_id conversation trace_id thread_id",
    ),
    "turn": (
        "turn turn_index turn_idx turn_id turn_number call call_index call_number step_index step_id step_number",
    ),
    "action": ("action command tool_call command_hash action_hash",),
    "observation": ("observation tool_result tool_output observation_hash",),
    "logged_calls": ("api_calls llm_calls model_calls num_calls n_calls num_llm_calls n_llm_calls",),
    "end_reason": ("end_reason exit_status termination_reason exit_reason",),
}

OF_EPISODES = ("episode", "turn", "action", "observation", "logged_calls", "end_reason")

_SECRET_WORDS = {"auth", "authorization", "bearer", "cookie", "cookies", "credential", "credentials", "dsn"}
_SECRET_ENDINGS = re.compile(
    r"secret|passw|(?:api|access|private|auth|admin|master|license|ai|llm|aws|hf)key$|url$|(?<!first)(?<!per)token$"
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Output Tokens`, `outputTokens` and `output-tokens` are one name."""
    return re.sub(r"[\W_]+", "", name).casefold()


@cache
def names_for(*fields: str) -> frozenset[str]:
    return frozenset(plain(name) for field in fields for names in USUAL_NAMES[field] for name in names.split())


@cache
def _usual() -> dict[str, tuple[str, int]]:
    return {
        plain(name): (field, rank)
        for field, ranked in USUAL_NAMES.items()
        if field not in (*OF_EPISODES, "provider")
        for rank, names in enumerate(ranked)
        for name in names.split()
    }


def usual_field(name: str) -> tuple[str, int] | None:
    """The field that usually has this name, and the name's rank among that field's, from 0."""
    return _usual().get(plain(name)) or _usual().get("".join(words_of(name)))


def known_names(cells: Iterable[str]) -> int:
    return len({plain(cell) for cell in cells if len(cell) < 100} & _usual().keys())


def is_secret(name: str) -> bool:
    """Whether a column is named like a key, a password or an address that may hold one."""
    words = words_of(name)
    is_key = words[-1:] in (("key",), ("keys",)) and not {"answer", "model"} & set(words)
    return is_key or not _SECRET_WORDS.isdisjoint(words) or bool(_SECRET_ENDINGS.search(plain(name)))


def ends_with_name(path: tuple[str, ...], name: str) -> bool:
    """Whether a name, as a user writes it, is that of a path or of its last steps."""
    steps = ".".join(path).split(".")
    return any(plain("".join(steps[start:])) == plain(name) for start in range(len(steps)))
