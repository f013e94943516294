"""The commands that run failed or hung tests alone, and the advice that goes with them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ebwatch.base.sanitize import secrets_version
from ebwatch.model import Current, Diagnosis, Failure, FailureGroup, Rerun
from ebwatch.outlook.rerun_shell import Origin, rerun_shell
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.runners import find_runner
from ebwatch.parsers.session import Command, Session
from ebwatch.render.advice import LEAVE_OUT, RUN_ALONE

_MOST_SUITES = 50
_MOST_TESTS = 5  # of one suite; with more, the whole suite is run


class _Wanted(NamedTuple):
    """A suite and some of its tests. With a runner that has no suites, such as ctest, `name` is a test's."""

    name: str
    is_suite: bool
    tests: tuple[str, ...]


class Reruns:
    """Makes the reruns of one build."""

    def __init__(self, findings: Findings, session: Session, running: Sequence[Command] = ()) -> None:
        self._findings = findings
        self._package = session.failed_package if session.completed and session.failed_package else session.package
        self._latest = next((one for one in reversed(running) if one.text), session.last_command) or Command("")

    def all(self, hung: Sequence[Current] = ()) -> tuple[Rerun, ...]:
        """One for each suite. A hung suite comes first, and its command leaves out the tests that have failed."""
        found: dict[str, list[Current | Failure]] = {suite: [] for suite in self._findings.failed_suites}
        for failure in (one.failure for one in self._findings.failures):
            if failure.suite in found or not failure.suite:
                found.setdefault(failure.suite or failure.id or "", []).append(failure)
        hangs: dict[str, list[Current | Failure]] = {one.suite or one.id or "": [one] for one in hung}
        others = [(name, tests) for name, tests in found.items() if name not in hangs]
        wanted = [*hangs.items(), *others][:_MOST_SUITES]
        return tuple(filter(None, (self._rerun(name, tests) for name, tests in wanted)))

    def advise_on_stall(self, diagnosis: Diagnosis, hung: Current | None) -> Diagnosis:
        return replace(diagnosis, advice=(*diagnosis.advice, *self._advice(hung))) if hung else diagnosis

    def advise_on_failures(self, groups: Sequence[FailureGroup]) -> tuple[FailureGroup, ...]:
        first = (replace(one, advice=(*one.advice, *self._advice(one.example))) for one in groups[:_MOST_SUITES])
        return (*first, *groups[_MOST_SUITES:])

    def _advice(self, test: Current | Failure) -> list[str]:
        rerun = self._rerun(test.suite or test.id or "", [test])
        if rerun is None:
            return []
        advice = [RUN_ALONE + rerun.command]
        if rerun.excluded_tests and test.test:
            advice.append("If the fault is harmless, skip just this test with a patch that adds @unittest.skip.")
        if rerun.excluded_tests:
            advice.append(LEAVE_OUT + rerun.excluded_tests)
        return advice

    def _rerun(self, name: str, tests: Sequence[Current | Failure]) -> Rerun | None:
        if not _is_whole(name) or name.startswith("-"):  # that would be taken for an option
            return None
        is_suite = not tests or bool(tests[0].suite)
        ids = tuple(dict.fromkeys(map(_test_id, tests)))
        is_narrowed = is_suite and len(ids) <= _MOST_TESTS and all(map(_is_whole, ids))
        command = self._package.failed_in.get(name, self._latest)
        seen = self._findings.runner if command.text and not is_suite else None
        start_directory = self._package.start_directory
        origin = Origin(
            command.text,
            command.directory or command.likely_directory or (None if command.text else start_directory),
            seen.directory if seen else None,
            command.output_file,
            command.environment,
        )
        if start_directory and not origin.directory and not origin.runner_directory:
            return None  # an extension's, which EasyBuild 4 does not log
        unit = self._findings.progress.unit if self._findings.progress else None
        wanted = _Wanted(name, is_suite, ids if is_narrowed else ())
        return _make_rerun(wanted, origin, unit, seen.name if seen else None, start_directory, secrets_version())


def hung_in(stall: Diagnosis, current: Sequence[Current]) -> Current | None:
    """Of the tests that run side by side, the one that this stall is in."""
    suite = (stall.hung_test and stall.hung_test.suite) or stall.task
    named = [one for one in current if suite and one.suite == suite]
    if not named and not stall.task:  # the whole build has stalled, and not one of its parallel tasks
        named = list(current[:1])
    return next((one for one in named if one.exact), None)


def _test_id(one: Current | Failure) -> str:
    """A stack gives the test's name without its class."""
    return one.id or (f"*.{one.test}" if one.test else "")


def _is_whole(name: str) -> bool:
    """False for a name that was masked or cut to be shown, since no runner would know it."""
    return bool(name) and "***" not in name and "\ufffd" not in name and not name.endswith("…")


@functools.lru_cache(maxsize=1024)  # every poll asks for the same ones again
def _make_rerun(
    wanted: _Wanted, origin: Origin, unit: str | None, seen: str | None, start_directory: str | None, _secrets: int
) -> Rerun | None:
    """`_secrets` is only a part of the cache's key: a command must be made again once a new secret is known."""
    runner = find_runner(origin.text, unit, seen)
    if runner is None or runner.has_suites != wanted.is_suite:
        return None
    if whole := runner.rerun(wanted.name, origin.directory, start_directory):
        return whole
    shell = rerun_shell(origin, runner.command_pattern)
    words = runner.rerun_words(shell.call, wanted.name, wanted.tests) if shell else None
    command = shell.command(words) if shell and words else None
    return Rerun(wanted.name, command, runner.exclusion(wanted.name), wanted.tests) if command else None
