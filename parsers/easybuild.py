"""EasyBuild 4 and 5: the records of its logs and the lines of its console, around the output of its commands."""

from __future__ import annotations

from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers import python_traceback
from ebwatch.parsers.easybuild_commands import CommandMessages, Route, advance
from ebwatch.parsers.easybuild_console import CRASH, USAGE_ERRORS, ConsoleEndingReader
from ebwatch.parsers.easybuild_errors import ErrorMessages
from ebwatch.parsers.easybuild_message import COMMAND_REPORT
from ebwatch.parsers.easybuild_package import PackageMessages
from ebwatch.parsers.easybuild_plan import MAX_PACKAGES, PlanMessages
from ebwatch.parsers.easybuild_wording import record_time as record_time
from ebwatch.parsers.failures import Cause
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.formats.slurm import job_end
from ebwatch.parsers.parser_errors import ParserErrors
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Command, Installation, Session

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


class EasyBuildParser:
    """Sorts lines into EasyBuild's own and its commands' output. In a log without EasyBuild, all are output.

    It handles the messages about the whole run itself, and gives each other message to the class for its topic.
    """

    def __init__(self, rules: Rules, errors: ParserErrors, suite: str | None = None) -> None:
        self.session = Session()
        self.route = Route()
        self._commands = CommandMessages(self.session, self.route, rules, errors, suite)
        self._package = PackageMessages(self.session, self.route, self._commands)
        self._errors = ErrorMessages(self.session, self.route, self._commands)
        self._plan = PlanMessages(self.session)
        self._console_ending = ConsoleEndingReader(self.session)
        self._findings_of_failure: Findings | None = None  # of the first package that failed
        self._unfinished_message = ""  # the start of one that is spread over several lines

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
        if line.startswith(("slurmstepd", "error: ")):
            return self._slurm_line(line)
        return self._stderr_line(line)

    def _slurm_line(self, line: str) -> bool:
        if not self.session.seen or not self._commands.end_job(job_end(line)):
            return False
        if self._commands.output is not None and self._commands.exit_code is None:
            self._commands.output.line(line)
        self.route.headline = line
        return True

    def _stderr_line(self, line: str) -> bool:
        """A line that may also be another tool's is noted, but not taken."""
        if line.startswith(("WARNING: signal received (", "ERROR: Cancelled by user")):
            self._console_ending.signal()
            if self.session.job_end is None:  # else the signal was Slurm's, which has said why
                self.session.package.verdict = "cancelled"
            return True
        if line.startswith("ERROR: ") and (failed := wording.BUILD_FAILED.match(line)):
            self._last_console_line(line.removeprefix("ERROR: "), failed[1], failed[2] or "")
            return True
        if line.startswith((CRASH, f"ERROR: {python_traceback.HEADING}")):
            self._console_ending.crash()
            self.route.continuation, self.route.headline = self._console_ending.traceback_line, line
            return True
        if line.startswith(COMMAND_REPORT):
            self._errors.begin_command_report()
        if line.startswith(USAGE_ERRORS) and not self.session.is_building:
            self._console_ending.error(line)
            self.session.seen = self.session.seen or line.startswith("eb: ")
        if line.startswith("ERROR: ") and not self.route.has_records:
            self._console_ending.error(line.removeprefix("ERROR: "))
        return False

    def _last_console_line(self, message: str, easyconfig_file: str, quoted: str) -> None:
        self._console_ending.error(message)
        self._errors.last_console_line(message, quoted)
        if self.session.package.name is None and (name := wording.module_name(easyconfig_file)):
            self.session.package.name = name
            self._plan.package_begins(name, None)

    def finish(self) -> None:
        self._commands.finish()

    def findings(self, unfinished: str = "") -> Findings:
        if self.session.completed and self._findings_of_failure is not None:  # with --keep-going
            return self._findings_of_failure
        output = self._commands.output
        unfinished_output = unfinished if self.route.sink is output else ""
        latest = output.findings(unfinished_output) if output else Findings()
        findings = merge([self._commands.earlier, latest])
        if self._errors.summary is not None and not findings.tests.total and not findings.suites:
            summary = self._errors.summary.findings()
            findings = replace(findings, tests=summary.tests, suites=summary.suites, failures=summary.failures)
        if not self.session.seen:
            return replace(findings, error=findings.cause.text) if findings.cause else findings
        if self.session.job_end is not None:
            error, ended_by_slurm = safe(self.session.job_end.reason), not self.session.job_end.out_of_memory
            return replace(findings, error=error, cause=None, ending=None, ended_by_slurm=ended_by_slurm)
        cause = self._errors.cause_of_run()
        run_error = cause.text if cause else None
        ended_by_slurm = findings.ended_by_slurm and run_error == findings.error
        return replace(findings, error=run_error, cause=cause, ending=None, ended_by_slurm=ended_by_slurm)

    def cause_of_failure(self) -> Cause | None:
        if self.session.seen:
            return self._errors.cause_of_run()
        return self._commands.output.cause_of_failure() if self._commands.output else None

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
            self._package.unlock_during_command()
        is_before_5 = (session.version or "4").startswith(("3.", "4."))
        if is_before_5 and not message.startswith(("Started inst", "Captured")):
            # 4.x logs nothing while a command runs, and may log no end for it.
            session.commands = [one for one in session.commands if one.parallel or one.output_file]
        if level == "ERROR":
            self._errors.error_record(message)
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
        for owner in (self._commands, self._plan, self._package, self._errors, self):
            if handler := getattr(owner, f"on_{name}", None):
                handler(found[found.lastindex])
                return name
        raise LookupError(f"no handler for the message {name}")

    def on_split_first_word(self, text: str) -> None:
        """What EasyBuild quotes as a command's first word ends only at a space, so it may hold a newline."""
        self._unfinished_message, self.route.continuation = text, self._split_first_word_line

    def _split_first_word_line(self, line: str) -> bool:
        if " " in line:
            self.route.continuation = None
            self._dispatch(self._unfinished_message + line)
        return True

    def on_version(self, text: str) -> None:
        self.session.version, self.session.host = text.partition(" ")[0], text.rpartition(" ")[2]
        self.session.easyblocks_version = text.partition("easyblocks: ")[2].partition(")")[0] or None

    def on_python(self, version: str) -> None:
        self.session.machine = {**self.session.machine, "python_version": version}

    def on_statistics(self, text: str) -> None:
        self.session.machine = {**self.session.machine, **dict(wording.STATISTIC.findall(text))}

    def on_options(self, text: str) -> None:
        self.session.options = text
        self._plan.command_line(text)
        self.on_resolving("")

    def on_resolving(self, _: str) -> None:
        session = self.session
        session.between_entries, session.completed = session.completed or session.between_entries, False

    def on_run_begins(self, _: str) -> None:
        self._console_ending.run_begins()
        if not self.session.packages_begun:  # its ending came first, and the lines that follow say more
            self.session.package, self.session.failure, self.session.failed_package = Installation(), None, None
            self._errors.summary = self.route.sink = None

    def on_cleaned_up(self, _: str) -> None:
        self._console_ending.cleaned_up()

    def on_directory(self, path: str) -> None:
        self.session.directory = self.session.directory or path  # an easystack makes another for each entry

    def on_plan(self, text: str) -> None:
        self._plan.resolved(text)
        self._forget_survived_error()

    def _forget_survived_error(self) -> None:
        self.session.later_error = None
        if not self.session.packages_begun:
            self.session.package.error = None

    def on_processing(self, path: str) -> None:
        session = self.session
        if session.failed_without_a_word:  # with --keep-going
            self._errors.on_failed(None)
        if session.package.name is not None:
            self._retire_package()
        elif not session.packages_begun:
            self._plan.first_package_begins()
        session.later_error, session.between_entries, session.completed = None, False, False
        self.session.package = Installation(easyconfig_file=path, started=advance(self.session))
        self.session.packages_begun += 1
        self.session.job_end = None  # a requeued job appends to its output file
        self._commands.begin_package()
        self._errors.summary = None

    def _retire_package(self) -> None:
        session = self.session
        if session.package.verdict == "failed":
            self._errors.note_cause()  # a console's message has had further lines
        session.run = replace(session.run, finished=(*session.run.finished[-MAX_PACKAGES:], session.package))
        if session.failed_package is session.package:
            self._findings_of_failure = self.findings()
            self._commands.note_failures(self._findings_of_failure)

    def on_package(self, name: str) -> None:
        if self.session.package.name is not None:
            self.on_processing("")
        package = self.session.package
        package.name, package.started = name, package.started or advance(self.session)
        self.session.packages_begun = max(1, self.session.packages_begun)
        self._plan.package_begins(name, package.easyconfig_file)

    def on_closing(self, _: str) -> None:
        package = self.session.package
        if package.verdict in (None, "cancelled") and package.error is not None and not package.steps_passed:
            self._errors.on_failed(package.error)
        elif package.at_last_step:
            self._errors.on_succeeded("")

    def on_tally(self, text: str) -> None:
        session = self.session
        succeeded, _, total = text.partition(" out of ")
        self._forget_survived_error()
        session.between_entries, session.completed = False, True
        if succeeded != total and session.failure is None:
            self._errors.fail_with_no_error()

    def on_submitted(self, jobs: str) -> None:
        self._plan.submitted(jobs)
        self.on_tally("0 out of 0")

    def on_summary(self, _: str) -> None:
        self.route.continuation = self._summary_line

    def _summary_line(self, line: str) -> bool:
        if entry := wording.SUMMARY_ENTRY.match(line):
            verdict, name = entry.groups()
            self._plan.named_in_summary(name)
            if verdict == "FAILED" and name == self.session.package.name and not self.session.package.failure:
                self._errors.fail_with_no_error()
        if not line.startswith("   * "):
            return False
        if self.route.sink is not None:
            self.route.headline = line
        return True
