"""Unpack gzip, bzip2 or xz as it arrives, in bounded memory. Anything else passes through."""

from __future__ import annotations

import re
import zlib
from typing import Protocol

MAGIC_LENGTH = 6
MAX_UNPACKED = 8 << 30
_MAX_RATIO = 300  # real logs shrink some 10 to 50 times
_UNPACKED_ALWAYS = 256 << 20
_MAX_LINES_PER_BYTE = 5  # parsing costs by the line, and a real one packs into several bytes
_LINES_ALWAYS = 1_000_000
_STEP = 4096  # a library that meets damage drops all that it unpacked in the same call
_XZ_MEMORY = 256 << 20
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1A|\x17r))|(?P<xz>\xfd7zXZ)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<zip>PK\x03\x04)"
)
_COMMANDS = {"gzip": "zcat", "bzip2": "bzcat", "xz": "xzcat", "zstd": "zstdcat", "zip": "unzip -p"}


class _Member(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, /, max_length: int) -> bytes: ...


def packing(start: bytes) -> str | None:
    found = _MAGIC.match(start)
    return found.lastgroup if found else None


def _new_member(kind: str) -> _Member | None:
    try:  # a Python may be built without either library
        if kind == "bzip2":
            import bz2

            return bz2.BZ2Decompressor()
        if kind == "xz":
            import lzma

            return lzma.LZMADecompressor(memlimit=_XZ_MEMORY)
    except ImportError:
        return None
    return zlib.decompressobj(16 + zlib.MAX_WBITS) if kind == "gzip" else None


class Decompressor:
    def __init__(self) -> None:
        self.problem: str | None = None  # completes a sentence that begins with the file's name
        self._input = bytearray()
        self._closed = self._plain = self._holds_more = False
        self._member: _Member | None = None
        self._packed = self._unpacked = self._lines = 0

    @property
    def done(self) -> bool:
        return self.problem is not None or (self._closed and not self._input and self._member is None)

    def give(self, data: bytes) -> None:
        """No data means that none will follow."""
        self._input += data
        self._packed += len(data)
        self._closed = not data

    def take(self, limit: int) -> bytes:
        """Empty if it is `done`, or needs to be given more."""
        text = bytearray()
        while len(text) < limit and self.problem is None and (more := self._step(limit - len(text))) is not None:
            text += more
        if not self._plain and self._is_bomb(text):
            self.problem = "unpacks to far more than a log does; only its start is counted. Unpack it first."
        return bytes(text)

    def _is_bomb(self, text: bytearray) -> bool:
        self._unpacked += len(text)
        self._lines += text.count(b"\n") + (text.count(b"\r") if b"\r" in text else 0)
        used = self._packed - len(self._input)
        most_bytes = min(MAX_UNPACKED, max(_UNPACKED_ALWAYS, _MAX_RATIO * used))
        return self._unpacked > most_bytes or self._lines > max(_LINES_ALWAYS, _MAX_LINES_PER_BYTE * used)

    def _step(self, limit: int) -> bytes | None:
        if self._plain:
            return self._pop(limit) or None
        member = self._member
        if member is None:
            return b"" if self._begin_member() else None
        if not self._input and not self._holds_more:
            if self._closed:
                self.problem = "is cut short; only what came before is counted. Copy it again."
            return None
        try:
            text = member.decompress(self._pop(_STEP if getattr(member, "needs_input", True) else 0), limit)
        except Exception:  # each library has errors of its own
            self.problem = "is damaged; only what came before is counted. Copy it again."
            return None
        self._holds_more = len(text) == limit
        self._input[:0] = member.unused_data if member.eof else getattr(member, "unconsumed_tail", b"")
        if member.eof:
            self._member = None
        return text

    def _begin_member(self) -> bool:
        is_first = self._packed == len(self._input)
        if not is_first and self._input.startswith(b"\0"):  # tapes and xz pad with zeros
            self._input = self._input.lstrip(b"\0")
        start = bytes(self._input[:MAGIC_LENGTH])
        if not start or (len(start) < MAGIC_LENGTH and not self._closed and b"\n" not in start):
            return False
        kind = packing(start)
        if kind is None and is_first:
            self._plain = True
        elif kind is None:
            self.problem = "goes on with data that is not compressed, and is not counted. Copy it again."
        elif (member := _new_member(kind)) is None:
            self.problem = f"is packed with {kind}, which cannot be read here. Pipe it through `{_COMMANDS[kind]}`."
        else:
            self._member, self._holds_more = member, False
        return True

    def _pop(self, size: int) -> bytes:
        data = bytes(self._input[:size])
        del self._input[:size]
        return data
