"""EasyBuild's messages about errors: whether a package has failed, why, and in which command."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.model import Ending
from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers import python_traceback
from ebwatch.parsers.easybuild_commands import CommandMessages, Route, advance
from ebwatch.parsers.easybuild_message import COMMAND_REPORT, CommandReports, ErrorMessage
from ebwatch.parsers.failures import Cause
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.output import OutputParser
from ebwatch.parsers.session import Command, Session

_CAUSES_WITH_WHOLE_MESSAGE = ("sanity-check", "pip-check")  # every line of such a message matters


class ErrorMessages:
    """Handles the messages about errors and verdicts, and finds the cause of a failure."""

    def __init__(self, session: Session, route: Route, commands: CommandMessages) -> None:
        self._session, self._route, self._commands = session, route, commands
        self.summary: OutputParser | None = None  # parses the latest error message or summary of failed tests
        self._message: ErrorMessage | None = None  # the latest
        self._reports = CommandReports()
        self._first_cause: Cause | None = None  # of `session.failure`
        self._traceback = python_traceback.TracebackReader()

    def error_record(self, message: str) -> None:
        package = self._session.package
        prefix = wording.ERROR.match(message)
        message = message[prefix.end() :] if prefix else message
        if message.startswith(python_traceback.HEADING):  # 4.x, as it exits
            self._route.continuation = self._traceback_line
        elif package.verdict == "succeeded":
            self._session.later_error, self._route.headline = message, f"== ERROR: {message}"
        elif package.verdict is None:
            package.error = message
            self._route.headline = f"== ERROR: {message}"
            if message.startswith(('cmd "', "cmd '")):
                self._commands.on_exited(message)
            else:
                self._begin_message(message)
        elif message.startswith("Cancelled by user"):
            package.verdict = "cancelled"

    def _begin_message(self, first: str) -> None:
        self.on_test_summary(first)
        self._message, self._route.continuation = ErrorMessage(first), self._message_line

    def _message_line(self, line: str) -> bool:
        """The rules see the message too. The call stack after it is EasyBuild's, and says nothing of the build."""
        if line == "Callstack:":
            self._route.continuation = lambda frame: frame.startswith("\t")
            return True
        if self._message is not None and not self._message.is_complete and not line.startswith(("== ", "ERROR: ")):
            self._message.add(line)
        return False

    def _traceback_line(self, line: str) -> bool:
        self._traceback.line(line)
        package, summary = self._session.package, self._traceback.summary
        if summary is not None and package.error != summary:
            package.error = summary
            self.on_failed(summary)
            self._route.continuation = self._traceback_line
        return True

    def on_test_summary(self, message: str) -> None:
        if totals := wording.TEST_TOTALS.match(message):
            self._session.package.failed_tests = int(totals[1]) + int(totals[2])
        # "Too many failed tests" follows the summary that names them.
        if self.summary is None or not self.summary.findings().suites:
            self.summary = self._commands.new_parser()
        self._route.sink = self.summary
        if message:
            self.summary.line(message)

    def last_console_line(self, line: str, quoted: str) -> None:
        """eb's last line quotes the error again. A pasted console may lack the first copy, or have it cut short."""
        package = self._session.package
        first, *rest = quoted.removesuffix(")").rstrip("'\"").split("\\n")
        is_cut = package.error is not None and package.error != first and first.startswith(package.error)
        if first and not self._route.has_records and (is_cut or package.verdict != "failed"):
            package.error = first
            self.on_failed(first)
            self._begin_message(first)
            for text in filter(None, rest):
                self._message_line(text)
                if self.summary is not None:
                    self.summary.line(text)
        else:
            self.on_failed(line)
        self._route.continuation = None

    def begin_command_report(self) -> None:
        self._reports.begin()
        self._route.continuation = self._report_line

    def _report_line(self, line: str) -> bool:
        if line.startswith(COMMAND_REPORT) or self._reports.line(line):
            self._route.headline = line
            return True
        self._route.continuation = None
        return False

    def on_succeeded(self, _: str) -> None:
        package = self._session.package
        if self._session.failed_package is package:  # the error before its log was closed proved harmless
            self._session.failed_package = self._session.failure = None
        package.error, package.failure, package.left_in_mid_step = None, None, False
        self._conclude("succeeded")

    def on_failed(self, message: str | None) -> None:
        session, package = self._session, self._session.package
        if package.verdict != "failed":
            self._commands.finish()
            package.error = package.error or message
            session.failed_package = session.failed_package or package
            self.note_cause()
            self._note_failed_command()
            self._conclude("failed")
            if message is not None and not self._route.has_records:  # the console has no more of the output
                self._begin_message(message)
                return
        self._route.sink = None

    def fail_with_no_error(self) -> None:
        self._session.package.left_in_mid_step = True
        self.on_failed(None)

    def _conclude(self, verdict: Ending) -> None:
        package = self._session.package
        package.ended, package.verdict = advance(self._session), verdict
        package.end_step(package.ended)
        self._route.headline = f"== {verdict}"
        self._session.commands = []

    def note_cause(self) -> None:
        session, cause = self._session, self._explain() or Cause("EasyBuild gave no reason")
        session.package.failure = cause.text
        if session.failed_package is session.package:
            session.failure, self._first_cause = cause.text, cause

    def _note_failed_command(self) -> None:
        package, command = self._session.package, self._commands.failed_command
        if self._has_command_failed():
            package.lacks_output = not self._route.has_records
            package.failed_command = self._find_failed_command()
        elif command is not None and command.text.strip() in (package.error or ""):  # such as `pip check`
            package.failed_command = command
        if package.failed_command and package.failed_command.extension:
            package.failed_extension = package.failed_command.extension
        elif package.step == "extensions" and len(package.running_extensions) == 1:
            package.failed_extension = package.running_extensions[0]

    def _find_failed_command(self) -> Command | None:
        package, command = self._session.package, self._commands.failed_command
        if not self._route.has_records:
            is_still_open = self._session.commands and len(package.running_extensions) <= 1
            traced = self._commands.latest_command() if is_still_open else None
            command = traced or self._reports.of_package(package.name) or command
        if command is None and (quoted := wording.QUOTED_COMMAND.search((package.error or "")[:2000])):
            return self._commands.parallel_command(quoted[1]) or Command(quoted[1])
        return command

    def _has_command_failed(self) -> bool:
        message = self._session.package.error
        return bool(wording.COMMAND_FAILED.search(message, 0, 200) if message else self._commands.exit_code)

    def cause_of_run(self) -> Cause | None:
        session = self._session
        if session.failed_package not in (None, session.package):
            return self._first_cause
        if fatal := session.later_error or session.console.error:
            is_outside_package = session.package.verdict != "failed" and session.verdict == "failed"
            if session.console.crashed or is_outside_package:
                return Cause(safe(wording.ERROR_SUFFIX.sub("", fatal[:2000])))
        return self._explain()

    def _explain(self) -> Cause | None:
        """EasyBuild's own message, unless that only says that a command failed and the output tells why."""
        error = self._session.package.error
        if self._session.failed_without_a_word:
            return Cause(wording.NO_ERROR_LOGGED)
        if error and error == self._traceback.summary:
            return Cause(safe(error))
        return self._cause_in_output() or self._cause_in_message(error)

    def _cause_in_output(self) -> Cause | None:
        output = self._commands.failed_output or self._commands.output
        if output is None or not self._has_command_failed():
            return None
        if output.job_end is not None:
            return Cause(safe(output.job_end.reason))
        cause = output.cause_of_failure()
        if cause is not None and cause.is_guess and not self._route.has_records:
            return None  # a console shows little of the output, so its last lines are not the command's
        return cause

    def _cause_in_message(self, first_line: str | None) -> Cause | None:
        """The whole message, unless it quotes a failed test or a line that a rule knows."""
        summary = self.summary.findings() if self.summary else Findings()
        quoted = summary.cause if summary.error else None
        if not first_line:
            return quoted
        message = self._message if self._message and self._message.first == first_line else ErrorMessage(first_line)
        whole = message.cause(quoted.advice if quoted else self._advice_without_output())
        if quoted is None or quoted.kind in _CAUSES_WITH_WHOLE_MESSAGE:
            return whole
        if not summary.failures and quoted.text.startswith(safe(first_line.strip())[:100]):
            return whole
        text = wording.ERROR_SUFFIX.sub("", quoted.text)
        return replace(quoted, text=text, excerpt=quoted.excerpt if summary.failures else whole.excerpt)

    def _advice_without_output(self) -> str | None:
        if not self._has_command_failed():
            return None
        return wording.PRINTED_NOTHING if self._route.has_records else wording.OUTPUT_ELSEWHERE
