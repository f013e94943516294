"""Frozen suites and failures of some `Results`, made anew only where those have changed."""

from __future__ import annotations

import copy
from collections import Counter
from typing import Any

from ebwatch.base.sanitize import safe
from ebwatch.model import Suite, SuiteState
from ebwatch.parsers.failures import Explained, explain
from ebwatch.parsers.findings import make_tests
from ebwatch.parsers.results import BAD_OUTCOMES, FailedTest, Outcome, Results, SuiteTally
from ebwatch.parsers.rules import Rules

_NOT_COPIED = ("_results", "_rules", "_explained", "_failures_version")  # a copy's failures are other objects


class ResultsCache:
    """Keeps the totals, suites and explained failures between two polls."""

    def __init__(self, results: Results, rules: Rules) -> None:
        self._results, self._rules = results, rules
        self.counts: Counter[Outcome] = Counter()
        self.failures: tuple[Explained, ...] = ()
        self._counted: dict[str | None, SuiteTally] = {}  # the tallies in `counts`, which `Results` no longer changes
        self._open: set[str | None] = set()
        self._failures_version: object = None
        self._explained: dict[FailedTest, tuple[object, Explained]] = {}
        self._with_failures: set[str | None] = set()
        self._active: set[str | None] = set()
        self._stale: set[str | None] = set()
        self._tallied: dict[str, Suite] = {}
        self._untallied: dict[str, Suite] = {}  # known only by a failure
        self._suites: tuple[Suite, ...] = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> ResultsCache:
        """What its collections hold is replaced and never changed, so a copy can share it."""
        twin = ResultsCache(copy.deepcopy(self._results, memo), self._rules)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items() if name not in _NOT_COPIED})
        return twin

    @property
    def open_suites(self) -> list[str | None]:
        if len(self._open) <= 1:
            return list(self._open)
        return [name for name in self._counted if name in self._open]

    def update(self) -> None:
        results = self._results
        for name in results.touched:
            tally = results.suites[name]
            if name in self._counted:
                self.counts.subtract(self._counted[name].counts)
            self.counts.update(tally.counts)
            self._counted[name] = tally
            if tally.running:
                self._open.add(name)
            else:
                self._open.discard(name)
            if name is not None and name not in self._tallied:
                self._untallied.pop(name, None)
                self._tallied[name] = self._suite(name, tally)
                self._suites = ()
        self._stale.update(results.touched)
        results.touched.clear()
        if (version := results.failures_version) != self._failures_version:
            self._explain()
            self._failures_version = version

    def suites(self, active: set[str | None]) -> tuple[Suite, ...]:
        """As of the last `update`."""
        stale = self._stale | (active ^ self._active)
        self._stale, self._active = set(), active
        for name in filter(None, stale):
            listed = self._tallied if name in self._tallied else self._untallied
            suite = None
            if name in self._tallied or name in self._with_failures:
                suite = self._suite(name, self._results.suites.get(name) or SuiteTally())
            if suite != listed.get(name):
                self._suites = ()
                if suite is None:
                    del listed[name]
                else:
                    listed[name] = suite
        if not self._suites:
            self._suites = (*self._tallied.values(), *map(self._untallied.__getitem__, sorted(self._untallied)))
        return self._suites

    def _suite(self, name: str, tally: SuiteTally) -> Suite:
        has_failures = name in self._with_failures or any(tally.counts[bad] > 0 for bad in BAD_OUTCOMES)
        failed = tally.failed if tally.ran else has_failures  # a runner of suites has the last word: it may retry
        state: SuiteState = "running" if name in self._active else "passed"
        if failed:
            state = "failed"
        tests = make_tests(tally.counts)
        return Suite(safe(name, 300), state, tests, tally.signal, tally.seconds, retry_seconds=tally.retry_seconds)

    def _explain(self) -> None:
        explained = {}
        for failed in self._results.failures.values():
            if failed.outcome is not None:
                printed, traceback = failed.printed, failed.traceback
                version = (
                    failed.test,
                    failed.outcome,
                    failed.signal,
                    printed,
                    printed.length,
                    traceback,
                    traceback.length,
                )
                known = self._explained.get(failed)
                explained[failed] = known if known and known[0] == version else (version, explain(failed, self._rules))
        self._explained = explained
        self.failures = tuple([one for _, one in explained.values()])
        with_failures = {failed.test.suite for failed in explained}
        self._stale |= with_failures ^ self._with_failures
        self._with_failures = with_failures
