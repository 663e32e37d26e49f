"""The commands that make logs: `puzzles` and `run`. Heavy modules load only when one is used."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from thinkcost.cli.analyses import command_parser, pair
from thinkcost.errors import InputError
from thinkcost.experiment import puzzles
from thinkcost.experiment.settings import CONCURRENCY, RETRIES, TIMEOUT

PUZZLE_EXAMPLES = """examples:
  thinkcost puzzles --count 96 -o tasks.jsonl
  thinkcost puzzles --count 200 --seed 1 --statements 20 50 --attributes 3 --needles 0.25 -o tasks.jsonl
"""
RUN_EXAMPLES = """examples:
  thinkcost run tasks.jsonl --model qwen3 --base-url http://localhost:8000/v1 --max-tokens 4096 -o base.jsonl
  thinkcost run tasks.jsonl ... --extra repetition_penalty=1.1 --guard -o penalty.jsonl
  thinkcost run base.jsonl ... --only-cut --max-tokens 16384 -o retry.jsonl
  thinkcost compare base.jsonl penalty.jsonl --baseline base

The same command goes on where it stopped, and tries failed requests again.
Exit code: 0 when every response is in the log, 1 when some failed or were not sent, 2 for bad input.
"""


def add_commands(subparsers: Any) -> None:
    for name, summary, examples, add_options, handler in (
        ("puzzles", "make tasks whose workload is known", PUZZLE_EXAMPLES, _puzzle_options, _puzzles),
        ("run", "send tasks to an OpenAI-compatible server and log them", RUN_EXAMPLES, _run_options, _run),
    ):
        parser = command_parser(subparsers, name, summary, examples)
        add_options(parser)
        parser.set_defaults(handler=handler)


def _puzzle_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--count", type=int, required=True, metavar="N", help="how many puzzles, spread over the grid")
    add("--seed", type=int, default=0, metavar="S", help="the same seed gives the same puzzles (default: 0)")
    for option, kind, default, meaning in (
        ("--statements", int, puzzles.STATEMENTS, "lengths"),
        ("--attributes", int, puzzles.ATTRIBUTES, "attributes per person, 1 to 10"),
        ("--needles", float, puzzles.NEEDLES, "shares of statements that apply to the person asked about"),
    ):
        shown = " ".join(map(str, default))
        add(option, type=kind, nargs="+", default=default, metavar="N", help=f"{meaning} (default: {shown})")
    add("-o", "--output", metavar="TASKS.jsonl", help="where to write them (default: standard output)")


def _puzzles(args: argparse.Namespace) -> int:
    import msgspec

    from thinkcost.output import write_whole

    tasks = puzzles.puzzles(
        args.count, args.seed, statements=args.statements, attributes=args.attributes, needles=args.needles
    )
    lines = (msgspec.json.encode(task) + b"\n" for task in tasks)
    if args.output in (None, "-"):
        sys.stdout.buffer.writelines(lines)
    else:
        write_whole(Path(args.output), lines, [])
        print(f"Wrote {len(tasks):,} puzzles to {args.output}.", file=sys.stderr)
    return 0


def _run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("tasks", metavar="TASKS", help="a table or log with a prompt, and optionally item, gold and workload")
    add("--model", required=True, metavar="NAME", help="the model, as the server names it")
    add("--base-url", metavar="URL", help="such as http://localhost:8000/v1 (default: $OPENAI_BASE_URL)")
    add("-o", "--output", required=True, metavar="LOG.jsonl", help="the log to write or go on with")
    add("--name", help="the run's name in reports (default: the log's file name, without its extension)")

    add = parser.add_argument_group("settings, recorded with each response").add_argument
    add("--max-tokens", type=int, metavar="N", help="the cap on each response, reasoning included")
    add("--system", metavar="TEXT", help="a system prompt")
    add("--temperature", type=float, metavar="T", help="default: the server's")
    add("--reasoning-effort", metavar="LEVEL", help="such as low, medium or high")
    add("--extra", type=pair, action="append", default=[], metavar="KEY=JSON", help="another request field; repeatable")
    add("--guard", action="store_true", help="end a response as soon as it loops")

    add = parser.add_argument_group("what to send").add_argument
    add("--samples", type=int, default=1, metavar="N", help="responses per item (default: 1)")
    add("--only-cut", action="store_true", help="TASKS is an earlier log: send only the items cut in it")
    add("--from-run", metavar="RUN", help="take the tasks from this run, where TASKS holds several")
    add("--map", type=pair, action="append", default=[], metavar="FIELD=COLUMN", help="name a column of TASKS")
    add("--token-limit", type=int, metavar="N", help="the most that the run may generate; needs a cap")

    add = parser.add_argument_group("connection").add_argument
    add("--api-key-env", metavar="VARIABLE", help="holds the key (default: the host's usual one, if known)")
    for option, kind, default, unit, meaning in (
        ("--concurrency", int, CONCURRENCY, "N", "requests at once"),
        ("--retries", int, RETRIES, "N", "further tries of a failed request"),
        ("--timeout", float, TIMEOUT, "SECONDS", "the longest silence to wait through"),
    ):
        add(option, type=kind, default=default, metavar=unit, help=f"{meaning} (default: {default})")


def _run(args: argparse.Namespace) -> int:
    from thinkcost.experiment.runner import run

    result = run(
        args.tasks,
        model=args.model,
        base_url=args.base_url,
        output=args.output,
        name=args.name,
        max_tokens=args.max_tokens,
        system=args.system,
        temperature=args.temperature,
        reasoning_effort=args.reasoning_effort,
        extra={key: _json(key, text) for key, text in args.extra},
        guard=args.guard,
        samples=args.samples,
        only_cut=args.only_cut,
        from_run=args.from_run,
        map=dict(args.map),
        token_limit=args.token_limit,
        api_key_env=args.api_key_env,
        concurrency=args.concurrency,
        retries=args.retries,
        timeout=args.timeout,
    )
    return 0 if result.complete else 1


def _json(key: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if text[:1].isalpha() and text not in ("True", "False", "None"):  # a word whose quotes the shell took
            return text
        raise InputError(
            f"--extra {key}: the value is not JSON. Write it like 1.1, true or '{{\"name\": false}}'"
        ) from None
