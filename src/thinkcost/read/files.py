"""Opening a file by its content, whatever its name says."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from thinkcost.errors import InputError
from thinkcost.read.containers.archives import zip_chunks
from thinkcost.read.containers.delimited import text_chunks
from thinkcost.read.containers.frames import parquet_chunks
from thinkcost.read.containers.json_text import decode, json_chunks
from thinkcost.read.containers.limits import MB
from thinkcost.read.containers.streams import as_utf8, read_whole, unpacked
from thinkcost.read.log import Chunk, Log, Note

# An object or an array, also under a comment or a fence, which then gets the right message.
_JSON = re.compile(rb'\s*((#|//|```).*\n\s*)?(\{|\[\s*[{\["\]])')


def open_log(path: Path, note: Note, advance: Callable[[int], None] | None = None, name: str = "") -> Log:
    name = name or str(path)
    return Log(name, path, _file_chunks(path, name, note, advance), note)


def load_json(path: Path) -> Any:
    """A small side file, such as a harness's results; None if it is not there."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return decode(read_whole(stream, str(path)), str(path))


def _file_chunks(path: Path, name: str, note: Note, advance: Callable[[int], None] | None) -> Iterator[Chunk]:
    try:
        with cast(io.BufferedReader, path.open("rb", buffering=MB)) as stream:
            done = 0
            for chunk in stream_chunks(stream, name, note, path):
                if advance and not stream.closed and stream.seekable():
                    advance(stream.tell() - done)
                    done = stream.tell()
                yield chunk
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the path and its permissions.") from None


def stream_chunks(stored: io.BufferedReader, name: str, note: Note, path: Path | None) -> Iterator[Chunk]:
    stream = unpacked(stored, name)
    on_disk = path if stream is stored and stored.seekable() else None
    magic = stream.peek()[:4]
    if magic == b"PAR1":
        return parquet_chunks(on_disk or read_whole(stream, name), name)
    if magic == b"PK\x03\x04":
        return zip_chunks(stream if on_disk else io.BytesIO(read_whole(stream, name)), name, note)
    text = as_utf8(stream, name)
    if _JSON.match(text.peek()[:4096]):
        return json_chunks(text, name, note)
    return text_chunks(text, name, note)
