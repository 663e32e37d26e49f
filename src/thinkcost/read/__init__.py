"""Logs in, batches of responses out. Knows formats and nothing of statistics."""
