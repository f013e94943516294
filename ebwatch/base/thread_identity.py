"""Change the rights with which one thread of root opens files. The other threads keep theirs.

The real and effective user stay root, so the other user can neither signal nor trace ebwatch.
"""

from __future__ import annotations

import errno
import functools
import os
from collections.abc import Sequence
from typing import Any

# The C library's setgroups() would change all threads.
_SETGROUPS = {"x86_64": 116, "aarch64": 159, "riscv64": 159, "ppc64le": 81, "ppc64": 81, "s390x": 206}
_CAPABILITIES_VERSION = 0x20080522
_EFFECTIVE_LOW, _EFFECTIVE_HIGH = 0, 3  # positions in the array of capability sets
_CAP_SETGID, _CAP_SETUID, _CAP_SYS_PTRACE = 1 << 6, 1 << 7, 1 << 19


class _Kernel:
    """The system calls, and the rights that ebwatch began with."""

    def __init__(self) -> None:
        import ctypes  # only root needs it

        self._numbers: Any = ctypes.c_uint32
        self._libc = ctypes.CDLL(None)
        self.groups = os.getgroups()
        sets = self._array([0] * 6)  # effective, permitted and inheritable, for the low and the high 32 bits
        self._libc.capget(self._array([_CAPABILITIES_VERSION, 0]), sets)
        self.capabilities: list[int] = list(sets)

    def _array(self, values: Sequence[int]) -> Any:
        return (self._numbers * len(values))(*values)

    def set_capabilities(self, sets: Sequence[int]) -> bool:
        return bool(self._libc.capset(self._array([_CAPABILITIES_VERSION, 0]), self._array(sets)) == 0)

    def set_ids(self, uid: int, gid: int, groups: Sequence[int]) -> bool:
        has_groups = self._libc.syscall(_SETGROUPS.get(os.uname().machine, -1), len(groups), self._array(groups)) == 0
        self._libc.setfsgid(gid)
        self._libc.setfsuid(uid)
        # These two report no errors, but answer an invalid id with the one in force.
        in_force = (self._libc.setfsuid(-1) % (1 << 32), self._libc.setfsgid(-1) % (1 << 32))
        return bool(has_groups) and in_force == (uid, gid)


_kernel = functools.cache(_Kernel)


@functools.cache
def can_change() -> bool:
    """Not for a root that has given up its rights, or that is an ordinary user outside its container."""
    if os.geteuid() != 0:
        return False
    try:
        with open("/proc/self/uid_map") as file:
            users = sum(int(line.split()[2]) for line in file)
    except FileNotFoundError:  # a kernel without user namespaces
        users = 1 << 32
    needed = _CAP_SETGID | _CAP_SETUID
    return users > 1 and _kernel().capabilities[_EFFECTIVE_LOW] & needed == needed


def assume(uid: int, gid: int, groups: Sequence[int], keeps_ptrace: bool) -> None:
    """Raises PermissionError, after which `restore` is still needed."""
    kernel = _kernel()
    sets = list(kernel.capabilities)
    sets[_EFFECTIVE_LOW] &= _CAP_SYS_PTRACE if keeps_ptrace else 0
    sets[_EFFECTIVE_HIGH] = 0
    if not (kernel.set_ids(uid, gid, groups) and kernel.set_capabilities(sets)):
        raise PermissionError(errno.EPERM, f"ebwatch cannot take the rights of uid {uid}")


def restore() -> None:
    kernel = _kernel()
    kernel.set_capabilities(kernel.capabilities)  # first, because setting the groups needs them
    kernel.set_ids(os.geteuid(), os.getegid(), kernel.groups)
