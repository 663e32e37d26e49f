"""How the kernels are compiled and cached."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Kernels allocate nothing, so they go without numba's reference counting, which would dominate inner loops.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def inner(function: Callable) -> Any:
    """Compile a function that only other kernels call."""
    return numba.njit(**_INNER_OPTIONS)(function)


def kernel(function: Callable) -> Any:
    """Compile a function that Python calls, and keep it on disk."""
    # numba names the cache after the function, and would not notice a change to the files that it calls.
    function.__qualname__ += f"_{_SOURCES:08x}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # Nowhere to write: each process compiles for itself.
        compiled.enable_caching()
        # The public loader first imports all of the compiler: half a second, which these kernels do not need.
        compiled._cache.load_overload = getattr(compiled._cache, "_load_overload", compiled._cache.load_overload)
    return compiled


def is_compiled(compiled: Any) -> bool:
    folder = compiled.stats.cache_path
    return bool(compiled.signatures or folder and any(Path(folder).glob(f"*.{compiled.__qualname__}-*.nbi")))
