"""Find the frame pointer of a sleeping thread on x86_64. The kernel does not show it, and -O0 code needs it."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from ebwatch.base.regex import lazy_regex
from ebwatch.system.native.code import AddressSpace, CodeFile
from ebwatch.system.native.expressions import evaluate
from ebwatch.system.native.libdw import Rule

_SETS_FRAME_POINTER = b"\x48\x89\xe5"  # mov %rsp,%rbp
# sub $N,%rsp in its two lengths, and the add of -128 that stands for one.
_RESERVES = lazy_regex(rb"\x48\x83\xec([\x00-\x7f])|\x48\x81\xec(....)|\x48\x83\xc4(\x80)", re.DOTALL)
# A call through a register or memory, in each of its lengths.
_INDIRECT_CALL = lazy_regex(
    rb"\xff(?:[\x10-\x13\x16\x17\xd0-\xd7]|[\x14\x50-\x53\x55-\x57].|\x54..|[\x15\x90-\x93\x95-\x97].{4}|[\x14\x94].{5})\Z",
    re.DOTALL,
)
_DIRECT_CALL = 0xE8
_LONGEST_FUNCTION, _LONGEST_PROLOGUE, _PROBED_PAGE = 64 * 1024, 128, 4096


def candidates(space: AddressSpace, pc: int, stack_pointer: int, memory: bytes) -> Iterator[int]:
    """Values for which the function's own code gives evidence. `memory` starts at the stack pointer."""
    located = space.locate(pc)
    if located is None:
        return
    file, address = located
    prologue, rule = _find_prologue(file, address), file.rule(address)
    if prologue is None or rule is None:
        return
    pushed = _pushed(rule)
    least = pushed + -(stack_pointer + pushed) % 16  # the ABI aligns frames
    size = pushed + _reserved(file.read(prologue, min(_LONGEST_PROLOGUE, address - prologue)))
    size += -(stack_pointer + size) % 16
    callers = {
        offset: caller
        for offset in range(least, len(memory) - 15, 16)
        if (caller := space.locate(struct.unpack_from("Q", memory, offset + 8)[0]))
    }
    if size in callers and _is_return_address(*callers[size]):
        yield stack_pointer + size
    # The frame may have grown, as by `alloca`, and hold old return addresses. Only a call of this function counts.
    function = file.function(address)
    starts = [function[1]] if function else [prologue - 1, prologue - 5]  # before push %rbp, and before endbr64
    for offset, (callers_file, return_address) in callers.items():
        if offset != size and callers_file is file and _direct_callee(file, return_address) in starts:
            yield stack_pointer + offset


def _direct_callee(file: CodeFile, return_address: int) -> int | None:
    call = file.read(return_address - 5, 5)
    if len(call) == 5 and call[0] == _DIRECT_CALL:
        return return_address + int.from_bytes(call[1:], "little", signed=True)
    return None


def _is_return_address(file: CodeFile, address: int) -> bool:
    if _direct_callee(file, address) is not None or _INDIRECT_CALL.search(file.read(address - 7, 7)):
        return True
    rule = file.rule(address)
    return rule is not None and rule.is_signal_frame


def _find_prologue(file: CodeFile, address: int) -> int | None:
    """The address of the instruction that set the frame pointer. The rules change there, unlike at the same bytes."""
    function = file.function(address)
    start = function[1] if function else max(file.segment_start(address), address - _LONGEST_FUNCTION)
    code = file.read(start, address + 1 - start)
    position = len(code)
    while (position := code.rfind(_SETS_FRAME_POINTER, 0, position)) >= 0:
        before, after = file.rule(start + position), file.rule(start + position + len(_SETS_FRAME_POINTER))
        if before and after and before.frame_address != after.frame_address:
            return start + position
    return None


def _pushed(rule: Rule) -> int:
    """The bytes of registers that are saved below the frame pointer, which is 16 below the frame's address."""
    top = 1 << 32
    try:
        return max(top - 16 - evaluate(place, {}, lambda _: top, top) for place in rule.saved.values())
    except LookupError:
        return 0


def _reserved(prologue: bytes) -> int:
    total = 0
    for instruction in _RESERVES.finditer(prologue):
        size = int.from_bytes(instruction[instruction.lastindex or 0], "little")
        total += size
        if size != _PROBED_PAGE:  # with stack clash protection, a large frame grows page by page
            break
    return total
