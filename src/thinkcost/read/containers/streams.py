"""From stored bytes to plain UTF-8: decompression and text encodings."""

import codecs
import io
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from isal import igzip, isal_zlib

from thinkcost.errors import BrokenOff, InputError
from thinkcost.read.containers.blocks import SAMPLE_PLACES
from thinkcost.read.containers.limits import DOCUMENT_BYTES, MB, check_expansion, too_large

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": igzip.open, b"\x28\xb5\x2f\xfd": zstd.open}
_DAMAGE: Any = (EOFError, OSError, isal_zlib.error, zstd.ZstdError)
# Those that people save in. Among all the others, a few accents are too little to go by.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 cp932 gb18030 cp949".split()  # noqa: SIM905
_WINDOW = 64 << 10  # bytes that are sampled at each place


class Stored(NamedTuple):
    """A file, with what it takes to read it as UTF-8."""

    path: Path
    name: str
    compression: bytes | None = None  # its first bytes, if it is compressed
    encoding: str | None = None  # None for UTF-8

    @property
    def is_plain(self) -> bool:
        return not (self.compression or self.encoding)

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        try:
            with cast(io.BufferedReader, self.path.open("rb", buffering=MB)) as stream:
                if self.compression:
                    stream = _stream_of(_unpacked(stream, _UNPACKERS[self.compression], self.name))
                if self.encoding:
                    texts = codecs.iterdecode(megabytes_of(stream), self.encoding, "replace")
                    stream = _stream_of(text.encode(errors="replace") for text in texts)
                yield stream
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}. Check the path and its permissions.") from None

    def head(self) -> bytes:
        head = b""
        with self.open() as stream, suppress(BrokenOff):  # reading the file will report that
            while more := stream.read1(MB // 4 - len(head)):
                head += more
        return head

    def whole(self) -> bytes:
        data = io.BytesIO()
        with self.open() as stream:
            for megabyte in megabytes_of(stream):
                if data.tell() + data.write(megabyte) > DOCUMENT_BYTES:
                    raise InputError(f"{self.name}: {too_large('a file that must be decoded whole', DOCUMENT_BYTES)}")
        return data.getvalue()

    def windows(self) -> Iterator[bytes]:
        """Whole lines from places all over the file. A stream that cannot seek is sampled in its first 50 MB."""
        with self.open() as stream:
            if self.is_plain:
                last = max(self.path.stat().st_size - _WINDOW, 0)
                for place in range(SAMPLE_PLACES):
                    stream.seek(last * place // (SAMPLE_PLACES - 1))
                    yield _window(stream)
                return
            for _ in range(SAMPLE_PLACES):
                yield _window(stream)
                stream.read(MB)


def _window(stream: IO[bytes]) -> bytes:
    stream.readline(MB)  # the rest of a line that began earlier
    return stream.read(_WINDOW) + stream.readline(MB)


def compression_of(head: bytes) -> bytes | None:
    return next((magic for magic in _UNPACKERS if head.startswith(magic)), None)


def encoding_of(head: bytes) -> str | None:
    import chardet

    encoding = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=MB)["encoding"]
    return None if encoding in ("ascii", "utf-8") else encoding


def megabytes_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(MB), b"")


class _Joined(io.RawIOBase):
    """Some byte strings, as one stream."""

    def __init__(self, strings: Iterator[bytes]) -> None:
        self._strings = filter(None, strings)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._strings, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _stream_of(strings: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Joined(strings), MB)


def _unpacked(stream: IO[bytes], unpack: Any, name: str) -> Iterator[bytes]:
    total = 0
    try:
        unpacked = unpack(stream)
        while piece := unpacked.read1(_WINDOW):  # if the file breaks off, a whole piece is lost
            total += len(piece)
            check_expansion(name, stream.tell(), total)
            yield piece
    except _DAMAGE as error:
        raise (BrokenOff if isinstance(error, EOFError) else InputError)(
            f"{name}: the compressed data is damaged ({error}). Copy the file again."
        ) from None
