"""What a comparison found. The field names are those of `ebwatch compare --json`."""

from dataclasses import dataclass
from typing import Literal, Optional

from ebwatch.model import SCHEMA, State, Tests

Kind = Literal["log", "reports", "evidence"]
Status = Literal["failed", "flaky", "passed", "skipped", "not-run"]
Evidence = Literal["test", "suite", "run"]


@dataclass(frozen=True)
class SideSummary:
    """One of the two builds."""

    target: str
    kind: Kind
    easyconfig: Optional[str]
    state: State
    tests: Tests
    finished: bool
    partial: bool
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ComparedTest:
    """A test that failed or was flaky on at least one side."""

    suite: Optional[str]
    test: Optional[str]
    id: Optional[str]
    a: Status
    b: Status
    evidence: Optional[Evidence]  # of a pass on the side where it did not fail
    remark: Optional[str]
    cause: Optional[str]
    message: Optional[str]


@dataclass(frozen=True)
class SlowerSuite:
    """A suite that took much longer in B."""

    suite: str
    a: float
    b: float


@dataclass(frozen=True)
class Comparison:
    """How B differs from A."""

    a: SideSummary
    b: SideSummary
    newly_failing: tuple[ComparedTest, ...]
    still_failing: tuple[ComparedTest, ...]
    fixed: tuple[ComparedTest, ...]
    flaky: tuple[ComparedTest, ...]
    not_run: tuple[ComparedTest, ...]
    slower: tuple[SlowerSuite, ...]
    notes: tuple[str, ...]
    schema: int = SCHEMA
