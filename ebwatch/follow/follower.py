"""Follow one build through all of its logs. Any call here may block, so it runs in the background."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Collection, Iterator
from dataclasses import replace

from ebwatch.base.sanitize import safe
from ebwatch.follow import preview
from ebwatch.follow.command_output import CommandOutput
from ebwatch.follow.command_tracker import CommandTracker
from ebwatch.follow.easystack import read_entries
from ebwatch.follow.failed_output import FailedOutput
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import OUTPUT_LINES, LogState, LogText, Output, ParallelTask
from ebwatch.follow.saved_reports import SavedReports
from ebwatch.follow.session_log import SessionLog
from ebwatch.follow.side_files.reader import SideFileReader
from ebwatch.follow.tail import FileTail
from ebwatch.follow.unrecognised import UnrecognisedCommands
from ebwatch.model import Current
from ebwatch.parsers.findings import Findings, merge
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.results import Test
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Command, Installation
from ebwatch.system import processes, syscalls

SLICE_SECONDS = 0.25
_FIRST_SLICE_SECONDS = 0.02  # the first frame waits for it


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
        self._finished: tuple[int, LogParser] | None = None
        self._polled = False
        self._started_in = _start_directory(location)
        self._easystack_entries: tuple[str, ...] | None = None
        self._preview: tuple[FileTail, LogParser | None] | None = None
        self.busy_with = location.log or location.directory  # what to name if a read never returns

    def poll(self, alive: bool, open_files: Collection[str] = ()) -> LogState:
        """`alive` is whether a process of the build is seen, and `open_files` are those that they print to."""
        deadline = time.monotonic() + (SLICE_SECONDS if self._polled else _FIRST_SLICE_SECONDS)
        self._polled = True
        if self._saved_reports is not None:
            return self._saved_reports.poll(deadline)
        log = self._log
        self._set_busy(log.path)
        log.read_new(deadline, alive)
        self._read_easystack()
        self._read_commands(deadline, alive)
        parser, streams = self._parser_as_it_stands(alive), self._commands.open
        self._failed_output.read_new(parser.session, deadline)
        earlier = [*log.earlier, parser.findings(), *self._commands.finished_findings]
        findings = merge([*earlier, *(stream.text.parser.findings() for stream in streams)])
        session = log.text.parser.session
        logged = (one for one in session.commands if one.streamed or not self._commands.has_finished(one))
        commands = (*logged, *self._unrecognised.running)
        live = all(stream.exact for stream in streams if stream.command in commands)
        eb_alive = alive and self._location.is_eb
        self._side_files.read_logs(deadline, session, findings, open_files, own_tree=eb_alive)
        withheld = eb_alive and not live
        self._side_files.read_reports(deadline, findings, withheld, loading=log.loading is not None)
        is_cut = log.tail is not None and log.tail.problem is not None
        partial = is_cut or not live or self._unrecognised.note is not None
        log_state = self._log_state(parser, self._side_files.add_to(findings, partial), commands, live)
        return log_state if log_state.loading is None else self._with_preview(log_state)

    def _read_easystack(self) -> None:
        run = self._log.text.parser.session.run
        if self._easystack_entries is None and run.easystack:
            path = os.path.join(run.directory or self._started_in or "", run.easystack)
            self._set_busy(path)
            self._easystack_entries = read_entries(self._location.host_path(path)) if os.path.isabs(path) else ()

    def _read_commands(self, deadline: float, alive: bool) -> None:
        log, location, session = self._log, self._location, self._log.text.parser.session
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

    def _with_preview(self, log_state: LogState) -> LogState:
        """Show the end of a log that is still loading, since its middle does not say where the build is."""
        tails = (self._log.tail, *(stream.file for stream in self._commands.open))
        tail = next((tail for tail in tails if tail and not tail.at_end), None)
        if tail is not None and (self._preview is None or self._preview[0] is not tail):
            self._preview = (tail, preview.parse_end(tail, self._rules))
        parser = self._preview[1] if self._preview and tail else None
        if parser is None:
            return log_state
        findings = parser.findings()
        tests = [test for test in findings.running if test.name] or filter(None, [findings.last_test])
        return replace(log_state, current=tuple(_current(one, "log", False) for one in tests), output=_output(parser))

    def _logs(self, running: list[CommandOutput], output: Output) -> Iterator[LogText]:
        for number, stream in enumerate(reversed(running), 1):
            if stream.position:
                yield stream.as_log("running command" if len(running) == 1 else f"running command {number}")
        for tail in (self._log.tail, *(log.tail for log in self._side_files.live_logs)):
            name = safe(os.path.basename(tail.path)) if tail else ""
            if tail is not None and type(tail) is FileTail and not tail.missing:
                yield LogText(name, tail.path)
            elif tail is not None:
                text = "\n".join(output.lines).encode("utf-8", "replace")
                remark = "Only the end is shown, since this log is packed, piped or deleted."
                yield LogText(name, None, 0, 0, (text,), len(text), is_recovered=False, remark=remark)

    def withheld(self) -> bytes:
        return b"".join(stream.withheld() for stream in self._commands.open)

    def _parser_as_it_stands(self, alive: bool) -> LogParser:
        """A log that nobody is seen to write is judged as if it ended here, without ruling out that it goes on."""
        parser, tail = self._log.text.parser, self._log.tail
        if alive or tail is None or self._log.loading is not None or self._log.grew_lately:
            return parser
        if self._finished is None or self._finished[0] != parser.size:
            self._finished = (parser.size, copy.deepcopy(parser))
            self._finished[1].finish()
        return self._finished[1]

    def _set_busy(self, path: str | None) -> None:
        self.busy_with = path or self.busy_with

    def _current(self, parser: LogParser, running: list[CommandOutput]) -> list[Current]:
        current = []
        for log in self._side_files.live_logs:
            tests = [test for test in log.findings.running if test.name] or [Test(log.suite, None, None)]
            current.append(_current(tests[-1]._replace(suite=log.suite), "suite-log", exact=True))
        in_suite_logs = {log.suite for log in self._side_files.live_logs}
        streamed = any(command.streamed for command in parser.session.commands)
        texts = [(stream.text.parser, "memory" if stream.exact else "log", stream.exact) for stream in running]
        for text, source, exact in texts or [(parser, "log", streamed)]:
            findings = text.findings()
            tests, last = list(findings.running), findings.last_test
            # Between two tests, a log that may lag still tells how far the build has come at least.
            is_output = text is not parser or not parser.session.seen
            between = last and all(test == (last.suite, None, None) for test in tests)
            if last and between and is_output and not exact and findings.ending is None:
                tests = [last]
            current += [_current(test, source, exact) for test in tests if test.suite not in in_suite_logs]
        return current

    def _parts(self, running: list[CommandOutput]) -> Iterator[ParallelTask]:
        for log in self._side_files.live_logs:
            if log.text is not None:
                parser = log.text.parser
                yield ParallelTask(
                    log.name,
                    log.text.progress_count,
                    parser.size,
                    _output(parser),
                    log.suite,
                    log.name,
                    log.tail.modified,
                    weak_progress_count=log.text.weak_progress_count,
                )
        for stream in running:
            if stream.command.thread:
                key, output = f"command-{id(stream.command)}", _output(stream.text.parser, stream)
                thread = stream.memory.tid if stream.memory else stream.command.thread
                extension = _extension_of(stream.command, self._log.text.parser.session.package)
                yield ParallelTask(
                    key,
                    stream.text.progress_count,
                    0,
                    output,
                    thread=thread,
                    text_is_live=stream.exact,
                    extension=extension,
                    weak_progress_count=stream.text.weak_progress_count,
                )

    def _log_state(self, parser: LogParser, findings: Findings, commands: tuple[Command, ...], live: bool) -> LogState:
        log, streams = self._log, self._commands.open
        session = parser.session.copy()
        session.packages_begun += log.packages_before
        verdict = log.verdict(session, findings)
        own = parser.findings()
        if session.completed and session.failed_package not in (None, session.package):
            findings = own  # of the package that failed, without what is known of the last one
        if session.seen:
            explained = own if own.error else findings
            findings = replace(findings, error=explained.error, ended_by_slurm=explained.ended_by_slurm, ending=None)
            findings = self._failed_output.add_to(replace(findings, cause=explained.cause))
        running = [stream for stream in streams if stream.command in commands or session.package.verdict == "cancelled"]
        shown = next((stream for stream in reversed(running) if stream.position), None)
        parts = list(self._parts(running))
        parts_size = sum(part.size for part in parts)
        tails = [log.tail, *(stream.file for stream in streams), *(one.tail for one in self._side_files.live_logs)]
        used = {"log": log.tail is not None, "command-log": any(stream.file for stream in streams)}
        used |= {"memory": any(stream.exact for stream in streams), "suite-log": bool(self._side_files.live_logs)}
        behind = self._side_files.behind or self._failed_output.behind or any(stream.behind for stream in streams)
        notes = [findings.fault or self._commands.fault, self._unrecognised.note]
        notes += [tail.problem for tail in tails if tail]
        output = _output(shown.text.parser, shown) if shown else replace(_output(parser), is_earlier=bool(running))
        weak_progress_count = log.text.weak_progress_count + sum(one.text.weak_progress_count for one in streams)
        return LogState(
            session=session,
            findings=findings,
            commands=tuple(command.copy() for command in commands),
            current=tuple(self._current(parser, running)),
            output=output,
            output_bytes=parser.size + sum(one.position for one in streams) + parts_size,
            logs=(*self._failed_output.logs, *self._logs(running, output)),
            parts=tuple(parts),
            progress_count=hash(
                (
                    log.path,
                    log.text.progress_count,
                    self._side_files.progress_count,
                    *(stream.text.progress_count for stream in streams),
                )
            ),
            weak_progress_count=weak_progress_count + self._side_files.weak_progress_count,
            size=parts_size if self._location.is_eb else parser.size + parts_size,
            text_is_live=live and log.tail is not None,
            used=frozenset(name for name, in_use in used.items() if in_use),
            files=tuple(filter(None, (log.watched, self._side_files.directory))),
            modified=max((tail.modified for tail in tails if tail and tail.modified), default=None),
            log_modified=log.tail.modified if log.tail else None,
            loading=log.loading if log.loading is not None or not behind else 0.5,
            missing=log.missing,
            is_installed_log=log.is_installed,
            is_static=log.tail is not None and log.tail.is_static,
            path=log.path,
            start_directory=session.run.directory or self._started_in,
            easystack_entries=self._easystack_entries or (),
            verdict=verdict,
            notes=tuple(safe(note) for note in (*notes, findings.omission, *self._side_files.notes) if note),
        )


def _extension_of(command: Command, package: Installation) -> str:
    """The log does not say which extension a command is for, but each is unpacked in a folder of its name."""
    folders = (command.directory or "").split("/")
    named = [name for name in package.running_extensions if name in folders]
    return named[0] if len(named) == 1 else command.text.strip()[:100]


def _start_directory(location: BuildLocation) -> str | None:
    """EasyBuild 4 does not log it, and eb's working directory changes with each package."""
    return (processes.environment(location.root.pid) or {}).get("PWD") if location.is_eb and location.root else None


def _current(test: Test, source: str, exact: bool) -> Current:
    suite, name, test_id = (safe(text, 300) if text else text for text in test)
    return Current(suite, name, source, exact, test_id)


def _output(parser: LogParser, stream: CommandOutput | None = None) -> Output:
    lines = tuple(parser.tail(OUTPUT_LINES))
    return Output(lines, bool(parser.unfinished), stream.withheld_lines(len(lines)) if stream else 0)
