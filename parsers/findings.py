"""What some output amounts to, frozen, so that the findings of several logs and commands can be added up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ebwatch.model import Progress, Suite, Tests
from ebwatch.parsers.failures import Explained
from ebwatch.parsers.results import MAX_FAILURES, Test


@dataclass(frozen=True)
class Findings:
    tests: Tests = field(default_factory=Tests)
    suites: tuple[Suite, ...] = ()
    failures: tuple[Explained, ...] = ()
    running: tuple[Test, ...] = ()  # oldest first; the name is None where only the suite is known
    last_test: Test | None = None
    progress: Progress | None = None
    error: str | None = None
    ending: str | None = None
    advances: int = 0
    report_files: Mapping[str, bool] = field(default_factory=dict)
    fault: str | None = None  # the note of a parser bug, which outlives the parser

    @property
    def failed_suites(self) -> tuple[str, ...]:
        return tuple(suite.name for suite in self.suites if suite.state == "failed")


def make_tests(counts: Mapping[str, int], partial: bool = False) -> Tests:
    return Tests(**{outcome: max(0, number) for outcome, number in counts.items()}, partial=partial)


def add_tests(parts: Sequence[Tests]) -> Tests:
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(vars(part))
    return make_tests(counts, partial=bool(counts.pop("partial", 0)))


def _add_suites(earlier: Suite, later: Suite) -> Suite:
    state = next(state for state in ("failed", "running", "passed") if state in (earlier.state, later.state))
    tests = add_tests([earlier.tests, later.tests])
    return Suite(earlier.name, state, tests, earlier.signal or later.signal, earlier.seconds or later.seconds)


def merge(parts: Sequence[Findings]) -> Findings:
    """Results add up. Where the output stands, and how it ended, is told by the last part."""
    if len(parts) == 1:
        return parts[0]
    suites: dict[str, Suite] = {}
    for suite in (suite for part in parts for suite in part.suites):
        suites[suite.name] = _add_suites(suites[suite.name], suite) if suite.name in suites else suite
    last = parts[-1]
    return Findings(
        tests=add_tests([part.tests for part in parts]),
        suites=tuple(suites.values()),
        failures=tuple(failure for part in parts for failure in part.failures)[:MAX_FAILURES],
        running=last.running,
        last_test=last.last_test,
        progress=next((part.progress for part in reversed(parts) if part.progress), None),
        error=last.error,
        ending=last.ending,
        advances=sum(part.advances for part in parts),
        report_files={name: printed for part in parts for name, printed in part.report_files.items()},
        fault=next((part.fault for part in parts if part.fault), None),
    )
