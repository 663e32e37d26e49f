"""Making new logs: puzzles with a known workload, and a client that sends tasks to a server."""
