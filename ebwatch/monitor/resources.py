"""Keep an eye on what a build can run out of: time, memory, disk space and its limits."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.model import Build, Limit, Notice
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.parsers.session import Package
from ebwatch.samples import Cgroup, Disk, ProcessSample
from ebwatch.slurm.time_left import JobClock
from ebwatch.stall import warnings
from ebwatch.system import cgroup, mounts, processes, procfs
from ebwatch.system.limits import read_limits
from ebwatch.system.processes import ProcessTable

_MAX_CHECKED = 100  # processes
_JOB_SETUP_TICKS = 600 * procfs.TICKS_PER_SECOND


class Resources:
    def __init__(
        self, location: BuildLocation, vitals: ProcessSampler, now: float, wall: float, asks_slurm: bool
    ) -> None:
        self._location, self._vitals = location, vitals
        self._job_clock = None if asks_slurm else JobClock({}, now, wall)
        self._wall_offset = wall - now
        self._mounts = [mount for mount in mounts.mounts("self") if mount.kind.startswith("cgroup")]
        self._disk_call: BackgroundCall[tuple[Disk, ...]] = BackgroundCall("read-disks")
        self._cgroups: dict[str, Cgroup] = {}
        self._kills: dict[str, int] = {}
        self._next_check = now
        self._checked = False
        self._warnings: tuple[Notice, ...] = ()
        self._shown: tuple[float, int | None, dict[str, Limit]] = (float("-inf"), None, {})
        self.oom_kill_times: deque[float] = deque(maxlen=100)
        self.undated_oom_kills = 0

    def attend(self, build: Build, package: Package, table: ProcessTable, now: float, every: float) -> Build:
        if now >= self._next_check:
            self._next_check = now + every
            self._warnings = tuple(self._check(package, table, now))
        if self._job_clock is None and (environment := processes.environment(self._vitals.root.pid)) is not None:
            self._job_clock = JobClock(environment, now, now + self._wall_offset)
        job = self._job_clock.job(now) if self._job_clock else None
        return replace(
            build, job=job, warnings=(*build.warnings, *self._warnings, *filter(None, [warnings.job_warning(job)]))
        )

    def cgroup_of(self, pid: int) -> Cgroup:
        return self._cgroups.get(cgroup.membership(pid), Cgroup())

    def limits_of(self, pid: int, table: ProcessTable) -> dict[str, Limit]:
        limits, group = read_limits(pid, table.user_threads(procfs.owner(pid))), self.cgroup_of(pid)
        if limits and group.pids_limit is not None:
            limits["pids"] = Limit(group.pids_limit, group.pids_limit, group.pids_used)
        if limits and group.memory_limit is not None:
            limits["memory"] = Limit(group.memory_limit, group.memory_limit, group.memory_used)
        return limits

    def limits_to_show(self, table: ProcessTable, culprit: int | None, now: float) -> dict[str, Limit]:
        """The culprit's, or else those of the deepest process that has lasted: a test can lower what it inherits."""
        depths: dict[int, int] = {}
        for process in self._vitals.living:
            if process.age > 2 or process.pid in (self._vitals.root.pid, culprit):
                depths[process.pid] = depths.get(process.ppid, 0) + 1
        pid = culprit if culprit in depths else max(depths, key=depths.__getitem__, default=None)
        if pid is not None and (pid != self._shown[1] or now - self._shown[0] >= 2):
            self._shown = (now, pid, self.limits_of(pid, table) or self._shown[2])
        return self._shown[2]

    def disks(self, package: Package, more: Sequence[tuple[str, int, str]] = ()) -> tuple[Disk, ...]:
        pid = self._vitals.root.pid
        own = {
            "build": package.build_directory,
            "temporary": self._location.directory,
            "install": package.install_directory,
        }
        locations = [*((role, pid, path) for role, path in own.items() if path), *more]
        return self._disk_call.run(lambda: mounts.disks(locations), timeout=1.0) or ()

    def read_cgroups(self, now: float) -> None:
        memberships = {cgroup.membership(process.pid) for process in self._deepest()} - {""}
        self._cgroups = {one: cgroup.read_cgroup(one, self._mounts) for one in sorted(memberships)[:8]}
        # Memberships that differ only in other controllers count the same kills; it is their time that matters.
        for membership, group in self._cgroups.items():
            known = self._kills.get(membership)
            if known is None and not (group.memory_limit and self._is_the_builds(membership)):
                known = group.oom_kills
            if known is None and not self._checked:
                self.undated_oom_kills = max(self.undated_oom_kills, group.oom_kills)
            else:
                self.oom_kill_times.extend([now] * min(100, group.oom_kills - (known or 0)))
            self._kills[membership] = group.oom_kills
        self._checked = True

    def _is_the_builds(self, membership: str) -> bool:
        """A login session's cgroup remembers kills that had nothing to do with this build."""
        stats = filter(None, map(procfs.stat, cgroup.memory_members(membership, self._mounts)[:_MAX_CHECKED]))
        return all(stat.start_ticks >= self._vitals.root.start_ticks - _JOB_SETUP_TICKS for stat in stats)

    def _deepest(self) -> list[ProcessSample]:
        return self._vitals.living[-_MAX_CHECKED:]

    def _check(self, package: Package, table: ProcessTable, now: float) -> Iterator[Notice]:
        self.read_cgroups(now)
        for group in self._cgroups.values():
            yield from warnings.memory_warnings(group, len(self.oom_kill_times))
        yield from warnings.disk_warnings(self.disks(package))
        for process in self._deepest():
            if process.age > 1:
                privileged = procfs.owner(process.pid) == 0
                yield from warnings.limit_warnings(process.name, self.limits_of(process.pid, table), privileged)
