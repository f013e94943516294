"""Sample one build's process tree."""

from __future__ import annotations

import functools
import os
import signal
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.base.background import BackgroundCall
from ebwatch.base.sanitize import safe
from ebwatch.follow.location import BuildLocation
from ebwatch.model import Process
from ebwatch.monitor.observation import ProcessState
from ebwatch.samples import ProcessSample
from ebwatch.system import processes, procfs, syscalls
from ebwatch.system.output_flow import OutputFlow
from ebwatch.system.process_details import read_details
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat
from ebwatch.system.scheduler import SchedulerClock
from ebwatch.system.tree import ProcessTree

MAX_LISTED = 500
_MAX_DETAILED = 1000


class ProcessSampler:
    """For a build that has no known process, every sample is None."""

    def __init__(self, location: BuildLocation, read_memory: bool) -> None:
        self._location, self._read_memory = location, read_memory
        self._tree = ProcessTree(location.root, location.is_eb) if location.root else None
        self._output_flow = OutputFlow(location.root.pid if location.root else 0)
        self._state: ProcessState | None = None
        self._sampled_at = 0.0
        self._detailed: dict[int, ProcessSample] = {}  # of the latest sample
        self._file_call: BackgroundCall[tuple[ProcessSample, ...]] = BackgroundCall("read-open-files")

    def sample(self, now: float, table: ProcessTable) -> ProcessState | None:
        location, tree = self._location, self._tree
        if tree is None:
            return None
        root, earlier = tree.root, self._state or _first_state(tree.root.pid)
        samples, self._detailed = tuple(tree.sample(table)), {}
        new_output = self._output_flow.new_bytes() if location.is_eb and tree.root_alive else {}
        alive, exit_code = tree.root_alive, earlier.exit_code
        if not alive and (location.is_eb or location.by_pid):
            alive, exit_code = _exit_of(location.wrapper or root, earlier, is_shell=location.wrapper is not None)
        elif not alive:
            alive = any(one.state != "Z" and one.stdout == location.log for one in samples)
        self._state = replace(
            earlier,
            samples=samples,
            listed=_as_listed(samples[:MAX_LISTED], earlier.samples, now - self._sampled_at if self._state else None),
            is_new=True,
            alive=alive,
            exit_code=exit_code,
            is_suspended=location.is_eb and self._is_suspended(samples),
            may_trace=syscalls.is_permitted(root.pid) if self._read_memory else None,
            sees_output_flow=self._output_flow.available,
            new_output=new_output,
            output_bytes=earlier.output_bytes + sum(new_output.values()),
        )
        self._sampled_at = now
        return self._state

    def last_sample(self) -> ProcessState | None:
        return self._state and replace(self._state, is_new=False, new_output={})

    def with_details(self, samples: Sequence[ProcessSample], with_ages: bool = False) -> tuple[ProcessSample, ...]:
        """With their threads and files, which are read once for each sample."""
        clock = SchedulerClock() if with_ages else None
        for process in samples[:_MAX_DETAILED]:
            if with_ages or process.pid not in self._detailed:
                self._detailed[process.pid] = read_details(process, clock, self._read_memory)
        return tuple(self._detailed.get(process.pid, process) for process in samples)

    def with_file_kinds(self, samples: Sequence[ProcessSample]) -> tuple[ProcessSample, ...]:
        """With the inodes of their open files, and FIFOs told from the rest, unless a file system does not answer."""
        from ebwatch.system.sockets_and_locks import identify_files  # see `stall_modules`

        is_late = self._file_call.pending  # then the answer is about an earlier sample
        identified = self._file_call.run(lambda: tuple(map(identify_files, samples)), timeout=1.0)
        return tuple(samples) if identified is None or is_late else identified

    def output_silent_for(self, tid: int | None = None) -> float:
        return self._output_flow.silent_for(tid) or 0.0

    def adopt(self, process: Stat) -> None:
        """From the next sample on, it is one of the build's."""
        if self._tree is not None:
            self._tree.adopt(process)

    def _is_suspended(self, samples: Sequence[ProcessSample]) -> bool:
        """The whole job is stopped or frozen, as by Slurm or Ctrl-Z, and not for reading from the terminal."""
        living = [process for process in samples if process.state != "Z"]
        if not living or not all(map(_is_halted, living)):
            return False
        waited_on = (fd for one in self.with_details(living) for thread in one.threads for fd in one.waited_on(thread))
        return not any(descriptor.is_terminal for descriptor in waited_on)


def _first_state(pid: int) -> ProcessState:
    is_refused = procfs.link(f"/proc/{pid}/cwd") is None
    remedy = processes.access_remedy(pid) if is_refused else None
    return ProcessState(user=processes.user_name(pid), access_remedy=remedy, root_pid=pid)


def _exit_of(process: Stat, earlier: ProcessState, is_shell: bool) -> tuple[bool, int | None]:
    """Whether it is alive, and its exit code. Only a zombie still has one, and without permission /proc shows 0."""
    stat = procfs.stat(process.pid)
    if stat is None or stat.start_ticks != process.start_ticks:
        return False, earlier.exit_code
    if stat.alive:
        return True, None
    code = processes.exit_code_of_child(process.pid)
    if code is None and earlier.access_remedy is None:
        code = os.waitstatus_to_exitcode(stat.exit_status)
    if code is not None and is_shell and 128 < code < 128 + signal.NSIG:
        code = 128 - code  # as a shell reports a signal
    return False, code


def _as_listed(
    samples: Sequence[ProcessSample], earlier: Sequence[ProcessSample], elapsed: float | None
) -> tuple[Process, ...]:
    cpu_before = {(one.pid, one.start_ticks): one.cpu_seconds for one in earlier}
    return tuple(
        Process(
            pid=one.pid,
            ppid=one.ppid,
            state=one.state,
            cpu=_cpu_percent(one, cpu_before.get((one.pid, one.start_ticks)), elapsed),
            rss=one.rss,
            threads=one.thread_count,
            wait=one.wait,
            cmdline=_command_line(one.argv),
            age=one.age,
            start_ticks=one.start_ticks,
        )
        for one in samples
    )


def _cpu_percent(process: ProcessSample, cpu_before: float | None, elapsed: float | None) -> float | None:
    if elapsed is None:
        return None
    if cpu_before is None or not elapsed:
        return round(100 * process.cpu_seconds / max(process.age, 0.05), 1)
    return round(100 * (process.cpu_seconds - cpu_before) / elapsed, 1)


@functools.lru_cache(maxsize=1024)
def _command_line(argv: tuple[str, ...]) -> str:
    return safe(" ".join(argv), 400)


def _is_halted(process: ProcessSample) -> bool:
    """A frozen cgroup's processes wait in the kernel's "refrigerator" or "freezer"."""
    wait = process.wait or ""
    return process.state == "T" or "frig" in wait or "freez" in wait
