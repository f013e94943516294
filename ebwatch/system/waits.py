"""What a sleeping thread waits for: by its system call where that can be read, else by its kernel function."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import struct
from collections.abc import Iterable, Sequence

from ebwatch.samples import Descriptor, Wait
from ebwatch.system import procfs, syscalls
from ebwatch.system.memory import Memory, open_memory
from ebwatch.system.syscalls import Syscall

_MAX_PATH = 512
_MAX_POLLED = 1024
_CALLS: dict[Wait, str] = {
    "read": "read readv pread64 recv recvfrom recvmsg",
    "write": "write writev pwrite64 fsync send sendto sendmsg",
    "poll": "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2",
    "sleep": "nanosleep clock_nanosleep",
    "signal": "pause rt_sigsuspend rt_sigtimedwait",
    "connect": "connect",
    "accept": "accept accept4",
    "child": "wait4 waitid waitpid",
    "file-lock": "fcntl flock",
    "lock": "futex futex_waitv semop semtimedop",
}
_CALL_WAITS = {call: wait for wait, calls in _CALLS.items() for call in calls.split()}
_WITHOUT_DESCRIPTOR: tuple[Wait, ...] = ("lock", "child", "sleep", "fifo", "file-lock", "accept", "signal")
# Kernel functions have been renamed often, so these match the parts of their names that lasted.
_WCHAN_WAITS = (
    ("futex|semtimedop", "lock"),
    ("^do_wait|kernel_wait", "child"),
    ("nanosleep", "sleep"),
    ("wait_for_partner|fifo_open", "fifo"),
    ("pipe_write", "pipe write"),
    ("pipe_read", "pipe read"),
    ("pipe_wait", "pipe"),
    ("locks_|flock|fcntl_setlk|posix_lock", "file-lock"),
    ("n_tty_read", "terminal"),
    ("inet_csk_accept", "accept"),
    ("wait_for_connect|stream_connect", "connect"),
    ("^sk_|^tcp_|unix_stream|skb_wait|skb_recv", "socket"),
    ("wait_woken", "socket or terminal"),
    ("poll|select", "poll"),
    ("sigsuspend|sigtimedwait|pause", "signal"),
)
# Which argument is the timeout.
_TIMEOUT_POINTERS = {
    "futex": 3,
    "futex_waitv": 3,
    "semtimedop": 3,
    "ppoll": 2,
    "select": 4,
    "pselect6": 4,
    "epoll_pwait2": 3,
    "rt_sigtimedwait": 2,
}
_TIMEOUT_MILLISECONDS = {"poll": 2, "epoll_wait": 3, "epoll_pwait": 3}
_NEVER_TIMED: tuple[Wait, ...] = ("child", "fifo", "file-lock", "read", "write", "accept")


@functools.lru_cache(maxsize=512)
def describe_wchan(wchan: bytes) -> str | None:
    name = wchan.decode("ascii", "replace").strip()
    if name in ("", "0"):  # the thread runs, or the kernel hides where it waits
        return None
    return next((wait for pattern, wait in _WCHAN_WAITS if re.search(pattern, name)), name)


def is_timed(wait: Wait, call: Syscall | None) -> bool | None:
    """Whether the wait ends by itself. A timeout set on a socket, and an alarm signal, cannot be seen."""
    name = call.name if call else None
    if call and name in _TIMEOUT_POINTERS:
        return call.arguments[_TIMEOUT_POINTERS[name]] != 0
    if call and name in _TIMEOUT_MILLISECONDS:
        return _as_int(call.arguments[_TIMEOUT_MILLISECONDS[name]]) >= 0
    if wait in ("sleep", "connect"):  # the kernel gives up connecting
        return True
    if wait in _NEVER_TIMED or name in _CALL_WAITS:
        return False
    return None


def has_running_timer(pid: int, awaited: Iterable[Descriptor]) -> bool:
    """An event loop may keep its timeout in a descriptor instead of an argument."""
    infos = (procfs.read_text(f"/proc/{pid}/fdinfo/{one.fd}") for one in awaited if "[timerfd]" in one.target)
    return any("it_value: (0, 0)" not in info or "it_interval: (0, 0)" not in info for info in infos)


def awaited_child(call: Syscall) -> int | None:
    """None where any child will do."""
    if call.name == "waitid":
        return _as_int(call.arguments[1]) if call.arguments[0] == os.P_PID else None
    pid = _as_int(call.arguments[0])
    return pid if pid > 0 else None


def path_being_opened(pid: int, tid: int) -> str | None:
    call = syscalls.current(pid, tid)
    if call is None or call.name not in ("open", "openat"):
        return None
    with open_memory(pid) as memory:
        path = memory.read(call.arguments[0 if call.name == "open" else 1], _MAX_PATH)
    return os.fsdecode(path.partition(b"\0")[0]) or None


def _as_int(argument: int) -> int:
    return ctypes.c_int32(argument).value


def by_syscall(pid: int, call: Syscall, memory: Memory) -> tuple[Wait, tuple[int, ...] | None] | None:
    """The wait and its file descriptors. Those are None if it polls a set that cannot be read."""
    wait = _CALL_WAITS.get(call.name or "")
    if wait is None:
        return None
    if wait in ("read", "write", "connect", "accept", "file-lock"):
        return wait, (call.arguments[0],)
    if wait != "poll":
        return wait, ()
    fds = _polled(pid, call, memory)
    return ("sleep" if fds == () else "poll"), fds


def by_wchan(wchan: bytes, descriptors: Sequence[Descriptor]) -> tuple[Wait, tuple[int, ...]]:
    """The wait, and every file descriptor that it may be on."""
    wait = describe_wchan(wchan) or "other"
    fitting: dict[str, tuple[Wait, list[Descriptor]]] = {
        "pipe write": ("write", [one for one in descriptors if one.is_pipe and one.writable]),
        "pipe read": ("read", [one for one in descriptors if one.is_pipe and one.readable]),
        "terminal": ("read", [one for one in descriptors if one.is_terminal]),
        "socket": ("read", [one for one in descriptors if one.is_socket]),
        "socket or terminal": ("read", [one for one in descriptors if one.is_socket or one.is_terminal]),
        "connect": ("connect", [one for one in descriptors if one.is_socket]),
        "poll": ("poll", [one for one in descriptors if one.is_socket]),
    }
    if wait in fitting:
        kind, candidates = fitting[wait]
        return kind, tuple(one.fd for one in candidates)
    return next((one for one in _WITHOUT_DESCRIPTOR if one == wait), "other"), ()


def _polled(pid: int, call: Syscall, memory: Memory) -> tuple[int, ...] | None:
    name, arguments = call.name or "", call.arguments
    if name.startswith("epoll"):
        return tuple(map(int, re.findall(r"tfd: *(\d+)", procfs.read_text(f"/proc/{pid}/fdinfo/{arguments[0]}"))))
    if name in ("poll", "ppoll"):
        return _in_poll_array(memory, address=arguments[0], count=_polled_count(arguments[1]))
    return _in_select_sets(memory, addresses=arguments[1:3], count=_polled_count(arguments[0]))


def _polled_count(argument: int) -> int:
    return min(_MAX_POLLED, argument & 0xFFFFFFFF)


def _in_poll_array(memory: Memory, address: int, count: int) -> tuple[int, ...] | None:
    entries = memory.read(address, count * 8)
    return tuple(fd for fd, _ in struct.iter_unpack("<iI", entries)) if len(entries) == count * 8 else None


def _in_select_sets(memory: Memory, addresses: Sequence[int], count: int) -> tuple[int, ...] | None:
    if not count:
        return ()
    sets = [memory.read(address, (count + 7) // 8) for address in addresses if address]
    if not all(sets):
        return None
    masks = [int.from_bytes(one, "little") for one in sets]
    return tuple(fd for fd in range(count) if any(mask >> fd & 1 for mask in masks))
