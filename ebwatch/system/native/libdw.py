"""The few calls of elfutils' libdw that give the symbols and the unwinding rules of one file."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint8, c_uint64, c_void_p
from typing import Any, NamedTuple

from ebwatch.system.native.copies import ARCHITECTURES, MACHINE

Expression = tuple[tuple[int, int, int], ...]  # DWARF operations, each with its two operands
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "dwfl_begin": (c_void_p, c_void_p),
    "dwfl_report_elf": (c_void_p, c_void_p, c_char_p, c_char_p, c_int, c_uint64, c_bool),
    "dwfl_report_end": (c_int, c_void_p, c_void_p, c_void_p),
    "dwfl_module_addrinfo": (c_char_p, c_void_p, c_uint64, *[c_void_p] * 5),
    "dwfl_module_getsrc": (c_void_p, c_void_p, c_uint64),
    "dwfl_lineinfo": (c_char_p, *[c_void_p] * 6),
    "dwfl_module_addrdie": (c_void_p, c_void_p, c_uint64, c_void_p),
    "dwarf_child": (c_int, c_void_p, c_void_p),
    "dwarf_siblingof": (c_int, c_void_p, c_void_p),
    "dwarf_haspc": (c_int, c_void_p, c_uint64),
    "dwarf_tag": (c_int, c_void_p),
    "dwarf_attr_integrate": (c_void_p, c_void_p, c_int, c_void_p),
    "dwarf_formstring": (c_char_p, c_void_p),
    "dwarf_formudata": (c_int, c_void_p, c_void_p),
    "dwarf_getsrcfiles": (c_int, *[c_void_p] * 3),
    "dwarf_filesrc": (c_char_p, c_void_p, c_size_t, c_void_p, c_void_p),
    "dwfl_module_eh_cfi": (c_void_p, c_void_p, c_void_p),
    "dwfl_module_dwarf_cfi": (c_void_p, c_void_p, c_void_p),
    "dwarf_cfi_addrframe": (c_int, c_void_p, c_uint64, c_void_p),
    "dwarf_frame_info": (c_int, *[c_void_p] * 4),
    "dwarf_frame_cfa": (c_int, *[c_void_p] * 3),
    "dwarf_frame_register": (c_int, c_void_p, c_int, *[c_void_p] * 3),
}
_Entry = c_uint64 * 4  # room for a Dwarf_Die or a Dwarf_Attribute
_TAG_INLINED_CALL, _TAGS_OF_NAMESPACES = 0x1D, (0x1E, 0x39)
_NAME, _LINKAGE_NAME, _CALL_FILE, _CALL_LINE = 0x03, 0x6E, 0x58, 0x59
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

    def inlined_calls(self, address: int) -> Iterator[tuple[str, str | None, int | None]]:
        """The name of each function that was inlined here, outermost first, and the file and line that call it."""
        bias, files = c_uint64(), c_void_p()
        unit = self._libdw.dwfl_module_addrdie(self._module, address, byref(bias))
        if not unit or self._libdw.dwarf_getsrcfiles(unit, byref(files), None) != 0:
            return
        scope = unit
        while (scope := self._scope_within(scope, address - bias.value)) is not None:
            if self._libdw.dwarf_tag(scope) == _TAG_INLINED_CALL:
                name = self._text(scope, _LINKAGE_NAME) or self._text(scope, _NAME) or "??"
                path = self._libdw.dwarf_filesrc(files, self._number(scope, _CALL_FILE), None, None)
                yield name, path and path.decode("utf-8", "replace"), self._number(scope, _CALL_LINE) or None

    def _scope_within(self, parent: Any, address: int) -> Any:
        child = _Entry()
        has_no_more = self._libdw.dwarf_child(parent, child)
        while not has_no_more:
            if self._libdw.dwarf_haspc(child, address) == 1:
                return child
            if self._libdw.dwarf_tag(child) in _TAGS_OF_NAMESPACES and (found := self._scope_within(child, address)):
                return found
            has_no_more = self._libdw.dwarf_siblingof(child, child)
        return None

    def _text(self, entry: Any, attribute: int) -> str:
        space = _Entry()
        text = self._libdw.dwarf_formstring(self._libdw.dwarf_attr_integrate(entry, attribute, space))
        return str(text or b"", "utf-8", "replace")

    def _number(self, entry: Any, attribute: int) -> int:
        space, number = _Entry(), c_uint64()
        self._libdw.dwarf_formudata(self._libdw.dwarf_attr_integrate(entry, attribute, space), byref(number))
        return number.value

    def rule(self, address: int) -> Rule | None:
        for find_table in (self._libdw.dwfl_module_eh_cfi, self._libdw.dwfl_module_dwarf_cfi):
            bias, frame = c_uint64(), c_void_p()
            table = find_table(self._module, byref(bias))
            if table and self._libdw.dwarf_cfi_addrframe(table, address - bias.value, byref(frame)) == 0:
                return self._read_rule(frame)
        return None

    def _read_rule(self, frame: c_void_p) -> Rule | None:
        is_signal_frame, operations, count = c_bool(), POINTER(_Operation)(), c_size_t()
        return_register = self._libdw.dwarf_frame_info(frame, None, None, byref(is_signal_frame))
        if self._libdw.dwarf_frame_cfa(frame, byref(operations), byref(count)) != 0:
            return None
        frame_address, saved, space = _expression(operations, count), {}, (_Operation * 3)()
        for register in (*ARCHITECTURES[MACHINE].preserved, return_register):
            if self._libdw.dwarf_frame_register(frame, register, space, byref(operations), byref(count)) != 0:
                return None
            if count.value:
                saved[register] = _expression(operations, count)
        return Rule(frame_address, saved, return_register, is_signal_frame.value)
