"""What PyTorch's suites leave in their own files, added to what the output says of them."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Callable

from ebwatch.follow.location import BuildLocation
from ebwatch.follow.pytorch.suite_logs import DIRECTORY_NAME, SuiteLogs
from ebwatch.follow.pytorch.suite_reports import SuiteReports
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Session


class Suites:
    """Of one easyconfig. Each `findings` that it is given is that of the output alone."""

    def __init__(self, location: BuildLocation, rules: Rules, name_busy: Callable[[str | None], None]) -> None:
        """`name_busy` hears of a directory before a call that may block on it."""
        self._location, self._name_busy = location, name_busy
        self.logs = SuiteLogs(rules)
        self.reports = SuiteReports(rules)
        self._merged: tuple[list[Findings], Findings] = ([], Findings())

    @property
    def behind(self) -> bool:
        return self.logs.behind or self.reports.behind

    def pump_logs(
        self, deadline: float, session: Session, findings: Findings, open_files: Collection[str], own_tree: bool
    ) -> None:
        logs = self.logs
        logs.directory = logs.directory or self._find_directory(session, findings, open_files)
        self._name_busy(logs.directory)
        wanted = {name for name, printed in findings.report_files.items() if not printed}
        wanted.update(map(os.path.basename, open_files))
        # EasyBuild unpacks a fresh tree for each build, so there every file is this run's.
        logs.read_new(deadline, None if own_tree else wanted, {test.suite for test in findings.running})

    def pump_reports(self, deadline: float, findings: Findings, withheld: bool, loading: bool) -> None:
        logs = self.logs
        known = {*logs.suites, *(suite.name for suite in findings.suites)} if withheld else None
        # While the log loads, each look would find more processes of the same suites, and read their reports anew.
        self.reports.read_new(None if loading else logs.directory, deadline, logs.unseen(findings.report_files), known)

    def add_to(self, findings: Findings, partial: bool) -> Findings:
        printed = {name for name, text_follows in findings.report_files.items() if text_follows}
        parts = [*self.logs.findings(printed), findings]
        if parts != self._merged[0]:  # there can be a thousand
            self._merged = (parts, merge(parts))
        total = self.reports.add_to(self._merged[1])
        # The runner of suites says which have failed: one that it retries may yet pass.
        judged = {suite.name: suite.state for suite in findings.suites}
        running = {log.suite for log in self.logs.live}
        states = (judged.get(one.name, "running" if one.name in running else one.state) for one in total.suites)
        suites = tuple(
            one if one.state == state else replace(one, state=state) for one, state in zip(total.suites, states)
        )
        tests = replace(total.tests, partial=total.tests.partial or partial)
        return replace(total, suites=suites, tests=tests, progress=findings.progress)

    def _find_directory(self, session: Session, findings: Findings, open_files: Collection[str]) -> str | None:
        printed_to = [path for path in map(os.path.dirname, open_files) if path.endswith(DIRECTORY_NAME)]
        roots = [session.package.start_directory, *(command.directory for command in session.commands)]
        if findings.suites and self._location.directory is None and self._location.log:
            roots.append(os.path.dirname(self._location.log))
        guesses = [os.path.join(root, below, DIRECTORY_NAME) for root in roots if root for below in ("test", "")]
        testing = findings.suites or session.package.step == "test"
        self._name_busy(next(iter(printed_to + guesses), None))
        reached = map(self._location.host_path, printed_to + (guesses if testing else []))
        return next(filter(os.path.isdir, reached), None)
