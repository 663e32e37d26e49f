"""From stored bytes to plain UTF-8: decompression and text encodings."""

import codecs
import io
import sys
from collections.abc import Iterator
from typing import IO, Any

from isal import igzip, isal_zlib

from thinkcost.errors import InputError, NotALog
from thinkcost.read.containers.limits import DOCUMENT_BYTES, MB, check_expansion, too_large

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": igzip.open, b"\x28\xb5\x2f\xfd": zstd.open}
# Those that people save in. Among all the others, a few accents are too little to go by.
_ENCODINGS = "utf_16 utf_16_le utf_16_be utf_32 cp1252 cp1251 cp932 gb18030 cp949".split()  # noqa: SIM905
_DAMAGE: Any = (EOFError, OSError, isal_zlib.error, zstd.ZstdError)


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")
        self.given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        self.given += size
        return size


def stream_of(blocks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Blocks(blocks), MB)


def blocks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(MB), b"")


def read_whole(stream: IO[bytes], name: str) -> bytes:
    data = io.BytesIO()
    for block in blocks_of(stream):
        if data.tell() + data.write(block) > DOCUMENT_BYTES:
            raise too_large(name, "a file that must be decoded whole", DOCUMENT_BYTES)
    return data.getvalue()


def unpacked(stream: io.BufferedReader, name: str) -> io.BufferedReader:
    for magic, unpack in _UNPACKERS.items():
        if stream.peek().startswith(magic):
            return stream_of(_unpack(stream, unpack, name))
    return stream


def _unpack(stream: IO[bytes], unpack: Any, name: str) -> Iterator[bytes]:
    packed = _Blocks(blocks_of(stream))
    total = 0
    try:
        for block in blocks_of(unpack(io.BufferedReader(packed))):
            total += len(block)
            check_expansion(name, packed.given, total)
            yield block
    except _DAMAGE as error:
        raise InputError(f"{name}: the compressed data is damaged ({error}). Copy the file again.") from None


def as_utf8(stream: io.BufferedReader, name: str) -> io.BufferedReader:
    head = stream.peek()
    if b"\0" not in head[:64] and is_utf8(head):
        stream.read(3 * head.startswith(codecs.BOM_UTF8))
        return stream
    from charset_normalizer import from_bytes

    match = from_bytes(head, cp_isolation=_ENCODINGS, threshold=0.9).best()
    if match is None:
        raise NotALog(f"{name}: not text, Parquet, a workbook or an Inspect log.")
    text = codecs.iterdecode(blocks_of(stream), match.encoding, "replace")
    return stream_of(piece.encode() for piece in text)


def is_utf8(head: bytes) -> bool:
    try:
        codecs.utf_8_decode(head, "strict", False)
    except UnicodeDecodeError:
        return False
    return True
