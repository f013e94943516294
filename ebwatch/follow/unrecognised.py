"""Commands that eb runs although its log names none, as when a new release has changed its wording."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ebwatch.follow.directory import has_unfinished_command
from ebwatch.follow.location import BuildLocation
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.easybuild_wording import NEWEST_RELEASE
from ebwatch.parsers.session import Command, Session
from ebwatch.system import process_details, processes, procfs
from ebwatch.system.procfs import Stat

_MIN_AGE_SECONDS = 1.0  # Python's own libraries start short probes, which eb never logs
_SHELLS = ("bash", "sh")


@dataclass(eq=False)
class ChildCommand(Command):
    """A command that is known only as a child process of eb. Its `thread` is the id that this node sees."""

    pid: int = 0
    start_ticks: int = 0
    logged_outputs: int = 0  # the session's count when it was found

    def is_running(self) -> bool:
        """A zombie counts, since eb reads on for as long as anything holds the pipe."""
        stat = procfs.stat(self.pid)
        return stat is not None and stat.start_ticks == self.start_ticks


class UnrecognisedCommands:
    """Finds them among eb's children, and keeps the note that tells the user."""

    def __init__(self, location: BuildLocation) -> None:
        self._location = location
        self.running: list[ChildCommand] = []
        self.note: str | None = None

    def update(self, session: Session, log: FileTail, eb_alive: bool) -> None:
        major = _known_major(session.version)
        if major == 4 and session.last_command is not None:
            # 4.x logs all commands in one wording. So it never logs this child, which may be a hook's.
            self.running, self.note = [], None
            return
        self.running = [command for command in self.running if eb_alive and command.is_running()]
        if self._location.root is None or not eb_alive or session.commands or session.package.verdict is not None:
            return
        found = list(self._new_commands(self._location.root.pid, session, skip_interactive=major == 4))
        if not found or (major == 5 and not self._has_unfinished_command()):
            return
        # eb logs a command before it starts it, so the record may have come since the log was read.
        if log.has_grown():
            return
        self.running += found
        release = f"EasyBuild {session.version}" if session.version else "this EasyBuild release"
        self.note = (
            f"ebwatch does not recognise how {release} logs its commands. It takes them from eb's processes, "
            "so output and test counts may be incomplete. Look for a newer ebwatch."
        )

    def _has_unfinished_command(self) -> bool:
        directory = self._location.directory
        return directory is not None and has_unfinished_command(self._location.host_path(directory))

    def _new_commands(self, eb_pid: int, session: Session, skip_interactive: bool) -> Iterator[ChildCommand]:
        followed = {command.pid for command in self.running}
        for tid, child in _children(eb_pid):
            age = procfs.age(child)
            if child.pid in followed or age < _MIN_AGE_SECONDS:
                continue
            pipes = [one for one in process_details.descriptors(eb_pid) if one.target.startswith("pipe:")]
            stdin, stdout, stderr = (procfs.link(f"/proc/{child.pid}/fd/{fd}") for fd in range(3))
            # A command has one pipe to eb for both. Lmod has two, and an inner eb has the outer one's console.
            if stdout != stderr or not any(pipe.readable and pipe.target == stdout for pipe in pipes):
                continue
            # 4.x logs the start of an interactive command only at debug level.
            if skip_interactive and any(pipe.writable and pipe.target == stdin for pipe in pipes):
                continue
            yield ChildCommand(
                _command_text(processes.argv(child)),
                started=time.time() - age,
                directory=procfs.link(f"/proc/{child.pid}/cwd"),
                thread=None if tid == eb_pid else tid,
                pid=child.pid,
                start_ticks=child.start_ticks,
                logged_outputs=session.logged_outputs,
            )


def _known_major(version: str | None) -> int | None:
    """None for a release that is newer than ebwatch, of which nothing can be assumed."""
    numbers = tuple(map(int, re.findall(r"\d{1,9}", version or "")[:3]))
    return numbers[0] if numbers and numbers <= NEWEST_RELEASE else None


def _children(pid: int) -> Iterator[tuple[int, Stat]]:
    """Each with the thread that started it, which is the one that reads its output."""
    for tid in procfs.numbered_entries(f"/proc/{pid}/task"):
        for child in procfs.read_text(f"/proc/{pid}/task/{tid}/children").split():
            if stat := procfs.stat(int(child)):
                yield tid, stat


def _command_text(argv: tuple[str, ...]) -> str:
    """The shell often replaces itself with the last program of the command, and then only that is left to see."""
    if len(argv) == 3 and os.path.basename(argv[0]) in _SHELLS and argv[1] == "-c":
        return argv[2]
    return shlex.join(argv)
