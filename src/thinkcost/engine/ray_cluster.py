"""`map` over shards on Ray."""

import os
import secrets
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from thinkcost.errors import InputError, require

_QUIET = {"log_to_driver": False, "logging_level": "error"}


def on_ray(function: Callable[[Any], Any], shards: Sequence[Any]) -> Generator[tuple[int, Any]]:
    """Each shard's place and result, as it ends. Ray runs a shard again if its worker dies."""
    with cluster() as ray:
        remote = ray.remote(max_retries=5)(lambda shard: function(shard))
        pending = {remote.remote(shard): place for place, shard in enumerate(shards)}
        while pending:
            [done], _ = ray.wait(list(pending))
            try:
                yield pending.pop(done), ray.get(done)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                raise cause if isinstance(cause, InputError) else InputError(f"Ray failed: {cause}") from None


@contextmanager
def cluster(workers: int | None = None) -> Iterator[Any]:
    """The caller's Ray, else the one at RAY_ADDRESS, else a private one on loopback."""
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized():
        yield ray
        return
    with ExitStack() as stack:
        ray = _join() if "RAY_ADDRESS" in os.environ else _start_private(stack, workers)
        stack.callback(ray.shutdown)
        yield ray


def _join() -> Any:
    ray = require("ray", "ray")
    try:
        ray.init(**_QUIET)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"RAY_ADDRESS: no cluster answers ({error}). Start one, or unset it.") from None
    return ray


def _start_private(stack: ExitStack, workers: int | None) -> Any:
    loopback_only = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    stack.enter_context(_environment(**loopback_only, RAY_AUTH_TOKEN=secrets.token_hex(32)))
    ray = require("ray", "ray")
    # Unless it finds this file in its home, a new Ray asks cloud metadata services where it is running.
    home = stack.enter_context(tempfile.TemporaryDirectory())
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    workers_home = {"env_vars": {"HOME": str(Path.home())}}
    with _environment(HOME=home):
        ray.init("local", num_cpus=workers, include_dashboard=False, runtime_env=workers_home, **_QUIET)
    return ray


@contextmanager
def _environment(**changes: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)
