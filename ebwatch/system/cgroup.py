"""The limits that cgroups, v1 or v2, put on a process."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ebwatch.samples import Cgroup
from ebwatch.system import procfs
from ebwatch.system.mounts import Mount

_NO_LIMIT = 1 << 60  # v1 shows a huge number where there is no limit


class LimitUse(NamedTuple):
    """One limit, and how much of it is used."""

    limit: int
    used: int

    @property
    def free(self) -> int:
        return self.limit - self.used


def membership(pid: int) -> str:
    return procfs.read_text(f"/proc/{pid}/cgroup")


def _levels(member_of: str, mounts: Sequence[Mount], controller: str) -> list[str]:
    """The process's directory and those above it. Both versions can be mounted, each with some of the controllers."""
    entries = [line.split(":", 2) for line in member_of.splitlines() if line.count(":") >= 2]
    v1 = next((path for _, controllers, path in entries if controller in controllers.split(",")), None)
    path = v1 or next((path for _, controllers, path in entries if not controllers), None)
    for mount in mounts:
        fits = (mount.kind == "cgroup" and controller in mount.options) if v1 else mount.kind == "cgroup2"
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


def _memory(levels: Sequence[str]) -> Iterator[LimitUse]:
    for level in levels:
        limit = _number(level, "memory.max", "memory.limit_in_bytes")
        used = _number(level, "memory.current", "memory.usage_in_bytes") if limit else None
        if limit and used is not None:
            stat = procfs.counters(f"{level}/memory.stat")
            # Files in /dev/shm are in neither list, and rightly stay counted.
            cache = sum(stat.get(f"total_{name}", stat.get(name, 0)) for name in ("active_file", "inactive_file"))
            yield LimitUse(limit, max(0, used - cache))


def _tasks(levels: Sequence[str]) -> Iterator[LimitUse]:
    for level in levels:
        limit, used = _number(level, "pids.max"), _number(level, "pids.current")
        if limit is not None and used is not None:
            yield LimitUse(limit, used)


def _tightest(usages: Iterable[LimitUse]) -> LimitUse | tuple[None, None]:
    return min(usages, key=lambda usage: usage.free, default=None) or (None, None)


def _oom_kills(levels: Sequence[str]) -> int:
    for level in levels:
        for name in ("memory.events", "memory.oom_control"):
            if (kills := procfs.counters(f"{level}/{name}").get("oom_kill")) is not None:
                return kills
    return 0


def _quotas(levels: Sequence[str]) -> Iterator[float]:
    for level in levels:
        quota = _number(level, "cpu.max", "cpu.cfs_quota_us")
        period = (procfs.read(f"{level}/cpu.max") or procfs.read(f"{level}/cpu.cfs_period_us") or b"").split()[-1:]
        if quota and period and int(period[0]):
            yield quota / int(period[0])


def read_cgroup(member_of: str, mounts: Sequence[Mount]) -> Cgroup:
    memory_levels = _levels(member_of, mounts, "memory")
    memory_limit, memory_used = _tightest(_memory(memory_levels))
    pids_limit, pids_used = _tightest(_tasks(_levels(member_of, mounts, "pids")))
    quota = min(_quotas(_levels(member_of, mounts, "cpu")), default=None)
    return Cgroup(memory_limit, memory_used, _oom_kills(memory_levels), pids_limit, pids_used, quota)


def memory_limits(member_of: str, mounts: Sequence[Mount]) -> list[LimitUse]:
    return list(_memory(_levels(member_of, mounts, "memory")))


def memory_members(member_of: str, mounts: Sequence[Mount]) -> list[int]:
    levels = _levels(member_of, mounts, "memory")
    return [int(pid) for pid in procfs.read_text(f"{levels[0]}/cgroup.procs").split()] if levels else []
