"""What became of a failed or flaky test on the other side. A pass needs evidence."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ebwatch.compare.result import Evidence, Status
from ebwatch.compare.side import UNEXPLAINED, Side, index
from ebwatch.model import Tests
from ebwatch.outlook.names import Name
from ebwatch.parsers.results import BAD_OUTCOMES


class Finding(NamedTuple):
    """The status of a test on one side, and how it is known."""

    status: Status
    remark: str | None = None
    evidence: Evidence | None = None
    name: Name | None = None  # that a failed or flaky test has there


class Lookup:
    """Looks for the tests of `origin` in `side`."""

    def __init__(self, origin: Side, side: Side) -> None:
        self._origin, self._side, self._label = origin, side, side.label
        self._failed, self._flaky, self._named = index(side.failed), index(side.flaky), index(side.named.outcomes)
        # How many of each suite's failed tests must be among the passes of the other side.
        unmatched = (name for name in origin.failed if not side.match(name, origin, self._failed))
        self._no_longer_failed = Counter(name.suite for name in unmatched)
        self._listed = Counter(name.suite for name in side.failed)

    def find(self, name: Name) -> Finding:
        side, origin = self._side, self._origin
        if found := side.match(name, origin, self._failed):
            return Finding("failed", name=found)
        if found := side.match(name, origin, self._flaky):
            return Finding("flaky", name=found)
        if not name.id:
            return self._of_whole_suite(name)
        if found := side.match(name, origin, self._named):
            outcome = side.named.outcomes[found]
            if outcome == "passed":
                return Finding("passed", evidence="test")
            if outcome == "skipped":
                return Finding("skipped", f"skipped in {self._label}")
            if outcome not in BAD_OUTCOMES:
                return Finding("skipped", f"expected to fail in {self._label}")
            if side.is_list_cut:
                return Finding("failed")
        elif self._names_every_test(name):
            return Finding("not-run", f"not among the tests that ran in {self._label}")
        return self._from_counts(name)

    def _names_every_test(self, name: Name) -> bool:
        side, named_in = self._side, self._side.named.named_in
        if side.kind == "reports":
            return True
        if side.build.tests.partial or not named_in:
            return False
        suite = side.find_suite(name.suite, self._origin)
        if suite is not None and "" not in named_in:
            return 0 < suite.tests.total <= named_in[suite.name]
        return side.build.tests.total <= sum(named_in.values())

    def _of_whole_suite(self, name: Name) -> Finding:
        side, failure = self._side, self._origin.failed.get(name)
        suite = side.find_suite(name.suite, self._origin)
        if suite is None:
            if not (name.suite and side.counts_by_suite):
                return self._from_whole_run()
            return Finding("not-run", f"the suite is not in {self._label}")
        is_unexplained = failure is not None and failure.message == UNEXPLAINED
        if suite.state == "failed" and (is_unexplained or suite.signal):
            return Finding("failed", f"in {self._label}, a test of the suite is named")
        if side.kind == "reports" and failure and failure.cause in ("crash", "timeout"):
            return Finding("not-run", f"the reports of {self._label} cannot show a {failure.cause}")
        if not side.has_ended(suite) or not (suite.tests.total or self._has_unseen_passes(suite.state)):
            return Finding("not-run", f"the suite was not seen to end in {self._label}")
        return Finding("passed", evidence="suite")

    def _from_counts(self, name: Name) -> Finding:
        """For output that does not name the tests that pass."""
        side, origin, label = self._side, self._origin, self._label
        suite = side.find_suite(name.suite, origin)
        if suite is not None and not side.has_ended(suite):
            return Finding("not-run", f"its suite was not seen to end in {label}")
        if not (name.suite and side.counts_by_suite):
            return self._from_whole_run()
        if suite is None:
            return Finding("not-run", f"its suite is not in {label}")
        if not suite.tests.total:
            if self._has_unseen_passes(suite.state):
                return Finding("passed", f"its suite passed in {label}", "suite")
            return Finding("not-run", f"{label} shows no results of its suite")
        if not origin.counts_by_suite:
            return self._from_whole_run()
        if suite.tests.bad > self._listed[suite.name] + side.subtests[suite.name] and side.unnamed_failures:
            return Finding("not-run", f"its suite has failures in {label} that are not named")
        before = origin.find_suite(name.suite, origin)
        tests_before = before.tests if before else Tests()
        has_enough_passes = suite.tests.passed >= tests_before.passed + max(1, self._no_longer_failed[name.suite])
        if not (has_enough_passes or _ran_no_fewer(tests_before, suite.tests, origin.subtests[name.suite])):
            return Finding("not-run", f"its suite ran fewer tests in {label}, and the output does not say which")
        return Finding("passed", f"its suite ran to the end in {label}", "suite")

    def _from_whole_run(self) -> Finding:
        side, origin, label = self._side, self._origin, self._label
        if not side.is_finished:
            return Finding("not-run", f"{label} was not seen to reach it")
        if side.build.tests.partial or side.unnamed_failures:
            return Finding("not-run", f"{label} does not show all its results")
        if not _ran_the_same_tests(origin, side):
            return Finding("not-run", f"{label} does not name its tests, and they may be other ones")
        # No suite is named, so more passes could as well be those of other tests.
        if not _ran_no_fewer(origin.build.tests, side.build.tests, sum(origin.subtests.values())):
            return Finding("not-run", f"{label} ran fewer tests, and its output does not say which")
        return Finding("passed", f"{label} ran to its end, with no fewer tests than {origin.label}", "run")

    def _has_unseen_passes(self, state: str) -> bool:
        """PyTorch's runner says only that a suite, or one shard of it, was successful."""
        return state == "passed" and self._side.is_finished and self._side.build.tests.partial


def _ran_the_same_tests(origin: Side, side: Side) -> bool:
    if origin.software and side.software:
        return origin.software == side.software
    return side.build.tests.total <= 1.5 * origin.build.tests.total + 5


def _ran_no_fewer(before: Tests, now: Tests, subtests: int) -> bool:
    """Whether the counts show that no test was removed or newly skipped. `subtests` are extra counts in `before`."""
    none_removed = now.total >= before.total - subtests
    none_skipped = now.skipped + now.xfailed <= before.skipped + before.xfailed
    return now.passed > 0 and none_removed and none_skipped
