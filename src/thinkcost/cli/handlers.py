"""What the reading commands do: call the library, and write what it returns."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from thinkcost import api
from thinkcost.engine.loading import Reading, inputs_of, load_source
from thinkcost.errors import InputError
from thinkcost.output import check_target, tell, write_whole
from thinkcost.render.flat_tables import table_bytes
from thinkcost.render.output_formats import RESULT_FORMATS, TABLE_FORMATS, format_for
from thinkcost.wording import count


def report(args: Namespace) -> int:
    references = {"reference_tokens": args.reference_tokens, "reference_run": args.reference_run}
    _run(api.analyze, args, rules=args.rules, **references)
    return 0


def budget(args: Namespace) -> int:
    _run(api.budget, args, caps=args.cap, max_loss=args.max_loss)
    return 0


def compare(args: Namespace) -> int:
    limits = {"max_accuracy_drop": args.max_accuracy_drop, "max_token_increase": args.max_token_increase}
    return int(_run(api.compare, args, baseline=args.baseline, **limits).failed(args.strict))


def responses(args: Namespace) -> int:
    target = _target(args)
    if target and not args.format and (target.is_dir() or not target.suffix and not target.exists()):
        from thinkcost.cli.folders import write_parts

        tell(*write_parts(args.paths, _reading(args), target))
        return 0
    form = _checked_format(args, TABLE_FORMATS)
    if form == "parquet" and not target and sys.stdout.isatty():
        raise InputError("Parquet is not text. Give -o FILE.parquet.")
    measured = load_source(args.paths, _reading(args), extras=True)
    step = measured.table.height if form != "jsonl" else 50_000
    blocks = (table_bytes(part, form) for part in measured.table.iter_slices(step))
    _write(blocks, args, measured.notes, count(measured.table.height, "response"))
    return 0


def show(args: Namespace) -> int:
    from thinkcost.cli.one_response import one_response

    sys.stdout.buffer.write(one_response(args.paths, _reading(args), args.run, args.item, sys.stdout.isatty()).encode())
    return 0


def _reading(args: Namespace) -> Reading:
    return Reading(
        map=dict(args.map),
        by=args.by,
        workload=args.workload,
        regrade=args.regrade,
        tokenizer=args.tokenizer,
        prices=args.prices,
        engine=args.engine,
    )


def _target(args: Namespace) -> Path | None:
    return None if args.output in (None, "-") else Path(args.output)


def _checked_format(args: Namespace, formats: dict[str, list[str]]) -> str:
    """Before any work, so that a bad -o costs no time."""
    if target := _target(args):
        check_target(target, inputs_of(args.paths, _reading(args))(target))
    return format_for(target, args.format, formats)


def _run(analysis: Any, args: Namespace, **options: Any) -> Any:
    form = _checked_format(args, RESULT_FORMATS)
    text = form == "html" and not args.no_text
    result = analysis(args.paths, thresholds=dict(args.threshold), text=text, **options, **_reading(args))
    rendered = result.render(form, colour=sys.stdout.isatty() and not _target(args))
    _write([rendered.encode()], args, result.data.notes if form == "csv" else [], "the result")
    return result


def _write(blocks: Any, args: Namespace, notes: list[str], what: str) -> None:
    if target := _target(args):
        write_whole(target, blocks)
        notes = [*notes, f"Wrote {what} to {target}."]
    else:
        sys.stdout.buffer.writelines(blocks)
    tell(*notes)
