"""A profiler for the tokens that reasoning LLMs spend."""

import importlib
from typing import TYPE_CHECKING, Any

from thinkcost.errors import InputError

if TYPE_CHECKING:
    from thinkcost.api import analyze, budget, compare, load, samples, trend
    from thinkcost.experiment.puzzles import puzzles
    from thinkcost.experiment.runner import run
    from thinkcost.guarding.guarded_client import guard
    from thinkcost.measuring.traces import LoopGuard
    from thinkcost.measuring.vote import Vote
    from thinkcost.one_response import measure
    from thinkcost.read.protocol import Reader, SideFile
    from thinkcost.read.records import Call, Response

__all__ = [
    "Call",
    "InputError",
    "LoopGuard",
    "Reader",
    "Response",
    "SideFile",
    "Vote",
    "analyze",
    "budget",
    "compare",
    "guard",
    "load",
    "measure",
    "puzzles",
    "run",
    "samples",
    "trend",
]

# Imported on first use, so that --help does not wait for polars or numba.
_MODULE_OF = dict.fromkeys(["analyze", "budget", "compare", "load", "samples", "trend"], "api") | {
    "puzzles": "experiment.puzzles",
    "run": "experiment.runner",
    "guard": "guarding.guarded_client",
    "LoopGuard": "measuring.traces",
    "measure": "one_response",
    "Vote": "measuring.vote",
    "Reader": "read.protocol",
    "SideFile": "read.protocol",
    "Call": "read.records",
    "Response": "read.records",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'thinkcost' has no attribute {name!r}")
    return getattr(importlib.import_module(f"thinkcost.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
