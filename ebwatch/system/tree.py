"""The processes of one build. One that has been a member stays so, whoever becomes its parent."""

from __future__ import annotations

import functools
import os
from typing import Callable, NamedTuple

from ebwatch.samples import ProcessSample
from ebwatch.system import processes, procfs
from ebwatch.system.processes import ProcessTable
from ebwatch.system.procfs import TICKS_PER_SECOND, Stat
from ebwatch.system.waits import describe_wchan

_STATE_WAITS = {"R": None, "Z": "zombie", "T": "stopped", "t": "stopped"}


class _Details(NamedTuple):
    """What is read about a process only once, unless it becomes another program."""

    name: str  # empty while the details may still change
    argv: tuple[str, ...]
    stdout: str | None


def make_sample(
    stat: Stat, argv: tuple[str, ...], uptime: float, wait: str | None = None, stdout: str | None = None
) -> ProcessSample:
    return ProcessSample(
        stat.pid,
        stat.ppid,
        stat.start_ticks,
        "S" if stat.state == "Z" and stat.alive else stat.state,  # its first thread has ended, but others run
        max(0.0, uptime - stat.start_ticks / TICKS_PER_SECOND),
        stat.ticks / TICKS_PER_SECOND,
        stat.reaped_ticks / TICKS_PER_SECOND,
        stat.rss,
        stat.threads,
        argv,
        wait,
        stdout,
        exit_status=stat.exit_status,
    )


def _prints_to(stat: Stat, pipes: Callable[[], set[str]]) -> bool:
    outputs = (procfs.link(f"/proc/{stat.pid}/fd/{fd}") or "" for fd in (1, 2))
    return any(output.startswith("pipe:") and output in pipes() for output in outputs)


class ProcessTree:
    """Finds the descendants of one process and, if that is eb, the orphans that print to a pipe of the build."""

    def __init__(self, root: Stat, is_eb: bool = False) -> None:
        self.root = root
        self.root_alive = True
        self._is_eb = is_eb
        self._members: dict[int, int] = {root.pid: root.start_ticks}
        self._checked: set[int] = set()
        self._checked_table: dict[int, Stat] | None = None  # the table's processes when they were last checked
        self._details: dict[int, _Details] = {}

    def adopt(self, process: Stat) -> None:
        self._members[process.pid] = process.start_ticks
        self._checked.clear()

    def sample(self, table: ProcessTable) -> list[ProcessSample]:
        """Depth first: the root with its descendants, then those that were re-parented."""
        self._find_members(table)
        uptime = procfs.uptime()
        samples = {}
        for pid, start_ticks in list(self._members.items()):
            stat = procfs.stat(pid)
            if stat is not None and stat.start_ticks == start_ticks:
                samples[pid] = self._describe(stat, uptime)
            else:
                del self._members[pid]
                self._details.pop(pid, None)
                self._checked.discard(pid)
        root = samples.get(self.root.pid)
        self.root_alive = root is not None and root.start_ticks == self.root.start_ticks and root.state not in "ZX"
        return self._in_order(samples)

    def _find_members(self, table: ProcessTable) -> None:
        if table.known is self._checked_table and len(self._checked) == len(table.known):
            return
        self._checked_table = table.known
        self._checked &= table.known.keys()
        fresh = [table.known[pid] for pid in table.known.keys() - self._checked]
        self._checked.update(stat.pid for stat in fresh)
        candidates = [stat for stat in fresh if stat.start_ticks >= self.root.start_ticks and stat.pid != os.getpid()]
        candidates.sort(key=lambda stat: (stat.start_ticks, stat.pid))
        # Descendants first, since any of them may hold the pipe that an orphan prints to.
        for stat in candidates:
            if stat.pid not in self._members and self._has_member_parent(stat, table):
                self._members[stat.pid] = stat.start_ticks
        pipes = functools.cache(self._pipes_of_commands)
        for stat in candidates:
            if stat.pid not in self._members and (self._has_member_parent(stat, table) or _prints_to(stat, pipes)):
                self._members[stat.pid] = stat.start_ticks

    def _has_member_parent(self, stat: Stat, table: ProcessTable) -> bool:
        parent = table.known.get(stat.ppid)
        return parent is not None and self._members.get(parent.pid) == parent.start_ticks

    def _pipes_of_commands(self) -> set[str]:
        """Orphans are known by these. The environment would not do: eb's debugging shell gives others the same."""
        if not self._is_eb:
            return set()
        links = procfs.links(self.root.pid)
        standard = {links.get(fd) for fd in (0, 1, 2)}
        targets = (target for pid in self._members for target in procfs.links(pid).values())
        return {target for target in targets if target.startswith("pipe:") and target not in standard}

    def _describe(self, stat: Stat, uptime: float) -> ProcessSample:
        details = self._details.get(stat.pid)
        # Between fork and exec a process still shows its parent's command line, and may keep its name afterwards.
        if details is None or details.name != stat.name:
            settled = uptime - stat.start_ticks / TICKS_PER_SECOND > 1 and stat.state != "D"
            argv = processes.argv(stat) if stat.state != "D" or details is None else details.argv
            details = _Details(stat.name if settled else "", argv, procfs.link(f"/proc/{stat.pid}/fd/1"))
            self._details[stat.pid] = details
        if stat.state in _STATE_WAITS:
            wait = _STATE_WAITS[stat.state]
        else:
            wait = describe_wchan(procfs.read(f"/proc/{stat.pid}/wchan") or b"")
        return make_sample(stat, details.argv, uptime, wait, stdout=details.stdout)

    def _in_order(self, samples: dict[int, ProcessSample]) -> list[ProcessSample]:
        children: dict[int, list[ProcessSample]] = {}
        for sample in samples.values():
            children.setdefault(sample.ppid if sample.ppid in samples else 0, []).append(sample)
        ordered = []
        waiting = sorted(children.pop(0, ()), key=lambda sample: (sample.pid == self.root.pid, -sample.pid))
        while waiting:
            sample = waiting.pop()
            parent = samples.get(sample.ppid)
            is_stray = parent.stray if parent else sample.pid != self.root.pid
            if is_stray:
                sample = samples[sample.pid] = sample._replace(stray=True)
            ordered.append(sample)
            waiting.extend(reversed(children.get(sample.pid, ())))
        return ordered
