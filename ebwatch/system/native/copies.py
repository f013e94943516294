"""What ebwatch copies from a process and hands to the helper, and what differs between architectures."""

from __future__ import annotations

import os
from typing import NamedTuple, Optional

from ebwatch.system.procfs import MemoryMapping

Symbol = tuple[str, Optional[str], Optional[int], str]  # function, source file, line and library


class Architecture(NamedTuple):
    """Registers go by their DWARF numbers."""

    perf_event_open: int
    perf_registers: dict[int, int]  # by perf's number
    stack_pointer: int
    frame_pointer: int
    preserved: tuple[int, ...]  # over a call
    pthread_tid_offset: int  # from a pthread_t to the thread's id, in glibc


PC = -1  # DWARF has no number for the program counter on every architecture
MACHINE = os.uname().machine
ARCHITECTURES = {
    "x86_64": Architecture(
        298, {1: 3, 6: 6, 7: 7, 8: PC, 18: 10, 20: 12, 21: 13, 22: 14, 23: 15}, 7, 6, (3, 6, 12, 13, 14, 15), 0x2D0
    ),
    "aarch64": Architecture(241, {**{n: n for n in range(19, 32)}, 32: PC}, 31, 29, tuple(range(19, 31)), 0xD0),
}


class StackCopy(NamedTuple):
    """A thread at one moment: the registers that are known, and the memory from its stack pointer up."""

    registers: dict[int, int]
    memory: bytes


class Owner(NamedTuple):
    """The user whose rights are used for the files of a process."""

    uid: int
    gid: int
    groups: tuple[int, ...]


class ProcessCopy(NamedTuple):
    """Everything that the helper needs to unwind the threads of a process."""

    pid: int
    mappings: tuple[MemoryMapping, ...]
    living_tid: int  # leads to its files even if the main thread has ended
    threads: dict[int, list[StackCopy]]  # a goroutine has a negative id
