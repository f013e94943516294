"""The node's processes, listed once for all builds, and the details of one."""

from __future__ import annotations

import grp
import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Callable, TypeVar

from ebwatch.system import procfs
from ebwatch.system.procfs import Stat

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")
_YOUNG_SECONDS = 20  # a process this young may yet become another program
_LAUNCHERS = ("bash", "sh", "eb", "env")


class ProcessTable:
    """Reads only the processes that are new or young, so that a node with thousands of them costs little."""

    def __init__(self) -> None:
        self.known: dict[int, Stat] = {}
        self._lock = threading.Lock()  # a slow search for builds may refresh it at the same time as the poll
        self._names: list[str] = []  # of /proc, when `known` last had all of them
        self._young: list[Stat] = []
        self._user_threads: dict[int | None, int] = {}

    def refresh(self, everything: bool = False) -> None:
        """`known` stays the same object for as long as nothing in it has changed."""
        with self._lock:
            self._refresh(everything)

    def _refresh(self, everything: bool) -> None:
        names = procfs.entries("/proc")
        known = {} if everything else self.known
        if everything:
            self._young, self._user_threads = [], {}
        young_since = (procfs.uptime() - _YOUNG_SECONDS) * procfs.TICKS_PER_SECOND
        unread = [stat.pid for stat in self._young if stat.start_ticks > young_since]
        if names == self._names and not everything and not unread:
            return
        pids = list(map(int, filter(str.isdigit, names)))
        fresh = {pid: procfs.stat(pid) for pid in set(pids).difference(known).union(unread)}
        stats = {**known, **fresh}
        self.known = {pid: stat for pid in pids if (stat := stats[pid]) is not None}
        launchers = (stat for stat in fresh.values() if stat and stat.name in _LAUNCHERS)
        self._young = [stat for stat in launchers if stat.start_ticks > young_since]
        self._names = names if len(self.known) == len(pids) else []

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
        others = (pid for pid, stat in self.known.items() if stat.has_memory and pid != os.getpid())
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


def environment(pid: int) -> dict[str, str] | None:
    """None while it waits for a disk. Callers take single values: it holds secrets and must never reach an output."""
    stat = procfs.stat(pid)
    if stat is not None and stat.state == "D":
        return None
    pairs = (entry.partition("=") for entry in procfs.read_text(f"/proc/{pid}/environ").split("\0"))
    return {name: value for name, equals, value in pairs if name and equals}


def _ask_psutil(pid: int, question: Callable[[psutil.Process], T]) -> T | None:
    """None if the process has gone or is hidden."""
    import psutil  # it costs a twentieth of the start-up, and a saved log does not need it

    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError):
        return None


def user_name(pid: int) -> str | None:
    """Of the real user, or its number where the node knows no name."""
    return _ask_psutil(pid, lambda process: process.username())


def open_file_count(pid: int) -> int | None:
    return _ask_psutil(pid, lambda process: process.num_fds())


def exit_code_of_child(pid: int) -> int | None:
    """Of a child of ebwatch that has ended, which is left uncollected. A signal is a negative number."""
    try:
        ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return None
    if ended is None:
        return None
    return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status


def group_id(pid: int) -> int | None:
    return _ask_psutil(pid, lambda process: process.gids().real)


def access_remedy(pid: int) -> str:
    """What lets ebwatch see a process whose files it is refused."""
    gid = group_id(pid)
    if procfs.owner(pid) != os.geteuid() or gid in (None, os.getegid()):
        return f"Run ebwatch as {user_name(pid)} or as root."
    try:
        group = grp.getgrgid(gid or 0).gr_name
    except KeyError:
        group = str(gid)
    return f"It runs in the group {group}, so run ebwatch in that group too: sg {group} -c ebwatch"


def allowed_cpus(pids: Iterable[int]) -> int:
    """How many CPUs these processes may use between them."""
    return len({cpu for pid in pids for cpu in _ask_psutil(pid, lambda process: process.cpu_affinity()) or ()})
