"""Zip files: workbooks, and Inspect's .eval logs."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from compression.zstd import ZstdError
from itertools import chain
from typing import IO, Any

from thinkcost.errors import InputError, NotALog
from thinkcost.read.containers.blocks import Block, Contents, Note
from thinkcost.read.containers.delimited import sheet_block
from thinkcost.read.containers.json_text import decode
from thinkcost.read.containers.limits import DOCUMENT_BYTES, RECORD_BYTES, check_expansion, too_large
from thinkcost.read.containers.streams import Stored

_HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
_SAMPLE = re.compile(r"samples/([^/]+|.*_epoch_\d+(/sample)?)\.json")
_CONTINUED = re.compile(r"(samples/.*/(?:events|attachments))/(\d{1,12})\.json")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, UnicodeDecodeError)


def zip_contents(file: Stored, note: Note) -> Contents:
    def blocks() -> Iterator[Block]:
        with file.open() as stream:
            try:
                yield from _blocks(stream if file.is_plain else io.BytesIO(file.whole()), file.name, note)
            except _DAMAGE as error:
                raise InputError(f"{file.name}: the archive is damaged ({error}). Copy the file again.") from None

    return Contents(blocks)


def _blocks(stream: IO[bytes], name: str, note: Note) -> Iterator[Block]:
    archive = zipfile.ZipFile(stream)
    sizes = {member.filename: member.file_size for member in archive.infolist()}  # of equal names the last wins
    check_expansion(name, stream.seek(0, 2), sum(sizes.values()))
    if "xl/workbook.xml" not in sizes:
        return _inspect_blocks(archive, sizes, name)
    if sum(sizes.values()) > DOCUMENT_BYTES:
        raise InputError(f"{name}: {too_large('the unpacked workbook', DOCUMENT_BYTES)}")
    stream.seek(0)
    return iter([sheet_block(stream.read(), name, note)])


def _inspect_blocks(archive: zipfile.ZipFile, sizes: dict[str, int], name: str) -> Iterator[Block]:
    """The header, and then each sample."""
    headers = [header for header in _HEADERS if header in sizes]
    if not headers:
        raise NotALog(f"{name}: a zip file that is neither a workbook nor an Inspect log. Unpack it.")

    def load(member: str) -> Any:
        if sizes[member] > RECORD_BYTES:
            raise InputError(f"{name}: {too_large(member, RECORD_BYTES)}")
        return decode(archive.read(member), f"{name}/{member}")

    continued: dict[str, list[str]] = defaultdict(list)
    for found in sorted(filter(None, map(_CONTINUED.fullmatch, sizes)), key=lambda found: int(found[2])):
        continued[found[1]].append(found[0])
    for number, member in enumerate([headers[0], *filter(_SAMPLE.fullmatch, sizes)]):
        record = load(member)
        if not isinstance(record, dict):
            raise NotALog(f"{name}: {member} is not a JSON object, so this is no Inspect log.")
        if (folder := member.removesuffix("sample.json")) != member:  # a sample that is split over files
            events, texts = (chain(*map(load, continued[folder + kind])) for kind in ("events", "attachments"))
            record |= {"events": list(events), "attachments": {str(n): text for n, text in enumerate(texts)}}
        yield Block([record], [number])
