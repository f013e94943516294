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
_WIDER_STRING_HEADERS = {40: 56, 48: 72}  # of any other string, by the header of an ASCII one
_IS_COMPACT, _IS_ASCII = 0x20, 0x40  # in the state of a string
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}


class Span(NamedTuple):
    """A range of addresses."""

    address: int
    length: int


class _Fields(NamedTuple):
    """The first words of an object, named as a string has them."""

    references: int
    type: int
    size: int  # a float has its value here
    hash: int  # an int has its lowest digit here
    state: int


class Objects:
    """Reads Python objects in another process, after checking their type."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._type_names: dict[int, bytes] = {}

    def _fields(self, pointer: int, type_name: bytes) -> _Fields | None:
        """None unless it points at a living object of that type."""
        words = self.memory.words(pointer, 5) if pointer > 4096 and pointer % WORD == 0 else ()
        if len(words) < 5:
            return None
        references, type_pointer = words[:2]
        return _Fields(*words) if references and self._type_name(type_pointer) == type_name else None

    def _type_name(self, pointer: int) -> bytes:
        if pointer not in self._type_names:
            name = self.memory.words(pointer + _TYPE_NAME_WORD * WORD, 1)
            self._type_names[pointer] = self.memory.read(name[0], 8).partition(b"\0")[0] if name else b""
        return self._type_names[pointer]

    def integer(self, pointer: int) -> int | None:
        """The lowest 30 bits of an int."""
        fields = self._fields(pointer, b"int")
        return fields.hash & 0x3FFFFFFF if fields else None

    def real(self, pointer: int) -> float | None:
        fields = self._fields(pointer, b"float")
        return struct.unpack("<d", struct.pack("<Q", fields.size))[0] if fields else None

    def is_process(self, pointer: int) -> bool:
        return self._fields(pointer, b"Popen") is not None

    def is_datetime(self, pointer: int) -> bool:
        return self._fields(pointer, b"datetime") is not None

    def bytes_at(self, pointer: int) -> Span | None:
        fields = self._fields(pointer, b"bytes")
        return Span(pointer + BYTES_HEADER, fields.size) if fields else None

    def ascii_string(self, pointer: int, header: int) -> Span | None:
        fields = self._fields(pointer, b"str")
        if fields and fields.state & _IS_COMPACT and fields.state & _IS_ASCII:
            return Span(pointer + header, fields.size)
        return None

    def string_header(self, pointer: int, start: str) -> int | None:
        """If `pointer` is a string that begins with `start`, the header size of ASCII strings in this Python."""
        fields = self._fields(pointer, b"str")
        if fields is None or (width := fields.state >> 2 & 7) not in _ENCODINGS:
            return None
        for header in _STRING_HEADERS:
            offset = header if fields.state & _IS_ASCII else _WIDER_STRING_HEADERS[header]
            data = self.memory.read(pointer + offset, min(fields.size, 4096) * width)
            if data.decode(_ENCODINGS[width], "replace").lstrip().startswith(start):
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
