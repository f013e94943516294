"""What the running commands and suites show: their current tests, their last lines and their logs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from ebwatch.base.sanitize import safe
from ebwatch.follow.command_output import CommandOutput
from ebwatch.follow.log_state import OUTPUT_LINES, LogText, Output, ParallelTask
from ebwatch.follow.side_files.suite_logs import SuiteLog
from ebwatch.follow.tail import FileTail
from ebwatch.model import Current
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.results import Test
from ebwatch.parsers.session import Command, Installation


def current_tests(log: LogParser, running: Sequence[CommandOutput], suite_logs: Sequence[SuiteLog]) -> list[Current]:
    """A suite's own log is preferred to the commands' output, and that output is preferred to the main log."""
    in_output = []
    for output in running:
        tests = _running_tests(output.text.parser.findings(), may_lag=not output.exact)
        in_output += [as_current(test, "memory" if output.exact else "log", output.exact) for test in tests]
    if not running:
        is_streamed = any(command.streamed for command in log.session.commands)
        # The last test in EasyBuild's own log belongs to a command that has ended.
        tests = _running_tests(log.findings(), may_lag=not is_streamed and not log.session.seen)
        in_output = [as_current(test, "log", is_streamed) for test in tests]
    in_suite_logs = [as_current(_test_of(suite_log), "suite-log", exact=True) for suite_log in suite_logs]
    suites_with_a_log = {current.suite for current in in_suite_logs}
    return in_suite_logs + [current for current in in_output if current.suite not in suites_with_a_log]


def _running_tests(findings: Findings, may_lag: bool) -> Sequence[Test]:
    """Between two tests, output that may lag still tells how far the build has come at least."""
    last = findings.last_test
    if last is None or not may_lag or findings.ending is not None:
        return findings.running
    is_between_tests = all(test == Test(last.suite, None, None) for test in findings.running)
    return [last] if is_between_tests else findings.running


def _test_of(suite_log: SuiteLog) -> Test:
    named = [test for test in suite_log.findings.running if test.name]
    return named[-1]._replace(suite=suite_log.suite) if named else Test(suite_log.suite, None, None)


def as_current(test: Test, source: str, exact: bool) -> Current:
    suite, name, test_id = (safe(text, 300) if text else text for text in test)
    return Current(suite, name, source, exact, test_id)


def last_lines(parser: LogParser, output: CommandOutput | None = None) -> Output:
    lines = tuple(parser.tail(OUTPUT_LINES))
    return Output(lines, bool(parser.unfinished), output.withheld_lines(len(lines)) if output else 0)


def parallel_tasks(
    running: Sequence[CommandOutput], suite_logs: Sequence[SuiteLog], package: Installation
) -> Iterator[ParallelTask]:
    for log in suite_logs:
        if log.text is not None:
            yield ParallelTask(
                key=log.name,
                progress_count=log.text.progress_count,
                weak_progress_count=log.text.weak_progress_count,
                size=log.text.parser.size,
                output=last_lines(log.text.parser),
                suite=log.suite,
                file=log.name,
                modified=log.tail.modified,
            )
    for output in running:
        if output.command.thread:
            yield ParallelTask(
                key=f"command-{id(output.command)}",
                progress_count=output.text.progress_count,
                weak_progress_count=output.text.weak_progress_count,
                size=0,
                output=last_lines(output.text.parser, output),
                thread=output.memory.tid if output.memory else output.command.thread,
                text_is_live=output.exact,
                extension=_extension_of(output.command, package),
            )


def _extension_of(command: Command, package: Installation) -> str:
    """The log does not say which extension a command is for, but each is unpacked in a folder of its name."""
    folders = (command.directory or "").split("/")
    named = [name for name in package.running_extensions if name in folders]
    return named[0] if len(named) == 1 else command.text.strip()[:100]


def log_texts(running: Sequence[CommandOutput], files: Sequence[FileTail], shown: Output) -> Iterator[LogText]:
    """What the log view offers. The `shown` lines take the place of a file that cannot be read again."""
    for number, output in enumerate(reversed(running), 1):
        if output.position:
            yield output.as_log("running command" if len(running) == 1 else f"running command {number}")
    for file in files:
        name = safe(os.path.basename(file.path))
        if file.is_seekable and not file.missing:
            yield LogText(name, file.path)
        else:
            text = "\n".join(shown.lines).encode("utf-8", "replace")
            remark = "Only the end is shown, since this log is packed, piped or deleted."
            yield LogText(name, in_file=0, pieces=(text,), withheld=len(text), is_recovered=False, remark=remark)
