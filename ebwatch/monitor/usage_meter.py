"""Measure the memory, CPU time and disk space that each package of a run uses."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Callable, Generic, TypeVar

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.monitor.observation import ProcessState
from ebwatch.parsers.easybuild import record_time
from ebwatch.parsers.session import Installation
from ebwatch.samples import ProcessSample, Usage
from ebwatch.system.directory_size import DirectorySize, measure_directory
from ebwatch.system.memory_use import memory_in_use

T = TypeVar("T")
_MEMORY_SHARE, _DISK_SHARE = 0.01, 0.003  # of one core, in the long run
_COST_OF_WAITING = 0.1  # it may be a file server's work, but on a busy node it is only the wait for a core
_SAVED_SECONDS = 0.3  # of that share can be saved up, so that one slow reading causes no gap
_WAIT_SECONDS = 0.02  # a slow poll would make the samples rarer
_LIGHT_STEPS = (None, "fetch", "ready", "source", "extract", "patch", "prepare")
_STEPS_WITH_FULL_DIRECTORY = ("install", "sanitycheck")


class _ThrottledReading(Generic[T]):
    """Read again only when the build has done something, and the more seldom the longer it takes."""

    def __init__(self, thread_name: str, share: float) -> None:
        """`share` is the part of one core that the reading may use in the long run."""
        self.value: T | None = None
        self.not_before = float("-inf")
        self._call: BackgroundCall[tuple[T | None, float]] = BackgroundCall(thread_name)
        self._share = share
        self._activity: object = None

    def update(self, read: Callable[[], T | None], activity: object, now: float) -> None:
        if not self._call.pending:
            if activity == self._activity or now < self.not_before:
                return
            self._activity = activity
        if answer := self._call.run(lambda: self._timed(read), _WAIT_SECONDS):
            self.value, cost = answer
            self.not_before = max(self.not_before, now - _SAVED_SECONDS / self._share) + cost / self._share

    def _timed(self, read: Callable[[], T | None]) -> tuple[T | None, float]:
        cpu_before, began = time.thread_time(), time.monotonic()
        value = read()
        return value, max(time.thread_time() - cpu_before, (time.monotonic() - began) * _COST_OF_WAITING)


class _CpuCounter:
    """The CPU seconds of a process tree. The kernel adds those of a child that has exited to its parent's."""

    def __init__(self) -> None:
        self.total = 0.0
        self._orphans: dict[tuple[int, int], float] = {}  # whose parent is outside the tree
        self._of_ended_orphans = 0.0

    def update(self, processes: ProcessState) -> None:
        pids = {one.pid for one in processes.samples}
        orphans = {(one.pid, one.start_ticks): _cpu([one]) for one in processes.below_root if one.ppid not in pids}
        self._of_ended_orphans += sum(seconds for key, seconds in self._orphans.items() if key not in orphans)
        self._orphans = orphans
        # A child that exits in the middle of a sample is missing from it.
        self.total = max(self.total, _cpu(processes.samples) + self._of_ended_orphans)


class _PackageMeter:
    """The peaks of one package."""

    def __init__(self, name: str, number: int, cpu_before: float | None, unseen_seconds: float) -> None:
        self.name, self.number = name, number
        self.usage = Usage(unseen_seconds=unseen_seconds)
        self._cpu_before = cpu_before
        self._step: str | None = None
        self._memory: _ThrottledReading[int] = _ThrottledReading("read-memory-use", _MEMORY_SHARE)
        self._disk: _ThrottledReading[DirectorySize] = _ThrottledReading("read-directory-size", _DISK_SHARE)

    def count_cpu(self, total: float) -> None:
        if self._cpu_before is not None:
            self.usage = replace(self.usage, cpu_seconds=round(max(0.0, total - self._cpu_before), 2))

    def measure(self, processes: ProcessState, package: Installation, prefix: str, now: float) -> None:
        living, root = processes.living, processes.root_pid
        # eb wakes up regularly while it waits for a command, so its own CPU time is no sign of work.
        work = [(one.pid, one.rss, one.reaped_cpu_seconds, one.cpu_seconds) for one in living if one.pid != root]
        activity = (package.step, work, [(one.rss >> 20, one.reaped_cpu_seconds) for one in living if one.pid == root])
        if package.step != self._step and package.step in _STEPS_WITH_FULL_DIRECTORY:
            self._disk.not_before = min(self._disk.not_before, now)
        self._step = package.step
        if (path := package.build_directory) and os.path.isabs(path) and "\0" not in path:
            self._disk.update(lambda: measure_directory(path, root, prefix), activity, now)
        directory, usage = self._disk.value, self.usage
        in_memory = directory if directory and directory.is_in_memory else None
        self._memory.update(lambda: memory_in_use(living, in_memory), (activity, in_memory), now)
        if directory is not None:
            usage = replace(usage, disk=max(usage.disk or 0, directory.size))
        if self._memory.value:
            usage = replace(usage, peak_memory=max(usage.peak_memory or 0, self._memory.value))
        self.usage = replace(usage, cores=package.cores)


class UsageMeter:
    """A package that begins and ends between two samples gets no figures."""

    def __init__(self, location: BuildLocation) -> None:
        self.by_package: dict[str, Usage] = {}
        self._location = location
        self._cpu = _CpuCounter()
        self._meter: _PackageMeter | None = None
        self._has_sampled = False

    def update(self, processes: ProcessState, log: LogState, now: float, wall_time: float) -> None:
        if not processes.is_new or not processes.samples or not self._location.is_eb:
            return
        package, meter = log.session.package, self._meter
        self._cpu.update(processes)
        if package.name and processes.alive and (meter is None or meter.name != package.name):
            meter = self._meter = self._begin(package.name, processes, log, wall_time)
        self._has_sampled = True
        if meter is None or package.name not in (None, meter.name):
            return
        meter.count_cpu(self._cpu.total)
        if processes.alive and package.name and package.verdict is None:
            meter.measure(processes, package, self._location.prefix, now)
        self._publish(meter)

    def _begin(self, name: str, processes: ProcessState, log: LogState, wall_time: float) -> _PackageMeter:
        session, earlier = log.session, self._meter
        is_fresh = self._has_sampled or session.package.step in _LIGHT_STEPS
        cpu_before = None
        if session.packages_begun <= 1:
            cpu_before = 0.0
        elif is_fresh:
            # The commands that run now are the new package's. The rest of the interval was the earlier one's.
            cpu_before = self._cpu.total - _cpu([one for one in processes.below_root if not one.stray])
            if earlier is not None and earlier.number + 1 == session.packages_begun:
                earlier.count_cpu(cpu_before)
                self._publish(earlier)
        return _PackageMeter(name, session.packages_begun, cpu_before, 0.0 if is_fresh else _age(log, wall_time))

    def _publish(self, meter: _PackageMeter) -> None:
        if self.by_package.get(meter.name) != meter.usage:  # an Observation keeps the old dict
            self.by_package = {**self.by_package, meter.name: meter.usage}


def _cpu(processes: Sequence[ProcessSample]) -> float:
    return sum(one.cpu_seconds + one.reaped_cpu_seconds for one in processes)


def _age(log: LogState, wall_time: float) -> float:
    """Of the latest package. The log's time zone may not be ours."""
    logged = (record_time(log.session.last_time) or 0) - (log.session.package.started or 0)
    return max(0.0, logged + wall_time - (log.log_modified or wall_time))
