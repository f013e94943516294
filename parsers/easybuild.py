"""EasyBuild 4 and 5: the records of its logs and the lines of its console, around the output of its commands."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.model import Ending, Progress
from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers import python_traceback
from ebwatch.parsers.easybuild_commands import CommandMessages, Route, advance
from ebwatch.parsers.easybuild_console import CRASH, USAGE_ERRORS, ConsoleEndingReader
from ebwatch.parsers.easybuild_message import COMMAND_REPORT, CommandReports, ErrorMessage
from ebwatch.parsers.easybuild_plan import MAX_PACKAGES, PlanMessages
from ebwatch.parsers.easybuild_wording import record_time as record_time
from ebwatch.parsers.failures import Cause
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.formats.slurm import JobEnd, job_end
from ebwatch.parsers.output import OutputParser
from ebwatch.parsers.parser_errors import ParserErrors
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import LAST_STEPS, Command, Installation, Session, StepTimes

OWN_STARTS = (
    "== ",
    "  >> ",
    "# output for ",
    "WARNING: signal ",
    "ERROR: ",
    "slurmstepd",
    "error: ",
    CRASH,
    *USAGE_ERRORS,
)
FIRST_CHARACTERS = frozenset(start[0] for start in OWN_STARTS)
_MAX_STEPS = 400
_OWN_CAUSES = ("sanity-check", "pip-check")  # all lines of such a message matter


class EasyBuildParser:
    """Sorts lines into EasyBuild's own and its commands' output. In a log without EasyBuild, all are output."""

    def __init__(self, rules: Rules, errors: ParserErrors, suite: str | None = None) -> None:
        self.session = Session()
        self.route = Route()
        self._commands = CommandMessages(self.session, self.route, rules, errors, suite)
        self._plan = PlanMessages(self.session)
        self._findings_of_failure: Findings | None = None  # of the first package that failed
        self._unfinished_message = ""  # the start of one that is spread over several lines
        self._summary: OutputParser | None = None  # of the latest error message or summary of failed tests
        self._message: ErrorMessage | None = None  # the latest
        self._reports = CommandReports()
        self._first_cause: Cause | None = None  # of `session.failure`
        self._console_ending = ConsoleEndingReader(self.session)
        self._traceback = python_traceback.TracebackReader()

    def own_line(self, line: str) -> bool:
        """Take the line if it is EasyBuild's."""
        if line.startswith("== "):
            if record := wording.RECORD.match(line):
                self._record(record[1], record[2], line[record.end() :])
                return True
            return self._console(line[len("== ") :])
        if line.startswith("  >> "):
            return self._console(line[len("  >> ") :]) or self.session.seen
        if line.startswith(("# output for command: ", "# output for interactive command: ")) and not self.session.seen:
            self.session.commands = [Command(line.partition(": ")[2].strip())]
            return True
        if line.startswith(("WARNING: signal received (", "ERROR: Cancelled by user")):
            self._console_ending.signal()
            if self.session.job_end is None:  # else the signal was Slurm's, which has said why
                self.session.package.verdict = "cancelled"
            return True
        if line.startswith("ERROR: ") and (failed := wording.BUILD_FAILED.match(line)):
            self._console_ending.error(line.removeprefix("ERROR: "))
            self._on_last_line(line.removeprefix("ERROR: "), failed[1], failed[2] or "")
            return True
        if line.startswith(COMMAND_REPORT):
            self._reports.begin()
            self.route.continuation = self._report_line
        if line.startswith((CRASH, f"ERROR: {python_traceback.HEADING}")):
            self._console_ending.crash()
            self.route.continuation, self.route.headline = self._console_ending.traceback_line, line
            return True
        if line.startswith(USAGE_ERRORS) and not self.session.is_building:
            self._console_ending.error(line)
            self.session.seen = self.session.seen or line.startswith("eb: ")
        if line.startswith("ERROR: ") and not self.route.has_records:
            self._console_ending.error(line.removeprefix("ERROR: "))  # it may yet be another tool's
        if line.startswith(("slurmstepd", "error: ")) and self.session.seen and self._end_job(job_end(line)):
            if self._commands.output is not None and self._commands.exit_code is None:
                self._commands.output.line(line)
            self.route.headline = line
            return True
        return False

    def finish(self) -> None:
        if self._commands.output is not None:
            self._commands.output.finish(self._commands.exit_code)
            if self.session.seen and self._commands.exit_code is None:
                self._end_job(self._commands.output.job_end)  # it was glued to a line of the output

    def _end_job(self, end: JobEnd | None) -> bool:
        # In a log with records, a step is one that a command started, and EasyBuild outlives it.
        if end is None or (self.route.has_records and not end.whole_job):
            return False
        settled = self.session.verdict == "succeeded" or (self.session.verdict == "failed" and not end.out_of_memory)
        if not settled:
            self.session.job_end, self.session.package.verdict = end, end.state
            self.session.commands, self.route.continuation = [], None
        return True

    def _report_line(self, line: str) -> bool:
        if line.startswith(COMMAND_REPORT) or self._reports.line(line):
            self.route.headline = line
            return True
        self.route.continuation = None
        return False

    def _on_last_line(self, line: str, easyconfig_file: str, quoted: str) -> None:
        """A pasted console may lack its start, and have the first copy of the message cut by the terminal's width."""
        package = self.session.package
        first, *rest = quoted.removesuffix(")").rstrip("'\"").split("\\n")
        is_cut = package.error is not None and package.error != first and first.startswith(package.error)
        if first and not self.route.has_records and (is_cut or package.verdict != "failed"):
            package.error = first
            self._on_failed(first)
            self._begin_message(first)
            for text in filter(None, rest):
                self._message_line(text)
                if self._summary is not None:
                    self._summary.line(text)
        else:
            self._on_failed(line)
        self.route.continuation = None
        if package.name is None and (name := wording.module_name(easyconfig_file)):
            package.name = name
            self._plan.package_begins(name, None)

    def findings(self, unfinished: str = "") -> Findings:
        if self.session.completed and self._findings_of_failure is not None:  # with --keep-going
            return self._findings_of_failure
        live = unfinished if self.route.sink is self._commands.output else ""
        findings = merge(
            [self._commands.earlier, self._commands.output.findings(live) if self._commands.output else Findings()]
        )
        if self._summary is not None and not findings.tests.total and not findings.suites:
            summary = self._summary.findings()
            findings = replace(findings, tests=summary.tests, suites=summary.suites, failures=summary.failures)
        if not self.session.seen:
            return replace(findings, error=findings.cause.text) if findings.cause else findings
        if self.session.job_end is not None:
            error, ended_by_slurm = safe(self.session.job_end.reason), not self.session.job_end.out_of_memory
            return replace(findings, error=error, cause=None, ending=None, ended_by_slurm=ended_by_slurm)
        cause = self._cause_of_run()
        run_error = cause.text if cause else None
        ended_by_slurm = findings.ended_by_slurm and run_error == findings.error
        return replace(findings, error=run_error, cause=cause, ending=None, ended_by_slurm=ended_by_slurm)

    def cause_of_failure(self) -> Cause | None:
        if self.session.seen:
            return self._cause_of_run()
        return self._commands.output.cause_of_failure() if self._commands.output else None

    def _cause_of_run(self) -> Cause | None:
        session = self.session
        if session.failed_package not in (None, session.package):
            return self._first_cause
        fatal = session.later_error or session.console.error
        if fatal and (session.console.crashed or (session.package.verdict != "failed" and session.verdict == "failed")):
            return Cause(safe(wording.ERROR_SUFFIX.sub("", fatal[:2000])))
        return self._explain()

    def _has_command_failed(self) -> bool:
        message = self.session.package.error
        return bool(wording.COMMAND_FAILED.search(message, 0, 200) if message else self._commands.exit_code)

    def _explain(self) -> Cause | None:
        """EasyBuild's own message, unless that only says that a command failed and the output tells why."""
        first = self.session.package.error
        if self.session.failed_without_a_word:
            return Cause(wording.NO_ERROR_LOGGED)
        if first and first == self._traceback.summary:
            return Cause(safe(first))
        output = (self._commands.failed_output or self._commands.output) if self._has_command_failed() else None
        if output is not None and output.job_end is not None:
            return Cause(safe(output.job_end.reason))
        # A console shows little of the output, so its last lines are not the command's.
        printed = output.cause_of_failure() if output else None
        if printed is not None and (self.route.has_records or not printed.is_guess):
            return printed
        summary = self._summary.findings() if self._summary else Findings()
        quoted = summary.cause if summary.error else None
        if not first:
            return quoted
        message = self._message if self._message and self._message.first == first else ErrorMessage(first)
        whole = message.cause(quoted.advice if quoted else self._advice_without_output())
        if quoted is None or quoted.kind in _OWN_CAUSES:
            return whole
        if not summary.failures and quoted.text.startswith(safe(first.strip())[:100]):
            return whole
        text = wording.ERROR_SUFFIX.sub("", quoted.text)
        return replace(quoted, text=text, excerpt=quoted.excerpt if summary.failures else whole.excerpt)

    def _advice_without_output(self) -> str | None:
        if not self._has_command_failed():
            return None
        return wording.PRINTED_NOTHING if self.route.has_records else wording.OUTPUT_ELSEWHERE

    def _record(self, time: str, level: str, message: str) -> None:
        session = self.session
        if not self.route.has_records:
            self.route.has_records = session.seen = True
            session.started = record_time(time)
            session.run = replace(session.run, started=session.run.started or session.started)
        session.last_time = time
        if self.route.sink is self._commands.output and self._commands.exit_code is not None:
            self.finish()
        self.route.sink = self.route.continuation = None
        if session.commands and message.startswith("Removing lock "):
            self._on_unlock_during_command()
        if (session.version or "4").startswith(("3.", "4.")) and not message.startswith(("Started inst", "Captured")):
            # 4.x logs nothing while a command runs, and may log no end for it.
            session.commands = [one for one in session.commands if one.parallel or one.output_file]
        if level == "ERROR":
            self._error(message)
        else:
            self._dispatch(message)
        if not session.commands and session.package.awaited_lock is None:
            session.advances += 1

    def _console(self, message: str) -> bool:
        if self.route.has_records:  # --logtostdout prints both
            return wording.MESSAGE.match(message) is not None
        shows_output = self.route.sink is not None
        if (name := self._dispatch(message)) is None:
            return False
        if shows_output and name in wording.SHOWN_AS_OUTPUT:
            self.route.headline = f"== {message}"
        self.session.seen = True
        if self.route.sink is None and self.session.package.verdict is None:
            self.route.sink = self._commands.output = self._commands.output or self._commands.new_parser()
        return True

    def _dispatch(self, message: str) -> str | None:
        """Call the message's handler, and return its name. None for a message that has none."""
        found = wording.MESSAGE.match(message)
        if found is None or found.lastindex is None:
            return None
        self.route.continuation = None
        name = wording.MESSAGE_NAMES[found.lastindex - 1]
        handler = getattr(self._commands, f"on_{name}", None) or getattr(self._plan, f"on_{name}", None)
        (handler or getattr(self, f"_on_{name}"))(found[found.lastindex])
        return name

    def _error(self, message: str) -> None:
        package = self.session.package
        prefix = wording.ERROR.match(message)
        message = message[prefix.end() :] if prefix else message
        if message.startswith(python_traceback.HEADING):  # 4.x, as it exits
            self.route.continuation = self._traceback_line
        elif package.verdict == "succeeded":
            self.session.later_error, self.route.headline = message, f"== ERROR: {message}"
        elif package.verdict is None:
            package.error = message
            self.route.headline = f"== ERROR: {message}"
            if message.startswith(('cmd "', "cmd '")):
                self._commands.on_exited(message)
            else:
                self._begin_message(message)
        elif message.startswith("Cancelled by user"):
            package.verdict = "cancelled"

    def _begin_message(self, first: str) -> None:
        self._on_test_summary(first)
        self._message, self.route.continuation = ErrorMessage(first), self._message_line

    def _message_line(self, line: str) -> bool:
        """The rules see the message too. The call stack after it is EasyBuild's, and says nothing of the build."""
        if line == "Callstack:":
            self.route.continuation = lambda frame: frame.startswith("\t")
            return True
        if self._message is not None and not self._message.is_complete and not line.startswith(("== ", "ERROR: ")):
            self._message.add(line)
        return False

    def _traceback_line(self, line: str) -> bool:
        self._traceback.line(line)
        package, summary = self.session.package, self._traceback.summary
        if summary is not None and package.error != summary:
            package.error = summary
            self._on_failed(summary)
            self.route.continuation = self._traceback_line
        return True

    def _on_version(self, text: str) -> None:
        self.session.version, self.session.host = text.partition(" ")[0], text.rpartition(" ")[2]
        self.session.easyblocks_version = text.partition("easyblocks: ")[2].partition(")")[0] or None

    def _on_python(self, version: str) -> None:
        self.session.machine = {**self.session.machine, "python_version": version}

    def _on_statistics(self, text: str) -> None:
        self.session.machine = {**self.session.machine, **dict(wording.STATISTIC.findall(text))}

    def _on_results(self, paths: str) -> None:
        self.session.package.log = paths.partition(", /")[0]

    def _on_parallelism(self, number: str) -> None:
        self.session.package.cores = int(number)

    def _on_easyblock(self, name: str) -> None:
        self.session.package.easyblock = self.session.package.easyblock or name

    def _on_dumped(self, path: str) -> None:
        self.session.package.dumped_easyconfig = self.session.package.dumped_easyconfig or path

    def _on_options(self, text: str) -> None:
        self.session.options = text
        self._plan.command_line(text)
        self._on_resolving("")

    def _on_resolving(self, _: str) -> None:
        session = self.session
        session.between_entries, session.completed = session.completed or session.between_entries, False

    def _on_run_begins(self, _: str) -> None:
        self._console_ending.run_begins()
        if not self.session.packages_begun:  # its ending came first, and the lines that follow say more
            self.session.package, self.session.failure, self.session.failed_package = Installation(), None, None
            self._summary = self.route.sink = None

    def _on_cleaned_up(self, _: str) -> None:
        self._console_ending.cleaned_up()

    def _on_directory(self, path: str) -> None:
        self.session.directory = self.session.directory or path  # an easystack makes another for each entry

    def _on_plan(self, text: str) -> None:
        self._plan.resolved(text)
        self._forget_survived_error()

    def _forget_survived_error(self) -> None:
        self.session.later_error = None
        if not self.session.packages_begun:
            self.session.package.error = None

    def _on_processing(self, path: str) -> None:
        session = self.session
        if session.failed_without_a_word:  # with --keep-going
            self._on_failed(None)
        if session.package.name is not None:
            self._retire_package()
        elif not session.packages_begun:
            self._plan.first_package_begins()
        session.later_error, session.between_entries, session.completed = None, False, False
        self.session.package = Installation(easyconfig_file=path, started=advance(self.session))
        self.session.packages_begun += 1
        self.session.job_end = None  # a requeued job appends to its output file
        self._commands.begin_package()
        self._summary = None

    def _retire_package(self) -> None:
        session = self.session
        if session.package.verdict == "failed":
            self._note_cause()  # a console's message has had further lines
        session.run = replace(session.run, finished=(*session.run.finished[-MAX_PACKAGES:], session.package))
        if session.failed_package is session.package:
            self._findings_of_failure = self.findings()
            self._commands.note_failures(self._findings_of_failure)

    def _on_package(self, name: str) -> None:
        if self.session.package.name is not None:
            self._on_processing("")
        package = self.session.package
        package.name, package.started = name, package.started or advance(self.session)
        self.session.packages_begun = max(1, self.session.packages_begun)
        self._plan.package_begins(name, package.easyconfig_file)

    def _on_build_directory(self, path: str) -> None:
        self.session.package.build_directory = self.session.package.build_directory or path

    def _on_install_directory(self, path: str) -> None:
        self.session.package.install_directory = self.session.package.install_directory or path

    def _on_start_directory(self, path: str) -> None:
        self.session.package.start_directory = path

    def _on_step(self, name: str) -> None:
        package, now = self.session.package, advance(self.session)
        if package.step == "extensions" and package.extensions is not None:
            package.extensions = replace(package.extensions, done=package.extensions.total or 0)
        self._end_step(now)
        self.route.headline = f"== {name} step"
        package.steps = [*package.steps[-_MAX_STEPS:], StepTimes(name, now)]
        package.error = package.awaited_lock = package.verdict = package.failure = None
        package.running_extensions, package.failed_extension = (), None
        package.at_last_step, package.left_in_mid_step = name in LAST_STEPS, False
        self.session.job_end = None
        self.session.commands = []
        self._commands.retire_output()
        self._commands.failed_output = self._commands.failed_command = None
        if name in ("build", "test"):
            self._commands.earlier = replace(self._commands.earlier, progress=None)

    def _end_step(self, now: float | None) -> None:
        for step in self.session.package.steps[-1:]:
            if now is not None and step.started is not None:
                step.seconds = now - step.started

    def _on_console_step(self, title: str) -> None:
        if not self.route.has_records:
            self._on_step(wording.CONSOLE_STEPS[title])

    def _on_took(self, text: str) -> None:
        if self.session.package.left_in_mid_step:  # an exception ends the step first, and a signal the lock
            self._on_signal()
        if not self.route.has_records and self.session.package.steps:
            parts = () if "<" in text else wording.TOOK.findall(text)
            seconds = sum(int(number) * {"hour": 3600, "min": 60, "sec": 1}[unit] for number, unit in parts)
            self.session.package.steps[-1].seconds = seconds

    def _on_extension(self, text: str) -> None:
        number, _, total = text.rpartition("(")[2].partition("/")
        self.session.package.extensions = Progress(int(number) - 1, int(total), "extensions")
        self.session.package.running_extensions = (text.partition(" ")[0],)
        advance(self.session)

    def _on_extensions(self, text: str) -> None:
        words = text.split()
        self.session.package.extensions = Progress(int(words[0]), int(words[3]), "extensions")
        names = text.partition("running: ")[2].rstrip(")").split(", ")
        self.session.package.running_extensions = tuple(name for name in names if name not in ("", "..."))

    def _on_extension_failed(self, name: str) -> None:
        self.session.package.failed_extension = name

    def _on_background(self, name: str) -> None:
        for command in self.session.commands[-1:]:
            if command.output_file is None and not command.parallel:
                command.extension = name
        package = self.session.package
        package.running_extensions = (*package.running_extensions, name)

    def _on_extension_done(self, name: str) -> None:
        self.session.commands = [command for command in self.session.commands if command.extension != name]
        advance(self.session)

    def _on_split_first_word(self, text: str) -> None:
        """What EasyBuild quotes as a command's first word ends only at a space, so it may hold a newline."""
        self._unfinished_message, self.route.continuation = text, self._split_first_word_line

    def _split_first_word_line(self, line: str) -> bool:
        if " " in line:
            self.route.continuation = None
            self._dispatch(self._unfinished_message + line)
        return True

    def _on_completed_after_output(self, text: str) -> None:
        self._commands.exit_code = wording.exit_code(text)
        self._commands.note_exit_code()
        self.finish()
        advance(self.session)

    def _on_test_summary(self, message: str) -> None:
        if totals := wording.TEST_TOTALS.match(message):
            self.session.package.failed_tests = int(totals[1]) + int(totals[2])
        # "Too many failed tests" follows the summary that names them.
        if self._summary is None or not self._summary.findings().suites:
            self._summary = self._commands.new_parser()
        self.route.sink = self._summary
        if message:
            self._summary.line(message)

    def _on_lock(self, path: str) -> None:
        self.session.package.lock, self.session.package.awaited_lock = path, None

    def _on_lock_wait(self, path: str) -> None:
        self._on_lock_found(path)
        self.session.package.waits_for_lock = True

    def _on_lock_found(self, path: str) -> None:
        package = self.session.package
        limit = self.session.option("wait-on-lock-limit") or self.session.option("wait-on-lock")
        package.waits_for_lock = limit not in (None, "0")  # only the console says that it waits
        self.route.headline = f"== waiting for the lock {path}"
        if package.awaited_lock is None:
            package.awaited_lock, package.awaited_since = path, record_time(self.session.last_time)

    def _on_unlock(self, _: str) -> None:
        package = self.session.package
        package.lock = None
        if package.left_in_mid_step:  # the signal's handler has removed it already
            self._on_signal()
        elif package.verdict is None and package.error is None:
            package.steps_passed, package.left_in_mid_step = package.at_last_step, not package.at_last_step

    def _on_unlock_during_command(self) -> None:
        """Only a signal makes eb do anything while it waits for a command. 4.x may log no end for a command."""
        if any(command.output_file and not command.parallel for command in self.session.commands):
            self._on_signal()

    def _on_signal(self) -> None:
        package = self.session.package
        if package.verdict is None and package.error is None:
            package.verdict = "cancelled"

    def _on_partial(self, _: str) -> None:
        self.session.package.is_partial = True

    def _on_stopping(self, _: str) -> None:
        self.session.package.is_partial = self.session.package.at_last_step = True

    def _on_last_step_skipped(self, _: str) -> None:
        self.session.package.at_last_step = True

    def _on_closing(self, _: str) -> None:
        package = self.session.package
        if package.verdict in (None, "cancelled") and package.error is not None and not package.steps_passed:
            self._on_failed(package.error)
        elif package.at_last_step:
            self._on_succeeded("")

    def _on_tally(self, text: str) -> None:
        session = self.session
        succeeded, _, total = text.partition(" out of ")
        self._forget_survived_error()
        session.between_entries, session.completed = False, True
        if succeeded != total and session.failure is None:
            self._fail_with_no_error()

    def _on_submitted(self, jobs: str) -> None:
        self._plan.submitted(jobs)
        self._on_tally("0 out of 0")

    def _on_summary(self, _: str) -> None:
        self.route.continuation = self._summary_line

    def _summary_line(self, line: str) -> bool:
        if entry := wording.SUMMARY_ENTRY.match(line):
            self._plan.named_in_summary(entry[2])
            if entry[1] == "FAILED" and entry[2] == self.session.package.name and not self.session.package.failure:
                self._fail_with_no_error()
        if not line.startswith("   * "):
            return False
        if self.route.sink is not None:
            self.route.headline = line
        return True

    def _fail_with_no_error(self) -> None:
        self.session.package.left_in_mid_step = True
        self._on_failed(None)

    def _conclude(self, verdict: Ending) -> None:
        package = self.session.package
        package.ended, package.verdict = advance(self.session), verdict
        self._end_step(package.ended)
        self.route.headline = f"== {verdict}"
        self.session.commands = []

    def _on_succeeded(self, _: str) -> None:
        package = self.session.package
        if self.session.failed_package is package:  # the error before its log was closed proved harmless
            self.session.failed_package = self.session.failure = None
        package.error, package.failure, package.left_in_mid_step = None, None, False
        self._conclude("succeeded")

    def _on_failed(self, message: str | None) -> None:
        session, package = self.session, self.session.package
        if package.verdict != "failed":
            self.finish()
            package.error = package.error or message
            session.failed_package = session.failed_package or package
            self._note_cause()
            self._note_failed_command()
            self._conclude("failed")
            if message is not None and not self.route.has_records:  # the console has no more of the output
                self._begin_message(message)
                return
        self.route.sink = None

    def _note_cause(self) -> None:
        session, cause = self.session, self._explain() or Cause("EasyBuild gave no reason")
        session.package.failure = cause.text
        if session.failed_package is session.package:
            session.failure, self._first_cause = cause.text, cause

    def _note_failed_command(self) -> None:
        package, command = self.session.package, self._commands.failed_command
        message = package.error or ""
        if self._has_command_failed():
            package.lacks_output = not self.route.has_records
            if package.lacks_output:
                is_unended = self.session.commands and len(package.running_extensions) <= 1
                traced = self._commands.latest_command() if is_unended else None
                command = traced or self._reports.of_package(package.name) or command
            if command is None and (quoted := wording.QUOTED_COMMAND.search(message[:2000])):
                command = self._commands.parallel_command(quoted[1]) or Command(quoted[1])
            package.failed_command = command
        elif command is not None and command.text.strip() in message:  # as for `pip check` or a sanity check
            package.failed_command = command
        if package.failed_command and package.failed_command.extension:
            package.failed_extension = package.failed_command.extension
        elif package.step == "extensions" and len(package.running_extensions) == 1:
            package.failed_extension = package.running_extensions[0]
