"""JUnit reports, for the suites whose results are neither in the output nor in a log, and for those that failed."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ebwatch.follow import report_files
from ebwatch.model import Tests
from ebwatch.parsers.findings import Findings, add_tests, merge
from ebwatch.parsers.junit import Attempts, ReportParser
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.side_files import SideFiles

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 300.0  # before a missing or half-written report is looked for again
_LIST_EVERY = 10.0


class _ReportFile(NamedTuple):
    """One report. Its size and time tell whether it has changed."""

    variant: str
    path: str
    size: int
    modified_ns: int


@dataclass
class _SuiteResult:
    """What one suite's reports gave, and when to look at them again."""

    version: int  # the reports are read again when this number changes
    files: tuple[_ReportFile, ...] = ()
    findings: Findings = field(default_factory=Findings)
    failed_by_variant: Mapping[str, int] = field(default_factory=dict)
    losses: tuple[str, ...] = ()
    pause: float = _FIRST_PAUSE
    again_at: float = float("inf")


class SuiteReports:
    """A suite's folders are listed only when it has ended a process, and only its totals are kept."""

    def __init__(self, names: SideFiles, rules: Rules) -> None:
        self._names, self._rules = names, rules
        self._read: dict[str, _SuiteResult] = {}
        self._unseen: Mapping[str, int] = {}
        self._failed: Mapping[str, Tests] = {}
        self.failed_by_variant: dict[str, Mapping[str, int]] = {}  # of each failed suite, as of its last end
        self._unnamed: dict[str, int] = {}
        self._listed: dict[str, int] = {}
        self._list_again_at = float("-inf")
        self._steps: Iterator[None] | None = None

    @property
    def behind(self) -> bool:
        return self._steps is not None

    @property
    def notes(self) -> tuple[str, ...]:
        return report_files.describe_losses([loss for read in self._results_of(self._unseen) for loss in read.losses])

    def read_new(
        self,
        directory: str | None,
        deadline: float,
        unseen: Mapping[str, int],
        known: Collection[str] | None,
        failed: Mapping[str, Tests] | None = None,
    ) -> None:
        """`unseen` counts, for each suite, the processes that passed and whose text is gone.

        While the output is withheld, `known` are the suites that some text tells of, and all others are read too.
        `failed` are the failed suites that do not run now, with their results in the text.
        """
        self._unseen, self._failed = unseen, failed or {}
        if directory is not None and known is not None and time.monotonic() >= self._list_again_at:
            self._listed = _list_suites(directory, self._names, known)
            self._list_again_at = time.monotonic() + _LIST_EVERY
        self._unnamed = {}
        if known is not None:
            self._unnamed = {suite: version for suite, version in self._listed.items() if suite not in known}
        while directory is not None:
            if self._steps is None:
                if not (due := self._due_versions()):
                    return
                self._steps = self._read_suites(directory, due)
            if not report_files.run_until(self._steps, deadline):
                return
            self._steps = None

    def _due_versions(self) -> dict[str, int]:
        """The suites whose reports are to be read now."""
        versions = {**self._unnamed, **self._unseen}
        versions.update({suite: self._version_of_failed(suite) for suite in self._failed})
        now, due = time.monotonic(), {}
        for suite, version in versions.items():
            read = self._read.get(suite)
            if read is None or read.version != version or read.again_at <= now:
                due[suite] = version
        return due

    def is_current(self, suite: str) -> bool:
        """Whether the reports of a failed suite have been read since it last ran."""
        read = self._read.get(suite)
        return suite in self._failed and read is not None and read.version == self._version_of_failed(suite)

    @property
    def unnamed(self) -> Collection[str]:
        """The suites of which only reports tell."""
        return self._unnamed

    def _version_of_failed(self, suite: str) -> int:
        return hash((self._unseen.get(suite), self._failed[suite]))

    def add_to(self, text: Findings) -> Findings:
        """`text` is all that the output and the suites' logs gave."""
        if not self._unseen and not self._unnamed:
            return text
        suites = {suite.name: suite for suite in text.suites}
        added, partial = [], False
        for name, processes in self._unseen.items():
            read, suite = self._read.get(name), suites.get(name)
            if read is None or suite is None:
                partial = True
                continue
            more = _beyond(suite.tests, read.findings.tests)
            added.append(more)
            suites[name] = replace(suite, tests=add_tests([suite.tests, more]))
            # What passed before a crash is in the text alone, and hides as many passes that are in the XML alone.
            hidden = bool(suite.tests.crashed and more.passed)
            partial = partial or hidden or bool(read.losses) or len(read.files) < processes
        tests = add_tests([text.tests, *added, Tests(partial=partial)])
        whole = [read.findings for read in self._results_of(self._unnamed)]
        flaky = (*text.flaky, *(test for read in self._results_of(self._unseen) for test in read.findings.flaky))
        return merge([*whole, replace(text, tests=tests, suites=tuple(suites.values()), flaky=flaky)])

    def _results_of(self, suites: Collection[str]) -> Iterator[_SuiteResult]:
        return (self._read[suite] for suite in suites if suite in self._read)

    def _read_suites(self, directory: str, due: Mapping[str, int]) -> Iterator[None]:
        variants = _variants(directory, self._names)
        for suite, version in due.items():
            read = _SuiteResult(version, tuple(_files(variants, self._names.folder_of_suite(suite))))
            earlier = self._read.get(suite)
            # eb removes the files at its end.
            if earlier is not None and (earlier.files == read.files or not read.files):
                read = replace(earlier, version=version, pause=min(2 * earlier.pause, _LONGEST_PAUSE))
            else:
                yield from self._parse_files(suite, read)
            incomplete = bool(read.losses) or len(read.files) < self._unseen.get(suite, 0)
            if in_text := self._failed.get(suite):
                self.failed_by_variant[suite] = read.failed_by_variant
                incomplete |= read.findings.tests.bad < in_text.failed + in_text.errors  # NFS may show a file late
            read.again_at = time.monotonic() + read.pause if incomplete else float("inf")
            self._read[suite] = read
            yield

    def _parse_files(self, suite: str, read: _SuiteResult) -> Iterator[None]:
        attempts = Attempts()
        for file in read.files:
            parser = ReportParser()
            add = functools.partial(attempts.add, suite, variant=file.variant)
            yield from report_files.read_report(file.path, parser, add)
            if parser.problem:
                read.losses += (f"{file.path} {parser.problem}",)
        read.findings = attempts.findings(self._rules)
        read.failed_by_variant = {variant: count for variant, count in attempts.failed_by_variant.items() if count > 0}


