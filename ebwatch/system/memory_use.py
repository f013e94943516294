"""The memory that processes hold and the kernel cannot take back. A read can wait for a process, so it can block."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.samples import ProcessSample
from ebwatch.system import cgroup, mounts, procfs
from ebwatch.system.cgroup import LimitUse
from ebwatch.system.directory_size import DirectorySize
from ebwatch.system.mounts import Mount

_FIELD = lazy_regex(rb"^(RssAnon|RssShmem|VmSwap|Pss|Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+) kB", re.MULTILINE)
_MAPPING = lazy_regex(
    r"^[0-9a-f]{1,16}-[0-9a-f]{1,16} (?:\S{1,20} {1,80}){4}(.{0,4200})\n(?:[A-Z].{0,80}\n){0,10}?"
    r"Pss: {1,30}(\d{1,20}) kB\n(?:[A-Z].{0,80}\n){0,15}?Anonymous: {1,30}(\d{1,20})",
    re.MULTILINE,
)
_NOTABLE = 8 << 20
_LEAST_FREE = 1 << 30


def memory_in_use(processes: Sequence[ProcessSample], directory: DirectorySize | None = None) -> int:
    """What the processes and a `directory` in memory hold. Shared pages count once, and the page cache not at all."""
    pids = {process.pid for process in processes}
    forks = [process for process in processes if (stat := procfs.stat(process.pid)) and stat.is_fork]
    sharing = {pid for fork in forks for pid in (fork.pid, fork.ppid)}
    # After vfork, the parent waits in state D while its child uses the very same memory.
    waiting_rss = {process.pid: process.rss for process in processes if process.state == "D"}
    borrowing = {fork.pid for fork in forks if waiting_rss.get(fork.ppid) == fork.rss}
    total = directory.size if directory else 0
    own_mounts: list[Mount] = []  # read only if a process shares pages
    upper_bounds = []  # a process that is counted whole may count shared pages again
    for pid in pids - borrowing:
        status = _sizes(f"/proc/{pid}/status")
        used = sum(status.values())
        maps_shared_memory = status.get(b"RssShmem", 0) >= _NOTABLE
        # To find a process's share, the kernel must visit each of its pages. Most have nothing to share.
        if pid in sharing or maps_shared_memory:
            own_mounts = own_mounts or mounts.mounts("self")
            limit = _tightest_limit(pid, own_mounts)
            if _is_safe_to_visit_pages(used, limit):
                used = _share(pid, used, directory.path if directory and maps_shared_memory else None)
            else:
                upper_bounds.append(limit.used)
        total += used
    return min(total, max(upper_bounds, default=total))


def _sizes(path: str) -> dict[bytes, int]:
    return {name: int(number) << 10 for name, number in _FIELD.findall(procfs.read(path, 16384) or b"")}


def _tightest_limit(pid: int, own_mounts: Sequence[Mount]) -> LimitUse:
    """Of the memory limits of the process's cgroups and the node's memory, the one that has the least free."""
    import psutil  # it costs a twentieth of the start-up

    node = psutil.virtual_memory()
    limits = [LimitUse(node.total, node.total - node.available)]
    limits += cgroup.memory_limits(cgroup.membership(pid), own_mounts)
    return min(limits, key=lambda limit: limit.free)


def _is_safe_to_visit_pages(process_size: int, limit: LimitUse) -> bool:
    """During the visit, a process that is killed for lack of memory keeps its pages, so the kernel kills a second one.

    The visit takes longer for a larger process, and others can allocate more in that time.
    """
    return limit.free >= max(_LEAST_FREE, process_size)


def _share(pid: int, whole: int, counted_directory: str | None) -> int:
    shares = _sizes(f"/proc/{pid}/smaps_rollup")
    if b"Pss_Anon" in shares:
        used = shares[b"Pss_Anon"] + shares.get(b"Pss_Shmem", 0) + shares.get(b"SwapPss", 0)
    else:  # before Linux 5.3
        used = min(whole, shares.get(b"Pss", whole))
    if counted_directory:
        used -= _mapped_from(pid, counted_directory)
    return max(0, used)


def _mapped_from(pid: int, directory: str) -> int:
    mappings = _MAPPING.findall(procfs.read_text(f"/proc/{pid}/smaps"))
    return sum(
        max(0, int(share) - int(copied)) << 10
        for path, share, copied in mappings
        if path.startswith(f"{directory}/") and not path.endswith(" (deleted)")
    )
