"""Small reads of /proc. A process can vanish at any moment, so each returns None or nothing instead of raising."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex

_COUNTER = lazy_regex(rb"\n *([^\s:]+)[ \t:]+(\d+)(?![^\s:])")
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")
_FORKED_WITHOUT_EXEC = 0x40


class Stat(NamedTuple):
    """The fields of /proc/PID/stat that ebwatch uses."""

    pid: int
    name: str
    state: str
    ppid: int
    ticks: int
    reaped_ticks: int
    threads: int
    start_ticks: int
    rss: int
    processor: int
    exit_status: int
    has_memory: bool  # unlike a kernel thread or a zombie; `rss` lags, and can be 0 for a small process
    is_fork: bool = False  # it has not called exec, so it may share its parent's heap

    @property
    def alive(self) -> bool:
        return self.state not in "ZX" or self.threads > 1


class MemoryMapping(NamedTuple):
    """One line of /proc/PID/maps."""

    start: int
    end: int
    permissions: str
    offset: int
    identity: str  # device and inode
    path: str  # empty for anonymous memory


def read(path: str, limit: int = 4096) -> bytes | None:
    """One read, which is enough for the small files; `open` costs three times as much."""
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            return os.read(fd, limit)
        finally:
            os.close(fd)
    except OSError:
        return None


def read_text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def link(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def entries(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def numbered_entries(path: str) -> list[int]:
    return [int(name) for name in entries(path) if name.isdigit()]


def links(pid: int) -> dict[int, str]:
    """What each file descriptor points at. Nothing is opened: an open pipe would change how the build behaves."""
    return {fd: target for fd in numbered_entries(f"/proc/{pid}/fd") if (target := link(f"/proc/{pid}/fd/{fd}"))}


def stat(pid: int, tid: int | None = None) -> Stat | None:
    data = read(f"/proc/{pid}/stat" if tid is None else f"/proc/{pid}/task/{tid}/stat")
    head, _, rest = (data or b"").rpartition(b") ")
    fields = rest.split()
    if len(fields) < 50:
        return None
    # The fields are counted from the state, which is the third in proc(5). Keywords would slow the scan of all pids.
    return Stat(
        tid or pid,
        head.partition(b"(")[2].decode("utf-8", "replace"),  # comm
        fields[0].decode(),  # state
        int(fields[1]),  # ppid
        int(fields[11]) + int(fields[12]),  # utime and stime
        int(fields[13]) + int(fields[14]),  # cutime and cstime
        int(fields[17]),  # num_threads
        int(fields[19]),  # starttime
        int(fields[21]) * PAGE_SIZE,  # rss
        int(fields[36]),  # processor
        int(fields[49]),  # exit_code
        fields[20] != b"0",  # vsize
        bool(int(fields[6]) & _FORKED_WITHOUT_EXEC),  # flags
    )


def mappings(pid: int, tid: int | None = None, permission: str = "") -> Iterator[MemoryMapping]:
    """All of them, or those that have this letter among their permissions."""
    text = read_text(f"/proc/{pid}/maps" if tid is None else f"/proc/{pid}/task/{tid}/maps")
    for line in text.split("\n"):  # `splitlines` would also split at characters that a file's name may hold
        fields = line.split(None, 5)
        if len(fields) >= 5 and permission in fields[1]:
            addresses, permissions, offset, device, inode, *path = fields
            start, end = (int(address, 16) for address in addresses.split("-"))
            yield MemoryMapping(start, end, permissions, int(offset, 16), f"{device} {inode}", "".join(path))


def namespace_ids(pid: int, tid: int) -> list[int]:
    """The ids of a thread, from the one that this node sees to the one in its own container."""
    status = read_text(f"/proc/{pid}/task/{tid}/status")
    return [int(word) for word in status.partition("\nNSpid:")[2].partition("\n")[0].split()]


def own_tid(pid: int, tid: int) -> int:
    """The id that a thread knows itself by, which differs in a container."""
    ids = namespace_ids(pid, tid)
    return ids[-1] if ids else tid


def hides_its_files(pid: int) -> bool:
    return link(f"/proc/{pid}/cwd") is None


def is_running(process: Stat) -> bool:
    now = stat(process.pid)
    return now is not None and now.start_ticks == process.start_ticks and now.alive


def counters(path: str) -> dict[str, int]:
    """The whole numbers of a file of `name value` or `name: value` lines."""
    return {name.decode(): int(number) for name, number in _COUNTER.findall(b"\n" + (read(path, 16384) or b""))}


def owner(pid: int) -> int | None:
    try:
        return os.stat(f"/proc/{pid}").st_uid
    except OSError:
        return None


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def age(process: Stat) -> float:
    return uptime() - process.start_ticks / TICKS_PER_SECOND


def start_time(process: Stat) -> float:
    """On the wall clock."""
    return time.time() - age(process)


def exists_unseen(pid: int) -> bool:
    """Whether a process is there although /proc does not show it, as under `hidepid`."""
    if not 0 < pid < 1 << 31:  # 0 would mean ebwatch itself
        return False
    try:
        os.getpgid(pid)
    except OSError as error:
        return isinstance(error, PermissionError)
    return stat(pid) is None
