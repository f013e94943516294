"""Follow one build through all of its logs. Any call here may block, so it runs in the background."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Collection
from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.follow import preview
from ebwatch.follow.command_output import CommandOutput
from ebwatch.follow.command_tracker import CommandTracker
from ebwatch.follow.easystack import read_entries
from ebwatch.follow.failed_output import FailedOutput
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState, Output
from ebwatch.follow.running_output import as_current, current_tests, last_lines, log_texts, parallel_tasks
from ebwatch.follow.saved_reports import SavedReports
from ebwatch.follow.session_log import SessionLog
from ebwatch.follow.side_files.reader import SideFileReader
from ebwatch.follow.tail import FileTail
from ebwatch.follow.unrecognised import UnrecognisedCommands
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Command, Installation, Session
from ebwatch.system import processes, syscalls

SLICE_SECONDS = 0.25
_FIRST_SLICE_SECONDS = 0.02  # the first frame waits for it
_UNKNOWN_SHARE = 0.5  # stands for the share that is loaded while other files than the log are being read


class Follower:
    """Reads what is new in a build's log, its commands' output and its side files, and sums it up."""

    def __init__(self, location: BuildLocation, rules: Rules, read_memory: bool) -> None:
        self._location = location
        self._rules = rules
        self._read_memory = read_memory and location.is_eb
        self._log = SessionLog(location, rules)
        self._package: Installation | None = None
        self._unrecognised = UnrecognisedCommands(location)
        self._commands = CommandTracker(location, rules)
        self._side_files = SideFileReader(location, rules, self._set_busy)
        self._failed_output = FailedOutput(location, rules)
        self._saved_reports = SavedReports(location.log, rules) if location.is_reports and location.log else None
        self._finished_copy: LogParser | None = None
        self._size_when_copied = 0
        self._polled = False
        self._started_in = _start_directory(location)
        self._easystack_entries: tuple[str, ...] | None = None
        self._previewed_file: FileTail | None = None
        self._preview: LogParser | None = None
        self.busy_with = location.log or location.directory  # what to name if a read never returns

    def poll(self, alive: bool, open_files: Collection[str] = ()) -> LogState:
        """`alive` is whether a process of the build is seen, and `open_files` are those that they print to."""
        deadline = time.monotonic() + (SLICE_SECONDS if self._polled else self._first_slice_seconds())
        self._polled = True
        if self._saved_reports is not None:
            return self._saved_reports.poll(deadline)
        self._set_busy(self._log.path)
        self._log.read_new(deadline, alive)
        self._read_easystack()
        self._read_commands(deadline, alive)
        parser = self._parser_as_it_stands(alive)
        self._failed_output.read_new(parser.session, deadline)

        commands = self._running_commands()
        is_live = all(output.exact for output in self._commands.open if output.command in commands)
        findings = self._findings_of_output(parser)
        eb_alive, is_loading = alive and self._location.is_eb, self._log.loading is not None
        self._side_files.read_logs(deadline, self._log.session, findings, open_files, own_tree=eb_alive)
        self._side_files.read_reports(deadline, findings, withheld=eb_alive and not is_live, loading=is_loading)
        findings = self._side_files.add_to(findings, partial=not is_live or self._may_miss_output())

        log_state = self._log_state(parser, findings, commands, is_live)
        return log_state if log_state.loading is None else self._with_preview(log_state)

    def withheld(self) -> bytes:
        return b"".join(output.withheld() for output in self._commands.open)

    def _first_slice_seconds(self) -> float:
        """Of a large log, one chunk is enough: the first frame shows its end."""
        log = self._location.log
        return 0.0 if log and preview.is_large(self._location.host_path(log)) else _FIRST_SLICE_SECONDS

    def _set_busy(self, path: str | None) -> None:
        self.busy_with = path or self.busy_with

    def _read_easystack(self) -> None:
        run = self._log.session.run
        if self._easystack_entries is None and run.easystack:
            path = os.path.join(run.directory or self._started_in or "", run.easystack)
            self._set_busy(path)
            self._easystack_entries = read_entries(self._location.host_path(path)) if os.path.isabs(path) else ()

    def _read_commands(self, deadline: float, alive: bool) -> None:
        log, location, session = self._log, self._location, self._log.session
        if session.package is not self._package:
            self._package = session.package
            self._commands = CommandTracker(location, self._rules)
            if not log.is_installed:
                self._side_files = SideFileReader(location, self._rules, self._set_busy)
        has_commands = location.is_eb or (location.directory and session.seen)
        if log.tail is None or log.loading is not None or not has_commands:
            return
        eb_alive, root = alive and location.is_eb, location.root
        use_memory = self._read_memory and alive and root is not None and syscalls.is_permitted(root.pid)
        self._set_busy(location.directory)
        self._unrecognised.update(session, log.tail, eb_alive)
        self._commands.read_new(session, log.tail, deadline, eb_alive, use_memory, self._unrecognised.running)

    def _parser_as_it_stands(self, alive: bool) -> LogParser:
        """A log that nobody is seen to write is judged as if it ended here, without ruling out that it goes on."""
        log, parser = self._log, self._log.text.parser
        if alive or log.tail is None or log.loading is not None or log.grew_lately:
            return parser
        if self._finished_copy is None or self._size_when_copied != parser.size:
            self._finished_copy, self._size_when_copied = copy.deepcopy(parser), parser.size
            self._finished_copy.finish()
        return self._finished_copy

    def _running_commands(self) -> tuple[Command, ...]:
        logged = (one for one in self._log.session.commands if one.streamed or not self._commands.has_finished(one))
        return (*logged, *self._unrecognised.running)

    def _findings_of_output(self, parser: LogParser) -> Findings:
        of_open_commands = (output.text.parser.findings() for output in self._commands.open)
        return merge([*self._log.earlier, parser.findings(), *self._commands.finished_findings, *of_open_commands])

    def _may_miss_output(self) -> bool:
        is_cut_short = self._log.tail is not None and self._log.tail.problem is not None
        return is_cut_short or self._unrecognised.note is not None

    def _log_state(
        self, parser: LogParser, findings: Findings, commands: tuple[Command, ...], is_live: bool
    ) -> LogState:
        log, outputs, suite_logs = self._log, self._commands.open, self._side_files.live_logs
        session = parser.session.copy()
        session.packages_begun += log.packages_before
        explained = self._with_cause(findings, parser.findings(), session)
        running = [one for one in outputs if one.command in commands or session.package.verdict == "cancelled"]
        shown = _shown_output(parser, running)
        tasks = tuple(parallel_tasks(running, suite_logs, log.session.package))
        tasks_size = sum(task.size for task in tasks)
        main_log = [log.tail] if log.tail else []
        suite_files = [suite_log.tail for suite_log in suite_logs]
        files = [*main_log, *(output.file for output in outputs if output.file), *suite_files]
        return LogState(
            session=session,
            findings=explained,
            commands=tuple(command.copy() for command in commands),
            current=tuple(current_tests(parser, running, suite_logs)),
            output=shown,
            output_bytes=parser.size + sum(output.position for output in outputs) + tasks_size,
            logs=(*self._failed_output.logs, *log_texts(running, main_log + suite_files, shown)),
            parts=tasks,
            progress_count=self._progress_count(),
            weak_progress_count=self._weak_progress_count(),
            size=tasks_size if self._location.is_eb else parser.size + tasks_size,
            text_is_live=is_live and log.tail is not None,
            used=self._sources_in_use(),
            files=tuple(filter(None, (log.watched, self._side_files.directory))),
            modified=max((file.modified for file in files if file.modified), default=None),
            log_modified=log.tail.modified if log.tail else None,
            loading=self._share_loaded(),
            missing=log.missing,
            is_installed_log=log.is_installed,
            is_static=log.tail is not None and log.tail.is_static,
            path=log.path,
            start_directory=session.run.directory or self._started_in,
            easystack_entries=self._easystack_entries or (),
            verdict=log.verdict(session, findings),
            notes=self._notes(explained, files),
        )

    def _with_cause(self, total: Findings, of_log: Findings, session: Session) -> Findings:
        """EasyBuild's own log says best why a build failed, and only its session says how the build ended."""
        if session.completed and session.failed_package not in (None, session.package):
            total = of_log  # an earlier package failed, so what is known of the last one is left out
        if not session.seen:
            return total
        source = of_log if of_log.error else total
        total = replace(
            total, error=source.error, cause=source.cause, ended_by_slurm=source.ended_by_slurm, ending=None
        )
        return self._failed_output.add_to(total)

    def _progress_count(self) -> int:
        of_commands = (output.text.progress_count for output in self._commands.open)
        return hash((self._log.path, self._log.text.progress_count, self._side_files.progress_count, *of_commands))

    def _weak_progress_count(self) -> int:
        of_commands = sum(output.text.weak_progress_count for output in self._commands.open)
        return self._log.text.weak_progress_count + self._side_files.weak_progress_count + of_commands

    def _sources_in_use(self) -> frozenset[str]:
        in_use = {
            "log": self._log.tail is not None,
            "command-log": any(output.file for output in self._commands.open),
            "memory": any(output.exact for output in self._commands.open),
            "suite-log": bool(self._side_files.live_logs),
        }
        return frozenset(name for name, is_used in in_use.items() if is_used)

    def _share_loaded(self) -> float | None:
        """None once everything has been read."""
        if self._log.loading is not None:
            return self._log.loading
        if self._side_files.behind or self._failed_output.behind or any(one.behind for one in self._commands.open):
            return _UNKNOWN_SHARE
        return None

    def _notes(self, findings: Findings, files: list[FileTail]) -> tuple[str, ...]:
        notes = (
            findings.fault or self._commands.fault,
            self._unrecognised.note,
            *(file.problem for file in files),
            findings.omission,
            *self._side_files.notes,
        )
        return tuple(safe(note) for note in notes if note)

    def _with_preview(self, log_state: LogState) -> LogState:
        """Show the end of a log that is still loading, since its middle does not say where the build is."""
        files = (self._log.tail, *(output.file for output in self._commands.open))
        loading = next((file for file in files if file and not file.at_end), None)
        if loading is None:
            return log_state
        if loading is not self._previewed_file:
            self._previewed_file, self._preview = loading, preview.parse_end(loading, self._rules)
        if self._preview is None:
            return log_state
        findings = self._preview.findings()
        tests = [test for test in findings.running if test.name]
        if not tests and findings.last_test:
            tests = [findings.last_test]
        current = tuple(as_current(test, "log", exact=False) for test in tests)
        return replace(log_state, current=current, output=last_lines(self._preview))


def _shown_output(log: LogParser, running: list[CommandOutput]) -> Output:
    """The end of the newest command that has printed something, or else the end of the log."""
    for output in reversed(running):
        if output.position:
            return last_lines(output.text.parser, output)
    return replace(last_lines(log), is_earlier=bool(running))


def _start_directory(location: BuildLocation) -> str | None:
    """EasyBuild 4 does not log it, and eb's working directory changes with each package."""
    if not location.is_eb or location.root is None:
        return None
    return (processes.environment(location.root.pid) or {}).get("PWD")
