"""A console only names the file that has a failed command's output. Read that file for the cause."""

from __future__ import annotations

import os
from dataclasses import replace

from ebwatch.follow.directory import ANY_LOG
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogText
from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Session


class FailedOutput:
    """Reads EasyBuild 5's `out.txt`, or else the package's log, for the first package that failed."""

    def __init__(self, location: BuildLocation, rules: Rules) -> None:
        self._location, self._rules = location, rules
        self._named: str | None = None
        self._tail: FileTail | None = None
        self._text: ParsedOutput | None = None
        self._findings: Findings | None = None

    @property
    def behind(self) -> bool:
        return self._text is not None

    @property
    def logs(self) -> tuple[LogText, ...]:
        if self._tail is None or self._findings is None:
            return ()
        return (LogText(os.path.basename(self._tail.path), self._tail.path),)

    def read_new(self, session: Session, deadline: float) -> None:
        if (named := named_file(session)) != self._named:
            self._named, self._tail, self._text, self._findings = named, None, None, None
            if named is not None and _is_easybuilds(path := self._location.host_path(named)):
                self._tail, self._text = FileTail(path), ParsedOutput(self._rules)
        if self._tail is None or self._text is None:
            return
        self._text.read_new(self._tail, deadline)
        if self._tail.at_end:
            parser, self._text = self._text.parser, None
            if parser.size:
                parser.finish()
                self._findings = parser.findings_of_failure()

    def add_to(self, findings: Findings) -> Findings:
        read = self._findings
        if read is None or read.cause is None or findings.ended_by_slurm:
            return findings
        if not findings.tests.total and not findings.suites:
            findings = replace(findings, tests=read.tests, suites=read.suites, failures=read.failures, flaky=read.flaky)
        return replace(findings, error=read.cause.text, cause=replace(read.cause, file=self._named))


def named_file(session: Session) -> str | None:
    package = session.failed_package
    if package is None or not package.lacks_output or session.job_end is not None:
        return None
    if package.failed_command and package.failed_command.output_file:
        return package.failed_command.output_file
    return package.log


def _is_easybuilds(path: str) -> bool:
    """The path comes from the text of a log, which a build can write."""
    real = os.path.realpath(path)
    name = os.path.basename(real)
    return (name == "out.txt" and "/run-shell-cmd-output/" in real) or ANY_LOG.match(name) is not None
