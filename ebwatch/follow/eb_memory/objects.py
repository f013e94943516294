"""The few CPython objects that ebwatch reads in eb. Their layout holds from 3.6 to 3.15, on 64-bit machines.

Every object starts with {reference count, type}. For bytes, {size, hash, data} follow; for a string,
{length, hash, state} and, after a header whose size depends on the version, the characters.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from ebwatch.system.memory import WORD, Memory

BYTES_HEADER = 4 * WORD
_UNHASHED = b"\xff" * WORD
_TYPE_NAME_WORD = 3
_SEARCH_BLOCK = 1 << 20
_STRING_HEADERS = (40, 48)  # of an ASCII string, from Python 3.12 and before it
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}


class Span(NamedTuple):
    """A range of addresses."""

    address: int
    length: int


class Objects:
    """Reads Python objects in another process, after checking their type."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._type_names: dict[int, bytes] = {}

    def _fields(self, pointer: int, type_name: bytes) -> tuple[int, ...] | None:
        """The first words of a living object of that type."""
        words = self.memory.words(pointer, 5) if pointer > 4096 and pointer % WORD == 0 else ()
        if len(words) < 5 or not words[0]:
            return None
        if words[1] not in self._type_names:
            name = self.memory.words(words[1] + _TYPE_NAME_WORD * WORD, 1)
            self._type_names[words[1]] = self.memory.read(name[0], 8).partition(b"\0")[0] if name else b""
        return words if self._type_names[words[1]] == type_name else None

    def integer(self, pointer: int) -> int | None:
        """The lowest 30 bits of an int."""
        fields = self._fields(pointer, b"int")
        return fields[3] & 0x3FFFFFFF if fields else None

    def real(self, pointer: int) -> float | None:
        fields = self._fields(pointer, b"float")
        return struct.unpack("<d", struct.pack("<Q", fields[2]))[0] if fields else None

    def is_process(self, pointer: int) -> bool:
        return self._fields(pointer, b"Popen") is not None

    def is_datetime(self, pointer: int) -> bool:
        return self._fields(pointer, b"datetime") is not None

    def bytes_at(self, pointer: int) -> Span | None:
        fields = self._fields(pointer, b"bytes")
        return Span(pointer + BYTES_HEADER, fields[2]) if fields else None

    def ascii_string(self, pointer: int, header: int) -> Span | None:
        fields = self._fields(pointer, b"str")
        is_compact_ascii = fields is not None and fields[4] & 0x60 == 0x60
        return Span(pointer + header, fields[2]) if fields and is_compact_ascii else None

    def string_header(self, pointer: int, start: str) -> int | None:
        """If `pointer` is a string that begins with `start`, the header size of ASCII strings in this Python."""
        fields = self._fields(pointer, b"str")
        if fields is None or (width := fields[4] >> 2 & 7) not in _ENCODINGS:
            return None
        for header in _STRING_HEADERS:
            is_ascii, more_words = fields[4] & 0x40, 2 if header == 40 else 3
            offset = header if is_ascii else header + more_words * WORD
            text = self.memory.read(pointer + offset, min(fields[2], 4096) * width).decode(_ENCODINGS[width], "replace")
            if text.lstrip().startswith(start):
                return header
        return None

    def ascii_header(self, pointer: int) -> int | None:
        """If `pointer` is an ASCII string, its header size: the one after which the first NUL ends the text."""
        for header in _STRING_HEADERS:
            span = self.ascii_string(pointer, header)
            if span and 0 < span.length < _SEARCH_BLOCK:
                text = self.memory.read(span.address, span.length + 1)
                if text.find(0) == span.length:
                    return header
        return None

    def unfinished_bytes_before(self, address: int, reach: int) -> Iterator[Span]:
        """Bytes objects not yet hashed whose data starts at or before `address`, nearest first."""
        end, block = address, 16384
        while end > address - reach - BYTES_HEADER and block >= 4 * WORD:
            start = end - block
            data = self.memory.read(start, block)
            if len(data) < block:  # the mapping begins somewhere in this block
                block //= 2
                continue
            at = block
            while (at := data.rfind(_UNHASHED, 0, at)) >= 0:
                if (start + at) % WORD == 0 and (span := self.bytes_at(start + at - 3 * WORD)):
                    yield span
                at += WORD - 1
            end, block = start + WORD - 1, min(block * 2, _SEARCH_BLOCK)
