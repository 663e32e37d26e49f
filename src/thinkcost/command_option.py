"""Marks a function's parameter as a command-line option: `samples: Annotated[int, Option("N", "help")] = 1`."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple


class Option(NamedTuple):
    """What the parameter's name, type and default do not already say. `cli/signature_parser.py` reads it."""

    metavar: str | None  # the value's placeholder in the help; None for a flag or for choices
    help: str
    group: str | None = None  # a heading in the help
    parse: Callable[[str], Any] | None = None  # for a value that is not a plain int, float or str
    choices: Collection[str] | None = None
    positional: bool = False
