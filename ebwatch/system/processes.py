"""The node's processes, listed once for all builds, and what psutil knows of one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

import psutil

from ebwatch.system import procfs
from ebwatch.system.procfs import Stat

_YOUNG_SECONDS = 20  # a process this young may yet become another program


class ProcessTable:
    """Reads only the processes that are new or young, so that a node with thousands of them costs little."""

    def __init__(self) -> None:
        self.known: dict[int, Stat] = {}
        self._user_threads: dict[int | None, int] = {}

    def refresh(self, everything: bool = False) -> None:
        young = (procfs.uptime() - _YOUNG_SECONDS) * procfs.TICKS_PER_SECOND
        known = {}
        for pid in psutil.pids():
            stat = self.known.get(pid)
            if stat is None or everything or (stat.start_ticks > young and stat.name in ("bash", "sh", "eb", "env")):
                stat = procfs.stat(pid)
            if stat is not None:
                known[pid] = stat
        self.known = known
        if everything:
            self._user_threads = {}

    def descendants(self, pid: int) -> list[int]:
        children: dict[int, list[int]] = {}
        for stat in self.known.values():
            children.setdefault(stat.ppid, []).append(stat.pid)
        found = list(children.pop(pid, ()))
        for parent in found:
            found.extend(children.pop(parent, ()))
        return found

    def readable(self) -> list[int]:
        """Those whose file descriptors this user may list, without ebwatch itself."""
        me = os.geteuid()
        others = (pid for pid, stat in self.known.items() if stat.rss and pid != os.getpid())
        return [pid for pid in others if me in (0, procfs.owner(pid))]

    def user_threads(self, uid: int | None) -> int:
        """What nproc limits: every thread of the user on the node, as of the last full refresh."""
        if uid not in self._user_threads:
            self._user_threads[uid] = sum(stat.threads for pid, stat in self.known.items() if procfs.owner(pid) == uid)
        return self._user_threads[uid]


def argv(stat: Stat) -> tuple[str, ...]:
    # Reading another process's memory can block while it waits for a disk.
    data = procfs.read(f"/proc/{stat.pid}/cmdline") if stat.state != "D" else None
    return tuple(os.fsdecode(data).rstrip("\0").split("\0")) if data else (f"[{stat.name}]",)


def environment(pid: int) -> dict[str, str]:
    """Callers take single values from it. It holds secrets and must never reach an output."""
    try:
        process = psutil.Process(pid)
        return {} if process.status() == psutil.STATUS_DISK_SLEEP else process.environ()
    except (psutil.Error, OSError):
        return {}


def user_name(pid: int) -> str | None:
    try:
        return psutil.Process(pid).username()
    except (psutil.Error, OSError):
        return None


def allowed_cpus(pids: Iterable[int]) -> int:
    """How many CPUs these processes may use between them."""
    cpus: set[int] = set()
    for pid in pids:
        with contextlib.suppress(psutil.Error, OSError):
            cpus.update(psutil.Process(pid).cpu_affinity())
    return len(cpus)
