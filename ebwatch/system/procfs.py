"""Small reads of /proc. A process can vanish at any moment, so each returns None or nothing instead of raising."""

from __future__ import annotations

import os
import time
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
    return Stat(
        tid or pid,
        head.partition(b"(")[2].decode("utf-8", "replace"),
        fields[0].decode(),
        int(fields[1]),
        int(fields[11]) + int(fields[12]),
        int(fields[13]) + int(fields[14]),
        int(fields[17]),
        int(fields[19]),
        int(fields[21]) * PAGE_SIZE,
        int(fields[36]),
        int(fields[49]),
        fields[20] != b"0",
        bool(int(fields[6]) & _FORKED_WITHOUT_EXEC),
    )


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


def start_time(process: Stat) -> float:
    """On the wall clock."""
    return time.time() - uptime() + process.start_ticks / TICKS_PER_SECOND


def exists_unseen(pid: int) -> bool:
    """Whether a process is there although /proc does not show it, as under `hidepid`."""
    if not 0 < pid < 1 << 31:  # 0 would mean ebwatch itself
        return False
    try:
        os.getpgid(pid)
    except OSError as error:
        return isinstance(error, PermissionError)
    return stat(pid) is None
