"""A JUnit report or a folder of them, given as a target. It is read once, and stands for a test run that has ended."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.follow import report_files
from ebwatch.follow.log_state import LogState
from ebwatch.model import Ending
from ebwatch.parsers.format import all_side_files
from ebwatch.parsers.junit import NOT_A_REPORT, Attempts, Case, ReportParser
from ebwatch.parsers.rules import Rules

_NO_CRASHES = "A process that crashes writes no XML report. To see crashes and timeouts too, give the log."


class SavedReports:
    """Reads the reports in short steps, over as many polls as it takes."""

    def __init__(self, path: str, rules: Rules) -> None:
        self._path, self._rules = path, rules
        self._attempts = Attempts()
        self._are_side_files = False  # of a runner of suites, which goes on after a crash
        self._log_state = LogState(loading=0.0)
        self._steps = self._read()

    def poll(self, deadline: float) -> LogState:
        try:
            report_files.run_until(self._steps, deadline)
        except Exception as error:  # the steps have ended with it, and must not seem to be loading for ever
            note = f"A parser bug ({type(error).__name__}) cost the results of {self._path}. Give the log instead."
            self._log_state = LogState(is_static=True, notes=(safe(note),))
        return self._log_state

    def _read(self) -> Iterator[None]:
        paths, losses, modified = [], [], 0.0
        for path in report_files.walk(self._path) if os.path.isdir(self._path) else [self._path]:
            if path == self._path or report_files.is_report_file(path):
                paths.append(path)
            yield
        for done, path in enumerate(paths):
            self._log_state = LogState(loading=done / len(paths))
            parser = ReportParser()
            yield from report_files.read_report(path, parser, functools.partial(self._add, path))
            if parser.problem not in (None, NOT_A_REPORT):
                losses.append(f"{path} {parser.problem}")
            with contextlib.suppress(OSError):
                modified = max(modified, os.stat(path).st_mtime)
        self._log_state = self._sum_up(losses, modified)

    def _sum_up(self, losses: Sequence[str], modified: float) -> LogState:
        findings = self._attempts.findings(self._rules)
        tests = replace(findings.tests, partial=bool(losses))
        notes = list(report_files.describe_losses(losses))
        if self._are_side_files:
            notes.append(_NO_CRASHES)
        if findings.omission:
            notes.append(findings.omission)
        if not tests.total and not losses:
            notes.append(f"{self._path} names no test. Give the log, which tells why none ran.")
        verdict: Ending | None = None
        if tests.bad:
            verdict = "failed"
        elif tests.total and not losses:
            verdict = "succeeded"
        return LogState(
            findings=replace(findings, tests=tests, ending=verdict),
            modified=modified or None,
            is_static=True,
            verdict=verdict,
            notes=tuple(map(safe, notes)),
        )

    def _add(self, path: str, cases: Sequence[Case]) -> None:
        *_, variant_folder, folder, file = ["", "", *path.split("/")]  # a short path has no such folders
        for names in all_side_files():
            if (variant := names.variant(variant_folder)) is not None:
                if (suite := names.suite_of_folder(folder, [case.owner for case in cases])) is not None:
                    self._are_side_files = True
                    self._attempts.add(f"{variant}/{suite}" if variant else suite, cases)
                return
        for case in cases:
            self._attempts.add(case.suite or report_files.REPORT_NAME.sub("", file), [case])
