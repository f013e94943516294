"""What is about to run out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ebwatch.base.sanitize import safe
from ebwatch.base.units import duration, size
from ebwatch.model import Job, Limit, Notice
from ebwatch.samples import Cgroup, Disk

_NEARLY = 0.9
WARN_BEFORE = 30 * 60  # seconds before the end of the job
JOB_WARNING = "job-end"
# A share alone would warn on every large shared file system, and an amount alone on every small tmpfs.
_LOW_BYTES, _LOW_INODES, _LOW_SHARE = 5 << 30, 100_000, 0.05
_LIMITS = {"nofile": ("open files", "ulimit -n"), "nproc": ("threads", "ulimit -u"), "pids": ("tasks", "pids.max")}


def job_warning(job: Job | None) -> Notice | None:
    if job is None or job.time_left is None or job.time_left >= WARN_BEFORE:
        return None
    return Notice(JOB_WARNING, f"Slurm job {job.id} ends in {duration(job.time_left)}. Have its time limit extended.")


def memory_warnings(cgroup: Cgroup, new_oom_kills: int) -> Iterator[Notice]:
    if cgroup.memory_limit and cgroup.memory_used and cgroup.memory_used >= _NEARLY * cgroup.memory_limit:
        use = f"{size(cgroup.memory_used)} of {size(cgroup.memory_limit)}"
        yield Notice("memory", f"Memory is near the cgroup's limit: {use}. Ask for more, or lower --parallel.")
    if new_oom_kills:
        yield Notice(
            "oom", "The kernel has killed a process in the build's cgroup for lack of memory (OOM). eb lives on."
        )


def disk_warnings(disks: Sequence[Disk]) -> Iterator[Notice]:
    for disk in disks:
        if disk.free_bytes < min(_LOW_BYTES, _LOW_SHARE * disk.total_bytes):
            left = f"{size(disk.free_bytes)} of {size(disk.total_bytes)}"
        elif disk.free_inodes < min(_LOW_INODES, _LOW_SHARE * disk.total_inodes):
            left = f"{disk.free_inodes:,} of {disk.total_inodes:,} inodes"
        else:
            continue
        yield Notice(f"disk {disk.role}", safe(f"The {disk.role} directory {disk.path} is nearly full: {left} free."))


def limit_warnings(process_name: str, limits: Mapping[str, Limit], privileged: bool) -> Iterator[Notice]:
    for name, (what, setting) in _LIMITS.items():
        limit = limits.get(name)
        if limit is None or isinstance(limit.soft, str) or (name == "nproc" and privileged):
            continue
        if limit.used is not None and limit.used >= _NEARLY * limit.soft:
            text = f"{process_name} is near its {name} limit: {what} {limit.used} of {limit.soft}. Raise {setting}."
            yield Notice(f"limit {name}", safe(text))
