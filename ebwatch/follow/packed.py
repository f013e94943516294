"""Logs that can only be read once from start to end: compressed ones, and standard input."""

from __future__ import annotations

import io
import os
import select
import sys
import time
import zlib

from ebwatch.follow.directory import head
from ebwatch.follow.tail import Tail
from ebwatch.follow.targets import STDIN

MAX_UNPACKED = 8 << 30
_MAX_RATIO = 300  # real logs shrink some 10 to 50 times
_UNPACKED_ALWAYS = 256 << 20


def open_log(path: str) -> Tail:
    if path == STDIN:
        return StandardInput()
    return Compressed(path) if _unpacker(head(path, 6), None) else Tail(path)


def _unpacker(magic: bytes, file: io.BufferedReader | None) -> io.BufferedIOBase | None:
    source = file or io.BytesIO()
    if magic.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.GzipFile(fileobj=source)
    if magic.startswith(b"BZh") and magic[4:6] == b"1A":
        import bz2

        return bz2.BZ2File(source)
    if magic.startswith(b"\xfd7zXZ"):
        import lzma

        return lzma.LZMAFile(source)
    return None


class Compressed(Tail):
    """`offset` and `size` count packed bytes."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.is_static = True
        self._file: io.BufferedReader | None = None
        self._text: io.BufferedIOBase | None = None
        self._unpacked = 0
        self._done = False

    @property
    def at_end(self) -> bool:
        return self._done

    def read(self, limit: int) -> bytes:
        if self._done:
            return b""
        data = b""
        try:
            if self._file is None:
                self._file = open(self.path, "rb")  # noqa: SIM115 - closed below, at the end
                status = os.fstat(self._file.fileno())
                self.size, self.modified = status.st_size, status.st_mtime
                self._text = _unpacker(self._file.peek(6), self._file)
            while self._text and len(data) < limit and (more := self._text.read1(limit - len(data))):
                data += more
            self.offset = self._file.tell()
            self._done = not data
        except Exception as error:  # each library has errors of its own
            kind = (
                "cut short"
                if isinstance(error, EOFError)
                else "damaged"
                if isinstance(error, zlib.error)
                else "unreadable"
            )
            self.problem, self._done = f"{self.path} is {kind}; only what came before is counted. Copy it again.", True
        self._unpacked += len(data)
        if self._unpacked > min(MAX_UNPACKED, max(_UNPACKED_ALWAYS, _MAX_RATIO * self.offset)):
            self.problem, self._done = (
                f"{self.path} unpacks to far more than a log does; only its start is counted.",
                True,
            )
        if self._done and self._file is not None:
            self._file.close()
        return data


class StandardInput(Tail):
    _PATIENCE = 0.2  # a pause this long means that the writer is live, not just slower than the parser

    def __init__(self) -> None:
        super().__init__(STDIN)
        self._waiting = False
        self.modified = time.time()

    @property
    def at_end(self) -> bool:
        return self.is_static or self._waiting

    def read(self, limit: int) -> bytes:
        if self.is_static:
            return b""
        self._waiting = not select.select([sys.stdin], [], [], 0 if self._waiting else self._PATIENCE)[0]
        if self._waiting:
            return b""
        data = os.read(sys.stdin.fileno(), limit)
        self.offset = self.size = self.size + len(data)
        self.is_static, self.modified = not data, time.time()
        return data
