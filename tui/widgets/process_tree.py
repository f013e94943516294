"""The processes of a build, with the one at fault marked."""

from __future__ import annotations

from collections.abc import Sequence
from os.path import basename

from ebwatch.base.sanitize import shorten
from ebwatch.base.units import duration, plural
from ebwatch.model import Build, Process
from ebwatch.tui.labels import short_size
from ebwatch.tui.toolkit.lines import Line, Span, fit, restyled, window
from ebwatch.tui.toolkit.panel import Panel
from ebwatch.tui.waits import Waits, waits_of

_TITLES = ("PID", "S", "CPU", "MEM", "THR", "AGE")
# Wide enough for the usual values, so that the columns keep still.
_LEAST_WIDTHS = (5, 1, 4, 5, 3, 7)
_GUIDE = 2  # cells for each level of the tree
_WIDE = 100


class ProcessTree(Panel[Build]):
    """The part of the tree around the process that matters most."""

    HEADING = "Processes"
    READS = ("processes", "diagnosis", "stalls")

    def caption(self, data: Build, width: int, height: int) -> Line:
        processes = data.processes
        shown = f"{height - 1} of " if 0 < height - 1 < len(processes) else ""
        memory = short_size(sum(process.rss for process in processes))
        return [Span(f"{shown}{plural(len(processes), 'process')} · {memory}", "muted")] if processes else []

    def rows_wanted(self, data: Build, width: int) -> int:
        return len(data.processes) + 1 if data.processes else 0

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        processes = data.processes
        if not processes:
            return [[Span("No process of this build can be seen.", "muted")]]
        culprit = data.diagnosis.pid if data.diagnosis else None
        guides, waits = tree_guides(processes), waits_of(data)
        # Without a culprit, the deepest process is the best guess at where the work is done.
        anchor = max(range(len(processes)), key=lambda index: (processes[index].pid == culprit, len(guides[index])))
        indices = window(len(processes), max(1, height - 1), anchor)
        cells = [_cells(processes[index]) for index in indices]
        widths = [max(least, *map(len, column)) for least, column in zip(_LEAST_WIDTHS, zip(*cells))]
        wait_width = min(width // 6, max(9, *(len(processes[index].wait or "") for index in indices)))
        shared_indent = max(0, min(len(guides[index]) for index in indices) - _GUIDE)
        gap = "  " if width >= _WIDE else " "

        def numbers(values: Sequence[str]) -> str:
            return gap.join(value.rjust(room) for value, room in zip(values, widths)) + gap

        rows = [[Span(f"  {numbers(_TITLES)}{'WAIT':<{wait_width}}{gap}COMMAND", "muted")]]
        for index, values in zip(indices, cells):
            process = processes[index]
            row = [
                waits.mark(process.pid),
                Span(numbers(values)),
                *fit([Span(process.wait or "", "muted")], wait_width),
                Span(gap + guides[index][shared_indent:][-(width // 8) * _GUIDE :], "muted"),
                *command_and_wait(process, waits, width),
            ]
            rows.append(restyled(fit(row, width), "bad bold raised") if process.pid in waits.culprits else row)
        return rows


def tree_guides(processes: Sequence[Process]) -> list[str]:
    """The branch lines in front of each process of a depth-first list."""
    last_child = {process.ppid: process.pid for process in processes}
    below: dict[int, str] = {}
    guides = []
    for process in processes:
        stem = below.get(process.ppid)
        is_last = last_child[process.ppid] == process.pid
        branch, below_branch = ("└ ", "  ") if is_last else ("├ ", "│ ")
        guides.append("" if stem is None else stem + branch)
        below[process.pid] = "" if stem is None else stem + below_branch
    return guides


def _cells(process: Process) -> tuple[str, ...]:
    cpu = "-" if process.cpu is None else f"{process.cpu:.0f}%"
    return str(process.pid), process.state, cpu, short_size(process.rss), str(process.threads), duration(process.age)


def command_and_wait(process: Process, waits: Waits, width: int) -> Line:
    command, remark = short_command(process.cmdline), waits.remark(process.pid)
    return [Span(shorten(command, width // 4)), *remark] if remark and width >= _WIDE else [Span(command)]


def short_command(cmdline: str) -> str:
    """Without the directories of the program and its script: module paths would fill the column."""
    words = cmdline.split(" ", 2)
    for index, word in enumerate(words[:2]):
        if word.startswith("/") and (index == 0 or word.endswith((".py", ".sh"))):
            words[index] = basename(word)
    return " ".join(words)
