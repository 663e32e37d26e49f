"""What readers give, before anything is measured."""

from types import SimpleNamespace

from msgspec.structs import asdict

from thinkcost.read.log import Remarks
from thinkcost.read.options import ReadOptions
from thinkcost.read.paths import files_in
from thinkcost.read.providers.wrappers import parse_record
from thinkcost.read.registry import readers
from thinkcost.read.sources import laid_out
from thinkcost.vocabulary import OUT_OF_ROOM, finish_meaning


def responses_in(path, notes=None):
    """Every file must be one that a reader knows."""
    remarks = Remarks()
    files = [file for file in files_in([path]) if file.may_be_log]
    logs = laid_out(files, ReadOptions(), remarks)
    responses = [response for log, layout in logs for response in readers()[layout.reader].read(log)]
    assert remarks.passed_over.keys() == remarks.side_files.keys()
    if notes is not None:
        notes += remarks.as_notes()
    return responses


def flat(response):
    """A response's fields and its last call's, with the counts of all its calls."""
    *earlier, last = calls = response.calls
    fields = asdict(last) | asdict(response) | {"finish_reason": response.end_reason or last.finish_reason}
    for name in ("tokens", "reasoning_tokens", "input_tokens", "cached_tokens", "cost"):
        known = [value for call in calls if (value := getattr(call, name)) is not None]
        fields[name] = sum(known) if known else None
    cuts = sum(finish_meaning(call.finish_reason) in OUT_OF_ROOM for call in earlier)
    of_several = {"last_call_tokens": last.tokens, "earlier_cuts": cuts}
    item = None if response.item is None else str(response.item)
    return SimpleNamespace(**fields | (of_several if earlier else dict.fromkeys(of_several)) | {"item": item})


def parse_body(record):
    responses = parse_record(record)
    return responses and list(map(flat, responses))
