"""Agents' transcripts, which no reader knows yet. They repeat their calls and totals, so as tables they mislead."""

from thinkcost.read.records import Record

_KEYS = {
    "an ATIF trajectory": {"schema_version", "agent", "steps"},
    "a Harbor trial": {"trial_name", "agent_result"},
    "a SWE-agent trajectory": {"trajectory", "info"},
    "a mini-swe-agent trajectory": {"messages", "info", "trajectory_format"},
    "a tau2-bench result": {"simulations", "info"},
    "a tau2-bench task": {"task_id", "task", "run_info"},
    "a Claude Code transcript": {"sessionId", "type"},
    "a Claude Code session": {"leafUuid", "summary"},
    "a Codex session": {"timestamp", "type", "payload"},
    "an OpenHands result": {"instance_id", "history", "metrics"},
    "an OpenHands conversation": {"agent", "stats", "max_iterations"},
}


def transcript_kind(record: Record) -> str | None:
    return next((kind for kind, keys in _KEYS.items() if keys <= record.keys()), None)
