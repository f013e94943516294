"""Read what a build can run out of: time, memory, disk space and its limits."""

from __future__ import annotations

import contextlib
import os
from collections import deque
from collections.abc import Mapping, Sequence

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.model import Job, Limit
from ebwatch.monitor.observation import ProcessLimits, ProcessState, ResourceCheck, ResourceState
from ebwatch.parsers.session import Installation
from ebwatch.samples import Cgroup, Disk
from ebwatch.slurm.time_left import JobClock
from ebwatch.system import cgroup, mounts, procfs
from ebwatch.system.limits import read_limits
from ebwatch.system.mounts import Mount
from ebwatch.system.processes import ProcessTable, environment

_MAX_CHECKED = 100  # processes
_MAX_CGROUPS = 8
_LIMITS_SECONDS = 2.0
_JOB_SETUP_TICKS = 600 * procfs.TICKS_PER_SECOND


class CgroupReader:
    """The cgroups of a build's processes, and when the kernel killed one of them for lack of memory."""

    def __init__(self, start_ticks: int) -> None:
        self.cgroups: dict[str, Cgroup] = {}  # by the text of /proc/PID/cgroup
        self.oom_kill_times: deque[float] = deque(maxlen=100)
        self.undated_oom_kills = 0  # from before ebwatch watched
        self._start_ticks = start_ticks
        self._mounts: list[Mount] | None = None
        self._kills: dict[str, int] = {}

    def of(self, pid: int) -> Cgroup:
        return self.cgroups.get(cgroup.membership(pid), Cgroup())

    def update(self, processes: ProcessState, now: float) -> None:
        is_first = self._mounts is None
        if self._mounts is None:
            self._mounts = [mount for mount in mounts.mounts("self") if mount.kind.startswith("cgroup")]
        memberships = {cgroup.membership(process.pid) for process in processes.living[-_MAX_CHECKED:]} - {""}
        self.cgroups = {one: cgroup.read_cgroup(one, self._mounts) for one in sorted(memberships)[:_MAX_CGROUPS]}
        # Memberships that differ only in other controllers count the same kills; it is their time that matters.
        for membership, group in self.cgroups.items():
            known = self._kills.get(membership)
            if known is None and not (group.memory_limit and self._is_only_this_builds(membership)):
                known = group.oom_kills
            if known is None and is_first:
                self.undated_oom_kills = max(self.undated_oom_kills, group.oom_kills)
            else:
                self.oom_kill_times.extend([now] * min(100, group.oom_kills - (known or 0)))
            self._kills[membership] = group.oom_kills

    def _is_only_this_builds(self, membership: str) -> bool:
        """A login session's cgroup remembers kills that had nothing to do with this build."""
        stats = filter(None, map(procfs.stat, cgroup.memory_members(membership, self._mounts or ())[:_MAX_CHECKED]))
        return all(stat.start_ticks >= self._start_ticks - _JOB_SETUP_TICKS for stat in stats)


class ResourceReader:
    """Reads each resource no more often than it is worth."""

    def __init__(self, location: BuildLocation, asks_slurm: bool) -> None:
        self.cgroups = CgroupReader(location.root.start_ticks if location.root else 0)
        self._location, self._asks_slurm = location, asks_slurm
        self._job_clock: JobClock | None = None
        self._has_read_variables = False
        self._job_memory: int | None = None
        self._disk_call: BackgroundCall[tuple[Disk, ...]] = BackgroundCall("read-disks")
        self._time_call: BackgroundCall[float] = BackgroundCall("read-lock-time")
        self._next_check = self._next_limits = float("-inf")
        self._limits: dict[str, Limit] = {}
        self._limits_pid: int | None = None

    def read(
        self,
        processes: ProcessState,
        package: Installation,
        table: ProcessTable,
        culprit: int | None,
        now: float,
        wall_time: float,
        check_every: float,
    ) -> ResourceState:
        check = None
        if now >= self._next_check:
            self._next_check = now + check_every
            check = self._check(processes, package, table, now)
        pid = _whose_limits(processes, culprit)
        if pid is not None and (pid != self._limits_pid or (processes.is_new and now >= self._next_limits)):
            self._limits_pid, self._next_limits = pid, now + _LIMITS_SECONDS
            self._limits = self.limits_of(pid, table) or self._limits
        job = self._job(processes.root_pid, now, wall_time)
        memory_limits = (self._job_memory, *(one.memory_limit for one in self.cgroups.cgroups.values()))
        return ResourceState(job, self._limits, check, min(filter(None, memory_limits), default=None))

    def limits_of(self, pid: int, table: ProcessTable) -> dict[str, Limit]:
        limits, group = read_limits(pid, table.user_threads(procfs.owner(pid))), self.cgroups.of(pid)
        if limits and group.pids_limit is not None:
            limits["pids"] = Limit(group.pids_limit, group.pids_limit, group.pids_used)
        if limits and group.memory_limit is not None:
            limits["memory"] = Limit(group.memory_limit, group.memory_limit, group.memory_used)
        return limits

    def disks(self, pid: int, package: Installation, more: Sequence[tuple[str, int, str]] = ()) -> tuple[Disk, ...]:
        own = {
            "build": package.build_directory,
            "temporary": self._location.directory,
            "install": package.install_directory,
        }
        directories = [*((role, pid, path) for role, path in own.items() if path), *more]
        return self._disk_call.run(lambda: mounts.disks(directories), timeout=1.0) or ()

    def modification_time(self, path: str) -> float | None:
        with contextlib.suppress(OSError):
            return self._time_call.run(lambda: os.stat(self._location.host_path(path)).st_mtime, timeout=1.0)
        return None

    def _job(self, pid: int, now: float, wall_time: float) -> Job | None:
        if not self._has_read_variables and (variables := environment(pid)) is not None:
            self._has_read_variables = True
            self._job_clock = JobClock(variables, now, wall_time) if self._asks_slurm else None
            self._job_memory = _memory_of_job(variables)
        return self._job_clock.job(now) if self._job_clock else None

    def _check(self, processes: ProcessState, package: Installation, table: ProcessTable, now: float) -> ResourceCheck:
        self.cgroups.update(processes, now)
        lasting = (process for process in processes.living[-_MAX_CHECKED:] if process.age > 1)
        return ResourceCheck(
            cgroups=tuple(self.cgroups.cgroups.values()),
            oom_kills=len(self.cgroups.oom_kill_times),
            disks=self.disks(processes.root_pid, package),
            processes=tuple(
                ProcessLimits(one.name, self.limits_of(one.pid, table), procfs.owner(one.pid) == 0) for one in lasting
            ),
        )


def _memory_of_job(variables: Mapping[str, str]) -> int | None:
    """Not every site enforces it with a cgroup. Slurm counts in MiB, and 0 stands for the whole node."""

    def number(name: str) -> int:
        text = variables.get(name, "")
        return int(text) if text.isdecimal() and len(text) < 20 else 0

    mebibytes = number("SLURM_MEM_PER_NODE") or number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE")
    return mebibytes << 20 if mebibytes else None


def _whose_limits(processes: ProcessState, culprit: int | None) -> int | None:
    """The culprit's, or else those of the deepest process that has lasted: a test can lower what it inherits."""
    depths: dict[int, int] = {}
    for process in processes.living:
        if process.age > 2 or process.pid in (processes.root_pid, culprit):
            depths[process.pid] = depths.get(process.ppid, 0) + 1
    return culprit if culprit in depths else max(depths, key=depths.__getitem__, default=None)
