"""Refusing to work in a forked process, where polars would wait for ever for threads that were not copied."""

import os

_first_user: int | None = None


def refuse_if_forked() -> None:
    """Call this before each use of polars."""
    global _first_user
    if _first_user not in (None, os.getpid()):
        raise RuntimeError(
            "thinkcost was used before this process was forked, and cannot work in the copy. Start processes "
            'with spawn instead: multiprocessing.get_context("spawn").Pool().'
        )
    _first_user = os.getpid()
