"""Keeps the kernel's machine code on disk, loads it and calls it.

numba has its own cache, but importing numba and loading from that cache takes most of a second, in every worker
process. So numba runs only once, in a separate process, and the code that it makes is loaded with llvmlite alone.
"""

import contextlib
import hashlib
import os
import stat
import subprocess
import sys
import tempfile
from collections.abc import Callable
from ctypes import CFUNCTYPE, byref, c_char, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm


def call_kernel(name: str, *arguments: Any) -> int:
    """Call a function of kernel/entry_points.py, without the GIL. Arguments are integers or writable buffers."""
    values = [value if type(value) is int else byref(c_char.from_buffer(value)) for value in arguments]
    return kernel_function(name, len(values))(*values)


def target_machine() -> llvm.TargetMachine:
    """LLVM's settings for this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    relocation = "static" if target.name.startswith("x86") else "default"  # What LLVM's loader needs.
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, reloc=relocation, jit=True)


@cache
def kernel_function(name: str, argument_count: int) -> Callable[..., int]:
    """For many short calls. It takes integers, and bytes that it only reads."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_machine_code()))
    engine.finalize_object()
    address = engine.get_function_address(name)
    engine.detach()  # Never free the code: a thread may still be running it when Python exits.
    return CFUNCTYPE(c_int64, *[c_void_p] * argument_count)(address)


@cache
def _machine_code() -> bytes:
    folder = _private_folder()
    if not folder:
        return _compile()
    path = folder / _file_name()
    if code := _read(path):
        return code
    from filelock import FileLock

    # When several processes start together, one compiles and the others wait for its file.
    with contextlib.suppress(OSError), FileLock(path.with_suffix(".lock")):
        if not (code := _read(path)):
            code = _compile()
            path.write_bytes(hashlib.sha256(code).digest() + code)
    return code or _compile()


def _private_folder() -> Path | None:
    """The cache folder. Its files are run as code, so a folder that other users can write is not used."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows has none, and both folders are private there.
    for find_parent in _user_cache, tempfile.gettempdir:
        with contextlib.suppress(OSError, RuntimeError):  # RuntimeError: the user has no home folder.
            folder = Path(find_parent(), f"thinkcost-kernel-{user or 0}")
            folder.mkdir(0o700, parents=True, exist_ok=True)
            status = folder.lstat()
            if user is None or (status.st_uid == user and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
                return folder
    return None


def _user_cache() -> str:
    return os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")


def _file_name() -> str:
    """A hash of what the code depends on. Each release of numba has its own release of llvmlite."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    versions = sys.version_info[:2], llvmlite.__version__
    return hashlib.sha256(b"".join(sources) + repr((processor, versions)).encode()).hexdigest()[:32] + ".bin"


def _read(path: Path) -> bytes | None:
    """The code in a file, unless the file is missing, damaged or not yet fully written."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, code = content[:32], content[32:]
    return code if hashlib.sha256(code).digest() == checksum else None


def _compile() -> bytes:
    print("Compiling the trace measures for this machine; later runs skip this.", file=sys.stderr)
    # The user's settings for numba, such as NUMBA_DISABLE_JIT, are meant for the user's own code.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    command = [sys.executable, "-P", "-m", "thinkcost.measuring.traces.kernel.compiler"]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"The trace measures could not be compiled (exit code {done.returncode}).\n{done.stderr}")
    return bytes.fromhex(done.stdout.split()[-1])
