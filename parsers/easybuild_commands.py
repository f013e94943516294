"""The commands that EasyBuild runs: their text, their output files, and the parser of their output."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Callable

from ebwatch.parsers import easybuild_wording as wording
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.formats.slurm import JobEnd
from ebwatch.parsers.output import OutputParser
from ebwatch.parsers.parser_errors import ParserErrors
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Command, Session

_MAX_COMMAND = 20_000
_MAX_THREADS = 256
_KEEPS_TEST_INSTALLATION = (5, 4, 1)
_MAX_MODULES, _MAX_VARIABLES, _MAX_FAILED = 200, 30, 1000


@dataclass
class Route:
    """Where the lines without EasyBuild's prefix go: to `continuation` while it is set, else to `sink`."""

    sink: OutputParser | None = None
    continuation: Callable[[str], bool] | None = None  # returns whether it took the line
    headline: str | None = None  # what to show, among the output, for the line just taken
    has_records: bool = False  # this is a log, and not only the console


def advance(session: Session) -> float | None:
    """Count a step of progress, and return its time."""
    session.advances += 1
    return wording.record_time(session.last_time)


class CommandMessages:
    """Handles the messages about commands, and keeps `session.commands` true."""

    def __init__(self, session: Session, route: Route, rules: Rules, errors: ParserErrors, suite: str | None) -> None:
        self._session, self._route, self._rules, self._errors = session, route, rules, errors
        self.earlier = Findings()  # of this easyconfig's finished commands
        self.output: OutputParser | None = OutputParser(rules, errors, suite)  # of the latest command
        self.exit_code: int | None = None
        self.failed_output: OutputParser | None = None  # of the last command in this step that failed
        self.failed_command: Command | None = None
        self._traced_output_file: str | None = None  # of the latest command
        self._next_exit_code: int | None = None  # of the command whose output is logged next
        self._text_so_far = ""  # of a command that spreads over several lines
        self._next_output_file: str | None = None
        self._output_files: tuple[str, ...] = ()  # newest first
        route.sink = self.output

    def new_parser(self) -> OutputParser:
        return OutputParser(self._rules, self._errors)

    def begin_package(self) -> None:
        self._session.commands, self._session.last_command = [], None
        self.earlier = Findings()
        self.failed_output = self.failed_command = None
        self.output = self.exit_code = self._route.sink = None

    def begin_step(self, name: str) -> None:
        self._session.commands = []
        self.retire_output()
        self.failed_output = self.failed_command = None
        if name in ("build", "test"):
            self.earlier = replace(self.earlier, progress=None)

    def finish(self) -> None:
        """The latest command will print no more."""
        if self.output is not None:
            self.output.finish(self.exit_code)
            if self._session.seen and self.exit_code is None:
                self.end_job(self.output.job_end)  # Slurm's message may be glued to a line of the output

    def end_job(self, end: JobEnd | None) -> bool:
        """Returns whether Slurm has ended eb itself."""
        session = self._session
        # In a log with records, a Slurm step is one that a command started, and EasyBuild outlives it.
        if end is None or (self._route.has_records and not end.whole_job):
            return False
        had_ended = session.verdict == "succeeded" or (session.verdict == "failed" and not end.out_of_memory)
        if not had_ended:
            session.job_end, session.package.verdict = end, end.state
            session.commands, self._route.continuation = [], None
        return True

    def note_exit_code(self) -> None:
        """eb may run other commands before it reports a failure. Of parallel ones, it does not say which has ended."""
        if self.exit_code:
            self.failed_output, self.failed_command = self.output, self.latest_command()

    def latest_command(self) -> Command | None:
        command = self._session.last_command
        if command is None or sum(one.parallel for one in self._session.commands) > 1:
            return None
        return replace(command, output_file=command.output_file or self._traced_output_file)

    def parallel_command(self, text: str) -> Command | None:
        """The parallel command with this text, unless several have it."""
        same = [one for one in self._session.commands if one.parallel and one.text.strip() == text.strip()]
        if len(same) != 1:
            return None
        return replace(same[0], output_file=None)  # the records of threads interleave, so it may be another's

    def on_failed_command(self, text: str) -> None:
        """5.x says at last which command has failed."""
        command, found, _ = text.rpartition("' failed with exit code ")
        if found and self.failed_command is None:
            self.failed_command = self.parallel_command(command) or Command(command[:_MAX_COMMAND])

    def retire_output(self) -> None:
        if self.output is not None:
            self.output.finish(self.exit_code or 0)
            findings = self.output.findings()
            if findings.advances:
                self.earlier = merge([self.earlier, findings])
                self.note_failures(findings)
        self.output = self.exit_code = self._route.sink = None

    def note_failures(self, findings: Findings) -> None:
        """A package can run tests with several commands, and others follow them."""
        package, command = self._session.package, self.latest_command()
        names = [*findings.failed_suites, *(one.failure.id for one in findings.failures if not one.failure.suite)]
        if names and len(package.failed_in) < _MAX_FAILED:
            found = dict.fromkeys(filter(None, names[:_MAX_FAILED]), command or Command(""))
            package.failed_in = {**found, **package.failed_in}

    def on_module_directory(self, path: str) -> None:
        package = self._session.package
        if package.environment.module_directory is None:
            package.environment = replace(package.environment, module_directory=path)

    def on_module(self, name: str) -> None:
        """eb checks that each module exists before it loads them. It checks the toolchain last, but loads it first."""
        package = self._session.package
        modules = package.environment.modules
        is_known = any(f"/{one}".endswith(f"/{name}") for one in modules)  # in a hierarchy, by a longer name
        if package.step == "prepare" and not is_known and len(modules) < _MAX_MODULES:
            is_toolchain = "-".join(name.split("/")[-2:]) in os.path.basename(package.build_directory or "")
            modules = (name, *modules) if is_toolchain else (*modules, name)
            package.environment = replace(package.environment, modules=modules)

    def on_variable(self, text: str) -> None:
        """Other steps set the compilers' many flags, and those of modules that eb soon removes."""
        package = self._session.package
        if package.step in ("configure", "build", "test"):
            name, _, value = text.partition(" set to ")
            others = [one for one in package.environment.variables if not one.startswith(f"{name}=")]
            variables = (*others, f"{name}={value}")[-_MAX_VARIABLES:]
            package.environment = replace(package.environment, variables=variables)

    def _note_test_installation(self) -> None:
        session, package = self._session, self._session.package
        text = session.last_command.text.strip() if session.last_command else ""
        is_installation = text.startswith("export PYTHONPATH=") and " --prefix=" in text
        is_for_tests = is_installation and package.step in ("test", "extensions")
        if is_for_tests and session.easyblocks_release < _KEEPS_TEST_INSTALLATION:
            package.environment = replace(package.environment, test_installation=text)

    def _begin(self, command: Command) -> None:
        self.retire_output()
        self._note_test_installation()
        self._traced_output_file = None
        command.started = advance(self._session)
        package = self._session.package
        command.environment = package.environment
        command.likely_directory = None if package.step == "extensions" else package.start_directory
        self._session.last_command = command
        self._session.commands = [*(one for one in self._session.commands[-500:] if one.parallel), command]

    def on_output_file(self, _: str) -> None:
        self._route.continuation = self._output_file_line

    def _output_file_line(self, line: str) -> bool:
        if line.startswith("\toutput will be logged to "):
            self._add_output_file(line.partition(" logged to ")[2])
        return True

    def on_quoted_output_file(self, text: str) -> None:
        self._route.continuation = self._quoted_output_file_line
        self._quoted_output_file_line(text)

    def _quoted_output_file_line(self, line: str) -> bool:
        _, found, path = line.rpartition('" will be logged to ')
        if found:
            self._add_output_file(path)
        return True

    def _add_output_file(self, path: str) -> None:
        self._next_output_file = path
        self._output_files = (path, *self._output_files[:_MAX_THREADS])

    def on_command(self, text: str) -> None:
        self._begin(Command(text[:_MAX_COMMAND]))
        self._route.continuation = self._command_line

    def on_shell_command(self, directory: str | None) -> None:
        self._note_start_directory(directory)
        self._begin(Command("", directory=directory, output_file=self._next_output_file))
        self._next_output_file, self._route.continuation = None, self._command_line

    def _note_start_directory(self, directory: str | None) -> None:
        """eb's first commands look for the modules tool, and run where eb was started."""
        session = self._session
        if directory and session.run.directory is None and not session.packages_begun and session.options:
            session.run = replace(session.run, directory=directory)

    def on_quoted_command(self, text: str) -> None:
        self.on_shell_command(None)
        self._text_so_far, self._route.continuation = "", self._quoted_command_line
        self._quoted_command_line(text)

    def _quoted_command_line(self, line: str) -> bool:
        """The last line ends in `' in DIRECTORY`. A line of the command may too, but hardly with an absolute path."""
        command = self._session.commands[-1]
        line = self._take_thread(command, line)
        end, found, directory = line.rpartition("' in ")
        if found:
            command.text, command.directory = (self._text_so_far + end)[:_MAX_COMMAND], directory
        if found and directory.startswith("/"):
            self._note_start_directory(directory)
            self._route.continuation = None
        elif len(self._text_so_far) < _MAX_COMMAND:
            self._text_so_far += f"{line}\n"
        return True

    def on_traced_command(self, _: str) -> None:
        self._begin(Command(""))
        self._route.continuation = self._command_line

    def _command_line(self, line: str) -> bool:
        """More of a command's text, or else the start of its output, which 4.x streams to the console."""
        command = self._session.commands[-1]
        if wording.TRACE_DETAIL.match(line):
            if saved := wording.TRACED_OUTPUT.match(line):
                self._traced_output_file = f"{saved[1]}/out.txt"
            return True
        # In 4.x the last line of the text ends in a space.
        is_complete = command.directory is None and command.text.endswith(" ")
        if not line.startswith("\t") and (is_complete or not self._route.has_records):
            self._route.continuation = None
            self._route.sink = self.output = self.new_parser()
            return False
        line = self._take_thread(command, line)
        if len(command.text) < _MAX_COMMAND:
            command.text = f"{command.text}\n{line}" if command.text else line.removeprefix("\t")
        return True

    def _take_thread(self, command: Command, line: str) -> str:
        """Note the thread that the line names at its end, if any, and return the line without it."""
        thread = wording.THREAD.search(line)
        if thread is None:
            return line
        command.thread, command.possible_files = int(thread[1]), self._output_files
        command.output_file = command.output_file or next(iter(self._output_files), None)
        self._session.commands = [
            one for one in self._session.commands if one is command or one.thread != command.thread
        ]
        return line[: thread.start()]

    def on_traced_end(self, code: str) -> None:
        self.exit_code = int(code)
        self.note_exit_code()
        self._session.commands = []

    def on_captured(self, text: str) -> None:
        """A line, or as much of one as had arrived; the formats take a verdict on a line of its own."""
        self.output = self.output or self.new_parser()
        for command in self._session.commands[-1:]:
            command.streamed = True
        if text:
            self.output.line(text)
            self._route.headline = text

    def _expect_output(self, exit_code: int | None) -> None:
        """The whole output follows. It replaces what was streamed or logged of the same command before."""
        session = self._session
        if any(command.parallel for command in session.commands):
            self.retire_output()
        elif session.last_command is not None:
            session.last_command.logged = True
            self._route.headline = f"== output of: {session.last_command.text.strip()[:300]}"
        session.commands = [command for command in session.commands if command.parallel]
        session.logged_outputs += 1
        self.exit_code, self._next_exit_code, self._route.continuation = exit_code, None, None
        self._route.sink = self.output = self.new_parser()
        self.note_exit_code()
        advance(self._session)

    def on_exited(self, text: str) -> None:
        self._route.continuation = self._exited_line
        self._exited_line(text)

    def _exited_line(self, line: str) -> bool:
        if exited := wording.EXITED.search(line, max(0, len(line) - 60)):
            self._expect_output(int(exited[1]))
        return True

    def on_completed(self, text: str) -> None:
        self.exit_code = self._next_exit_code = wording.exit_code(text)
        self.note_exit_code()
        self._session.commands = [command for command in self._session.commands if command.parallel]
        self._route.continuation = self._completed_line
        advance(self._session)

    def on_completed_after_output(self, text: str) -> None:
        self.exit_code = wording.exit_code(text)
        self.note_exit_code()
        self.finish()
        advance(self._session)

    def _completed_line(self, line: str) -> bool:
        if line.startswith("Output (std"):
            self._expect_output(self.exit_code or 0)
        return True

    def on_output(self, _: str) -> None:
        self._expect_output(self._next_exit_code)

    def on_stderr(self, _: str) -> None:
        self._route.sink = self.output
