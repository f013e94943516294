"""Copy the stacks of the goroutines that wait. They are on no thread, and a test that hangs is usually among them."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from ebwatch.system import procfs
from ebwatch.system.native.capture import read_memory
from ebwatch.system.native.copies import ARCHITECTURES, MACHINE, PC, StackCopy

_BUILT_BY_GO = b"\xff Go buildinf:"
_MARK_WITHIN_BYTES, _MOST_DATA_BYTES, _STACK_BYTES = 1 << 20, 4 << 20, 32 * 1024
_MOST_GOROUTINES, _LONGEST_LIST = 128, 1 << 20
# The start of the runtime's `g`: the bounds of the stack, and the saved stack pointer, program counter and `g`.
_GOROUTINE = struct.Struct("QQ40xQQQ")


def copy_waiting(pid: int) -> list[StackCopy]:
    """Nothing if it is not a Go program."""
    if _BUILT_BY_GO not in next(_variables(pid, _MARK_WITHIN_BYTES), b""):
        return []
    lists = (found for data in _variables(pid, _MOST_DATA_BYTES) for found in _goroutine_lists(pid, data))
    addresses = max(lists, key=len, default=())
    if len(addresses) > _MOST_GOROUTINES:
        addresses = addresses[: _MOST_GOROUTINES // 2] + addresses[-_MOST_GOROUTINES // 2 :]
    return [copy for address in addresses if (copy := _copy(pid, address))]


def _variables(pid: int, most_bytes: int) -> Iterator[bytes]:
    """The program's writable data, and then the zeroed data that follows it."""
    program = procfs.link(f"/proc/{pid}/exe")
    mappings = list(procfs.mappings(pid))
    for index, candidate in enumerate(mappings):
        if candidate.path == program and candidate.permissions.startswith("rw"):
            for mapping in mappings[index : index + 2]:
                yield read_memory(pid, mapping.start, min(mapping.end - mapping.start, most_bytes))
            return


def _goroutine_lists(pid: int, data: bytes) -> Iterator[tuple[int, ...]]:
    """The runtime's `allgs` has no symbol. It is a slice of pointers to structures that point to themselves."""
    words = memoryview(data[: len(data) // 8 * 8]).cast("Q")
    for array, length, capacity in zip(words, words[1:], words[2:]):
        if 1 < length <= capacity <= _LONGEST_LIST < array and _read_goroutine(pid, _read_word(pid, array)):
            pointers = read_memory(pid, array, 8 * length)
            yield struct.unpack_from(f"{len(pointers) // 8}Q", pointers)


def _read_word(pid: int, address: int) -> int:
    return int.from_bytes(read_memory(pid, address, 8), "little")


def _read_goroutine(pid: int, address: int) -> tuple[int, ...] | None:
    data = read_memory(pid, address, _GOROUTINE.size)
    if len(data) < _GOROUTINE.size:
        return None
    *fields, itself = _GOROUTINE.unpack(data)
    return tuple(fields) if itself == address else None


def _copy(pid: int, address: int) -> StackCopy | None:
    goroutine = _read_goroutine(pid, address)
    if goroutine is None:
        return None
    low, high, stack_pointer, pc = goroutine
    if not low <= stack_pointer < high:  # it runs, or has no stack
        return None
    size = min(high - stack_pointer, _STACK_BYTES)
    memory = read_memory(pid, stack_pointer, size)
    # Go counts no switches, so the check that it did not run is that nothing has changed.
    if read_memory(pid, stack_pointer, size) != memory or _read_goroutine(pid, address) != goroutine:
        return None
    return StackCopy({ARCHITECTURES[MACHINE].stack_pointer: stack_pointer, PC: pc}, memory)
