"""Find the frame pointer of a sleeping thread on x86_64, where the kernel does not show it and -O0 code needs it."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from ebwatch.system.native.code import AddressSpace, CodeFile

# endbr64; push %rbp; mov %rsp,%rbp; more pushes; and a sub from %rsp, or the add of -128 that stands for one.
_PROLOGUE = re.compile(
    rb"(?:\xf3\x0f\x1e\xfa)?\x55\x48\x89\xe5(?P<pushes>(?:\x41[\x54-\x57]|[\x50\x53])*)"
    rb"(?:\x48\x83\xec(?P<short>.)|\x48\x81\xec(?P<long>....)|\x48\x83\xc4(?P<negated>\x80))?",
    re.DOTALL,
)
# A call through a register or memory, in each of its lengths.
_INDIRECT_CALL = re.compile(
    rb"\xff(?:[\x10-\x13\x16\x17\xd0-\xd7]|[\x14\x50-\x53\x55-\x57].|\x54..|[\x15\x90-\x93\x95-\x97].{4}|[\x14\x94].{5})\Z",
    re.DOTALL,
)
_JUMP_THROUGH_TABLE = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25")
_DIRECT_CALL = 0xE8


def _frame_size(file: CodeFile, function_start: int) -> int:
    """The least distance from the stack pointer to the frame pointer, once the prologue has run."""
    prologue = _PROLOGUE.match(file.read(function_start, 32))
    if prologue is None:
        return 0
    reserved = prologue["short"] or prologue["long"] or prologue["negated"] or b""
    return 8 * len(prologue["pushes"].replace(b"\x41", b"")) + int.from_bytes(reserved, "little")


def _may_have_called(space: AddressSpace, return_address: int, callee: tuple[CodeFile, int | None]) -> bool:
    """Whether the instruction before the address is a call that can lead to that function."""
    located = space.locate(return_address)
    if located is None:
        return False
    file, address = located
    before = file.read(address - 7, 7)
    if len(before) == 7 and before[2] == _DIRECT_CALL:
        target = address + int.from_bytes(before[3:], "little", signed=True)
        if (file, target) == callee or _JUMP_THROUGH_TABLE.match(file.read(target, 8)):
            return True
    return bool(_INDIRECT_CALL.search(before))


def candidates(space: AddressSpace, pc: int, stack_pointer: int, memory: bytes) -> Iterator[int]:
    """Places, nearest first, that lie just below a possible return address. `memory` starts at the stack pointer."""
    located = space.locate(pc)
    if located is None:
        return
    file, address = located
    function = file.function(address)
    start = function[1] if function else None
    least = 0 if start is None else _frame_size(file, start)
    for offset in range(least, len(memory) - 15, 16):  # the ABI aligns frames to 16 bytes
        (return_address,) = struct.unpack_from("Q", memory, offset + 8)
        if _may_have_called(space, return_address, (file, start)):
            yield stack_pointer + offset
