"""Running tasks on Ray."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thinkcost.errors import InputError, require


def on_ray(function: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Each task's place and result, as it ends. Ray runs a task again if its worker dies."""
    with cluster() as ray:
        remote = ray.remote(max_retries=5)(function)
        pending = {remote.remote(task): place for place, task in enumerate(tasks)}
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
    private = "RAY_ADDRESS" not in os.environ
    with _environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0") if private else _environment():
        ray = require("ray", "ray")
    if ray.is_initialized():
        yield ray
        return
    quiet = {"log_to_driver": False, "logging_level": "error"}
    with tempfile.TemporaryDirectory() as home:
        if private:
            # Unless it finds this file, a new Ray asks cloud metadata services where it is running.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            workers_home = {"env_vars": {"HOME": str(Path.home())}}
            with _environment(HOME=home, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
                ray.init(
                    "local", num_cpus=workers, include_dashboard=False, runtime_env=workers_home, **quiet
                )
        else:
            try:
                ray.init(**quiet)
            except (ConnectionError, ValueError) as error:
                raise InputError(
                    f"RAY_ADDRESS: no cluster answers ({error}). Start one, or unset it."
                ) from None
        try:
            yield ray
        finally:
            ray.shutdown()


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
