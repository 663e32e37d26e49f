"""The commands that read logs. Each imports the library only when it runs, so that --help is quick."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import thinkcost
from thinkcost.command_option import Option
from thinkcost.errors import InputError
from thinkcost.output import check_target, output_path, write_output
from thinkcost.render.output_formats import PICTURES, RESULT_FORMATS, TABLE_FORMATS, format_for

Paths = Annotated[Sequence[Path], Option("PATH", "a log, a folder of logs, or - for standard input", positional=True)]
Details = Annotated[bool, Option(None, "show every run, finding and figure in the table or Markdown", "output")]


@dataclass
class ReadingOptions:
    map: Annotated[
        Mapping[str, str] | None, Option("FIELD=COLUMN", "the column or dotted path of a field; repeatable", "reading")
    ] = None
    by: Annotated[str | None, Option("COLUMN", "split each run into groups, such as by subject", "reading")] = None
    workload: Annotated[
        str | None, Option("COLUMN|peers", "each item's size: a column, or its length in the other runs", "reading")
    ] = None
    pass_mark: Annotated[
        float | None, Option("SCORE", "count a response as correct if its score is at least this", "reading")
    ] = None
    regrade: Annotated[bool, Option(None, "grade again even if the log has grades", "reading")] = False
    tokenizer: Annotated[
        str | None, Option("NAME", "a Hugging Face tokenizer, for a log with no token counts", "reading")
    ] = None
    prices: Annotated[
        str | None, Option("FILE|genai", "a table of prices per million tokens, or those of genai-prices", "reading")
    ] = None
    engine: Annotated[str, Option(None, "where to measure", "reading", choices=["local", "ray"])] = "local"


@dataclass
class OutputOptions:
    format: Annotated[
        str | None, Option(None, "default: from the extension of -o, or else table", "output", choices=RESULT_FORMATS)
    ] = None
    output: Annotated[str | None, Option("FILE", "write to this file", "output")] = None


@dataclass
class ResultOptions(OutputOptions):
    no_text: Annotated[bool, Option(None, "leave prompts, traces and answers out of the HTML page", "output")] = False
    threshold: Annotated[
        Mapping[str, float] | None, Option("NAME=VALUE", "change the threshold of a finding; repeatable")
    ] = None


# argparse puts these functions' names in its message: "invalid share value: 'x'".
def share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def length(text: str) -> float | str:
    return text if text == "shortest" else float(text)


def report(
    paths: Paths,
    reading: ReadingOptions,
    result: ResultOptions,
    rules: Annotated[
        str, Option(None, "fixed: use the widely copied recipe instead of the findings", choices=["default", "fixed"])
    ] = "default",
    reference_tokens: Annotated[
        float | str | None, Option("N|shortest", "score verbosity against this length", parse=length)
    ] = None,
    reference_run: Annotated[str | None, Option("RUN", "score verbosity against this run")] = None,
    details: Details = False,
) -> int:
    """Show where the tokens went, what limits each run, and what to change.

    examples:
      thinkcost report logs/
      thinkcost report runs.jsonl --workload size -o report.html
      thinkcost report results.csv --map tokens=n_out --map correct=ok --by subject
    """
    references = {"reference_tokens": reference_tokens, "reference_run": reference_run}
    _run_analysis(thinkcost.analyze, paths, reading, result, details, rules=rules, **references)
    return 0


def responses(
    paths: Paths,
    reading: ReadingOptions,
    format: Annotated[
        str | None, Option(None, "default: from the extension of -o, or else jsonl", "output", choices=TABLE_FORMATS)
    ] = None,
    output: Annotated[
        str | None, Option("FILE|FOLDER", "write to a file, or to a folder of parts that a rerun resumes", "output")
    ] = None,
    calls: Annotated[bool, Option(None, "write one row for each call to a model instead")] = False,
) -> int:
    """Write one row for each response, with its outcome and measures.

    examples:
      thinkcost responses logs/ -o responses.parquet
      thinkcost responses rollouts/ --engine ray -o parts/
    """
    from thinkcost.cli.write_responses import write_parts, write_table

    target = output_path(output)
    if target and not format and (target.is_dir() or not (target.suffix or target.exists())):
        write_parts(paths, vars(reading), target, calls)
    else:
        format = _checked_format(paths, vars(reading), target, format, TABLE_FORMATS)
        write_table(paths, vars(reading), target, format, calls)
    return 0


def budget(
    paths: Paths,
    reading: ReadingOptions,
    result: ResultOptions,
    cap: Annotated[list[int] | None, Option("N", "a cap to try; repeatable")] = None,
    thinking: Annotated[list[int] | None, Option("N", "a thinking budget to try; repeatable")] = None,
    steps: Annotated[list[int] | None, Option("N", "a limit on an episode's steps to try; repeatable")] = None,
    dollars: Annotated[list[float] | None, Option("X", "a limit on an episode's cost to try; repeatable")] = None,
    max_loss: Annotated[
        float, Option("SHARE", "the accuracy that a lower cap or a budget may lose", parse=share)
    ] = 0.01,
) -> int:
    """Show accuracy and tokens at other caps, thinking budgets and limits, and what to set.

    examples:
      thinkcost budget calls.jsonl
      thinkcost budget logs/ --cap 4096 --thinking 4096
      thinkcost budget episodes/ --steps 50 --dollars 2
    """
    _run_analysis(
        thinkcost.budget,
        paths,
        reading,
        result,
        caps=cap,
        thinking=thinking,
        steps=steps,
        dollars=dollars,
        max_loss=max_loss,
    )
    return 0


def compare(
    paths: Paths,
    reading: ReadingOptions,
    result: ResultOptions,
    baseline: Annotated[str, Option("RUN", "the run, or its file, that the others are compared with")],
    max_accuracy_drop: Annotated[
        float | None, Option("SHARE", "the gate's limit on accuracy (0.02 if no limit is given)", parse=share)
    ] = None,
    max_token_increase: Annotated[
        float | None, Option("SHARE", "the gate's limit on tokens (0.10 if no limit is given)", parse=share)
    ] = None,
    max_cost_increase: Annotated[
        float | None, Option("SHARE", "the gate's limit on cost (default: the limit on tokens)", parse=share)
    ] = None,
    strict: Annotated[bool, Option(None, "also exit with 1 when the gate is inconclusive")] = False,
    details: Details = False,
) -> int:
    """Show whether a change worked, with a gate for CI.

    examples:
      thinkcost compare base.jsonl tuned.jsonl --baseline base
      thinkcost compare logs/ --baseline main --max-token-increase 0.2 --format markdown
    """
    limits = {"max_accuracy_drop": max_accuracy_drop, "max_token_increase": max_token_increase}
    limits["max_cost_increase"] = max_cost_increase
    comparison = _run_analysis(thinkcost.compare, paths, reading, result, details, baseline=baseline, **limits)
    return 1 if comparison.failed(strict) else 0


def samples(
    paths: Paths,
    reading: ReadingOptions,
    result: OutputOptions,
    k: Annotated[list[int] | None, Option("N", "a number of samples to try; repeatable")] = None,
    tokens: Annotated[int | None, Option("N", "the tokens that one item may take, over all its samples")] = None,
    details: Details = False,
) -> int:
    """Show what several samples for each item buy: pass@k, votes and shortest-of-k.

    examples:
      thinkcost samples logs/
      thinkcost samples logs/ -k 8 -k 16 --tokens 100000 -o samples.pdf
    """
    _run_analysis(thinkcost.samples, paths, reading, result, details, k=k, tokens=tokens)
    return 0


def trend(
    paths: Paths,
    reading: ReadingOptions,
    result: OutputOptions,
    over: Annotated[str | None, Option("step|time|COLUMN", "default: step if the log has steps, or else time")] = None,
    details: Details = False,
) -> int:
    """Show what changed along training or over time, and when.

    examples:
      thinkcost trend rollouts/
      thinkcost trend calls.jsonl --over time --by route
    """
    _run_analysis(thinkcost.trend, paths, reading, result, details, over=over)
    return 0


def show(
    paths: Paths,
    reading: ReadingOptions,
    run: Annotated[str | None, Option("RUN", "the run to look in (default: all runs)")] = None,
    item: Annotated[str | None, Option("ITEM", "as a finding names it (default: the longest response)")] = None,
) -> int:
    """Print one response's prompt, trace and answer, with repeats folded.

    examples:
      thinkcost show logs/ --run base --item 17
      thinkcost show calls.jsonl --item "row 812"
    """
    from thinkcost.cli.show_response import show_response

    show_response(paths, vars(reading), run, item)
    return 0


def _run_analysis(
    analysis: Callable[..., Any],
    paths: Paths,
    reading: ReadingOptions,
    options: OutputOptions,
    details: bool = False,
    **arguments: Any,
) -> Any:
    """Call one of the library's analyses, write its result, and return it."""
    target = output_path(options.output)
    format = _checked_format(paths, vars(reading), target, options.format, RESULT_FORMATS)
    if format in ("png", "pdf") and not target and sys.stdout.isatty():
        raise InputError(f"{format} is not text. Add -o chart.{format}.")
    if isinstance(options, ResultOptions):
        arguments |= {"thresholds": options.threshold, "text": format == "html" and not options.no_text}
    result = analysis(paths, **arguments, **vars(reading))
    content = result.to_bytes(format, colour=sys.stdout.isatty() and not target, details=details)
    notes = result.data.notes if format in ("csv", "latex", *PICTURES) else []  # the others include their notes
    write_output(target, [content], "the result", notes)
    return result


def _checked_format(
    paths: Paths, reading: Any, target: Path | None, format: str | None, formats: dict[str, list[str]]
) -> str:
    """Choose the output's format. Call this before any work, so that a bad -o fails at once."""
    from thinkcost.engine.loading import inputs_of

    if target:
        check_target(target, inputs_of(paths, reading)(target))
    return format_for(target, format, formats)
