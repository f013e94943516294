"""The system call that a thread sleeps in, on each architecture that EasyBuild runs on."""

from __future__ import annotations

import errno
import os
from typing import NamedTuple

from ebwatch.system import procfs

MACHINE = os.uname().machine
PTRACE_REMEDY = "Start the build with `ebwatch run -- eb ...`, or run ebwatch as root."
_STACK_START_FIELD = 25  # of /proc/PID/stat, counted from the state
_MACHINES = ("x86_64", "aarch64", "ppc64le")
_NUMBERS: dict[str, tuple[int | None, int | None, int | None]] = {
    "read": (0, 63, 3),
    "write": (1, 64, 4),
    "open": (2, None, 5),
    "openat": (257, 56, 286),
    "readv": (19, 65, 145),
    "writev": (20, 66, 146),
    "pread64": (17, 67, 179),
    "pwrite64": (18, 68, 180),
    "fsync": (74, 82, 118),
    "poll": (7, None, 167),
    "ppoll": (271, 73, 281),
    "select": (23, None, 142),
    "pselect6": (270, 72, 280),
    "epoll_wait": (232, None, 238),
    "epoll_pwait": (281, 22, 303),
    "epoll_pwait2": (441, 441, 441),
    "pause": (34, None, 29),
    "rt_sigsuspend": (130, 133, 178),
    "rt_sigtimedwait": (128, 137, 176),
    "nanosleep": (35, 101, 162),
    "clock_nanosleep": (230, 115, 248),
    "connect": (42, 203, 328),
    "accept": (43, 202, 330),
    "accept4": (288, 242, 344),
    "sendto": (44, 206, 335),
    "recvfrom": (45, 207, 337),
    "sendmsg": (46, 211, 341),
    "recvmsg": (47, 212, 342),
    "send": (None, None, 334),
    "recv": (None, None, 336),
    "wait4": (61, 260, 114),
    "waitid": (247, 95, 272),
    "waitpid": (None, None, 7),
    "fcntl": (72, 25, 55),
    "flock": (73, 32, 143),
    "futex": (202, 98, 221),
    "futex_waitv": (449, 449, 449),
    "semop": (65, 193, None),
    "semtimedop": (220, 192, 392),
}
NAMES = {
    machine: {numbers[column]: name for name, numbers in _NUMBERS.items() if numbers[column] is not None}
    for column, machine in enumerate(_MACHINES)
}
NAMES["riscv64"] = NAMES["aarch64"]  # both use the kernel's generic table


class Syscall(NamedTuple):
    """One line of /proc/PID/task/TID/syscall."""

    name: str | None
    arguments: tuple[int, ...]
    stack_pointer: int


def parse(line: bytes, machine: str = MACHINE) -> Syscall | None:
    """None for a thread that runs, or sleeps outside a system call."""
    fields = line.split()
    if len(fields) != 9 or not fields[0].isdigit():
        return None
    values = [int(field, 16) for field in fields[1:]]
    return Syscall(NAMES.get(machine, {}).get(int(fields[0])), tuple(values[:6]), values[6])


def current(pid: int, tid: int) -> Syscall | None:
    return parse(procfs.read(f"/proc/{pid}/task/{tid}/syscall") or b"")


def stack_depth(pid: int) -> int | None:
    """How many bytes of its stack the sleeping main thread uses."""
    call = current(pid, pid)
    fields = (procfs.read(f"/proc/{pid}/stat") or b"").rpartition(b") ")[2].split()
    if call is None or len(fields) <= _STACK_START_FIELD:
        return None
    return max(0, int(fields[_STACK_START_FIELD]) - call.stack_pointer)


def has_yama() -> bool:
    return procfs.read_text("/proc/sys/kernel/yama/ptrace_scope").strip() not in ("", "0")


def is_permitted(pid: int) -> bool:
    """Whether this user has ptrace permission for it. Unmapped memory gives EIO, where a denial or a mask does not."""
    try:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            memory.read(1)
    except OSError as error:
        return error.errno == errno.EIO and bool(procfs.read(f"/proc/{pid}/task/{pid}/syscall"))
    return False
