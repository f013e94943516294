"""Where the build that ebwatch starts prints: never to anything that can block or go away."""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
import tempfile
from typing import IO

from ebwatch.base.errors import UsageError
from ebwatch.cli.console import print_error, print_line
from ebwatch.cli.relay import Relay

_STDOUT, _STDERR = 1, 2


class BuildConsole:
    """The files for eb's `stdout` and `stderr`. Each is None where eb can safely use ebwatch's own."""

    def __init__(self, behind_dashboard: bool) -> None:
        self.stdout: IO[bytes] | None = None
        self.stderr: IO[bytes] | None = None
        self.shown_in_terminal = False
        self._relays: dict[int, Relay] = {}
        if behind_dashboard:
            self.stdout = self.stderr = _new_file()
            return
        self.shown_in_terminal = os.isatty(_STDOUT) or os.isatty(_STDERR)
        relay_stdout, relay_stderr = _has_reader(_STDOUT), _has_reader(_STDERR)
        if relay_stdout:
            self.stdout = _new_file()
            self._relays[_STDOUT] = Relay(self.stdout, _STDOUT)
        if relay_stdout and relay_stderr and os.path.sameopenfile(_STDOUT, _STDERR):
            self.stderr = self.stdout
            self._relays[_STDERR] = self._relays[_STDOUT]
        elif relay_stderr:
            self.stderr = _new_file()
            self._relays[_STDERR] = Relay(self.stderr, _STDERR)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(file.name for file in (self.stdout, self.stderr) if file is not None))

    def start_copying(self) -> None:
        for relay in set(self._relays.values()):
            relay.start()

    def print_line(self, line: str) -> None:
        with self._between_lines(_STDOUT):
            print_line(line)

    def print_error(self, line: str) -> None:
        with self._between_lines(_STDERR):
            print_error(line)

    def finish_stdout(self) -> None:
        self._finish(_STDOUT)

    def finish_stderr(self) -> None:
        self._finish(_STDERR)

    def remove_delivered(self) -> list[str]:
        """Returns the paths of the files that were being copied and must stay."""
        kept = []
        for relay in dict.fromkeys(self._relays.values()):
            if relay.delivered:
                _remove(relay.file.name)
            else:
                kept.append(relay.file.name)
        return kept

    def remove_all(self) -> None:
        for path in self.paths:
            _remove(path)

    def _finish(self, descriptor: int) -> None:
        if descriptor in self._relays:
            self._relays[descriptor].finish()

    def _between_lines(self, descriptor: int) -> contextlib.AbstractContextManager[None]:
        if descriptor in self._relays:
            return self._relays[descriptor].between_lines()
        return contextlib.nullcontext()


def _has_reader(descriptor: int) -> bool:
    try:
        mode = os.fstat(descriptor).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)


def _new_file() -> IO[bytes]:
    try:
        file = tempfile.NamedTemporaryFile(prefix="ebwatch-console-", suffix=".log", delete=False)  # noqa: SIM115
    except OSError as error:
        raise UsageError(
            f"cannot make a file for eb's console: {error.strerror}. Set TMPDIR to a directory that you can write to."
        ) from error
    # Without it, eb would leave a hole of zeros after something has emptied the file.
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
    return file


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
