"""Follow the output of an easyconfig's commands, for as long as EasyBuild's log does not hold their output."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from dataclasses import replace

from ebwatch.follow.command_output import CommandOutput
from ebwatch.follow.directory import COMMAND_LOG, file_status, is_script_of, list_logs, output_start
from ebwatch.follow.eb_memory.reader import EbMemoryReader
from ebwatch.follow.location import BuildLocation, open_logs
from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.follow.unrecognised import ChildCommand
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Command, Session
from ebwatch.system import procfs


class CommandTracker:
    """Opens a `CommandOutput` for each command that starts, and keeps what it found once the command has ended."""

    def __init__(self, location: BuildLocation, rules: Rules) -> None:
        self._location = location
        self._rules = rules
        self._outputs: dict[Command, CommandOutput] = {}
        self._done: set[Command] = set()
        self.fault: str | None = None  # of a parser that has been dropped
        self._unlogged: dict[Command, Findings] = {}  # of finished commands whose output EasyBuild did not log
        self._claimed: set[str] = set()  # the command logs that are already followed for some command

    @property
    def open(self) -> list[CommandOutput]:
        return list(self._outputs.values())

    @property
    def finished_findings(self) -> list[Findings]:
        return list(self._unlogged.values())

    def has_finished(self, command: Command) -> bool:
        return command in self._done

    def read_new(
        self,
        session: Session,
        log: FileTail,
        deadline: float,
        eb_alive: bool,
        use_memory: bool,
        children: Sequence[ChildCommand] = (),
    ) -> None:
        current, last = [*session.commands, *children], session.last_command
        wanted = current if last is None or last in current else [*current, last]
        self._done &= set(wanted)
        for command in wanted:
            if command.text and command not in self._outputs and command not in self._done:
                self._open(command, session)
                if eb_alive and command in current and not command.directory:
                    command.likely_directory = self._directory_of_eb(log) or command.likely_directory
        for command, output in list(self._outputs.items()):
            running = eb_alive and command in current
            if command.logged or command.streamed or (command.thread and self._written_file(output, session)):
                del self._outputs[command]
                self._done.add(command)
                continue
            self._set_memory_reader(output, is_allowed=running and use_memory)
            output.file = output.file or self._find_file(output, session, running)
            output.read_new(deadline, functools.partial(self._is_still_running, output, session, log))
            if command not in wanted and not output.behind:
                self._close(command)
        self._forget_logged(session)

    def _open(self, command: Command, session: Session) -> None:
        own_file = next((path for path in command.possible_files if self._is_for(path, command, session)), None)
        self._outputs[command] = CommandOutput(command, ParsedOutput(self._rules), own_file)

    def _set_memory_reader(self, output: CommandOutput, is_allowed: bool) -> None:
        is_in_file = output.output_file and output.file  # EasyBuild 5 writes that file only when the command has ended
        if not is_allowed or self._location.root is None:
            output.memory = None
        elif output.memory is None and not output.command.extension and not is_in_file:
            output.memory = EbMemoryReader(self._location.root, output.command)

    def _directory_of_eb(self, log: FileTail) -> str | None:
        """eb starts its commands there. None if the log has grown, since eb may then be in another directory."""
        directory = procfs.link(f"/proc/{self._location.root.pid}/cwd") if self._location.root else None
        return None if log.has_grown() else directory

    def _is_still_running(self, output: CommandOutput, session: Session, log: FileTail) -> bool:
        command = output.command
        if isinstance(command, ChildCommand):
            return command.is_running()
        if command.thread and output.output_file:
            # The log cannot tell: up to 5.3, eb adds to it without a pause while it waits for parallel extensions.
            path = self._host_path(output.output_file, session)
            if os.path.isdir(os.path.dirname(path)):
                return not os.path.exists(path)
        return not log.has_grown()

    def _close(self, command: Command) -> None:
        parser = self._outputs.pop(command).text.parser
        parser.finish()
        if (isinstance(command, ChildCommand) or not command.parallel) and parser.findings().advances:
            self._unlogged[command] = replace(parser.findings(), running=(), progress=None)
        self.fault = self.fault or parser.fault

    def _forget_logged(self, session: Session) -> None:
        """A command's end may be recognised although its start was not, and its tests must not count twice."""
        for command in list(self._unlogged):
            if isinstance(command, ChildCommand) and command.logged_outputs < session.logged_outputs:
                del self._unlogged[command]

    def _written_file(self, output: CommandOutput, session: Session) -> str | None:
        """The output file of EasyBuild 5, once it exists."""
        path = self._host_path(output.output_file, session) if output.output_file else None
        return path if path and file_status(path) else None

    def _is_for(self, output_file: str, command: Command, session: Session) -> bool:
        script = self._host_path(os.path.join(os.path.dirname(output_file), "cmd.sh"), session)
        return os.path.isfile(script) and is_script_of(script, command.text)

    def _host_path(self, path: str, session: Session) -> str:
        """The directory may have been copied since the path was logged."""
        directory = self._location.directory
        if directory and session.directory and path.startswith(session.directory):
            path = directory + path[len(session.directory) :]
        return self._location.host_path(os.path.dirname(path)) + "/" + os.path.basename(path)

    def _find_file(self, output: CommandOutput, session: Session, running: bool) -> FileTail | None:
        command = output.command
        if output.output_file is not None:
            path = self._written_file(output, session)
            return FileTail(path) if path else None
        if command.parallel or self._location.directory is None:
            return None
        if running and self._location.root is not None:
            names = open_logs(self._location.root.pid)
            paths = [self._location.host_path(path) for path in names if COMMAND_LOG.match(os.path.basename(path))]
        else:
            # The header is written with the first output, so an empty log is the running command's.
            logs = list_logs(self._location.host_path(self._location.directory), COMMAND_LOG)
            paths = [] if logs and not logs[-1].size else [log.path for log in reversed(logs[-20:])]
        for path in paths:
            if path not in self._claimed and (start := output_start(path, command.text)) is not None:
                self._claimed.add(path)
                return FileTail(path, start)
        return None
