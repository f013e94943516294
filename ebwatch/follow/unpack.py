"""Unpack gzip, bzip2 or xz with the standard library, up to a size that a log can have. Plain text passes through."""

from __future__ import annotations

import contextlib
import io
from typing import Any, Callable

from ebwatch.base.regex import lazy_regex

MAGIC_LENGTH = 6
_MAX_UNPACKED = 8 << 30
_MAX_RATIO = 300  # real logs shrink some 10 to 50 times
_UNPACKED_ALWAYS = 256 << 20
_MAX_LINES_PER_BYTE = 5  # parsing costs by the line, and a real one packs into several bytes
_LINES_ALWAYS = 1_000_000
_XZ_MEMORY = 256 << 20
_CHUNK = 1 << 18
_STEP = 4096  # a library that meets damage drops all that it unpacked in the same call
_MAGIC = lazy_regex(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1A|\x17r))|(?P<xz>\xfd7zXZ)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<zip>PK\x03\x04)"
)
# Two patterns, since each can then search for its literal start. gzip's magic is too short to search for.
_PART_STARTS = (lazy_regex(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"), lazy_regex(rb"\xfd7zXZ\0"))
_LONGEST_PART_START = 10
_XZ_PADDING = lazy_regex(rb"YZ(?:\0{4}){1,2}\Z")  # lzma takes so few zeros for a part that is cut short
_COMMANDS = {"gzip": "zcat", "bzip2": "bzcat", "xz": "xzcat", "zstd": "zstdcat", "zip": "unzip -p"}


def compression(start: bytes) -> str | None:
    found = _MAGIC.match(start)
    return found.lastgroup if found else None


class Unpacker:
    """Reads from `source`, which returns up to so many bytes, and none at its end."""

    def __init__(self, source: Callable[[int], bytes]) -> None:
        self.problem: str | None = None  # completes a sentence that begins with the file's name
        self.done = False
        self._input = _Input(source)
        self._file: io.BufferedIOBase | None = None
        self._unpacked = self._lines = 0

    def read(self, limit: int) -> bytes:
        """As soon as there is any text. Empty only when it is `done`."""
        try:
            text = b"" if self.done else self._read(limit)
        except EOFError:
            text, self.problem = b"", "is cut short; only what came before is counted. Copy it again."
        except Exception:  # each library has errors of its own
            text, self.problem = b"", "is damaged; only what came before is counted. Copy it again."
        self.done = not text or self.problem is not None
        return text

    def _read(self, limit: int) -> bytes:
        is_plain = self._file is None and (self._input.position > 0 or compression(self._input.peek()) is None)
        if is_plain:
            return self._input.take(limit)
        while self._file is None or not (text := self._file.read1(limit)):
            if not self._open_next_part():
                return b""
        self._check_size(text)
        return text

    def _open_next_part(self) -> bool:
        ends_cleanly = self._input.begin_part()
        start = self._input.peek()
        if ends_cleanly and not start:
            return False
        if not ends_cleanly or (kind := compression(start)) is None:
            self.problem = "goes on with data that is not compressed, and is not counted. Copy it again."
        elif (file := _open(kind, self._input)) is None:
            self.problem = f"is packed with {kind}, which cannot be read here. Pipe it through `{_COMMANDS[kind]}`."
        else:
            self._file = file
        return self.problem is None

    def _check_size(self, text: bytes) -> None:
        self._unpacked += len(text)
        self._lines += text.count(b"\n") + (text.count(b"\r") if b"\r" in text else 0)
        packed = self._input.position
        most_bytes = min(_MAX_UNPACKED, max(_UNPACKED_ALWAYS, _MAX_RATIO * packed))
        if self._unpacked > most_bytes or self._lines > max(_LINES_ALWAYS, _MAX_LINES_PER_BYTE * packed):
            self.problem = "unpacks to far more than a log does; only its start is counted. Unpack it first."


class _Input:
    """Gives a library one of several joined files at a time, since bz2 and lzma ignore errors after the first."""

    def __init__(self, source: Callable[[int], bytes]) -> None:
        self._source = source
        self._buffer = bytearray()
        self._part_start = 0
        self._last_read = b""
        self.position = 0

    def peek(self) -> bytes:
        """Enough to tell the compression by, unless a line ends before that."""
        while len(self._buffer) < MAGIC_LENGTH and b"\n" not in self._buffer and (data := self._source(_CHUNK)):
            self._buffer += data
        return bytes(self._buffer[:_STEP])

    def take(self, size: int) -> bytes:
        data = bytes(self._buffer[:size]) or self._source(size)
        del self._buffer[:size]
        self.position += len(data)
        return data

    def read(self, size: int) -> bytes:
        """What the library calls. Empty at the end of the part."""
        if not self._buffer:
            self._buffer += self._source(_CHUNK)
        size = min(size, _STEP)
        first = 1 if self.position == self._part_start else 0  # the start of this part is not that of the next
        for pattern in _PART_STARTS:
            if next_part := pattern.search(self._buffer, first, size + _LONGEST_PART_START):
                size = min(size, next_part.start())
        self._last_read = self.take(size) if size and self._buffer else b""
        return _XZ_PADDING.sub(b"YZ", self._last_read) if self._last_read.endswith(b"\0") else self._last_read

    def begin_part(self) -> bool:
        """Skip the zeros that tapes and xz pad with. False if the library has stopped at anything else."""
        if self._last_read[-1:] not in (b"", b"\0"):
            return False
        while zeros := len(start := self.peek()) - len(start.lstrip(b"\0")):
            self.take(zeros)
        self._part_start = self.position
        return True


def _open(kind: str, packed: Any) -> io.BufferedIOBase | None:
    with contextlib.suppress(ImportError):  # a Python may be built without bz2 or lzma
        if kind == "gzip":
            import gzip

            return gzip.open(packed)
        if kind == "bzip2":
            import bz2

            return bz2.open(packed)
        if kind == "xz":
            import lzma

            lzma.LZMADecompressor(memlimit=_XZ_MEMORY).decompress(packed.peek(), 1)  # `open` takes no such limit
            return lzma.open(packed, format=lzma.FORMAT_XZ)
    return None
