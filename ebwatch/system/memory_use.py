"""The memory that processes hold and the kernel cannot take back. A read can wait for a process, so it can block."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.samples import ProcessSample
from ebwatch.system import procfs

_FIELD = lazy_regex(rb"^(RssAnon|RssShmem|VmSwap|Pss|Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+) kB", re.MULTILINE)
_MAPPING = lazy_regex(
    r"^[0-9a-f]{1,16}-[0-9a-f]{1,16} (?:\S{1,20} {1,80}){4}(.{0,4200})\n(?:[A-Z].{0,80}\n){0,10}?"
    r"Pss: {1,30}(\d{1,20}) kB\n(?:[A-Z].{0,80}\n){0,15}?Anonymous: {1,30}(\d{1,20})",
    re.MULTILINE,
)
_NOTABLE = 8 << 20


def memory_in_use(processes: Sequence[ProcessSample], counted_directory: str | None = None) -> int:
    """Shared pages count once, and the page cache not at all. Nor do mapped files of `counted_directory`."""
    pids = {process.pid for process in processes}
    forks = [process for process in processes if (stat := procfs.stat(process.pid)) and stat.is_fork]
    sharing = {pid for fork in forks for pid in (fork.pid, fork.ppid)}
    # After vfork, the parent waits in state D while its child uses the very same memory.
    waiting_rss = {process.pid: process.rss for process in processes if process.state == "D"}
    borrowing = {fork.pid for fork in forks if waiting_rss.get(fork.ppid) == fork.rss}
    return sum(_of_process(pid, pid in sharing, counted_directory) for pid in pids - borrowing)


def _sizes(path: str) -> dict[bytes, int]:
    return {name: int(number) << 10 for name, number in _FIELD.findall(procfs.read(path, 16384) or b"")}


def _of_process(pid: int, shares_heap: bool, counted_directory: str | None) -> int:
    status = _sizes(f"/proc/{pid}/status")
    whole = sum(status.values())
    # To find a process's share, the kernel must visit each of its pages. Most have nothing to share.
    if not shares_heap and status.get(b"RssShmem", 0) < _NOTABLE:
        return whole
    shares = _sizes(f"/proc/{pid}/smaps_rollup")
    if b"Pss_Anon" in shares:
        used = shares[b"Pss_Anon"] + shares.get(b"Pss_Shmem", 0) + shares.get(b"SwapPss", 0)
    else:  # before Linux 5.3
        used = min(whole, shares.get(b"Pss", whole))
    if counted_directory and status.get(b"RssShmem", 0) >= _NOTABLE:
        used -= _mapped_from(pid, counted_directory)
    return max(0, used)


def _mapped_from(pid: int, directory: str) -> int:
    mappings = _MAPPING.findall(procfs.read_text(f"/proc/{pid}/smaps"))
    return sum(
        max(0, int(share) - int(copied)) << 10
        for path, share, copied in mappings
        if path.startswith(f"{directory}/") and not path.endswith(" (deleted)")
    )
