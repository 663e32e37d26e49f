"""A batch API's output file, joined with the input file beside it, since only that has the prompts and caps."""

from collections.abc import Iterator
from itertools import takewhile
from os.path import commonprefix
from pathlib import Path

from thinkcost.errors import BadRow, InputError
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile
from thinkcost.read.providers.batch_lines import LINE_KEYS
from thinkcost.read.providers.messages import prompt_text
from thinkcost.read.providers.wrappers import parse_record
from thinkcost.read.records import Call, Record, Response, first_of
from thinkcost.vocabulary import cap_in


def _is_output(record: Record) -> bool:
    return "custom_id" in record and record.keys() <= LINE_KEYS and parse_record(record) is not None


def _is_input(record: Record) -> bool:
    own = "custom_id" in record and record.keys() <= {"custom_id", "method", "url", "body", "params"}
    return own and isinstance(record.get("body") or record.get("params"), dict)


def _read(log: Log) -> Iterator[Response]:
    requests = _requests(log, log.path) if log.path else {}
    for line in log.records():
        responses = parse_record(line)
        if responses is None:
            raise BadRow(log.name, log.row, "not a batch's result, as the other rows are. Repair or remove that row.")
        if not responses:
            log.leave_out("with no generation")
        for response in responses:
            call, (request, input_line) = response.calls[-1], requests.get(str(response.item)) or (Call(), {})
            call.prompt, call.max_tokens = call.prompt or request.prompt, call.max_tokens or request.max_tokens
            if call.finish_reason != "error":  # a request names an alias, and would make a run of its own
                call.model = call.model or request.model
            response.record = input_line | line
            yield response


def _requests(log: Log, path: Path) -> dict[str, tuple[Call, Record]]:
    # Batches often reuse their ids, so among several files only the name can tell.
    inputs = [each for each in log.find(path.parent, "*.jsonl") if each != path and _opens_as_input(log, each)]
    likeness = {each: _likeness(each.name, path.name) for each in inputs}
    fitting = []
    for each in inputs:
        if likeness[each] == max(likeness.values()):
            lines = takewhile(_is_input, log.side_records(each))
            requests = {str(line["custom_id"]): (_request(line), line if log.wants_requests else {}) for line in lines}
            if str(log.first["custom_id"]) in requests:
                fitting.append(requests)
    if len(fitting) > 1:
        log.note(f"{log.name}: several input files fit, so none was joined. Give each batch its own folder.")
    return fitting[0] if len(fitting) == 1 else {}


def _opens_as_input(log: Log, path: Path) -> bool:
    try:
        return _is_input(log.side_record(path))
    except InputError:
        return False


def _request(line: Record) -> Call:
    body = line.get("body") or line["params"]
    prompt = prompt_text(first_of(body, ("messages", "input", "prompt")))
    return Call(model=body.get("model"), prompt=prompt, max_tokens=cap_in(body))


def _likeness(first: str, second: str) -> int:
    """How many characters two names share at their start and at their end."""
    return len(commonprefix([first, second])) + len(commonprefix([first[::-1], second[::-1]]))


_INPUT = SideFile("a batch's input", _is_input, "the batch's output file", holds_tasks=True)
READER = Reader("batch output", _is_output, _read, (_INPUT,))
