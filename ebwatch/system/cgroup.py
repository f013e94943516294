"""The limits that cgroups, v1 or v2, put on a process."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from ebwatch.samples import Cgroup
from ebwatch.system import procfs
from ebwatch.system.mounts import Mount

_NO_LIMIT = 1 << 60  # v1 has no word for it


def membership(pid: int) -> str:
    return procfs.read_text(f"/proc/{pid}/cgroup")


def _levels(member_of: str, mounts: Sequence[Mount], controller: str) -> list[str]:
    """The process's directory and those above it. Both versions can be mounted, each with some of the controllers."""
    entries = [line.split(":", 2) for line in member_of.splitlines() if line.count(":") >= 2]
    v1 = next((path for _, controllers, path in entries if controller in controllers.split(",")), None)
    path = v1 or next((path for _, controllers, path in entries if not controllers), None)
    for mount in mounts:
        fits = mount.kind == "cgroup" and controller in mount.options if v1 else mount.kind == "cgroup2"
        if path and fits and f"{path}/".startswith(f"{mount.root.rstrip('/')}/"):
            parts = [part for part in path[len(mount.root) :].split("/") if part]
            return [os.path.join(mount.point, *parts[:depth]) for depth in range(len(parts), -1, -1)]
    return []


def _number(directory: str, *names: str) -> int | None:
    for name in names:
        words = (procfs.read(f"{directory}/{name}") or b"").split()
        if words and words[0].isdigit() and int(words[0]) < _NO_LIMIT:
            return int(words[0])
    return None


def _memory(levels: Sequence[str]) -> Iterator[tuple[int, int]]:
    for level in levels:
        limit = _number(level, "memory.max", "memory.limit_in_bytes")
        used = _number(level, "memory.current", "memory.usage_in_bytes") if limit else None
        if limit and used is not None:
            stat = procfs.counters(f"{level}/memory.stat")
            # Files in /dev/shm are in neither list, and rightly stay counted.
            cache = sum(stat.get(f"total_{name}", stat.get(name, 0)) for name in ("active_file", "inactive_file"))
            yield limit, max(0, used - cache)


def _quotas(levels: Sequence[str]) -> Iterator[float]:
    for level in levels:
        quota = _number(level, "cpu.max", "cpu.cfs_quota_us")
        period = (procfs.read(f"{level}/cpu.max") or procfs.read(f"{level}/cpu.cfs_period_us") or b"").split()[-1:]
        if quota and period and int(period[0]):
            yield quota / int(period[0])


def read_cgroup(member_of: str, mounts: Sequence[Mount]) -> Cgroup:
    memory_levels = _levels(member_of, mounts, "memory")
    memory = min(_memory(memory_levels), key=lambda pair: pair[0] - pair[1], default=(None, None))
    tasks = (
        (_number(level, "pids.max"), _number(level, "pids.current")) for level in _levels(member_of, mounts, "pids")
    )
    limited = [(limit, used) for limit, used in tasks if limit is not None and used is not None]
    pids = min(limited, key=lambda pair: pair[0] - pair[1], default=(None, None))
    events = (
        procfs.counters(f"{level}/{name}")
        for level in memory_levels
        for name in ("memory.events", "memory.oom_control")
    )
    kills = next((counts["oom_kill"] for counts in events if "oom_kill" in counts), 0)
    quota = min(_quotas(_levels(member_of, mounts, "cpu")), default=None)
    return Cgroup(memory[0], memory[1], kills, pids[0], pids[1], quota)


def memory_members(member_of: str, mounts: Sequence[Mount]) -> list[int]:
    levels = _levels(member_of, mounts, "memory")
    return [int(pid) for pid in procfs.read_text(f"{levels[0]}/cgroup.procs").split()] if levels else []
