"""The few calls of elfutils' libdw that give the symbols and the unwinding rules of one file."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint8, c_uint64, c_void_p
from typing import Any, NamedTuple

Expression = tuple[tuple[int, int, int], ...]  # DWARF operations, each with its two operands
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "dwfl_begin": (c_void_p, c_void_p),
    "dwfl_report_elf": (c_void_p, c_void_p, c_char_p, c_char_p, c_int, c_uint64, c_bool),
    "dwfl_report_end": (c_int, c_void_p, c_void_p, c_void_p),
    "dwfl_module_addrinfo": (c_char_p, c_void_p, c_uint64, *[c_void_p] * 5),
    "dwfl_module_getsrc": (c_void_p, c_void_p, c_uint64),
    "dwfl_lineinfo": (c_char_p, *[c_void_p] * 6),
    "dwfl_module_eh_cfi": (c_void_p, c_void_p, c_void_p),
    "dwfl_module_dwarf_cfi": (c_void_p, c_void_p, c_void_p),
    "dwarf_cfi_addrframe": (c_int, c_void_p, c_uint64, c_void_p),
    "dwarf_frame_info": (c_int, *[c_void_p] * 4),
    "dwarf_frame_cfa": (c_int, *[c_void_p] * 3),
    "dwarf_frame_register": (c_int, c_void_p, c_int, *[c_void_p] * 3),
}
# libdw's own search for debug files would ask debuginfod servers.
_FIND_NOTHING = ctypes.CFUNCTYPE(c_int)(lambda: -1)
_CALLBACKS = (c_void_p * 4)(None, ctypes.cast(_FIND_NOTHING, c_void_p), None, None)


class _Operation(ctypes.Structure):
    """Dwarf_Op."""

    _fields_ = (("atom", c_uint8), ("number", c_uint64), ("number2", c_uint64), ("offset", c_uint64))


class Rule(NamedTuple):
    """How to get the caller's registers at one address. A register that is not in `saved` was not saved."""

    frame_address: Expression
    saved: dict[int, Expression]
    return_register: int
    is_signal_frame: bool


@functools.cache
def load() -> ctypes.CDLL:
    library = ctypes.CDLL("libdw.so.1")
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def _expression(operations: Any, count: c_size_t) -> Expression:
    return tuple((one.atom, one.number, one.number2) for one in operations[: count.value])


class Module:
    """One ELF file, at the addresses that it was linked for."""

    def __init__(self, fd: int) -> None:
        self._libdw = load()
        session = self._libdw.dwfl_begin(_CALLBACKS)
        self._module = self._libdw.dwfl_report_elf(session, b"", b"", os.dup(fd), 0, True)
        self._libdw.dwfl_report_end(session, None, None)
        if not self._module:
            raise OSError("libdw cannot read the file")

    def function(self, address: int) -> tuple[str, int] | None:
        """Its name and first address."""
        offset, symbol = c_uint64(), (c_uint64 * 3)()
        name = self._libdw.dwfl_module_addrinfo(self._module, address, byref(offset), symbol, None, None, None)
        if not name or offset.value >= symbol[2]:  # in a stripped file, the nearest symbol is another function's
            return None
        return name.decode("utf-8", "replace").partition("@")[0], address - offset.value

    def source(self, address: int) -> tuple[str | None, int | None]:
        line = c_int()
        entry = self._libdw.dwfl_module_getsrc(self._module, address)
        path = entry and self._libdw.dwfl_lineinfo(entry, None, byref(line), None, None, None)
        return (path.decode("utf-8", "replace"), line.value or None) if path else (None, None)

    def rule(self, address: int, registers: tuple[int, ...]) -> Rule | None:
        for find_table in (self._libdw.dwfl_module_eh_cfi, self._libdw.dwfl_module_dwarf_cfi):
            bias, frame = c_uint64(), c_void_p()
            table = find_table(self._module, byref(bias))
            if table and self._libdw.dwarf_cfi_addrframe(table, address - bias.value, byref(frame)) == 0:
                return self._read_rule(frame, registers)
        return None

    def _read_rule(self, frame: c_void_p, registers: tuple[int, ...]) -> Rule | None:
        is_signal_frame, operations, count = c_bool(), POINTER(_Operation)(), c_size_t()
        return_register = self._libdw.dwarf_frame_info(frame, None, None, byref(is_signal_frame))
        if self._libdw.dwarf_frame_cfa(frame, byref(operations), byref(count)) != 0:
            return None
        frame_address, saved, space = _expression(operations, count), {}, (_Operation * 3)()
        for register in (*registers, return_register):
            if self._libdw.dwarf_frame_register(frame, register, space, byref(operations), byref(count)) != 0:
                return None
            if count.value:
                saved[register] = _expression(operations, count)
        return Rule(frame_address, saved, return_register, is_signal_frame.value)
