"""The latest samples of one build's processes, pulse and limits."""

from __future__ import annotations

import functools
import os
import signal
from collections.abc import Sequence

from ebwatch.base.sanitize import safe
from ebwatch.follow.location import BuildLocation
from ebwatch.model import Process
from ebwatch.samples import ProcessSample
from ebwatch.system import process_details, processes, procfs, syscalls
from ebwatch.system.output_flow import OutputFlow
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import Stat
from ebwatch.system.scheduler import SchedulerClock
from ebwatch.system.tree import ProcessTree

MAX_LISTED = 500
_MAX_LOOKED_AT = 1000


class ProcessSampler:
    def __init__(self, location: BuildLocation, root: Stat, read_memory: bool) -> None:
        self.root = root
        self.eb_pid = root.pid if location.is_eb else None
        self.user = processes.user_name(root.pid)
        self.tree = ProcessTree(root)
        self.pulse = OutputFlow(root.pid)
        self.processes: list[ProcessSample] = []
        self.listed: tuple[Process, ...] = ()
        self.beats: dict[int, int] = {}
        self.bytes_read = 0
        self.may_trace = False
        self.exit_code: int | None = None
        self.may_see = procfs.link(f"/proc/{root.pid}/cwd") is not None
        self.access_remedy = None if self.may_see else processes.access_remedy(root.pid)
        self._location = location
        self._wrapper_alive = False
        self._read_memory = read_memory
        self._sampled_at: float | None = None
        self._cpu_seconds: dict[tuple[int, int], float] = {}
        self._looked_at: set[int] = set()

    @property
    def alive(self) -> bool:
        if self._location.is_eb or self._location.by_pid:
            return self.tree.root_alive or self._wrapper_alive
        return self.tree.root_alive or any(process.stdout == self._location.log for process in self.living)

    @property
    def living(self) -> list[ProcessSample]:
        return [process for process in self.processes if process.state != "Z"]

    @property
    def below_root(self) -> list[ProcessSample]:
        return [process for process in self.processes if process.pid != self.root.pid]

    @property
    def printed_files(self) -> set[str]:
        return {process.stdout for process in self.below_root if process.stdout and process.stdout.startswith("/")}

    def sample(self, now: float, table: ProcessTable, directory: str | None) -> None:
        self.tree.mark(directory)
        self.processes, self._looked_at = self.tree.sample(table), set()
        if self._location.is_eb and self.tree.root_alive:
            self.beats = self.pulse.beat()
            self.bytes_read += sum(self.beats.values())
        elif not self.tree.root_alive and (self._location.is_eb or self._location.by_pid):
            self._read_exit_code()
        self.may_trace = self._read_memory and syscalls.is_permitted(self.root.pid)
        elapsed = None if self._sampled_at is None else now - self._sampled_at
        self.listed = tuple(self._list(process, elapsed) for process in self.processes[:MAX_LISTED])
        self._cpu_seconds = {(one.pid, one.start_ticks): one.cpu_seconds for one in self.processes}
        self._sampled_at = now

    def _read_exit_code(self) -> None:
        """Only a zombie still has it, and without permission /proc shows 0."""
        last = self._location.wrapper or self.root
        now = procfs.stat(last.pid)
        if now is None or now.start_ticks != last.start_ticks:
            self._wrapper_alive = False
            return
        self._wrapper_alive = now.alive
        code = processes.exit_code_of_child(last.pid)
        if code is None and self.may_see and not now.alive:
            code = os.waitstatus_to_exitcode(now.exit_status)
        if code is not None and self._location.wrapper and 128 < code < 128 + signal.NSIG:
            code = 128 - code  # as a shell reports a signal
        self.exit_code = code

    def read_details(self, samples: Sequence[ProcessSample], with_ages: bool = False) -> None:
        clock = SchedulerClock() if with_ages else None
        for process in samples[:_MAX_LOOKED_AT]:
            if process.pid not in self._looked_at or with_ages:
                self._looked_at.add(process.pid)
                process_details.read_details(process, clock, self._read_memory)

    def asleep_for(self, samples: Sequence[ProcessSample]) -> float:
        """For how long, at least, none of these has run, and so none has printed anything."""
        self.read_details(samples, with_ages=True)
        return min((thread.asleep_for or 0.0 for process in samples for thread in process.threads), default=0.0)

    def is_suspended(self) -> bool:
        """The whole job is stopped or frozen, as by Slurm or Ctrl-Z, and not for reading from the terminal."""
        living = self.living if self._location.is_eb else []
        if not living or not all(map(_is_halted, living)):
            return False
        self.read_details(living)
        waited_on = (fd for one in living for thread in one.threads for fd in one.waited_on(thread))
        return not any(descriptor.is_terminal for descriptor in waited_on)

    def family(self, heads: set[int]) -> list[ProcessSample]:
        members = set(heads)
        for process in self.processes:  # parents come first
            if process.ppid in members:
                members.add(process.pid)
        return [process for process in self.processes if process.pid in members]

    def started_by(self, tid: int) -> set[int]:
        return {int(pid) for pid in procfs.read_text(f"/proc/{self.root.pid}/task/{tid}/children").split()}

    def _list(self, process: ProcessSample, elapsed: float | None) -> Process:
        earlier = self._cpu_seconds.get((process.pid, process.start_ticks))
        cpu: float | None
        if earlier is not None and elapsed:
            cpu = (process.cpu_seconds - earlier) / elapsed
        else:
            cpu = None if elapsed is None else process.cpu_seconds / max(process.age, 0.05)
        return Process(
            process.pid,
            process.ppid,
            process.state,
            None if cpu is None else round(100 * cpu, 1),
            process.rss,
            process.thread_count,
            process.wait,
            _command_line(process.argv),
            process.age,
            process.start_ticks,
        )


@functools.lru_cache(maxsize=1024)
def _command_line(argv: tuple[str, ...]) -> str:
    return safe(" ".join(argv), 400)


def _is_halted(process: ProcessSample) -> bool:
    """A frozen cgroup's processes wait in the kernel's "refrigerator" or "freezer"."""
    wait = process.wait or ""
    return process.state == "T" or "frig" in wait or "freez" in wait
