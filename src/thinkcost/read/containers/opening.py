"""Opening a file by its content, whatever its name says."""

import re
from pathlib import Path

from thinkcost.errors import NotALog
from thinkcost.read.containers.archives import zip_contents
from thinkcost.read.containers.blocks import Contents, Note
from thinkcost.read.containers.delimited import delimited_contents
from thinkcost.read.containers.json_text import json_contents
from thinkcost.read.containers.parquet import parquet_contents
from thinkcost.read.containers.streams import Stored, compression_of, encoding_of

# An object or an array, also under a comment or a fence, which then gets the right message.
_JSON = re.compile(rb'\s*((#|//|```).*\n\s*)?(\{|\[\s*[{\["\]])')


def open_file(path: Path, name: str, note: Note) -> Contents:
    file = Stored(path, name)
    head = file.head()
    if compression := compression_of(head):
        file = file._replace(compression=compression)
        head = file.head()
    if head.startswith(b"PAR1"):
        return parquet_contents(file)
    if head.startswith(b"PK\x03\x04"):
        return zip_contents(file, note)
    if encoding := encoding_of(head):
        file = file._replace(encoding=encoding)
        head = file.head()
    if _JSON.match(head):
        return json_contents(file, head, note)
    if b"\0" in head[:256]:
        raise NotALog(f"{name}: not text, Parquet, a workbook or an Inspect log.")
    return delimited_contents(file, head, note)
