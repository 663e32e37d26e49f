"""Starting another Python that finds the same modules as this one."""

import os
import subprocess
import sys


def start_child(*arguments: str, **environment: str) -> subprocess.Popen[bytes]:
    """With pipes to its standard input and from its standard output."""
    if getattr(sys, "frozen", False):
        raise OSError("a frozen program would start itself, not Python")
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
    )
