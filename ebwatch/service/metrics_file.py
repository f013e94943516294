"""Keep the file of `--metrics-file` up to date, without ever making the watcher wait for its disk."""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
import time
from typing import Callable

from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import printable
from ebwatch.model import Snapshot
from ebwatch.render.metrics import render_metrics

_INTERVAL = 5.0  # between writes while no state changes
_CLOSING_SECONDS = 2.0


class MetricsFile:
    """`complain` is called from any thread, once for each spell of failures."""

    def __init__(self, path: str | os.PathLike[str], complain: Callable[[str], None]) -> None:
        check_path(os.fspath(path))
        self._path = os.fspath(path)
        self._complain = complain
        self._changed = threading.Condition()
        self._waiting: tuple[Snapshot, float] | None = None
        self._states: dict[str, str] | None = None
        self._due = 0.0
        self._closed = False
        self._failing = False
        self._writer = threading.Thread(target=self._serve, name="metrics", daemon=True)
        self._writer.start()

    def update(self, snapshot: Snapshot) -> None:
        """Returns at once. A newer snapshot replaces one that still waits."""
        self._offer(snapshot, last=False)

    def close(self, snapshot: Snapshot) -> None:
        self._offer(snapshot, last=True)
        self._writer.join(_CLOSING_SECONDS)
        if self._writer.is_alive():
            self._report("its file system does not answer")

    def _offer(self, snapshot: Snapshot, last: bool) -> None:
        states = {build.id: build.state for build in snapshot.builds}
        with self._changed:
            if self._closed:
                return
            if last or states != self._states:
                self._due = 0.0
            self._waiting, self._states, self._closed = (snapshot, time.time()), states, last
            self._changed.notify()

    def _next(self) -> tuple[Snapshot, float, bool]:
        with self._changed:
            while self._waiting is None or time.monotonic() < self._due:
                self._changed.wait(None if self._waiting is None else self._due - time.monotonic())
            (snapshot, taken), self._waiting = self._waiting, None
            self._due = time.monotonic() + _INTERVAL
            return snapshot, taken, self._closed

    def _serve(self) -> None:
        last = False
        while not last:
            snapshot, taken, last = self._next()
            try:
                _publish(self._path, render_metrics(snapshot, taken, watching=not last))
            except Exception as error:  # whatever it is, the next snapshot deserves a try
                self._report(getattr(error, "strerror", None) or repr(error))
            else:
                self._failing = False

    def _report(self, reason: str) -> None:
        if not self._failing:
            self._failing = True
            with contextlib.suppress(OSError):  # stderr may be on the same full disk
                self._complain(printable(f"Cannot write metrics to {self._path}: {reason}. The file is out of date."))


def check_path(path: str) -> None:
    directory = os.path.dirname(path) or "."
    if not path:
        problem = "the path is empty. Name a file, such as ebwatch.prom."
    elif os.path.isdir(path):
        problem = f"{path} is a directory. Name a file in it, such as {os.path.join(path, 'ebwatch.prom')}."
    elif not os.path.isdir(directory):
        problem = f"there is no directory {directory}. Create it, or choose another path."
    elif not os.access(directory, os.W_OK | os.X_OK):
        problem = f"the directory {directory} is not writable. Ask for write access, or choose another path."
    elif os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
        problem = f"{path} is a link or a special file, and would be replaced. Name a regular file."
    else:
        return
    raise UsageError(printable(f"--metrics-file: {problem}"))


def _publish(path: str, text: str) -> None:
    """Unlike ebwatch's private files, this one is for another user to read, whatever the umask."""
    descriptor, temporary = tempfile.mkstemp(prefix=".ebwatch-", suffix=".tmp", dir=os.path.dirname(path) or ".")
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            os.fchmod(descriptor, 0o644)
            file.write(text)
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
