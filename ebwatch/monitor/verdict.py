"""What the judge concludes from one observation."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ebwatch.follow.log_state import ParallelTask
from ebwatch.model import ENDED, ActivityKind, Current, Diagnosis, Notice, Package, RunEstimate, Stack, State
from ebwatch.outlook.summary import Outlook
from ebwatch.samples import ProcessSample, StallFacts

if TYPE_CHECKING:
    from ebwatch.stall.stuck_test import StuckTest


@dataclass(frozen=True)
class Stall:
    """A stall that was diagnosed from the build's processes."""

    timer: str
    began: float  # with `timer`, tells one stall from the next
    diagnosis: Diagnosis
    diagnosed_at: float
    facts: StallFacts
    stacks: tuple[Stack, ...]
    test: StuckTest | None = None
    logged_test: Current | None = None  # the same test, if the output names it

    @property
    def test_id(self) -> str | None:
        return (self.logged_test.id or self.logged_test.test) if self.logged_test else None

    @property
    def test_name(self) -> str | None:
        if self.logged_test is not None:
            return self.logged_test.test
        return self.test.frame.function if self.test and self.test.frame else None


@dataclass(frozen=True)
class Kill:
    """Processes to end, and the hung test that they belong to, as far as it is known."""

    key: str  # the same for all tries of one test
    processes: tuple[ProcessSample, ...]  # parents first
    package: str | None
    suite: str | None = None
    test: str | None = None
    why: str = "request"
    tries: int = 1


@dataclass(frozen=True)
class Verdict:
    """The state of a build, and all else that takes judgement."""

    state: State
    reason: str  # for the debug log
    is_loading: bool = False
    keeps_last_build: bool = False  # what is seen now would mislead
    is_undecided: bool = False  # a further sample may change the state
    gone: bool = False
    leftover: bool = False
    is_no_build: bool = False  # as with an eb that only searched
    error: str | None = None
    advice: tuple[str, ...] = ()
    silent_for: float | None = None
    stall_after: float | None = None
    activity: ActivityKind | None = None
    task: ParallelTask | None = None  # the stalled one of several
    current: tuple[Current, ...] = ()
    stalls: tuple[Stall, ...] = ()  # oldest first
    awaits_stacks: bool = False  # for the diagnosis of a stall
    kill: Kill | None = None
    outlook: Outlook = field(default_factory=Outlook)
    packages: tuple[Package, ...] = ()
    run_estimate: RunEstimate | None = None
    warnings: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def stall(self) -> Stall | None:
        return self.stalls[0] if self.stalls else None

    @property
    def ended(self) -> bool:
        return self.state in ENDED or self.gone
