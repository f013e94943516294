"""How the chain of a diagnosis is drawn in a tree of processes."""

from __future__ import annotations

from typing import NamedTuple

from ebwatch.model import Build
from ebwatch.render.phrases import waiting
from ebwatch.tui.toolkit.lines import Line, Span


class Waits(NamedTuple):
    """The processes at fault, and what each process on the way to them waits for."""

    culprits: frozenset[int]
    by_pid: dict[int, str]

    def mark(self, pid: int) -> Span:
        if pid in self.culprits:
            return Span("▶ ")
        return Span("↓ ", "warning") if pid in self.by_pid else Span("  ")

    def remark(self, pid: int) -> Line:
        return [Span(f"  ← {self.by_pid[pid]}", "warning")] if self.by_pid.get(pid) else []


def waits_of(build: Build) -> Waits:
    stalls = [*filter(None, [build.diagnosis]), *build.stalls[1:]]
    culprits = frozenset(stall.pid for stall in stalls if stall.pid is not None)
    return Waits(culprits, {link.pid: waiting(link) for stall in reversed(stalls) for link in stall.chain})
