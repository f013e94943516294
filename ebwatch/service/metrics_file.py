"""Keep the file of `--metrics-file` up to date, without ever making the watcher wait for its disk."""

from __future__ import annotations

import os
from collections import deque
from typing import Callable

from ebwatch.base.background import WorkQueue
from ebwatch.base.clock import Clock
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import printable
from ebwatch.base.storage import write_atomically
from ebwatch.model import Snapshot, State
from ebwatch.render.metrics import render_metrics

_INTERVAL = 5.0  # between writes while no state changes
_CLOSE_SECONDS = 2.0


class MetricsFile:
    """Writes the newest snapshot. `print_error` is called from any thread, once until a write succeeds again."""

    def __init__(
        self, path: str | os.PathLike[str], print_error: Callable[[str], None], clock: Clock | None = None
    ) -> None:
        self._path = os.fspath(path)
        check_path(self._path)
        self._print_error = print_error
        self._clock = clock or Clock()
        self._queue = WorkQueue("metrics")
        self._waiting: deque[tuple[Snapshot, float]] = deque(maxlen=1)
        self._states: dict[str, State] | None = None
        self._next_write = 0.0
        self._closed = False
        self._failing = False

    def update(self, snapshot: Snapshot) -> None:
        """Returns at once. To be called after every poll."""
        states = {build.id: build.state for build in snapshot.builds}
        now = self._clock.monotonic()
        if not self._closed and (states != self._states or now >= self._next_write):
            self._states, self._next_write = states, now + _INTERVAL
            self._submit(snapshot)

    def close(self, snapshot: Snapshot) -> None:
        self._closed = True
        self._submit(snapshot)
        if not self._queue.flush(_CLOSE_SECONDS):
            self._report_failure("its file system does not answer")

    def _submit(self, snapshot: Snapshot) -> None:
        self._waiting.append((snapshot, self._clock.wall()))
        self._queue.submit(self._write_newest)

    def _write_newest(self) -> None:
        if not self._waiting:
            return
        snapshot, taken_at = self._waiting.pop()
        try:
            text = render_metrics(snapshot, taken_at, watching=not self._closed)
            write_atomically(self._path, text, world_readable=True)  # node_exporter runs as another user
        except Exception as error:  # whatever it is, the user must learn that the file is stale
            self._report_failure(getattr(error, "strerror", None) or repr(error))
        else:
            self._failing = False

    def _report_failure(self, reason: str) -> None:
        if not self._failing:
            self._failing = True
            self._print_error(printable(f"Cannot write metrics to {self._path}: {reason}. The file is out of date."))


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
