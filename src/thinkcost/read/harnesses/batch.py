"""A batch's output file, joined with the input file beside it, which alone has the prompts and caps."""

from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path

from thinkcost.read.files import open_log
from thinkcost.read.harnesses.layout import place, side_file
from thinkcost.read.log import Log, Record
from thinkcost.read.providers import parse_body, prompt_text
from thinkcost.read.providers.batch import LINE_KEYS
from thinkcost.read.providers.traced import first_of
from thinkcost.read.response import Format, Response

_CAP = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_PROMPT = ("messages", "input", "prompt")
_OPENING = 1 << 16  # bytes that are searched for the keys of a file's first line
_Request = tuple[str | None, str | None, int | None]  # model, prompt, cap


def _is_output(record: Record) -> bool:
    return "custom_id" in record and record.keys() <= LINE_KEYS and parse_body(record) is not None


def _is_input(record: Record) -> bool:
    own = "custom_id" in record and record.keys() <= {"custom_id", "method", "url", "body", "params"}
    return own and isinstance(record.get("body") or record.get("params"), dict)


def _read(log: Log) -> Iterator[Response]:
    requests = _requests(log)
    others = 0
    for line in log.records():
        responses = parse_body(line)
        if responses is None:
            raise ValueError("no batch result")
        others += not responses
        for response in responses:
            model, prompt, cap = requests.get(response.item or "", (None, None, None))
            response.prompt, response.max_tokens = response.prompt or prompt, response.max_tokens or cap
            if response.finish_reason != "error":  # a request names an alias, and would make a run of its own
                response.model = response.model or model
            yield response
    if others:
        log.note(f"{log.name}: left out {others} of the lines, which hold no generation.")


def _requests(log: Log) -> dict[str, _Request]:
    path = place(log)
    inputs = _files(path, outputs=False) if path else []
    if not (path and inputs):
        return {}
    # Batches often reuse their ids, so among several files only the name can tell.
    likeness = {each: _likeness(each.name, path.name) for each in inputs}
    found = []
    for each in inputs:
        if likeness[each] == max(likeness.values()):
            lines = filter(_is_input, open_log(each, log.note).records())
            requests = {str(line["custom_id"]): _request(line.get("body") or line["params"]) for line in lines}
            found += [requests] * (str(log.first["custom_id"]) in requests)
    if len(found) > 1:
        log.note(f"{log.name}: several input files fit, so none was joined. Give each batch its own folder.")
    return found[0] if len(found) == 1 else {}


def _request(body: Record) -> _Request:
    return body.get("model"), prompt_text(first_of(body, _PROMPT)), first_of(body, _CAP)


def _likeness(first: str, second: str) -> int:
    return len(commonprefix([first, second])) + len(commonprefix([first[::-1], second[::-1]]))


def _files(path: Path, outputs: bool) -> list[Path]:
    """The batch outputs or inputs in a file's folder, told by their first line."""
    found = []
    for each in sorted(path.parent.glob("*.jsonl")):
        if each != path and each.is_file():
            with each.open("rb") as stream:
                line = stream.readline(_OPENING)
            is_output = any(key in line for key in (b'"response":', b'"result":', b'"error":'))
            is_input = b'"url":' in line or b'"params":' in line or (b'"body":' in line and not is_output)
            if b'"custom_id"' in line and (is_output if outputs else is_input and b'"usage":' not in line):
                found.append(each)
    return found


FORMATS = (
    Format("batch output", _is_output, _read),
    side_file("a batch's input", _is_input, lambda path: _files(path, outputs=True), "the batch's output file"),
)
