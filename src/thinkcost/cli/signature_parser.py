"""Builds argparse options from a function's signature, so that each option is declared once.

    parameter                                  command line
    x: Annotated[bool, Option(...)]            --x
    x: Annotated[int, Option(...)]             --x 1              also float and str; required if it has no default
    x: Annotated[Sequence[int], Option(...)]   --x 1 2
    x: Annotated[list[int], Option(...)]       --x 1 --x 2
    x: Annotated[Mapping[str, int], ...]       --x a=1 --x b=2
    x: Annotated[Mapping[str, Any], ...]       --x a=JSON
    x: SomeDataclass                           the options of that class's fields
    **x: Annotated[Any, some_function]         the options of that function

cyclopts does the same job, but adds 0.06 s to the start of every command.
"""

import argparse
import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from inspect import Parameter, signature
from types import UnionType
from typing import Annotated, Any, cast, get_args, get_origin

from thinkcost.command_option import Option

_SHORT_NAMES = {"output": ["-o", "--output"], "k": ["-k"]}


def add_options(parser: argparse.ArgumentParser, function: Callable[..., Any]) -> None:
    group_named = functools.cache(parser.add_argument_group)
    for parameter in _options_of(function):
        kind, option = get_args(parameter.annotation)
        settings = _value_settings(kind, option) | {"help": option.help}
        if kind is not bool and parameter.default not in (parameter.empty, None):
            values = parameter.default if isinstance(parameter.default, tuple) else [parameter.default]
            settings["help"] += f" (default: {' '.join(map(str, values))})"
        add = (group_named(option.group) if option.group else parser).add_argument
        if option.positional:
            add(parameter.name, **settings)
        else:
            names = _SHORT_NAMES.get(parameter.name) or [f"--{parameter.name.replace('_', '-')}"]
            add(*names, required=parameter.default is parameter.empty, default=argparse.SUPPRESS, **settings)


def call_with(function: Callable[..., Any], given: Mapping[str, Any]) -> Any:
    """Call the function with the options that the user gave. The others keep the function's defaults."""
    arguments: dict[str, Any] = {}
    for name, parameter in signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            arguments[name] = call_with(cast(type, parameter.annotation), given)
        else:
            arguments |= {each.name: given[each.name] for each in _expand(parameter) if each.name in given}
    return function(**arguments)


def _options_of(function: Callable[..., Any]) -> Iterator[Parameter]:
    for parameter in signature(function).parameters.values():
        yield from _expand(parameter)


def _expand(parameter: Parameter) -> Iterator[Parameter]:
    """The options that one parameter stands for. A parameter that is not marked has none."""
    if parameter.kind is Parameter.VAR_KEYWORD:
        yield from _options_of(get_args(parameter.annotation)[1])
    elif get_origin(parameter.annotation) is Annotated:
        yield parameter
    elif is_dataclass(parameter.annotation):
        yield from _options_of(cast(type, parameter.annotation))


def _value_settings(kind: Any, option: Option) -> dict[str, Any]:
    if isinstance(kind, UnionType):  # such as `int | None`
        kind = get_args(kind)[0]
    if kind is bool:
        return {"action": "store_true"}
    container = get_origin(kind)
    value_kind = get_args(kind)[-1] if container else kind
    parse = option.parse or (_json if container and value_kind is Any else value_kind)
    settings = {"metavar": option.metavar, "choices": option.choices, "type": str if parse is Any else parse}
    if container is Mapping:
        return settings | {"type": functools.partial(_pair, parse), "action": _AddToDict}
    if container is Sequence:
        return settings | {"nargs": "+"}
    if container is list:
        return settings | {"action": "append"}
    return settings


def _pair(parse: Callable[[str], Any], text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if not (re.fullmatch(r"[\w./@ -]+", name) and value.strip("=")):
        raise argparse.ArgumentTypeError("a value does not have the form NAME=VALUE")  # it may hold a secret
    try:
        return name, parse(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{name}: {error}") from None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if text[0].isalpha() and text not in ("True", "False", "None"):  # a string whose quotes the shell removed
            return text
        # The value may be a key, so the message does not repeat it.
        raise ValueError("the value is not JSON. Write it like 1.1, true or '{\"name\": false}'") from None


class _AddToDict(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, pair: Any, option_string: Any = None) -> None:
        name, value = pair
        if vars(namespace).setdefault(self.dest, {}).setdefault(name, value) != value:
            raise argparse.ArgumentError(self, f"{name!r} is given twice. It takes one value")
