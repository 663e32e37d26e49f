"""Turn figures into findings, advice, notes and verdicts."""
