"""The function table of a program built by Go 1.18 or later. `go test` strips the usual symbols and rules."""

from __future__ import annotations

import bisect
import os
import struct

from ebwatch.system.native.copies import ARCHITECTURES, MACHINE
from ebwatch.system.native.libdw import Expression, Rule

_FLAGS_OFFSET_BY_MAGIC = {b"\xf0\xff\xff\xff": 37, b"\xf1\xff\xff\xff": 41}  # before and from Go 1.20
_IS_OUTERMOST_OR_SWITCHES_STACKS = 3
_LARGEST_TABLE = 256 << 20
_REGISTER_PLUS = 0x92
_X86_RETURN_REGISTER, _ARM_RETURN_REGISTER = 16, 30
_NAME, _FRAME_SIZES, _FILES, _LINES, _UNIT = 4, 16, 20, 24, 32  # offsets in the record of a function


def _sections(fd: int) -> dict[bytes, tuple[int, int, int]]:
    """The address, file offset and size of each, by name."""
    table_offset, count, names_index = struct.unpack("40xQ12xHH", os.pread(fd, 64, 0))
    entries = list(struct.iter_unpack("I12xQQQ24x", os.pread(fd, 64 * count, table_offset)))
    if names_index >= len(entries):
        return {}
    _, _, names_offset, names_size = entries[names_index]
    names = os.pread(fd, min(names_size, 1 << 16), names_offset)
    return {names[name:].partition(b"\0")[0]: (address, offset, size) for name, address, offset, size in entries}


def read_go_table(fd: int) -> GoTable | None:
    sections = _sections(fd)
    _, offset, size = sections.get(b".gopclntab") or sections.get(b".data.rel.ro.gopclntab") or (0, 0, 0)
    table = os.pread(fd, size, offset) if size <= _LARGEST_TABLE else b""
    if table[:4] not in _FLAGS_OFFSET_BY_MAGIC:
        return None
    text_address, _, text_size = sections.get(b".text", (0, 0, 0))
    return GoTable(table, text_address, text_size)


class GoTable:
    """Gives names, lines and unwinding rules. The layout is that of `pcHeader` and `_func` in Go's runtime."""

    def __init__(self, table: bytes, text_address: int, text_size: int) -> None:
        self._table = table
        self._instruction_size, count, self._text = struct.unpack_from("6xBxQ8xQ", table)
        self._names, self._units, self._files, self._values, self._functions = struct.unpack_from("5Q", table, 32)
        index = struct.unpack_from(f"{2 * count + 1}I", table, self._functions)
        self._starts, self._records = index[::2], index[1::2]
        # Where the loader fills in the start, it is known only if all the code is Go's.
        if not self._text and 0 <= text_size - self._starts[-1] < 64:
            self._text = text_address

    def covers(self, address: int) -> bool:
        return bool(self._text and self._starts[0] <= address - self._text < self._starts[-1])

    def function(self, address: int) -> tuple[str, int]:
        record = self._record(address)
        return self._string(self._names + self._word(record + _NAME)), self._text + self._word(record)

    def source(self, address: int) -> tuple[str | None, int | None]:
        record = self._record(address)
        file, line = self._value(record + _FILES, address), self._value(record + _LINES, address)
        if file < 0 or line < 0:
            return None, None
        name_offset = self._word(self._units + 4 * (self._word(record + _UNIT) + file))
        return self._string(self._files + name_offset), line

    def rule(self, address: int) -> Rule | None:
        record = self._record(address)
        size = self._value(record + _FRAME_SIZES, address)
        flags = self._table[record + _FLAGS_OFFSET_BY_MAGIC[self._table[:4]]]
        if size < 0 or flags & _IS_OUTERMOST_OR_SWITCHES_STACKS:
            return None
        stack_pointer = ARCHITECTURES[MACHINE].stack_pointer
        if MACHINE == "x86_64":
            saved: dict[int, Expression] = {_X86_RETURN_REGISTER: ((_REGISTER_PLUS, stack_pointer, size),)}
            return Rule(((_REGISTER_PLUS, stack_pointer, size + 8),), saved, _X86_RETURN_REGISTER, False)
        saved = {_ARM_RETURN_REGISTER: ((_REGISTER_PLUS, stack_pointer, 0),)} if size else {}
        return Rule(((_REGISTER_PLUS, stack_pointer, size),), saved, _ARM_RETURN_REGISTER, False)

    def _record(self, address: int) -> int:
        return int(self._functions + self._records[bisect.bisect_right(self._starts, address - self._text) - 1])

    def _word(self, offset: int) -> int:
        return int.from_bytes(self._table[offset : offset + 4], "little")

    def _string(self, offset: int) -> str:
        return self._table[offset : offset + 1000].partition(b"\0")[0].decode("utf-8", "replace")

    def _value(self, field: int, address: int) -> int:
        """From a table of pairs: by how much the value changes, and for how many instructions it holds. Else -1."""
        if not self._word(field):
            return -1
        offset, value, end = self._values + self._word(field), -1, self.function(address)[1]
        start = end
        while end <= address:
            change, offset = self._varint(offset)
            if change == 0 and end != start:
                return -1
            length, offset = self._varint(offset)
            value += ~(change >> 1) if change & 1 else change >> 1
            end += length * self._instruction_size
        return value

    def _varint(self, offset: int) -> tuple[int, int]:
        value = shift = 0
        while self._table[offset] & 0x80:
            value |= (self._table[offset] & 0x7F) << shift
            offset, shift = offset + 1, shift + 7
        return value | self._table[offset] << shift, offset + 1
