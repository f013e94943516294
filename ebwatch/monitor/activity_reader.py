"""Read what the stall timers need: whose activity counts, what those processes do, and how long they were silent."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.monitor.observation import WHOLE_BUILD, ActivitySample, Observation, ProcessState
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.parsers.easybuild import record_time
from ebwatch.samples import ProcessSample
from ebwatch.stall.activity import FileActivity
from ebwatch.system import procfs
from ebwatch.system.files import newest_change


def pids_by_timer(location: BuildLocation, log: LogState, processes: ProcessState) -> dict[str, tuple[int, ...]]:
    # eb counts only while it works itself, as when it downloads or copies.
    eb_waits = location.is_eb and (log.commands or log.session.package.awaited_lock)
    pids = {WHOLE_BUILD: tuple(one.pid for one in (processes.below_root if eb_waits else processes.samples))}
    for task in log.parts:
        first: Collection[int] = ()
        if task.file is not None:
            first = [one.pid for one in processes.samples if os.path.basename(one.stdout or "") == task.file]
        elif task.thread:
            first = list(map(int, procfs.read_text(f"/proc/{processes.root_pid}/task/{task.thread}/children").split()))
        pids[task.key] = _with_descendants(first, processes.samples)
    return pids


def _with_descendants(first: Collection[int], samples: Sequence[ProcessSample]) -> tuple[int, ...]:
    members = set(first)
    for process in samples:  # parents come first
        if process.ppid in members:
            members.add(process.pid)
    return tuple(process.pid for process in samples if process.pid in members)


def samples_of(observation: Observation, timer: str) -> list[ProcessSample]:
    pids = set(observation.pids.get(timer, ()))
    return [one for one in (observation.processes or ProcessState()).samples if one.pid in pids]


class ActivityReader:
    """Looks closely at processes that print nothing."""

    def __init__(self, sampler: ProcessSampler) -> None:
        self._sampler = sampler
        self._file_call: BackgroundCall[float | None] = BackgroundCall("read-file-times")
        self._written: dict[str, int] = {}  # by timer, at its last sample

    def read(self, observation: Observation, timer: str, with_past: bool) -> ActivitySample:
        location, log, processes = observation.location, observation.log, observation.processes or ProcessState()
        samples = self._sampler.with_details(samples_of(observation, timer), with_ages=with_past)
        written = sum(process.written for process in samples)
        search_nearby = with_past or written > self._written.get(timer, 0)
        self._written = {key: self._written.get(key, 0) for key in observation.pids} | {timer: written}

        tasks = {task.key: task for task in log.parts}
        own_logs = {path for path in processes.output_files if os.path.basename(path) in tasks} | {location.log or ""}
        newest = self._file_call.run(lambda: newest_change(samples, own_logs, search_nearby, location.directory), 1.0)
        output_bytes = log.size
        if timer in tasks and tasks[timer].file:
            output_bytes = tasks[timer].size
        elif processes.below_root:
            output_bytes += processes.output_bytes
        return ActivitySample(samples, FileActivity(output_bytes, frozenset(own_logs), newest, observation.wall_time))

    def silence_so_far(self, observation: Observation, timer: str) -> float:
        """At the first look. Every estimate errs on the short side, so that none can raise a false alarm."""
        task = next((task for task in observation.log.parts if task.key == timer), None)
        if task is None:
            return self._silence_of_build(observation)
        if task.thread is not None and observation.processes is not None:
            return self._sampler.output_silent_for(task.thread)
        return _age(task.modified, observation.wall_time)

    def _silence_of_build(self, observation: Observation) -> float:
        log, processes, package = observation.log, observation.processes, observation.log.session.package
        file_age = _age(log.modified, observation.wall_time)
        if package.awaited_since and package.awaited_lock:  # on the console, that line repeats
            return file_age + max(0.0, (record_time(log.session.last_time) or 0.0) - package.awaited_since)
        if processes is None:
            return file_age
        if not observation.location.is_eb:
            if not log.modified:
                return self._asleep_for(processes.samples)
            return min(file_age, processes.samples[0].age) if processes.samples else 0.0
        if not processes.below_root or any(command.streamed for command in log.commands):
            return file_age
        return min(file_age, max(self._sampler.output_silent_for(), self._asleep_for(processes.below_root)))

    def _asleep_for(self, samples: Sequence[ProcessSample]) -> float:
        """For how long, at least, none of these has run, and so none has printed anything."""
        threads = (thread for one in self._sampler.with_details(samples, with_ages=True) for thread in one.threads)
        return min((thread.asleep_for or 0.0 for thread in threads), default=0.0)


def _age(modified: float | None, wall_time: float) -> float:
    return max(0.0, wall_time - modified) if modified else 0.0
