"""The request that one row asks for. What would change it and cannot be sent is refused."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from thinkcost.errors import InputError
from thinkcost.experiment.request_fields import OF_REQUESTS
from thinkcost.experiment.task_choices import Choices, choices_in
from thinkcost.experiment.task_columns import BODIES, REQUESTS, Cell, cells_around, conversation_path
from thinkcost.experiment.task_images import image_part
from thinkcost.experiment.task_messages import add_images, chat_message, chat_tool, chat_tool_choice
from thinkcost.read.cells import ColumnPath, chat_in, child, unquoted
from thinkcost.read.layout import Layout
from thinkcost.read.names import plain
from thinkcost.read.providers.messages import flat_text, is_reply, prompt_text
from thinkcost.read.records import Record
from thinkcost.schema import LOG_MARK

_OURS = ("model", "stream", "stream_options")  # --model and the client set these
# By the plain names of columns: why one cannot be sent, and what to do.
_UNSENDABLE = {
    r"files|attachments|sandbox|setup": "needs files or a sandbox, and only one request is sent",
    r"(audio|video)(url|path|file)?s?": "is sent only as a content part. Put it in the prompt's messages",
    r"(incorrect|wrong)answers?\d*|distractors?\d*|mc\dtargets": "holds choices. List them all in a column 'choices'",
    r"thinkingbudget|budgettokens": "is a budget, which must be the same for a run. Give --thinking-budget",
    r"(gen|generation|generate|sampling)(kwargs|config|params)|extrabody|responseschema": "holds settings. "
    "Give each a column with its name in Chat Completions",
    r"messages|conversations?|turns|history": "is a conversation beside the prompt. Send it with --map prompt=COLUMN",
    r"instructions?|input|contexts?|passage|paragraph|article|story|documents?|startercode": "is not in the prompt. "
    "Add it to the prompt's text",
}
_IN_LOGS = (("body", "input"), ("body", "prompt"), ("request", "prompt"))  # where a prompt that is a text may be
_MEDIA = re.compile(r"(?is)data:\w+/.*|\S+\.(png|jpe?g|gif|webp|pdf|docx|xlsx|pptx|mp3|wav|flac|mp4)")


@dataclass
class Draft:
    """A request whose choices are not yet in its messages."""

    messages: list[Record]
    fields: Record = field(default_factory=dict)
    choices: Choices = field(default_factory=dict)
    model: str | None = None  # that a batch's line names
    columns: list[str] = field(default_factory=list)  # that gave its system prompt, images and fields
    had_reply: bool = False  # the conversation ended in one, which is left out


def draft_request(row: Record, layout: Layout, parts: Mapping[str, str], ignored: Collection[str]) -> Draft:
    """`row` has the typed fields, and the whole `record`. `parts` are the columns that --map names."""
    record, folder = row["record"], Path(row["file"]).parent
    if LOG_MARK in record:
        fields = {name: value for name, value in record.get("request", {}).items() if name not in ignored}
        return Draft(fields.pop("messages", None) or [{"role": "user", "content": row["prompt"]}], fields)
    if row["episode"]:
        raise InputError("this is an agent's episode, and no tools are run here. Put the requests in a table.")

    path = conversation_path(record, row["prompt"]) or _prompt_path(record, layout)
    cells = cells_around(record, path, parts, ignored)
    is_prompt_whole = layout.kind == "reader" or layout.body == ()  # the log's writer has put the columns into it
    cells = [cell for cell in cells if cell.holder or cell.key == "url" or not is_prompt_whole]
    draft = Draft([], model=next((cell.value for cell in cells if cell.key == "model" and cell.holder in BODIES), None))
    images = []
    for cell in cells:
        with _blamed(cell):
            if cell.kind == "image":
                values = unquoted(cell.value)
                images += [image_part(each, folder) for each in (values if isinstance(values, list) else [values])]
            elif cell.kind == "choices":
                draft.choices = choices_in(unquoted(cell.value))
            elif cell.kind in OF_REQUESTS:
                draft.fields[cell.kind] = _field_value(cell.kind, cell.value)
            elif cell.kind is None and cell.holder in BODIES and cell.key not in _OURS:
                draft.fields[cell.key] = cell.value
    draft.fields.pop("n", None)
    if is_prompt_whole and row["max_tokens"] and "max_tokens" not in ignored:
        draft.fields.setdefault("max_tokens", row["max_tokens"])
    draft.columns = [cell.name for cell in cells if cell.kind in ("system", "image") or cell.kind in draft.fields]
    draft.choices = draft.choices or _choice_columns(cells)

    try:
        _take_messages(draft, reduce(child, path, record) if path else None, row["prompt"], path, folder)
        add_images(draft.messages, images)
    except (ValueError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, ValueError) else "has a message that is not well formed"
        raise InputError(f"column {'.'.join(path)!r} {cause}. Correct it, or remove the row.") from None
    for cell in cells:
        with _blamed(cell):
            if cell.kind == "system":
                _take_system(draft, cell, folder)
            elif cell.kind is None and cell.holder not in BODIES:
                _check_unused(cell, draft, path, is_prompt_whole)
    return draft


@contextmanager
def _blamed(cell: Cell) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        leave_out = f"To send the tasks without it, add --ignore {shlex.quote(cell.name)}."
        raise InputError(f"column {cell.name!r} {error}. {leave_out}") from None


def _prompt_path(record: Record, layout: Layout) -> ColumnPath:
    paths = layout.fields["prompt"].paths if "prompt" in layout.fields else _IN_LOGS
    return next((path for path in paths if reduce(child, path, record) is not None), ())


def _take_messages(draft: Draft, cell: Any, prompt: str, path: ColumnPath, folder: Path) -> None:
    given = unquoted(cell)
    is_parts = isinstance(cell, list) and all(isinstance(each, dict) and "type" in each for each in cell)
    chat = chat_in(given) if isinstance(given, list) else None
    chat = chat or [{"role": "user", "content": cell if is_parts else prompt}]
    # In a request, the model is to continue a last message of its own. In a log or a data set, that is the reply.
    is_request = not {*REQUESTS, "input", "prompt"}.isdisjoint(path[-2:]) or draft.fields.get("continue_final_message")
    while not is_request and len(chat) > 1 and is_reply(chat[-1]) and not chat[-1].get("prefix"):
        chat, draft.had_reply = chat[:-1], True
    draft.messages = [chat_message(message, folder) for message in chat]


def _take_system(draft: Draft, cell: Cell, folder: Path) -> None:
    message, first = chat_message({"role": "system", "content": cell.value}, folder), draft.messages[0]
    if first["role"] not in ("system", "developer"):
        draft.messages.insert(0, message)
    elif flat_text(message) not in flat_text(first):
        raise ValueError("differs from the conversation's own system message")


def _choice_columns(cells: list[Cell]) -> Choices:
    """Columns such as `A` to `D`, or `option1` and `option2`."""
    own = sorted((cell for cell in cells if cell.kind == "choice"), key=lambda cell: cell.key)
    if len(own) < 2 or own[0].key[-1] not in "Aa01":
        return {}
    with _blamed(own[0]):
        has_letters = own[0].key[-1].isalpha()
        return choices_in({cell.key[-1]: cell.value for cell in own} if has_letters else [cell.value for cell in own])


def _field_value(name: str, cell: Any) -> Any:
    """A CSV file has only text, so each value gets its field's type."""
    shape, value = OF_REQUESTS[name], unquoted(cell)
    kind: Any = list[dict] if name in ("tools", "functions") else list | str if isinstance(shape, list) else shape
    kind = dict | str if name == "tool_choice" else dict if isinstance(shape, dict) else kind
    try:
        value = msgspec.convert(cell if kind is str else value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"is no value for {name} ({error})") from None
    if name == "max_tokens" and value <= 0:
        raise ValueError("must be above 0")
    if name == "n" and value != 1:
        raise ValueError("asks for several responses. Give --samples instead")
    if name == "tools":
        return list(map(chat_tool, value))
    return chat_tool_choice(value) if name == "tool_choice" else value


def _check_unused(cell: Cell, draft: Draft, path: ColumnPath, is_prompt_whole: bool) -> None:
    value, name = cell.value, plain(cell.key)
    if name == "url" and not cell.holder and path[:1] == ("body",) and "chat/completions" not in str(value):
        raise ValueError("names another API than Chat Completions. Write the request with 'messages'")
    if (text := (prompt_text(unquoted(value)) or "").strip()) and text in flat_text(draft.messages):
        return
    for names, cause in _UNSENDABLE.items():
        if re.fullmatch(names, name) and (not isinstance(value, int | float) or "budget" in name):
            raise ValueError(cause.replace("COLUMN", shlex.quote(cell.name)))
    if isinstance(value, dict) and "bytes" in value or isinstance(value, str) and _MEDIA.fullmatch(value):
        raise ValueError(f"holds a file. If that is the task's image, add --map image={shlex.quote(cell.name)}")
    if cell.holder in REQUESTS and cell.key not in _OURS and not is_prompt_whole:
        raise ValueError("is a request field that is not known. Give it with --extra")
