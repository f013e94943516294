"""The process tree, folding, with the totals of each subtree."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from ebwatch.base.units import duration, plural
from ebwatch.model import Build, Process
from ebwatch.tui.labels import short_size
from ebwatch.tui.toolkit.lines import Line, Span, fit, restyled, wrap
from ebwatch.tui.views.listing import Listing, Row, footer_of
from ebwatch.tui.waits import waits_of
from ebwatch.tui.widgets.key_hints import Hint
from ebwatch.tui.widgets.process_tree import command_and_wait, tree_guides

_WIDE = 100


class Total(NamedTuple):
    """The sums over a process and all below it."""

    processes: int
    cpu: float
    rss: int


def subtree_totals(processes: Sequence[Process]) -> dict[int, Total]:
    """By pid, for a depth-first list."""
    totals = {one.pid: Total(1, one.cpu or 0, one.rss) for one in processes}
    for one in reversed(processes):
        if above := totals.get(one.ppid):
            below = totals[one.pid]
            totals[one.ppid] = Total(above.processes + below.processes, above.cpu + below.cpu, above.rss + below.rss)
    return totals


class Processes(Listing[Build]):
    """One row for each process that is not folded away."""

    HEADING = "Processes"
    EMPTY = "No process of this build can be seen. It has ended, or runs on another host or as another user."
    HINTS = (Hint("enter", "fold"), Hint("y", "stack"), Hint("g", "gdb"), Hint("x", "end"))
    READS = ("processes", "diagnosis", "stalls")

    _folded: frozenset[Hashable] = frozenset()
    _visible: Sequence[Process] = ()

    def process(self) -> Process | None:
        return self._visible[self._cursor] if self._visible else None

    def unfold(self, wanted: bool | None) -> None:
        if process := self.process():
            key = self._selected_key = _identity(process)
            if self._totals[process.pid].processes > 1:
                opening = key in self._folded if wanted is None else wanted
                self._folded = self._folded - {key} if opening else self._folded | {key}

    def rows(self, data: Build, width: int) -> list[Row]:
        processes = data.processes
        self._totals = subtree_totals(processes)
        self._culprit = data.diagnosis.pid if data.diagnosis else None
        self._waits = waits_of(data)
        self._pid_width = max((len(str(one.pid)) for one in processes), default=0)
        if self._selected_key is None:
            self._selected_key = next((_identity(one) for one in processes if one.pid == self._culprit), None)
        hiding: set[int] = set()
        rows, visible = [], []
        for process, guide in zip(processes, tree_guides(processes)):
            if process.ppid in hiding or _identity(process) in self._folded:
                hiding.add(process.pid)
            if process.ppid not in hiding:
                visible.append(process)
                rows.append(Row(_identity(process), partial(self._line, process, guide, width)))
        self._visible = visible
        return rows

    def titles(self, width: int) -> Line:
        numbers = self._numbers(("PID", "S", "CPU", "MEM", "ΣCPU", "ΣMEM", "THR", "AGE"), width)
        return [Span(f"  {numbers}{'WAIT':<{width // 8}} COMMAND", "muted")]

    def footer(self, width: int) -> list[Line]:
        process = self._visible[self._cursor]
        facts = [f"pid {process.pid}", plural(process.threads, "thread"), f"age {duration(process.age)}"]
        if process.pid in self._waits.culprits:
            facts.append("at fault")
        if wait := self._waits.by_pid.get(process.pid):
            facts.append(wait)
        elif process.wait:
            facts.append(f"waits on {process.wait}")
        command = wrap(process.cmdline, width, "text", Span("$ ", "accent"))
        return footer_of([[Span(" · ".join(facts), "muted")], *command], width, 3)

    def _numbers(self, values: Sequence[str], width: int) -> str:
        widths = [max(3, self._pid_width), 1, 5, 5, 5, 5]
        if width >= _WIDE:
            widths += [4, 8]  # threads and age
        return "".join(f"{value:>{room}} " for value, room in zip(values, widths))

    def _line(self, process: Process, guide: str, width: int) -> Line:
        total = self._totals[process.pid]
        is_parent, is_folded = total.processes > 1, _identity(process) in self._folded
        own = ("-" if process.cpu is None else f"{process.cpu:.0f}%", short_size(process.rss))
        sums = (f"{total.cpu:.0f}%", short_size(total.rss)) if is_parent else ("", "")
        values = (str(process.pid), process.state, *own, *sums, str(process.threads), duration(process.age))
        fold_mark = f"▸ (+{total.processes - 1}) " if is_folded else "▾ "
        line = [
            self._waits.mark(process.pid),
            Span(self._numbers(values, width)),
            *fit([Span(process.wait or "", "muted")], width // 8),
            Span(" " + guide[-(width // 10) * 2 :], "muted"),
            Span(fold_mark if is_parent else "", "accent"),
            *command_and_wait(process, self._waits, width),
        ]
        return restyled(line, "bad bold") if process.pid in self._waits.culprits else line


def _identity(process: Process) -> tuple[int, int]:
    return process.pid, process.start_ticks
