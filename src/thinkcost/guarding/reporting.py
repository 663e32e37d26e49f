"""Warnings about loops, and about the guard's own failures, which must never reach the caller as errors."""

import contextlib
import functools
import logging
from collections.abc import Iterator

logger = logging.getLogger("thinkcost.guard")


@functools.lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    logger.warning("thinkcost.guard %s", message)


def warn_of_failure(job: str, error: Exception) -> None:
    # Other errors' messages may quote a request or a reply.
    cause = error if isinstance(error, OSError) else type(error).__name__
    warn_once(f"could not {job} ({cause}). Calls go on.")
    logger.debug("The cause:", exc_info=error)


@contextlib.contextmanager
def try_to(job: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn_of_failure(job, error)
