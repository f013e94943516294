"""How long ago a thread last ran, from the scheduler's own timestamp. It needs no history, only one look."""

from __future__ import annotations

import os
import threading

from ebwatch.base.background import Task
from ebwatch.base.regex import lazy_regex
from ebwatch.system import procfs

_EXEC_START = lazy_regex(rb"se\.exec_start +: +([\d.]+)")


def _last_run(pid: int, tid: int) -> float | None:
    found = _EXEC_START.search(procfs.read(f"/proc/{pid}/task/{tid}/sched", 512) or b"")
    milliseconds = float(found[1]) if found else 0.0
    return milliseconds / 1000 if milliseconds else None


def is_available() -> bool:
    return _last_run(os.getpid(), os.getpid()) is not None


class SchedulerClock:
    """One reading of the CPUs' clocks. They drift apart, so a timestamp is compared only with its own CPU's."""

    def __init__(self) -> None:
        self._now: dict[int, float | None] = {}
        self._latest: dict[int, float] | None = None

    def asleep_for(self, pid: int, tid: int) -> float | None:
        """At least this long."""
        last_run, stat = _last_run(pid, tid), procfs.stat(pid, tid)
        if last_run is None or stat is None:
            return None
        if stat.processor not in self._now:
            self._now[stat.processor] = self._clock_of(stat.processor) or self._latest_runs().get(stat.processor)
        now = self._now[stat.processor]
        if now is None:
            return None
        return 0.0 if stat.state == "R" else max(0.0, now - last_run)

    @staticmethod
    def _clock_of(cpu: int) -> float | None:
        """Run a thread of our own on that CPU and read its timestamp."""

        def read_there() -> float | None:
            allowed = os.sched_getaffinity(0)
            try:
                os.sched_setaffinity(0, {cpu})
            except OSError:
                return None
            os.sched_yield()
            last_run = _last_run(os.getpid(), threading.get_native_id())
            os.sched_setaffinity(0, allowed)  # the thread is used again
            return last_run

        task = Task(read_there).start("read-cpu-clock")
        return task.result() if task.wait(1) else None

    def _latest_runs(self) -> dict[int, float]:
        """For CPUs outside our cpuset, such as another job's: the last time that any process ran there."""
        if self._latest is None:
            self._latest = {}
            for pid in procfs.numbered_entries("/proc"):
                before, last_run, after = procfs.stat(pid), _last_run(pid, pid), procfs.stat(pid)
                if before and after and last_run and before.processor == after.processor:
                    self._latest[after.processor] = max(last_run, self._latest.get(after.processor, 0.0))
        return self._latest
