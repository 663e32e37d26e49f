"""The options of the commands that read logs."""

import argparse
import os
from pathlib import Path
from typing import Any

from thinkcost.read.containers.limits import BATCH_BYTES
from thinkcost.render.output_formats import RESULT_FORMATS, TABLE_FORMATS

_COMMANDS = {
    "report": (
        "where the tokens went, what holds each run back, and what to change",
        "report logs/",
        "report runs.jsonl --workload size -o report.html",
        "report results.csv --map tokens=n_out --map correct=ok --by subject",
    ),
    "responses": (
        "one row for each response, with its outcome and measures",
        "responses logs/ -o responses.parquet",
        "responses rollouts/ --engine ray -o parts/",
    ),
    "budget": (
        "accuracy and tokens at other caps, and the cap to set",
        "budget calls.jsonl",
        "budget logs/ --cap 4096 --cap 16384",
    ),
    "compare": (
        "whether a change worked, with a gate for CI",
        "compare base.jsonl tuned.jsonl --baseline base",
        "compare logs/ --baseline main --max-token-increase 0.2 --format markdown",
    ),
    "show": (
        "one response's prompt, trace and answer, with repeats folded",
        "show logs/ --run base --item 17",
        'show calls.jsonl --item "row 812"',
    ),
}


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name, then '=', then a value")
    return name, value


def threshold(text: str) -> tuple[str, float]:
    name, value = pair(text)
    return name, float(value)


def share(text: str) -> float:
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def reference(text: str) -> float | str:
    return text if text == "shortest" else float(text)


def command_parser(commands: Any, name: str, summary: str, epilog: str) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def add_commands(commands: Any) -> None:
    add = {}
    for name, (summary, *examples) in _COMMANDS.items():
        epilog = "examples:\n" + "".join(f"  thinkcost {example}\n" for example in examples)
        parser = command_parser(commands, name, summary, epilog)
        parser.set_defaults(handler=_handle, command=name)
        _reading_options(parser)
        if name != "show":
            _output_options(parser, name == "responses")
        add[name] = parser.add_argument

    add["report"]("--rules", choices=["default", "fixed"], default="default", help="fixed: the widely copied recipe")
    add["report"](
        "--reference-tokens", type=reference, metavar="N|shortest", help="the length that verbosity is scored against"
    )
    add["report"]("--reference-run", metavar="RUN", help="score verbosity against this run")
    add["budget"]("--cap", type=int, action="append", metavar="N", help="a cap to try; repeatable")
    add["budget"](
        "--max-loss",
        type=share,
        default=0.01,
        metavar="SHARE",
        help="accuracy that a lower cap may cost (default: 0.01)",
    )
    add["compare"](
        "--baseline", required=True, metavar="RUN", help="the run, or its file, that the others are compared with"
    )
    add["compare"](
        "--max-accuracy-drop",
        type=share,
        metavar="SHARE",
        help="the gate's limit on accuracy (0.02 if neither limit is given)",
    )
    add["compare"](
        "--max-token-increase",
        type=share,
        metavar="SHARE",
        help="the gate's limit on tokens (0.10 if neither limit is given)",
    )
    add["compare"]("--strict", action="store_true", help="also exit 1 when the gate is inconclusive")
    add["show"]("--run", metavar="RUN", help="default: any")
    add["show"]("--item", metavar="ITEM", help="as a finding names it (default: the costliest response)")


def _reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a log, a folder of logs, or - for standard input")
    add = parser.add_argument_group("reading").add_argument
    add(
        "--map",
        type=pair,
        action="append",
        default=[],
        metavar="FIELD=COLUMN",
        help="name a field's column or dotted path; repeatable",
    )
    add("--by", metavar="COLUMN", help="split each run further, such as by subject")
    add("--workload", metavar="COLUMN|peers", help="each item's size: a column, or the other runs' lengths")
    add("--regrade", action="store_true", help="grade against the gold answer even where the log has a grade")
    add("--tokenizer", metavar="NAME", help="a Hugging Face tokenizer, to count tokens that the log does not")
    add("--prices", metavar="FILE|genai", help="a table of prices per million tokens, or those of genai-prices")
    add("--engine", choices=["local", "ray"], default="local", help="where to measure (default: local)")


def _output_options(parser: argparse.ArgumentParser, is_table: bool) -> None:
    add = parser.add_argument_group("output").add_argument
    formats = list(TABLE_FORMATS if is_table else RESULT_FORMATS)
    add("--format", choices=formats, help=f"default: by the extension of -o, or else {formats[0]}")
    add("-o", "--output", metavar="FILE", help="write there" + ", or in resumable parts to a folder" * is_table)
    if not is_table:
        add("--no-text", action="store_true", help="leave prompts, traces and answers out of the page")
        parser.add_argument(
            "--threshold",
            type=threshold,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="change where a finding applies; repeatable",
        )


def _handle(args: argparse.Namespace) -> int:
    args.paths = [Path(path) for path in args.paths]
    if any(os.path.isfile(path) and path.stat().st_size > BATCH_BYTES for path in args.paths):  # noqa: PTH113
        from thinkcost.engine.cores import start_early

        start_early()
    from thinkcost.cli import handlers  # slow to import, so not before it is needed

    return getattr(handlers, args.command)(args)
