"""NeMo-Skills: output.jsonl, or output-rs<seed>.jsonl for each sample of every item."""

import re
from collections.abc import Iterator
from pathlib import Path

from thinkcost.read.harnesses.folders import is_users_table, run_name
from thinkcost.read.harnesses.scores import gold, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader
from thinkcost.read.records import Call, Record, Response, dig, first_of
from thinkcost.read.usage import Usage, with_usage

_OWN_KEYS = {"symbolic_correct", "generation_start_time", "_full_generation", "judgement"}
_OLDER_KEYS = {"generation", "expected_answer", "predicted_answer"}
_JUDGEMENT = re.compile(r"judgement[:* ]{1,6}(yes|no)", re.IGNORECASE)
_FILE = re.compile(r"output(?:-rs\d+|-greedy)?(_chunk_\d+)?\.")


def _matches(record: Record) -> bool:
    counts = isinstance(record.get("num_generated_tokens"), int)
    own = not _OWN_KEYS.isdisjoint(record) and (counts or {"generation", "expected_answer"} <= record.keys())
    older = record.keys() >= _OLDER_KEYS and (counts or isinstance(record.get("is_correct"), bool))
    return (own or older) and not is_users_table(record)


def _read(log: Log) -> Iterator[Response]:
    named = log.path and _FILE.match(log.path.name)
    run, benchmark = _run_and_benchmark(log, log.path.parent) if log.path and named else (None, None)
    suffix = (named and named[1]) or ""  # row numbers start again in each of a benchmark's files
    if "judgement" in log.first and "symbolic_correct" in log.first:
        log.note("Grades are the judge's. For the symbolic checker's: --map correct=symbolic_correct.")
    for row in log.records():
        text, trace = row.get("_full_generation") or row.get("generation"), row.get("reasoning_content")
        if row.get("_generation_finished_thinking") is False and not trace:
            text, trace = "", text and text.lstrip().removeprefix("<think>")
        call = Call(prompt=row.get("problem") or row.get("question"), trace=trace, answer=text)
        call.finish_reason, call.time = row.get("finish_reason"), row.get("generation_start_time")
        usage = Usage(row.get("num_generated_tokens"), row.get("num_reasoning_tokens"), row.get("num_input_tokens"))
        item, right = row.get("id", f"{log.row}{suffix}"), gold(row.get("expected_answer"))
        yield Response([with_usage(call, usage)], row, run, benchmark, item, gold=right, score=_grade(row))


def _run_and_benchmark(log: Log, folder: Path) -> tuple[str, str | None]:
    """The seeds in one folder are one run. An evaluation writes <run>/eval-results/<benchmark>/."""
    if folder.parent.name == "eval-results":
        return run_name(log, folder.parent.parent), folder.name
    return run_name(log, folder), None


def _grade(row: Record) -> bool | float | None:
    if verdicts := _JUDGEMENT.findall(row.get("judgement") or ""):
        return score(verdicts[-1])
    grade = first_of(row, ("symbolic_correct", "is_correct"))
    return score(dig(row.get("graded_list"), 0) if grade is None else grade)


READER = Reader("NeMo-Skills output", _matches, _read, cap_name="inference.tokens_to_generate")
