"""Making a guarded copy of an openai client."""

import os
from pathlib import Path
from typing import Any, Literal

from thinkcost.errors import InputError, require


def guard[Client](
    client: Client,
    *,
    on_loop: Literal["retry", "stop", "watch"] = "retry",
    retries: int = 2,
    log: str | os.PathLike[str] | None = None,
) -> Client:
    """A copy of an openai client that watches Chat Completions and Responses for loops. See docs/guard.md.

    on_loop: "stop" ends a looping reply with the finish reason `loop_guard`. "retry" first sends the call again, at
        most `retries` times, unless the caller reads it as a stream. "watch" only warns.
    log: a file to which every try is added, for `thinkcost report`.
    """
    openai = require("openai", "run")
    # These need the packages that come with openai.
    from thinkcost.guarding.guarded_call import Settings
    from thinkcost.guarding.http_clients import AsyncGuardedHttp, GuardedHttp
    from thinkcost.guarding.rule_loader import RULE

    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise InputError(f"guard needs an openai.OpenAI or openai.AsyncOpenAI client, not {type(client).__name__}")
    if on_loop not in ("retry", "stop", "watch"):
        raise InputError(f'on_loop must be "retry", "stop" or "watch", not {on_loop!r}')
    if type(retries) is not int or retries < 0:
        raise InputError(f"retries must be a whole number, 0 or more, not {retries!r}")
    settings = Settings(
        stops=on_loop != "watch",
        retries=retries if on_loop == "retry" else 0,
        log=None if log is None else Path(log).expanduser().absolute(),
    )
    RULE.start_loading()
    bare: Any = client
    http = AsyncGuardedHttp if isinstance(client, openai.AsyncOpenAI) else GuardedHttp
    return bare.with_options(http_client=http(bare._client, settings))
