"""Copy what unwinding needs from /proc. ebwatch does this itself, because Yama may allow it and deny its helper."""

from __future__ import annotations

import os

from ebwatch.system import procfs
from ebwatch.system.native.copies import ARCHITECTURES, MACHINE, PC, Owner, StackCopy

_STACK_BYTES = 256 * 1024
_ATTEMPTS = 3


def _status(path: str) -> dict[str, list[str]]:
    lines = (line.partition(":") for line in procfs.read_text(f"{path}/status").split("\n"))
    return {name: values.split() for name, _, values in lines}


def other_owner(pid: int) -> Owner | None:
    """The user that root must become to open the files of a process. Raises if the process has gone."""
    if os.geteuid() != 0:
        return None
    status = _status(f"/proc/{pid}")
    if "Groups" not in status:
        raise ProcessLookupError(pid)
    uid = next((int(one) for one in status["Uid"] if one != "0"), 0)
    return Owner(uid, int(status["Gid"][0]), tuple(map(int, status["Groups"]))) if uid else None


def code_mappings(pid: int, tid: int) -> tuple[procfs.MemoryMapping, ...]:
    return tuple(mapping for mapping in procfs.mappings(pid, tid, permission="x") if mapping.path)


def read_memory(pid: int, address: int, size: int) -> bytes:
    """Less if the mapping ends first."""
    try:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)
    except (OSError, OverflowError):
        return b""


def sleeping_registers(pid: int, tid: int) -> dict[int, int] | None:
    """The kernel shows only the stack pointer and the program counter, and neither for a thread that runs."""
    fields = (procfs.read(f"/proc/{pid}/task/{tid}/syscall") or b"").split()
    if len(fields) < 3 or fields[-1] == b"0x0":
        return None
    return {ARCHITECTURES[MACHINE].stack_pointer: int(fields[-2], 16), PC: int(fields[-1], 16)}


def _switches(pid: int, tid: int) -> tuple[list[str] | None, ...]:
    status = _status(f"/proc/{pid}/task/{tid}")
    return status.get("voluntary_ctxt_switches"), status.get("nonvoluntary_ctxt_switches")


def copy_sleeping(pid: int, tid: int) -> StackCopy | None:
    """None unless the thread slept all through the copy: one that woke and sleeps again has been switched out."""
    for _ in range(_ATTEMPTS):
        switches = _switches(pid, tid)
        registers = sleeping_registers(pid, tid)
        if registers is None:
            continue
        memory = read_memory(tid, registers[ARCHITECTURES[MACHINE].stack_pointer], _STACK_BYTES)
        if sleeping_registers(pid, tid) == registers and _switches(pid, tid) == switches:
            return StackCopy(registers, memory)
    return None


def is_alive(pid: int, tid: int) -> bool:
    thread = procfs.stat(pid, tid)
    return thread is not None and thread.state not in "ZX"
