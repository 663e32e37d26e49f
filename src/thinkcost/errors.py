"""Faults that the user can fix. The command line prints them without a traceback and exits with 2."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input or usage. The message names the place, the cause and the fix."""


class NoSuchColumn(InputError):
    """A column that the user named is not in the log."""


class NotALog(InputError):
    """A file that holds no responses. Fatal when the user named it, passed over inside a folder."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that an extra provides."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the '{extra}' extra ({error.name} is not installed). "
            f'In a clone of thinkcost, run: pip install ".[{extra}]". '
            f'Elsewhere: pip install "thinkcost[{extra}] @ git+URL"'
        ) from None
