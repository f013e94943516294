"""The failed tests that the history keeps of a build, and what they say of a later build's failures."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from ebwatch.model import Failure
from ebwatch.outlook.completeness import ended_suites, tests_finished
from ebwatch.outlook.names import Key, Name, masked_name_of, name_of, suite_name
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.results import MAX_FAILURES
from ebwatch.parsers.session import Installation

MAX_NAMES = 1000
MAX_BYTES = 100_000  # of JSON, for the names of the tests and again for those of the suites


@dataclass(frozen=True)
class PastTests:
    """A part of a history record."""

    failed: dict[str, tuple[str, ...]] = field(default_factory=dict)  # ids by suite, the flaky ones included
    is_whole: bool = False  # the tests reached their end, and no failure is left out
    whole_suites: tuple[str, ...] = ()  # otherwise, the suites of which that is true


def past_tests(package: Installation, findings: Findings) -> PastTests | None:
    """None for a build that shows no tests."""
    if not (findings.tests.total or findings.suites):
        return None
    failures = [one.failure for one in findings.failures]
    names = [*(name_of(one.suite, one.test, one.id) for one in failures), *map(masked_name_of, findings.flaky)]
    names = list(dict.fromkeys(names))
    kept = names[: min(MAX_NAMES, _how_many_fit(map(str, names)))]
    failed: dict[str, list[str]] = {}
    for name in kept:
        failed.setdefault(name.suite, []).append(name.id)
    by_suite = {suite: tuple(ids) for suite, ids in failed.items()}

    steps = [step.name for step in package.steps]
    state = package.verdict or ("failed" if package.error else None)
    is_finished = tests_finished(state, steps, findings.progress, findings.tests, findings.suites)
    if is_finished and len(kept) == len(names) and not package.is_partial:
        return PastTests(by_suite, is_whole=True)
    if len(failures) >= MAX_FAILURES:
        return PastTests(by_suite)
    running: list[str | None] = []
    if not is_finished:  # it may also have stopped in the last suite, between two tests
        running = [*(test.suite for test in findings.running), *(suite.name for suite in findings.suites[-1:])]
    cut = {name.suite for name in names[len(kept) :]}
    ended = dict.fromkeys(suite_name(suite.name) for suite in ended_suites(findings.suites, failures, running))
    whole = [suite for suite in ended if suite not in cut]
    return PastTests(by_suite, whole_suites=tuple(whole[: _how_many_fit(whole)]))


def _how_many_fit(names: Iterable[str]) -> int:
    count = size = 0
    for name in names:
        size += len(json.dumps(name)) + len('"": [], ')
        if size > MAX_BYTES:
            break
        count += 1
    return count


class KnownFailures:
    """What some earlier builds, taken together, say of a failure."""

    def __init__(self, builds: Iterable[PastTests]) -> None:
        self._failed: set[Key] = set()
        self._whole_suites: set[str] = set()
        self._has_whole_build = False
        for build in builds:
            self._failed.update(Name(suite, test_id).key for suite, ids in build.failed.items() for test_id in ids)
            self._whole_suites.update(build.whole_suites)
            self._has_whole_build |= build.is_whole

    def seen_before(self, failure: Failure) -> bool | None:
        """A failure is new only if some earlier build came far enough to have shown it."""
        name = name_of(failure.suite, failure.test, failure.id)
        if name.key in self._failed:
            return True
        return False if self._has_whole_build or name.suite in self._whole_suites else None
