"""What suites leave in their own files, added to what the output says of them."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Callable

from ebwatch.follow.location import BuildLocation
from ebwatch.follow.side_files.suite_logs import SuiteLog, SuiteLogs
from ebwatch.follow.side_files.suite_reports import SuiteReports
from ebwatch.model import Suite
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.format import all_side_files
from ebwatch.parsers.results import SuiteFailure
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Session
from ebwatch.parsers.side_files import SideFiles


class SideFileReader:
    """Reads those of one easyconfig. Each `findings` that it is given is that of the output alone."""

    def __init__(self, location: BuildLocation, rules: Rules, set_busy: Callable[[str | None], None]) -> None:
        """`set_busy` is given a directory before a call that may block on it."""
        self._location, self._rules, self._set_busy = location, rules, set_busy
        self._merged_parts: list[Findings] = []
        self._merged = Findings()
        self._counts_reports = False
        self._use(None, SideFiles())

    @property
    def live_logs(self) -> list[SuiteLog]:
        return self._logs.live

    @property
    def behind(self) -> bool:
        return self._logs.behind or self._reports.behind

    @property
    def progress_count(self) -> int:
        return self._logs.progress_count

    @property
    def weak_progress_count(self) -> int:
        return self._logs.weak_progress_count

    @property
    def notes(self) -> tuple[str, ...]:
        return self._reports.notes

    def read_logs(
        self, deadline: float, session: Session, findings: Findings, open_files: Collection[str], own_tree: bool
    ) -> None:
        self._counts_reports = session.package.counts_from_reports
        if self.directory is None:
            self._find_directory(session, findings, open_files)
        self._set_busy(self.directory)
        wanted = {name for name, printed in findings.report_files.items() if not printed}
        wanted.update(map(os.path.basename, open_files))
        # EasyBuild unpacks a fresh tree for each build, so there every file is this run's.
        self._logs.read_new(deadline, None if own_tree else wanted, {test.suite for test in findings.running})

    def read_reports(self, deadline: float, findings: Findings, withheld: bool, loading: bool) -> None:
        known = {*self._logs.suites, *(suite.name for suite in findings.suites)} if withheld else None
        # While the log loads, each poll would find more processes of the same suites, and read their reports anew.
        directory = None if loading else self.directory
        failed = {}
        if self._counts_reports:
            busy = self._busy_suites(findings)
            suites = self._with_runners_states(self._with_logs(findings).suites, findings)
            failed = {one.name: one.tests for one in suites if one.state == "failed" and one.name not in busy}
        self._reports.read_new(directory, deadline, self._logs.unseen(findings.report_files), known, failed)

    def add_to(self, findings: Findings, partial: bool) -> Findings:
        total = self._reports.add_to(self._with_logs(findings))
        suites, busy = self._with_runners_states(total.suites, findings), self._busy_suites(findings)
        failures = {one.name: self._failure(one.name, findings, total, busy) for one in suites if one.state == "failed"}
        tests = replace(total.tests, partial=total.tests.partial or partial)
        return replace(total, suites=suites, tests=tests, progress=findings.progress, suite_failures=failures)

    def _failure(self, suite: str, findings: Findings, total: Findings, busy: Collection[str | None]) -> SuiteFailure:
        failure = total.suite_failures.get(suite) or SuiteFailure()
        is_final = failure.is_final
        if not is_final and suite not in findings.suite_failures:  # only its logs tell of its passes
            is_final = self._logs.count(suite) > 1
        is_unread = self._counts_reports and self.directory is not None and not self._reports.is_current(suite)
        # Reports alone do not tell whether the runner is still retrying a test.
        may_change = suite in busy or is_unread or suite in self._reports.unnamed
        return SuiteFailure(is_final, failure.in_summary, self._reports.failed_by_variant.get(suite), may_change)

    def _busy_suites(self, findings: Findings) -> set[str | None]:
        return {*(test.suite for test in findings.running), *(log.suite for log in self._logs.live)}

    def _with_logs(self, findings: Findings) -> Findings:
        printed = {name for name, text_follows in findings.report_files.items() if text_follows}
        parts = [*self._logs.findings(printed), findings]
        if parts != self._merged_parts:  # there can be a thousand, which are too many to merge in every poll
            self._merged_parts, self._merged = parts, merge(parts)
        return self._merged

    def _with_runners_states(self, suites: tuple[Suite, ...], findings: Findings) -> tuple[Suite, ...]:
        """The runner of suites says which have failed: one that it retries may yet pass."""
        if suites is findings.suites:  # no other file tells of them
            return suites
        by_runner = {suite.name: suite for suite in findings.suites}
        running = {log.suite for log in self._logs.live}
        return tuple(_with_runners_state(one, by_runner.get(one.name), one.name in running) for one in suites)

    def _use(self, directory: str | None, names: SideFiles) -> None:
        self.directory = directory
        self._logs = SuiteLogs(directory, names, self._rules)
        self._reports = SuiteReports(names, self._rules)

    def _find_directory(self, session: Session, findings: Findings, open_files: Collection[str]) -> None:
        roots = [session.package.start_directory, *(command.directory for command in session.commands)]
        if findings.suites and self._location.directory is None and self._location.log:
            roots.append(os.path.dirname(self._location.log))
        is_testing = findings.suites or session.package.step == "test"
        for names in all_side_files():
            last_parts = tuple(map(os.path.basename, names.directories))
            paths = [path for path in map(os.path.dirname, open_files) if path.endswith(last_parts)]
            if is_testing:
                paths += [os.path.join(root, below) for root in roots if root for below in names.directories]
            for path in paths:
                self._set_busy(path)
                if os.path.isdir(directory := self._location.host_path(path)):
                    self._use(directory, names)
                    return


def _with_runners_state(total: Suite, by_runner: Suite | None, has_live_log: bool) -> Suite:
    if by_runner is None:
        return replace(total, state="running") if has_live_log else total
    seconds = total.seconds
    if seconds and by_runner.seconds:  # the runner's time covers that in the suite's logs
        seconds = max(by_runner.seconds, round(seconds - by_runner.seconds, 2))
    if (total.state, total.seconds) == (by_runner.state, seconds):
        return total
    return replace(total, state=by_runner.state, seconds=seconds)
