"""Sample what a process holds, and judge whether that stays flat."""

from statistics import median_low

import psutil

# Each measure, with the growth that is put down to noise: allocators take memory in steps of up to 1 MiB.
ALLOWED_GROWTH = {"MiB": 2.0, "threads": 0, "descriptors": 0}


class Gauge:
    def __init__(self, name, pid):
        self._name = name
        self._process = psutil.Process(pid)
        self._samples = []
        self._tenths = []

    def sample(self, share_done):
        """A tenth is the median of its samples, since a poll or a delivery holds a thread or a file for a moment."""
        process = self._process
        self._samples.append((process.memory_info().rss / 2**20, process.num_threads(), process.num_fds()))
        if len(self._tenths) < min(10, int(10 * share_done)):
            rss, threads, descriptors = tenth = [median_low(column) for column in zip(*self._samples)]
            self._tenths.append(tenth)
            self._samples.clear()
            label = f"{10 * len(self._tenths):3}%  {self._name:<9}"
            print(f"{label}  RSS {rss:6.1f} MiB  {threads:3} threads  {descriptors:3} descriptors", flush=True)

    def faults(self):
        """After two tenths of warm-up, compare the next two with the last two: one odd tenth decides nothing."""
        if len(self._tenths) < 10:
            yield f"{self._name}: only {len(self._tenths)} tenths were measured"
            return
        for (unit, allowed), values in zip(ALLOWED_GROWTH.items(), zip(*self._tenths)):
            growth = min(values[-2:]) - max(values[2:4])
            if growth > allowed:
                yield f"{self._name} grew by {round(growth, 1)} {unit} after warm-up"
