"""The log that tells where a build stands: the main log if there is one, else whichever log is the newest."""

from __future__ import annotations

import os
import time
from dataclasses import replace

from ebwatch.follow.compressed import open_log
from ebwatch.follow.directory import COMMAND_LOG, MAIN_LOG, file_status, installed_log, list_logs
from ebwatch.follow.location import BuildLocation, open_logs
from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.model import Ending
from ebwatch.parsers.findings import Findings
from ebwatch.parsers.rules import Rules
from ebwatch.parsers.session import Session

_CLOCK_SKEW = 5.0  # between this node and the file server that holds the installation
_LATELY_SECONDS = 2.0


class SessionLog:
    """Reads one log at a time, and goes on to the next when eb does."""

    def __init__(self, location: BuildLocation, rules: Rules) -> None:
        self._location = location
        self._rules = rules
        self.text = ParsedOutput(rules)
        self.tail: FileTail | None = None
        self.earlier: list[Findings] = []  # of the commands before, where there are only command logs
        self.packages_before = 0
        self.is_installed = False
        self._is_final = location.log is not None  # no other log follows, except the installed one
        self._followed: set[str] = set()
        self._next_log_waits = False
        self._failed_before = False
        self._grew_at = float("-inf")
        self._was_polled = False

    @property
    def session(self) -> Session:
        return self.text.parser.session

    @property
    def path(self) -> str | None:
        return self.tail.path if self.tail else None

    @property
    def watched(self) -> str | None:
        if self.tail is None or self.tail.is_static or self.tail.missing:
            return None
        return os.path.dirname(self.tail.path) if self._location.directory else self.tail.path

    @property
    def missing(self) -> bool:
        return self.tail is not None and self.tail.missing

    @property
    def grew_lately(self) -> bool:
        return time.monotonic() - self._grew_at < _LATELY_SECONDS

    @property
    def loading(self) -> float | None:
        if self.tail is None or (self.tail.at_end and not self._next_log_waits):
            return None
        return min(0.99, self.tail.offset / max(1, self.tail.size))

    def verdict(self, session: Session, findings: Findings) -> Ending | None:
        if self.is_installed:
            return "failed" if self._failed_before else "succeeded"
        return session.verdict if session.seen else findings.ending

    def read_new(self, deadline: float, alive: bool) -> None:
        if self.tail is None and self._location.log is not None:
            path = self._location.host_path(self._location.log)
            self.tail = FileTail(path, self._location.log_start) if self._location.log_start else open_log(path)
        was_at_end = self._was_polled and self.loading is None
        size = self.text.parser.size
        self._was_polled = True
        self._read_logs(deadline, alive)
        if was_at_end and self.text.parser.size != size and not alive:
            self._grew_at = time.monotonic()

    def _read_logs(self, deadline: float, alive: bool) -> None:
        self._next_log_waits = False
        while True:
            if self.tail is not None:
                self.text.read_new(self.tail, deadline)
            if self.loading is not None or (following := self._next(alive)) is None:
                return
            if self.tail is not None and time.monotonic() >= deadline:
                self._next_log_waits = True
                return
            self._switch(following)

    def _next(self, alive: bool) -> str | None:
        location, session = self._location, self.session
        if not alive and not self.is_installed and session.failure is None:
            if self._reads_stdout():
                return self._installed_by_stdout(session)
            if self.missing:
                return self._installed(session) if session.package.name else self._stdout(session)
        if self._is_final:
            return None
        if location.is_eb and location.root is not None:
            paths = [location.host_path(path) for path in open_logs(location.root.pid)] if alive else []
        else:
            paths = [log.path for log in list_logs(location.directory or "")]
        names = {path: os.path.basename(path) for path in paths}
        main_logs = [path for path, name in names.items() if MAIN_LOG.match(name)]
        package_logs = [path for path, name in names.items() if not COMMAND_LOG.match(name)]
        choices = main_logs[-1:] or package_logs[-1:]
        if not choices and not location.is_eb and not session.seen:
            choices = paths  # there are only the logs of commands, which are read one after the other
        return next((path for path in choices if path not in self._followed), None)

    def _reads_stdout(self) -> bool:
        return self._location.stdout is not None and self.path == self._location.stdout.path

    def _stdout(self, session: Session) -> str | None:
        """A short run can delete its log before ebwatch has read of any package. Its stdout names them too."""
        stdout = self._location.stdout
        if stdout is None or not stdout.has_grown or session.only_submits_jobs or session.completed:
            return None
        return stdout.path

    def _installed_by_stdout(self, session: Session) -> str | None:
        """That log has the results of the tests."""
        log = session.package.log
        if log is None or session.verdict != "succeeded" or not _is_in_an_installation(log):
            return None
        return log if file_status(log) else None

    def _installed(self, session: Session) -> str | None:
        """eb deletes its directory on success, but so does Slurm at the time limit. Only this log tells them apart."""
        package = session.package
        directory, name = package.install_directory, package.name
        if directory is None or name is None or self.tail is None or not session.leaves_a_log:
            return None
        if session.packages_begun < len(session.plan):  # the last easyconfigs came and went between two reads
            directory, name = os.path.join(directory.removesuffix(name), session.plan[-1]), session.plan[-1]
        directories = [directory]
        if bwrap := session.option("bwrap-installpath"):
            directories.append(os.path.join(bwrap, "software", name))
        if package.build_directory and name == package.name:  # where --stop and --fetch leave it
            directories.append(package.build_directory)
        since = (self.tail.modified or time.time()) - _CLOCK_SKEW
        return next(filter(None, (installed_log(self._location.host_path(one), since) for one in directories)), None)

    def _switch(self, path: str) -> None:
        parser, session, stdout = self.text.parser, self.session, self._location.stdout
        if stdout is not None and path == stdout.path:  # it tells the same run from its start
            self._is_final = True
            self.tail, self.text = FileTail(path, stdout.start), ParsedOutput(self._rules, earlier=session)
            return
        self.is_installed = (self.missing or self._reads_stdout()) and _is_in_an_installation(path)
        self._failed_before = self._failed_before or session.failure is not None
        if not session.seen and parser.size:
            parser.finish()
            self.earlier.append(replace(parser.findings(), running=(), progress=None))
        self.packages_before += max(session.packages_begun, len(session.plan))
        if self.is_installed:  # that log begins the last package once more
            self.packages_before -= 1
        self._followed.add(path)
        self._is_final = self.is_installed or MAIN_LOG.match(os.path.basename(path)) is not None
        self.tail, self.text = open_log(path), ParsedOutput(self._rules, earlier=session)


def _is_in_an_installation(log: str) -> bool:
    return os.path.basename(os.path.dirname(log)) == "easybuild"
