"""The local record of alerts and of what became of them."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Callable

from ebwatch.base.background import Task, WorkQueue
from ebwatch.base.sanitize import safe
from ebwatch.base.storage import prune, state_directory, state_path
from ebwatch.interface import Delivery
from ebwatch.model import Event

FORMAT_VERSION = 1
MOST_BYTES = 1 << 20
_MOST_FILES = 64
_KEPT_SECONDS = 30 * 86400
_DIRECTORY = ("alerts", "journal")


class Journal:
    """Appends lines in the background, and reports the first one that is lost."""

    def __init__(self, report_error: Callable[[str], None]) -> None:
        self._report_error = report_error
        self._has_failed = False
        self._queue = WorkQueue("alert-journal", reserves_thread=True)

    def write(self, event: Event, delivery: Delivery | None = None) -> Task[None]:
        """Returns at once."""
        entry = {"version": FORMAT_VERSION, "time": event.time, "event": event.event, "build": event.build.id}
        entry.update({"delivery": vars(delivery)} if delivery else {"text": safe(event.text, 4000)})
        line = f"{json.dumps(entry)}\n".encode()
        task = self._queue.submit(lambda: self._report_failure_of(lambda: _append(line)))
        if task.wait():  # the queue may have refused it
            self._report_failure_of(task.result)
        return task

    def flush(self, timeout: float) -> None:
        self._queue.flush(timeout)

    def _report_failure_of(self, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            if not self._has_failed:
                self._has_failed = True
                self._report_error(
                    f"cannot record alerts in {state_path(*_DIRECTORY)}: {error.strerror}. They are still sent, "
                    "but a restart may repeat them. Set XDG_STATE_HOME to a writable directory"
                )


def _append(line: bytes) -> None:
    # A file for each node, because appends from two NFS clients overwrite each other.
    path = os.path.join(state_directory(*_DIRECTORY), f"{os.uname().nodename}.jsonl")
    with contextlib.suppress(FileNotFoundError):
        if os.stat(path).st_size + len(line) > MOST_BYTES:
            os.replace(path, f"{path}.1")
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        is_new = file.tell() == 0
        file.write(line)
    if is_new:
        prune(os.path.dirname(path), _MOST_FILES, _KEPT_SECONDS)
