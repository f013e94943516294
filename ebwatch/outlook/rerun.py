"""The command that runs one failed or hung suite alone."""

from __future__ import annotations

from collections.abc import Iterable

from ebwatch.model import Rerun
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.runners import find_runner
from ebwatch.parsers.session import Session

_MOST_SUITES = 50


def find_reruns(suites: Iterable[str], command: str | None, findings: Findings, session: Session) -> dict[str, Rerun]:
    """`command` is the one that runs now, if any."""
    last, start_directory = session.last_command, session.package.start_directory
    runner = find_runner(command or (last.text if last else ""), findings.progress)
    if runner is None:
        return {}
    directory = last.directory if last and last.directory else start_directory
    first_suites = list(dict.fromkeys(suites))[:_MOST_SUITES]
    wanted = (suite for suite in first_suites if not suite.startswith("-"))  # that would be taken for an option
    return {suite: rerun for suite in wanted if (rerun := runner.rerun(suite, directory, start_directory))}


def with_rerun(advice: tuple[str, ...], rerun: Rerun | None) -> tuple[str, ...]:
    if rerun is None:
        return advice
    skip = [f"To leave it out, add to the easyconfig: {rerun.excluded_tests}"] if rerun.excluded_tests else []
    return (*advice, f"To run it alone: {rerun.command}", *skip)
