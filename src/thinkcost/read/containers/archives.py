"""Zip files: workbooks, and Inspect's .eval logs."""

import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from thinkcost.errors import InputError, NotALog
from thinkcost.read.containers.delimited import sheet_chunks
from thinkcost.read.containers.json_text import decode
from thinkcost.read.containers.limits import DOCUMENT_BYTES, RECORD_BYTES, check_expansion, too_large
from thinkcost.read.log import Chunk, Note

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
_SAMPLE = re.compile(r"samples/([^/]+|.*_epoch_\d+(/sample)?)\.json")
_PART = re.compile(r"(samples/.*/(?:events|attachments))/(\d{1,12})\.json")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, UnicodeDecodeError)


def zip_chunks(stream: IO[bytes], name: str, note: Note) -> Iterator[Chunk]:
    """For an Inspect log, the header and then each sample."""
    try:
        archive = zipfile.ZipFile(stream)
        members = {member.filename: member for member in archive.infolist()}  # of equal names the last wins
        unpacked = sum(member.file_size for member in members.values())
        check_expansion(name, stream.seek(0, 2), unpacked)
        if "xl/workbook.xml" in members:
            if unpacked > DOCUMENT_BYTES:
                raise too_large(name, "the unpacked workbook", DOCUMENT_BYTES)
            stream.seek(0)
            yield from sheet_chunks(stream.read(), name, note)
            return
        headers = [header for header in _HEADERS if header in members]
        if not headers:
            raise NotALog(f"{name}: a zip file that is neither a workbook nor an Inspect log. Unpack it.")

        def load(member: str) -> Any:
            if members[member].file_size > RECORD_BYTES:
                raise too_large(name, member, RECORD_BYTES)
            return decode(archive.read(member), f"{name}/{member}")

        parts: dict[str, list[str]] = defaultdict(list)
        for found in sorted(filter(None, map(_PART.fullmatch, members)), key=lambda found: int(found[2])):
            parts[found[1]].append(found[0])
        for number, member in enumerate([headers[0], *filter(_SAMPLE.fullmatch, members)]):
            record = load(member)
            if not isinstance(record, dict):
                raise NotALog(f"{name}: {member} is not a JSON object, so this is no Inspect log.")
            if (folder := member.removesuffix("sample.json")) != member:  # a sample split over files
                events, texts = (chain(*map(load, parts[folder + kind])) for kind in ("events", "attachments"))
                record |= {"events": list(events), "attachments": {str(n): text for n, text in enumerate(texts)}}
            yield Chunk([record], [number])
    except _DAMAGE as error:
        raise InputError(f"{name}: the archive is damaged ({error}). Copy the file again.") from None
