"""Whether output flows, even where its text cannot be had: eb's threads read all of it, and the kernel counts."""

from __future__ import annotations

from ebwatch.system import procfs
from ebwatch.system.scheduler import SchedulerClock

_MAX_THREADS = 512


class OutputFlow:
    """Counts the bytes that eb's threads read."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._totals: dict[int, int] = {}
        self.available = False

    def new_bytes(self) -> dict[int, int]:
        """Bytes that each thread has read since the last call."""
        totals = {}
        for tid in procfs.numbered_entries(f"/proc/{self._pid}/task")[:_MAX_THREADS]:
            # The file of the process as a whole would add what its children read.
            total = procfs.counters(f"/proc/{self._pid}/task/{tid}/io").get("rchar")
            if total is not None:
                totals[tid] = total
        earlier, self._totals, self.available = self._totals, totals, bool(totals)
        if not earlier:  # what was read before the first look is not new
            return dict.fromkeys(totals, 0)
        return {tid: max(0, total - earlier.get(tid, 0)) for tid, total in totals.items()}

    def silent_for(self, tid: int | None = None) -> float | None:
        """A thread that only reads output runs only when some arrives. One that polls gives a bound near zero."""
        clock = SchedulerClock()
        tids = [tid] if tid else list(self._totals)
        ages = [clock.asleep_for(self._pid, one) for one in tids or [self._pid]]
        return None if None in ages else min(age for age in ages if age is not None)