def _beyond(text: Tests, reported: Tests) -> Tests:
    """The reports cover the processes whose text was seen as well. One that failed is always printed."""
    return Tests(
        passed=max(0, reported.passed - text.passed - text.xpassed),
        skipped=max(0, reported.skipped - text.skipped),
        xfailed=max(0, reported.xfailed - text.xfailed),
        flaky=max(0, reported.flaky - text.flaky),
    )


def _variants(directory: str, names: SideFiles) -> list[tuple[str, str]]:
    """Each with the path of its folder."""
    found = ((names.variant(entry.name), entry.path) for entry in report_files.entries(directory))
    return [(variant, path) for variant, path in found if variant is not None]


def _files(variants: Collection[tuple[str, str]], folder: str) -> Iterator[_ReportFile]:
    for variant, path in variants:
        for entry in report_files.entries(os.path.join(path, folder)):
            with contextlib.suppress(OSError):
                if report_files.REPORT_NAME.search(entry.name) and entry.is_file():
                    yield _ReportFile(variant, entry.path, entry.stat().st_size, entry.stat().st_mtime_ns)


def _list_suites(directory: str, names: SideFiles, known: Collection[str]) -> dict[str, int]:
    """The other suites that have a folder, each with a number that changes when a report is added."""
    versions: dict[str, int] = {}
    for _, path in _variants(directory, names):
        for entry in report_files.entries(path):
            suite = names.suite_of_folder(entry.name)
            if suite is not None and suite not in known:
                with contextlib.suppress(OSError):
                    versions[suite] = versions.get(suite, 0) + entry.stat().st_mtime_ns
    return versions
