"""Something has run out. That wins over the wait that it leads to."""

from __future__ import annotations

from ebwatch.base.regex import lazy_regex
from ebwatch.base.units import duration, plural, size
from ebwatch.model import Diagnosis, Limit
from ebwatch.samples import Disk
from ebwatch.stall.wait_graph.index import Index

_LIMITS = {
    "nofile": ("open files", "Raise it with `ulimit -n` before starting eb, or find what leaks them."),
    "nproc": ("threads", "Raise it with `ulimit -u` before starting eb, or lower --parallel and OMP_NUM_THREADS."),
    "pids": ("tasks in its cgroup", "Raise the cgroup's pids.max, or lower --parallel and OMP_NUM_THREADS."),
}
_OOM_LEAD_SECONDS = 60  # a process may go on printing for a while after its partner was killed
_NO_SPACE = lazy_regex(r"No space left on device|Disk quota exceeded|ENOSPC")


def eb_lock(graph: Index) -> Diagnosis | None:
    facts = graph.facts
    if facts.awaited_lock is None:
        return None
    age = "" if facts.awaited_lock_age is None else f", which is {duration(facts.awaited_lock_age)} old"
    advice = "If no eb, on any node, is building this, delete that directory. The waiting eb then goes on."
    summary = f"eb waits for its own lock {facts.awaited_lock}{age}."
    return Diagnosis("eb-lock", facts.root, summary, (), (advice,), "likely")


def _is_reached(limit: Limit) -> bool:
    """With one left, a pipe or the next of several threads already fails."""
    return isinstance(limit.soft, int) and limit.used is not None and limit.used >= limit.soft - 1


def limit(graph: Index, wait: Diagnosis) -> Diagnosis | None:
    children_first = filter(graph.is_steady, reversed(graph.living))
    for process in sorted(children_first, key=lambda one: one.pid != wait.pid):
        for name, value in graph.facts.limits.get(process.pid, {}).items():
            is_exempt = name == "nproc" and process.pid in graph.facts.privileged
            if name in _LIMITS and _is_reached(value) and not is_exempt:
                what, advice = _LIMITS[name]
                summary = f"{process.name} is at its {name} limit: {what} {value.used} of {value.soft}."
                return Diagnosis("limit", process.pid, summary, (wait.summary,), (advice,), "likely")
    return None


def limits_in_figures(graph: Index, pid: int | None) -> str | None:
    limits = graph.facts.limits.get(pid or 0, {})
    figures = [
        f"{what} {limits[name].used} of {limits[name].soft}"
        for name, (what, _) in _LIMITS.items()
        if name in limits and limits[name].used is not None
    ]
    return f"Limits are not to blame: {', '.join(figures)}." if figures else None


def memory(graph: Index, wait: Diagnosis) -> Diagnosis | None:
    facts = graph.facts
    # An old kill of unknown date explains only a wait that has no other visible reason.
    vague = wait.cause in ("deadlock", "polling", "orphan", "spin", "unknown")
    recent = sum(age <= facts.silent_for + _OOM_LEAD_SECONDS for age in facts.oom_kill_ages)
    kills = recent or (facts.oom_kills_undated if vague else 0)
    if not kills:
        return None
    when = "as progress stopped" if recent else "at some time before ebwatch started"
    cap = f" Its limit is {size(facts.cgroup.memory_limit)}." if facts.cgroup.memory_limit else ""
    summary = (
        f"The kernel killed {plural(kills, 'process')} in the build's cgroup for lack of memory (OOM), {when}.{cap}"
    )
    advice = "Ask for more memory or lower --parallel. A build directory in /dev/shm counts as memory."
    return Diagnosis("memory", wait.pid, summary, (wait.summary,), (advice,), "likely" if recent else "unclear")


def _exhausted(disk: Disk) -> str | None:
    if disk.free_bytes <= min(1 << 20, disk.total_bytes // 100):
        return f"is full: {size(disk.free_bytes)} of {size(disk.total_bytes)} free"
    if disk.total_inodes and disk.free_inodes <= min(2, disk.total_inodes // 100):
        return f"has run out of inodes: {disk.free_inodes} of {disk.total_inodes:,} free"
    return None


def disk_full(graph: Index, wait: Diagnosis) -> Diagnosis | None:
    if wait.cause in ("stopped", "file-lock", "network", "input", "orphan"):
        return None
    advice = ("Free some space there, or move the build with --buildpath and --tmpdir.",)
    for disk in graph.facts.disks:
        if problem := _exhausted(disk):
            summary = f"The file system of the {disk.role} directory {disk.path} {problem}."
            return Diagnosis("disk-full", wait.pid, summary, (wait.summary,), advice, "likely")
    complaint = next((line for line in reversed(graph.facts.last_lines[-2:]) if _NO_SPACE.search(line)), None)
    if complaint and wait.cause in ("polling", "spin"):
        summary = f'It keeps running out of space or quota: "{complaint[-200:]}".'
        return Diagnosis("disk-full", wait.pid, summary, (wait.summary,), advice, "likely")
    return None
