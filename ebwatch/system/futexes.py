"""Who holds the lock that a thread waits for. The layouts are glibc's, and the same on all 64-bit machines."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

from ebwatch.samples import LockKind, LockOwner, ProcessSample
from ebwatch.system import procfs
from ebwatch.system.memory import Memory
from ebwatch.system.syscalls import Syscall

_PRIVATE = 128
_COMMAND_MASK = 127
_WAIT_BITSET = 9
_LOCK_PI = (6, 13)
_TID_MASK = 0x3FFFFFFF
_HAS_WAITERS = 0x80000000
_MAX_TID = 1 << 22
_MAX_USERS = 4096
_MUTEX_KINDS = 1024  # the type and the flags of a mutex are below this
_CONTENDED_MUTEX = 2
_CONTENDED_RWLOCK = 3
_WORDS = struct.Struct("=5I")


class Lock(NamedTuple):
    """What the system call and the memory tell of a lock."""

    is_shared: bool = False
    address: int | None = None
    owner: LockOwner | None = None
    is_semaphore: bool = False


def read_lock(pid: int, call: Syscall, memory: Memory) -> Lock:
    if call.name != "futex":
        is_system_v = call.name in ("semop", "semtimedop")
        return Lock(is_shared=is_system_v, is_semaphore=is_system_v)
    address, operation, expected = call.arguments[0], call.arguments[1], call.arguments[2] & 0xFFFFFFFF
    is_shared = not operation & _PRIVATE
    # `pthread_join` waits for the kernel to clear the word that holds the thread's id.
    if is_shared and _CONTENDED_RWLOCK < expected < _MAX_TID and (joined := _own_thread(pid, expected)):
        return Lock(False, address, LockOwner("join", joined))
    data = memory.read(address, _WORDS.size)
    if len(data) < _WORDS.size:
        return Lock(is_shared, address)
    words = _WORDS.unpack(data)
    if noted := _noted_owner(words, operation, expected):
        return Lock(is_shared, address, _owner(pid, *noted, is_shared))
    waits_like_a_semaphore = expected == 0 and address % 8 == 0 and operation & _COMMAND_MASK == _WAIT_BITSET
    return Lock(is_shared, address, is_semaphore=waits_like_a_semaphore and _is_taken_semaphore(words, is_shared))


def _is_taken_semaphore(words: tuple[int, ...], is_shared: bool) -> bool:
    value, waiters, sharing = words[:3]
    return value == 0 and 0 < waiters < _MAX_USERS and sharing == (_PRIVATE if is_shared else 0)


def _noted_owner(words: tuple[int, ...], operation: int, expected: int) -> tuple[LockKind, int] | None:
    state, count, owner, users, kind = words
    is_mutex = 0 < owner < _MAX_TID and 0 < users < _MAX_USERS and count < _MAX_USERS and kind < _MUTEX_KINDS
    holds_tid = operation & _COMMAND_MASK in _LOCK_PI or expected & _HAS_WAITERS
    if is_mutex and (state == expected == _CONTENDED_MUTEX or (holds_tid and state & _TID_MASK == owner)):
        return "mutex", owner
    if state == expected == _CONTENDED_RWLOCK:
        # Readers and writers sleep on neighbouring words. Two unused words come before the writer's id.
        for at in (3, 4):
            if words[at - 2 : at] == (0, 0) and 0 < words[at] < _MAX_TID:
                return "rwlock", words[at]
    return None


def _owner(pid: int, kind: LockKind, noted: int, is_shared: bool) -> LockOwner | None:
    if tid := _own_thread(pid, noted):
        return LockOwner(kind, tid)
    if kind != "mutex":  # too little of it is checked to trust an id that is not there
        return None
    if not is_shared:
        return LockOwner(kind, noted, is_gone=True)
    if _is_in_container(pid):
        return None
    stat = procfs.stat(noted)
    return LockOwner(kind, noted, is_gone=not procfs.exists_unseen(noted) and (stat is None or stat.state in "ZX"))


def _own_thread(pid: int, noted: int) -> int | None:
    """The id under which we see that thread. In a container, the process knows it by another."""
    if not _is_in_container(pid):
        return noted if procfs.stat(pid, noted) else None
    tids = procfs.numbered_entries(f"/proc/{pid}/task")
    # Threads mostly get their ids in step in both namespaces, so the search starts there.
    likeliest = pid + noted - procfs.own_tid(pid, pid)
    tids.sort(key=lambda tid: abs(tid - likeliest))
    return next((tid for tid in tids if procfs.own_tid(pid, tid) == noted), None)


def _is_in_container(pid: int) -> bool:
    return len(procfs.namespace_ids(pid, pid)) > 1


def users_of_shared_locks(processes: Sequence[ProcessSample]) -> dict[int, tuple[int, ...]]:
    """For each thread that waits on a lock in shared memory, the processes that have this memory."""
    waits = [(one.pid, thread) for one in processes for thread in one.threads if thread.shared and thread.address]
    if not waits:
        return {}
    mappings = {one.pid: list(procfs.mappings(one.pid, permission="s")) for one in processes if one.state not in "DZ"}
    pids: dict[str, set[int]] = {}
    for pid, mapped in mappings.items():
        for mapping in mapped:
            pids.setdefault(mapping.identity, set()).add(pid)
    users = {file: tuple(sorted(found)) for file, found in pids.items()}
    return {
        thread.tid: users[mapping.identity]
        for pid, thread in waits
        for mapping in mappings.get(pid, ())
        if thread.address in range(mapping.start, mapping.end)
    }
