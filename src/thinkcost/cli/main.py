"""The program's entry point: parse the command line, run the command, and choose the exit code."""

import argparse
import gc
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from thinkcost.cli.analysis_commands import budget, compare, report, responses, samples, show, trend
from thinkcost.cli.experiment_commands import puzzles, run
from thinkcost.cli.signature_parser import add_options, call_with
from thinkcost.engine.process import tune_process
from thinkcost.errors import InputError
from thinkcost.output import print_notes

# A command's docstring is its help: one line of summary, then examples.
COMMANDS: list[Callable[..., int]] = [report, responses, budget, compare, samples, trend, show, puzzles, run]

_EXAMPLES = """examples:
  thinkcost report logs/                     where the tokens went, and what to change
  thinkcost report logs/ -o report.html      the same as one page, with the evidence
  thinkcost budget calls.jsonl               which max_tokens to set
  thinkcost compare logs/ --baseline base    whether a change worked
  thinkcost samples logs/                    what more samples for each item buy
  thinkcost trend rollouts/                  what changed over steps or time, and when

Exit code: 0 when done, 1 for a failed gate, 2 for bad input or usage.
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # slow to import

        print(f"thinkcost {version('thinkcost')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    description = "A profiler for the tokens that reasoning LLMs spend."
    parser = _Parser(prog="thinkcost", description=description, epilog=_EXAMPLES)
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        summary, _, examples = (inspect.getdoc(command) or "").partition("\n\n")
        subparser = subparsers.add_parser(command.__name__, help=summary, description=summary, epilog=examples)
        subparser.set_defaults(command=command)
        add_options(subparser, command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        given = make_parser().parse_args(argv)
        from thinkcost.engine.executor import head_start  # after the options, so that --help stays quick

        with head_start(getattr(given, "paths", None) or ()):
            code = call_with(given.command, vars(given))
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory. Give fewer files at a time."
    except OSError as error:
        message = f"{error.filename or 'output'}: {error.strerror or error}."
    print_notes(f"thinkcost: {message}")
    return 2


def launch() -> NoReturn:
    """Run `main` as a program. These settings affect the whole process, so the library never makes them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads use CPU, and our matrices are tiny
    tune_process()
    try:
        sys.exit(main())
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # a closed pipe or a full disk: stop Python from failing on it again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        gc.freeze()  # makes the exit quick, as Python then skips these objects in its last collections
