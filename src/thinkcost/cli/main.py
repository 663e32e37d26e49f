"""Parsing the command line, and ending cleanly."""

import argparse
import contextlib
import gc
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from thinkcost.cli import analyses, experiments
from thinkcost.errors import InputError
from thinkcost.wording import visible

_EXAMPLES = """examples:
  thinkcost report logs/                     where the tokens went, and what to change
  thinkcost report logs/ -o report.html      the same as one page, with the evidence
  thinkcost budget calls.jsonl               which max_tokens to set
  thinkcost compare logs/ --baseline base    whether a change worked

Exit code: 0, 1 for a failed gate, 2 for bad input or usage.
"""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"thinkcost {version('thinkcost')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "thinkcost",
        description="A profiler for the tokens that reasoning LLMs spend.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    analyses.add_commands(commands)
    experiments.add_commands(commands)
    return parser


def launch() -> NoReturn:
    """The program's entry point. These settings belong to the whole process, so the library leaves them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and our matrices are tiny
    gc.set_threshold(500_000)  # imports and rows make many objects and few cycles
    sys.setswitchinterval(0.0002)  # the reading thread must not keep the measuring ones waiting
    code = main()
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(code)  # all is written, and taking the libraries apart would only keep the user waiting


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    try:
        code = args.handler(args)
        sys.stdout.flush()
    except (InputError, MemoryError) as error:
        cause = str(error) if isinstance(error, InputError) else "out of memory. Give fewer files at a time."
        print(f"thinkcost: {visible(cause)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        # Python would fail again when it flushes standard output on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        print(f"thinkcost: {visible(str(error.filename or 'output'))}: {error.strerror or error}.", file=sys.stderr)
        return 2
    return code
