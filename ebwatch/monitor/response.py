"""What came of responding to a build's stalls."""

from __future__ import annotations

from dataclasses import dataclass

from ebwatch.model import Notice, Stack
from ebwatch.monitor.verdict import Kill


@dataclass(frozen=True)
class Response:
    """The stacks, the saved evidence, and the processes that were ended."""

    stacks: tuple[Stack, ...] = ()
    stack_problem: str | None = None
    evidence: str | None = None
    evidence_problem: str | None = None
    kills: tuple[Kill, ...] = ()  # that were carried out
    warnings: tuple[Notice, ...] = ()
