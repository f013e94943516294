"""What some output amounts to, frozen, so that the findings of several logs and commands can be added up."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import get_args

from ebwatch.model import Ending, Progress, Suite, SuiteState, Tests
from ebwatch.parsers.failures import Cause, Explained
from ebwatch.parsers.results import MAX_FAILURES, MAX_SUITES, Outcome, SuiteFailure, Test


@dataclass(frozen=True)
class SeenRunner:
    """A test runner that is known by its output."""

    name: str  # of its format
    directory: str | None


@dataclass(frozen=True)
class Findings:
    """The tests, progress, error and ending that some output shows."""

    tests: Tests = field(default_factory=Tests)
    suites: tuple[Suite, ...] = ()
    failures: tuple[Explained, ...] = ()
    running: tuple[Test, ...] = ()  # oldest first; the name is None where only the suite is known
    last_test: Test | None = None
    progress: Progress | None = None
    error: str | None = None
    ending: Ending | None = None
    advances: int = 0
    report_files: Mapping[str, bool] = field(default_factory=dict)
    fault: str | None = None  # the note of a parser bug, which outlives the parser
    suites_left_out: bool = False
    recognised: bool = False  # a format or an error rule has made sense of a line
    ended_by_slurm: bool = False  # `error` is the line in which Slurm says that it cancelled the job
    cause: Cause | None = None  # of `error`, or a guess where there is none
    flaky: tuple[Test, ...] = ()
    retry_seconds: float | None = None  # also of tests that are in no suite
    suite_failures: Mapping[str, SuiteFailure] = field(default_factory=dict)
    runner: SeenRunner | None = None

    def __deepcopy__(self, memo: dict[int, object]) -> Findings:
        return self

    @property
    def omission(self) -> str | None:
        if not self.suites_left_out:
            return None
        return f"There are over {MAX_SUITES:,} suites. All tests are counted, but some failed suites may not be named."

    @property
    def failed_suites(self) -> tuple[str, ...]:
        return tuple(suite.name for suite in self.suites if suite.state == "failed")


def make_tests(counts: Mapping[Outcome, int], partial: bool = False) -> Tests:
    return Tests(**{outcome: max(0, number) for outcome, number in counts.items()}, partial=partial)


def add_tests(parts: Sequence[Tests]) -> Tests:
    counts = {outcome: sum(getattr(part, outcome) for part in parts) for outcome in get_args(Outcome)}
    return make_tests(counts, partial=any(part.partial for part in parts))


def _add_suites(earlier: Suite, later: Suite) -> Suite:
    worst_first: tuple[SuiteState, ...] = ("failed", "running", "passed")
    state = next(state for state in worst_first if state in (earlier.state, later.state))
    tests = add_tests([earlier.tests, later.tests])
    seconds, retry_seconds = _add(earlier.seconds, later.seconds), _add(earlier.retry_seconds, later.retry_seconds)
    return Suite(earlier.name, state, tests, earlier.signal or later.signal, seconds, retry_seconds=retry_seconds)


def _add(earlier: float | None, later: float | None) -> float | None:
    return later if earlier is None else round(earlier + (later or 0.0), 4)


def _merge_suites(parts: Sequence[tuple[Suite, ...]]) -> tuple[Suite, ...]:
    if len(parts) == 1:
        return parts[0]
    suites: dict[str, Suite] = {}
    for suite in chain.from_iterable(parts):
        suites[suite.name] = _add_suites(suites[suite.name], suite) if suite.name in suites else suite
    return tuple(suites.values())


def _join(parts: Sequence[tuple[Explained, ...]]) -> tuple[Explained, ...]:
    return (parts[0] if len(parts) == 1 else tuple(chain.from_iterable(parts)))[:MAX_FAILURES]


def merge(parts: Sequence[Findings]) -> Findings:
    """Results add up. Where the output stands, and how it ended, is told by the last part."""
    if len(parts) == 1:
        return parts[0]
    last = parts[-1]
    report_files: dict[str, bool] = {}
    for part in parts:
        report_files.update(part.report_files)
    return Findings(
        tests=add_tests([part.tests for part in parts]),
        suites=_merge_suites([part.suites for part in parts if part.suites]),
        failures=_join([part.failures for part in parts if part.failures]),
        flaky=tuple(chain.from_iterable(part.flaky for part in parts))[:MAX_FAILURES],
        running=last.running,
        last_test=last.last_test,
        progress=next((part.progress for part in reversed(parts) if part.progress), None),
        runner=next((part.runner for part in reversed(parts) if part.runner), None),
        error=last.error,
        cause=last.cause,
        ended_by_slurm=last.ended_by_slurm,
        ending=last.ending,
        advances=sum(part.advances for part in parts),
        report_files=report_files,
        retry_seconds=functools.reduce(_add, (part.retry_seconds for part in parts)),
        suite_failures={name: one for part in parts for name, one in part.suite_failures.items()},
        fault=next((part.fault for part in parts if part.fault), None),
        suites_left_out=any(part.suites_left_out for part in parts),
        recognised=any(part.recognised for part in parts),
    )
