"""Read what the stall timers need: whose activity counts, what those processes do, and how long they were silent."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ebwatch.base import own_lines
from ebwatch.base.background import BackgroundCall
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.monitor.file_watcher import FileChanges, FileWatcher
from ebwatch.monitor.observation import WHOLE_BUILD, ActivitySample, Observation, ProcessState
from ebwatch.monitor.process_sampler import ProcessSampler
from ebwatch.monitor.running_threads import Looks, RunningThreads, read_totals
from ebwatch.parsers.easybuild import record_time
from ebwatch.samples import ProcessSample
from ebwatch.stall.measurements import BytesRead, Counters, FileActivity, TcpSocket
from ebwatch.system import counters, procfs

if TYPE_CHECKING:
    from ebwatch.system.tcp_traffic import Connection

_LONGEST_SEARCH_PAUSE = 30.0
_MOST_RUNNING = 1024


def pids_by_timer(location: BuildLocation, log: LogState, processes: ProcessState) -> dict[str, tuple[int, ...]]:
    # eb counts only while it works itself, as when it downloads or copies.
    eb_waits = location.is_eb and (log.commands or log.session.package.awaited_lock)
    counted = processes.below_root if eb_waits else processes.samples
    pids = {WHOLE_BUILD: tuple(one.pid for one in counted)}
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


class _Silence:
    """What is kept from one sample of a timer's processes to the next."""

    def __init__(self, now: float, progress_count: int, look_call: BackgroundCall[Looks]) -> None:
        self.progress_count = progress_count
        self.files = FileWatcher()
        self.changes = FileChanges()
        self.threads = RunningThreads(now, look_call)
        self.running: dict[int, int] = {}  # the pid of each thread
        self._began = self._next_search = now
        self._written = self._switches = 0

    def is_search_due(self, now: float, samples: Sequence[ProcessSample]) -> bool:
        """For files that they do not hold open. Deleting writes nothing, so any waking is a reason now and then."""
        written = sum(one.written for one in samples)
        switches = sum(thread.switches for one in samples for thread in one.threads)
        is_due = written > self._written or (switches != self._switches and now >= self._next_search)
        self._written = written
        if is_due:
            self._switches, self._next_search = switches, now + min(_LONGEST_SEARCH_PAUSE, (now - self._began) / 20)
        return is_due


class ActivityReader:
    """Looks closely at processes that print nothing."""

    def __init__(self, sampler: ProcessSampler) -> None:
        self._sampler = sampler
        self._file_call: BackgroundCall[tuple[_Silence, FileChanges]] = BackgroundCall("read-file-times")
        self._look_calls: dict[str, BackgroundCall[Looks]] = {}
        self._silences: dict[str, _Silence] = {}

    def read(self, observation: Observation, timer: str, with_past: bool) -> ActivitySample:
        location, log, processes = observation.location, observation.log, observation.processes or ProcessState()
        samples = self._sampler.with_details(samples_of(observation, timer), with_ages=with_past)
        tasks = {task.key: task for task in log.parts}
        silence = self._silence(observation, timer, tasks.get(timer, log).progress_count)
        counted = _read_counters(observation, samples, silence, with_past)

        nearby = silence.is_search_due(observation.now, samples) or with_past
        own_logs = {path for path in processes.output_files if os.path.basename(path) in tasks} | {location.log or ""}
        answer = self._file_call.run(
            lambda: (silence, silence.files.read(samples, own_logs, nearby, location.directory)), 1.0
        )
        if answer is not None:
            answered, changes = answer  # a late answer may be about another timer
            answered.changes = changes
        changes, output_bytes = silence.changes, log.size
        if timer in tasks and tasks[timer].file:
            output_bytes = tasks[timer].size
        elif processes.below_root:
            output_bytes += processes.output_bytes
        files = FileActivity(
            output_bytes=output_bytes + changes.retry_bytes,
            output_files=changes.retry_logs | own_logs | own_lines.paths(),
            newest_file=changes.newest_file,
            wall_time=observation.wall_time,
            newest_directory=changes.newest_directory,
            has_retry_log=changes.retry_bytes > 0,
            counters=counted,
        )
        return ActivitySample(samples, files)

    def _silence(self, observation: Observation, timer: str, progress_count: int) -> _Silence:
        self._silences = {key: one for key, one in self._silences.items() if key in observation.pids}
        self._look_calls = {key: one for key, one in self._look_calls.items() if key in observation.pids}
        if timer not in self._silences or self._silences[timer].progress_count != progress_count:
            call = self._look_calls.setdefault(timer, BackgroundCall("read-running-threads"))
            self._silences[timer] = _Silence(observation.now, progress_count, call)
        return self._silences[timer]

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


def _read_counters(
    observation: Observation, samples: Sequence[ProcessSample], silence: _Silence, with_past: bool
) -> Counters:
    running = {thread.tid: one.pid for one in samples for thread in one.threads if thread.wait == "running"}
    totals = (read_totals(pid, tid) for tid, pid in list(running.items())[:_MOST_RUNNING])
    still_running = {tid: pid for tid, pid in running.items() if with_past or tid in silence.running}
    silence.running = running
    may_look = observation.processes is not None and bool(observation.processes.may_trace)
    looks = silence.threads.poll(observation.now, still_running) if may_look else ()
    return Counters(
        bytes_read=tuple(BytesRead(one.pid, counters.bytes_read(one.pid)) for one in samples if _can_receive(one)),
        running=tuple(filter(None, totals)),
        sockets=_tcp_sockets(samples),
        looks=looks,
        is_looking=may_look and bool(still_running) and silence.threads.is_first_look,
    )


def _can_receive(process: ProcessSample) -> bool:
    return any(one.is_socket or (one.is_pipe and one.readable) for one in process.descriptors)


def _tcp_sockets(samples: Sequence[ProcessSample]) -> tuple[TcpSocket, ...]:
    from ebwatch.system import tcp_traffic  # see `stall_modules`

    targets = {one.target for process in samples for one in process.descriptors if one.is_socket}
    everything = tcp_traffic.connections() if targets else []
    own = {target: one for one in everything if (target := f"socket:[{one.inode}]") in targets}
    addresses = {one.local for one in own.values()}
    callers = _callers({one.local[1] for one in own.values() if one.is_listener}, everything)
    return tuple(
        TcpSocket(target, True, 0, callers=frozenset(callers[one.local[1]]))
        if one.is_listener
        else TcpSocket(target, False, one.transferred, one.remote in addresses, one.quiet_for)
        for target, one in own.items()
    )


def _callers(ports: set[int], connections: Sequence[Connection]) -> dict[int, set[int]]:
    """For each listening port, the ports from which it was called. Either end of a closed connection may remain."""
    callers: dict[int, set[int]] = {port: set() for port in ports}
    for one in connections if ports else ():
        (local_host, local_port), (remote_host, remote_port) = one.local, one.remote
        if not one.is_listener and local_port in ports:
            callers[local_port].add(remote_port)
        elif remote_port in ports and remote_host == local_host:
            callers[remote_port].add(local_port)
    return callers


def _age(modified: float | None, wall_time: float) -> float:
    return max(0.0, wall_time - modified) if modified else 0.0
