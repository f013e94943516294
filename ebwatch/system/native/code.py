"""The code that a process has mapped: what is at an address, read from the files."""

from __future__ import annotations

import bisect
import ctypes
import functools
import os
import stat
import struct
import tempfile
from typing import Optional

from ebwatch.system.native import libdw
from ebwatch.system.native.capture import code_mappings
from ebwatch.system.native.copies import Symbol
from ebwatch.system.native.go_table import GoTable, read_go_table
from ebwatch.system.procfs import MemoryMapping

_ELF_64_LITTLE_ENDIAN, _LOADED_SEGMENT = b"\x7fELF\x02\x01", 1
_LARGEST_WITH_LINES = 64 << 20  # the line tables of a larger file take too long to read


class CodeFile:
    """A program or library. Ranks share their files, so each answer is worked out once."""

    def __init__(self, fd: int, name: str) -> None:
        header = os.pread(fd, 64, 0)
        if len(header) < 64 or not header.startswith(_ELF_64_LITTLE_ENDIAN):
            raise OSError("not a 64-bit ELF file")
        table_offset, count = struct.unpack_from("32xQ16xH", header)
        entries = struct.iter_unpack("I4xQQ8xQ16x", os.pread(fd, 56 * count, table_offset))
        self._segments = [(offset, address, size) for kind, offset, address, size in entries if kind == _LOADED_SEGMENT]
        self._fd, self._name, self._module = fd, name, libdw.Module(fd)
        self._go = read_go_table(fd)
        self._symbols: dict[int, list[Symbol]] = {}
        self.function = functools.cache(self._function)
        self.rule = functools.cache(self._rule)

    def address_of(self, file_offset: int) -> int | None:
        for offset, address, size in self._segments:
            if offset <= file_offset < offset + size:
                return int(address + file_offset - offset)
        return None

    def read(self, start: int, count: int) -> bytes:
        for offset, address, size in self._segments:
            if address <= start < address + size:
                return os.pread(self._fd, count, offset + start - address)
        return b""

    def segment_start(self, address: int) -> int:
        return max((int(start) for _, start, _ in self._segments if start <= address), default=address)

    def symbols(self, address: int, with_lines: bool) -> list[Symbol]:
        """Innermost first. There are several where functions were inlined."""
        if address not in self._symbols:
            self._symbols[address] = self._find_symbols(address, with_lines)
        return self._symbols[address]

    def _reader(self, address: int) -> GoTable | libdw.Module:
        return self._go if self._go and self._go.covers(address) else self._module

    def _function(self, address: int) -> tuple[str, int] | None:
        return self._reader(address).function(address)

    def _rule(self, address: int) -> libdw.Rule | None:
        return self._reader(address).rule(address)

    def _find_symbols(self, address: int, with_lines: bool) -> list[Symbol]:
        name, _ = self.function(address) or ("??", 0)
        if not with_lines or os.fstat(self._fd).st_size > _LARGEST_WITH_LINES:
            return [(name, None, None, self._name)]
        reader, symbols = self._reader(address), list[Symbol]()
        if isinstance(reader, libdw.Module):
            for inlined, path, line in reader.inlined_calls(address):
                symbols.append((name, path, line, self._name))
                name = inlined
        return [(name, *reader.source(address), self._name), *reversed(symbols)]


def _open_regular_file(path: str) -> int:
    """Opening a pipe or a device has effects, so the kind is checked first."""
    handle = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise OSError("not a regular file")
        return os.open(f"/proc/self/fd/{handle}", os.O_RDONLY)
    finally:
        os.close(handle)


def _open_vdso() -> int:
    """The kernel maps the same code into every process, so the helper's own will do."""
    with tempfile.TemporaryFile() as file:  # a Python built for an old glibc has no memfd_create
        fd = os.dup(file.fileno())
    for mapping in code_mappings(os.getpid(), os.getpid()):
        if mapping.path == "[vdso]":
            os.write(fd, ctypes.string_at(mapping.start, mapping.end - mapping.start))
    return fd


def _library_name(mapping: MemoryMapping) -> str:
    return os.path.basename(mapping.path.removesuffix(" (deleted)"))


CodeFiles = dict[tuple[str, str], Optional[CodeFile]]  # by identity and path; None if it cannot be read


class AddressSpace:
    """Finds the file, and the address in it, for an address of a process."""

    def __init__(self, pid: int, mappings: tuple[MemoryMapping, ...], files: CodeFiles) -> None:
        self._pid, self._mappings, self._files = pid, mappings, files
        self._starts = [mapping.start for mapping in mappings]

    def _mapping(self, address: int) -> MemoryMapping | None:
        index = bisect.bisect_right(self._starts, address) - 1
        if index >= 0 and address < self._mappings[index].end:
            return self._mappings[index]
        return None

    def locate(self, address: int) -> tuple[CodeFile, int] | None:
        mapping = self._mapping(address)
        if mapping is None:
            return None
        key = (mapping.identity, mapping.path)
        if key not in self._files:
            try:
                self._files[key] = CodeFile(self._open(mapping.path), _library_name(mapping))
            except (OSError, OverflowError, struct.error):
                self._files[key] = None
        file = self._files[key]
        if file is None or (linked := file.address_of(address - mapping.start + mapping.offset)) is None:
            return None
        return file, linked

    def symbols(self, address: int, with_lines: bool) -> list[Symbol]:
        if located := self.locate(address):
            file, address_in_file = located
            return file.symbols(address_in_file, with_lines)
        mapping = self._mapping(address)
        return [("??", None, None, _library_name(mapping) if mapping else "[generated]")]

    def _open(self, path: str) -> int:
        if path == "[vdso]":
            return _open_vdso()
        if path == os.readlink(f"/proc/{self._pid}/exe"):  # this works for a deleted program too
            return _open_regular_file(f"/proc/{self._pid}/exe")
        return _open_regular_file(f"/proc/{self._pid}/root{path}")
