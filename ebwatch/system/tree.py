"""The processes of one build. One that has been a member stays so, whoever becomes its parent."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable

from ebwatch.samples import ProcessSample
from ebwatch.system import processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import TICKS_PER_SECOND, Stat
from ebwatch.system.waits import describe_wchan

_STATE_WAITS = {"R": None, "Z": "zombie", "T": "stopped", "t": "stopped"}
_describe_wchan = functools.lru_cache(maxsize=256)(describe_wchan)  # the kernel has few places to wait in


def make_sample(stat: Stat, argv: tuple[str, ...], uptime: float) -> ProcessSample:
    return ProcessSample(
        stat.pid,
        stat.ppid,
        stat.start_ticks,
        stat.state if stat.state != "Z" or not stat.alive else "S",
        max(0.0, uptime - stat.start_ticks / TICKS_PER_SECOND),
        stat.ticks / TICKS_PER_SECOND,
        stat.reaped_ticks / TICKS_PER_SECOND,
        stat.rss,
        stat.threads,
        argv,
        exit_status=stat.exit_status,
    )


class ProcessTree:
    def __init__(self, root: Stat) -> None:
        self.root = root
        self.root_alive = True
        self.marker: str | None = None  # the TMPDIR that eb gives its children, by which orphans are known
        self._members: dict[int, int] = {root.pid: root.start_ticks}
        self._judged: set[int] = set()
        self._admitted: dict[int, Stat] | None = None  # the table's processes when they were last judged
        self._details: dict[int, tuple[str, tuple[str, ...], str | None]] = {}

    def adopt(self, stats: Iterable[Stat]) -> None:
        self._members.update({stat.pid: stat.start_ticks for stat in stats})
        self._judged.clear()

    def mark(self, marker: str | None) -> None:
        if marker != self.marker:
            self.marker = marker
            self._judged.clear()

    def sample(self, table: ProcessTable) -> list[ProcessSample]:
        """Depth first: the root with its descendants, then those that were re-parented."""
        self._admit(table)
        uptime = procfs.uptime()
        samples = {}
        for pid, start_ticks in list(self._members.items()):
            stat = procfs.stat(pid)
            if stat is not None and stat.start_ticks == start_ticks:
                samples[pid] = self._describe(stat, uptime)
            else:
                del self._members[pid]
                self._details.pop(pid, None)
                self._judged.discard(pid)
        root = samples.get(self.root.pid)
        self.root_alive = root is not None and root.start_ticks == self.root.start_ticks and root.state not in "ZX"
        return self._in_order(samples)

    def _admit(self, table: ProcessTable) -> None:
        if table.known is self._admitted and len(self._judged) == len(table.known):
            return
        self._admitted = table.known
        self._judged &= table.known.keys()
        fresh = [table.known[pid] for pid in table.known.keys() - self._judged]
        self._judged.update(stat.pid for stat in fresh)
        candidates = [stat for stat in fresh if stat.start_ticks >= self.root.start_ticks and stat.pid != os.getpid()]
        for stat in sorted(candidates, key=lambda stat: (stat.start_ticks, stat.pid)):
            if stat.pid not in self._members and (self._has_member_parent(stat, table) or self._is_marked(stat)):
                self._members[stat.pid] = stat.start_ticks

    def _has_member_parent(self, stat: Stat, table: ProcessTable) -> bool:
        parent = table.known.get(stat.ppid)
        return parent is not None and self._members.get(parent.pid) == parent.start_ticks

    def _is_marked(self, stat: Stat) -> bool:
        if not (self.marker and stat.has_memory):
            return False
        environment = processes.environment(stat.pid)
        if environment is None:
            self._judged.discard(stat.pid)
        return (environment or {}).get("TMPDIR") == self.marker

    def _describe(self, stat: Stat, uptime: float) -> ProcessSample:
        details = self._details.get(stat.pid)
        # Between fork and exec a process still shows its parent's command line, and may keep its name afterwards.
        if details is None or details[0] != stat.name:
            settled = uptime - stat.start_ticks / TICKS_PER_SECOND > 1 and stat.state != "D"
            argv = processes.argv(stat) if stat.state != "D" or details is None else details[1]
            details = (stat.name if settled else "", argv, procfs.link(f"/proc/{stat.pid}/fd/1"))
            self._details[stat.pid] = details
        sample = make_sample(stat, details[1], uptime)
        sample.stdout = details[2]
        if stat.state in _STATE_WAITS:
            sample.wait = _STATE_WAITS[stat.state]
        else:
            sample.wait = _describe_wchan(procfs.read(f"/proc/{stat.pid}/wchan") or b"")
        return sample

    def _in_order(self, samples: dict[int, ProcessSample]) -> list[ProcessSample]:
        children: dict[int, list[ProcessSample]] = {}
        for sample in samples.values():
            children.setdefault(sample.ppid if sample.ppid in samples else 0, []).append(sample)
        ordered = []
        waiting = sorted(children.pop(0, ()), key=lambda sample: (sample.pid == self.root.pid, -sample.pid))
        while waiting:
            sample = waiting.pop()
            parent = samples.get(sample.ppid)
            sample.stray = parent.stray if parent else sample.pid != self.root.pid
            ordered.append(sample)
            waiting.extend(reversed(children.get(sample.pid, ())))
        return ordered
